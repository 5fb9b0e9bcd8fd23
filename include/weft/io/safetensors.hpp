#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/borrowed_arrays.hpp"
#include "weft/io/arrays/safetensors_header.hpp"
#include "weft/io/encoding/formats.hpp"

// A safetensors file is the size of its header in 8 bytes, that header as JSON, and the tensors with no gaps.
namespace weft::io {

/// The free text of a safetensors file.
using Metadata = std::map<std::string, std::string>;

/// Reads single tensors of a safetensors file.
class SafetensorsReader {
 public:
  /// Reads and checks the header.
  explicit SafetensorsReader(std::string path, const Limits& limits = {}) : file_(std::move(path)) {
    if (const std::string start = file_.first_bytes(); start.size() > 8 && !starts_header(start)) {
      detail::fail<DataLossError>(file_.path(), ": at offset 0: ", detail::not_a("a safetensors file", start));
    }
    const auto size = detail::ByteReader(file_.read_at(0, 8)).fixed<std::uint64_t>();
    file_.require(8, size);
    detail::check_limit("the header's size in " + file_.path(), size, limits.record_bytes, "record_bytes");
    const std::string header = file_.read_at(8, size);
    header_ =
        detail::with_place(file_.path(), [&] { return detail::SafetensorsHeaderParser::parse(header, 8, limits); });
    require_no_gap_or_overlap(8 + size);
  }

  /// Whether there is a tensor of this name.
  bool has_tensor(const std::string& name) const { return header_.tensors.contains(name); }

  /// The shape of each tensor.
  std::map<std::string, Shape> shapes() const {
    std::map<std::string, Shape> result;
    for (const auto& [name, tensor] : header_.tensors) result.emplace(name, tensor.shape);
    return result;
  }

  /// The file's free text.
  const Metadata& metadata() const { return header_.metadata; }

  /// The value of a tensor. A narrow dtype that weft lacks is widened.
  AnyArray get_tensor(const std::string& name) const {
    if (!has_tensor(name)) detail::fail<NotFoundError>(file_.path(), " has no tensor '", name, "'");
    const detail::StoredTensor& tensor = header_.tensors.at(name);
    detail::with_place(detail::concat("tensor '", name, "' of ", file_.path()), [&] { tensor.require_supported(); });
    return tensor.read_numbers(file_);
  }

 private:
  /// No header is as long as 4 GiB, and it is a JSON object.
  static bool starts_header(std::string_view start) {
    return detail::ByteReader(start).fixed<std::uint64_t>() >> 32 == 0 &&
           std::string_view("{ \t\r\n").find(start[8]) != std::string_view::npos;
  }

  /// With no overlap, all tensors together are no larger than the file.
  void require_no_gap_or_overlap(std::uint64_t end) const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    for (const auto& [name, tensor] : header_.tensors) ranges.emplace_back(tensor.offset, tensor.size);
    std::sort(ranges.begin(), ranges.end());
    for (const auto& [offset, size] : ranges) {
      if (offset != end) refuse(end, "tensors overlap or leave a gap");
      file_.require(offset, size);
      end += size;
    }
    if (end != file_.size()) refuse(end, "other bytes follow the last tensor");
  }

  [[noreturn]] void refuse(std::uint64_t offset, const char* why) const {
    detail::fail<DataLossError>(file_.path(), ": at offset ", offset, ": ", why);
  }

  detail::InputFile file_;
  detail::SafetensorsHeader header_;
};

/// All tensors of a safetensors file.
inline NamedArrays read_safetensors(const std::string& path, const Limits& limits = {}) {
  const SafetensorsReader reader(path, limits);
  NamedArrays tensors;
  for (const auto& [name, shape] : reader.shapes()) tensors.emplace(name, reader.get_tensor(name));
  return tensors;
}

/// Writes `NamedArrays`, or a list in braces, as a safetensors file, whole or not at all.
inline void write_safetensors(const std::string& path, const detail::BorrowedArrays& tensors,
                              const Metadata& metadata = {}) {
  detail::SafetensorsHeader header{{}, metadata};
  std::vector<std::string_view> pieces(2);  // for the header's size and the header
  std::uint64_t end = 0;
  // The widest elements go first, so that all are aligned for a reader that maps the file.
  for (const std::size_t width : {8, 4, 1}) {
    for (const auto& [name, array] : tensors) {
      const detail::StoredType& type = detail::stored_type_of(array->dtype());
      if (type.safetensors_name.empty()) detail::fail("safetensors cannot hold the strings of '", name, "'");
      if (name == detail::safetensors_metadata_key) detail::fail("safetensors reserves the name '", name, "'");
      if (type.bytes != width) continue;
      const std::string_view bytes = pieces.emplace_back(detail::view_of(array->bytes()));
      header.tensors[std::string(name)] = {.type = &type, .shape = array->shape(), .offset = end, .size = bytes.size()};
      end += bytes.size();
    }
  }
  const std::string json = detail::safetensors_json(header);
  std::string size;
  detail::append_fixed<std::uint64_t>(size, json.size());
  pieces[0] = size;
  pieces[1] = json;
  detail::write_pieces(path, pieces);
}

}  // namespace weft::io
