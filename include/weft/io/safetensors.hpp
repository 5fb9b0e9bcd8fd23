#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "weft/io/encoding/formats.hpp"

#include "weft/io/arrays/safetensors_header.hpp"
#include "weft/io/arrays/stored_tensor.hpp"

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
    detail::with_place(file_.path(), [&] {
      detail::JsonReader json(detail::ByteReader(header, 8), limits);
      json.object([&](const std::string& name) {
        if (name != "__metadata__") return void(tensors_.emplace(name, parse_tensor(json, 8 + size)));
        if (!json.accept("null")) json.object([&](const std::string& key) { metadata_[key] = json.string(); });
      });
      json.finish();
    });
    require_tiled(8 + size);
  }

  /// Whether there is a tensor of this name.
  bool has_tensor(const std::string& name) const { return tensors_.contains(name); }

  /// The shape of each tensor.
  std::map<std::string, Shape> shapes() const {
    std::map<std::string, Shape> result;
    for (const auto& [name, tensor] : tensors_) result.emplace(name, tensor.shape);
    return result;
  }

  /// The file's free text.
  const Metadata& metadata() const { return metadata_; }

  /// The value of a tensor. A narrow dtype that weft lacks is widened.
  AnyArray get_tensor(const std::string& name) const {
    if (!has_tensor(name)) detail::fail<NotFoundError>(file_.path(), " has no tensor '", name, "'");
    const detail::StoredTensor& tensor = tensors_.at(name);
    detail::with_place(detail::concat("tensor '", name, "' of ", file_.path()), [&] { tensor.require_supported(); });
    return tensor.read_numbers(file_);
  }

 private:
  /// No header is as long as 4 GiB, and it is a JSON object.
  static bool starts_header(std::string_view start) {
    return detail::ByteReader(start).fixed<std::uint64_t>() >> 32 == 0 &&
           std::string_view("{ \t\r\n").find(start[8]) != std::string_view::npos;
  }

  static detail::StoredTensor parse_tensor(detail::JsonReader& json, std::uint64_t data_start) {
    const detail::ByteReader start = json.position();
    detail::StoredTensor tensor;
    std::vector<Dim> sizes, range;
    bool has_shape = false;
    json.object([&](const std::string& key) {
      has_shape = has_shape || key == "shape";
      if (key == "dtype") return void(tensor.type_name = json.string());
      if (key == "shape") return json.array([&] { sizes.push_back(json.count()); });
      if (key == "data_offsets") return json.array([&] { range.push_back(json.count()); });
      json.skip_value();
    });
    if (tensor.type_name.empty() || !has_shape || range.size() != 2 || range[0] > range[1]) {
      start.refuse("a tensor needs a dtype, a shape, and two data_offsets in order");
    }
    tensor.type = detail::find_stored_type<std::string_view>(&detail::StoredType::safetensors_name, tensor.type_name);
    tensor.shape = detail::stored_shape(sizes, start);
    tensor.offset = data_start + static_cast<std::uint64_t>(range[0]);
    tensor.size = static_cast<std::uint64_t>(range[1] - range[0]);
    return tensor;
  }

  /// With no overlap, all tensors together are no larger than the file.
  void require_tiled(std::uint64_t end) const {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    for (const auto& [name, tensor] : tensors_) ranges.emplace_back(tensor.offset, tensor.size);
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
  std::map<std::string, detail::StoredTensor> tensors_;
  Metadata metadata_;
};

/// All tensors of a safetensors file.
inline NamedArrays read_safetensors(const std::string& path, const Limits& limits = {}) {
  const SafetensorsReader reader(path, limits);
  NamedArrays tensors;
  for (const auto& [name, shape] : reader.shapes()) tensors.emplace(name, reader.get_tensor(name));
  return tensors;
}

/// Writes a safetensors file, whole or not at all.
inline void write_safetensors(const std::string& path, const NamedArrays& tensors, const Metadata& metadata = {}) {
  using detail::concat, detail::json_string;
  std::vector<std::string> members, texts;
  for (const auto& [key, value] : metadata) texts.push_back(concat(json_string(key), ":", json_string(value)));
  if (!texts.empty()) members.push_back(concat(R"("__metadata__":{)", detail::comma_separated(texts), "}"));
  std::vector<std::string_view> pieces(1);
  std::uint64_t end = 0;
  // The widest elements go first, so that all are aligned for a reader that maps the file.
  for (const std::size_t width : {8, 4, 1}) {
    for (const auto& [name, array] : tensors) {
      const detail::StoredType& type = detail::stored_type_of(array.dtype());
      if (type.safetensors_name.empty()) detail::fail("safetensors cannot hold the strings of '", name, "'");
      if (name == "__metadata__") detail::fail("safetensors reserves the name '", name, "'");
      if (type.bytes != width) continue;
      const std::uint64_t start = std::exchange(end, end + array.bytes().size());
      members.push_back(concat(json_string(name), R"(:{"dtype":")", type.safetensors_name, R"(","shape":[)",
                               detail::comma_separated(array.shape()), R"(],"data_offsets":[)", start, ",", end, "]}"));
      pieces.push_back(detail::view_of(array.bytes()));
    }
  }
  std::string json = concat("{", detail::comma_separated(members), "}"), header;
  json.append(-json.size() % 8, ' ');
  detail::append_fixed<std::uint64_t>(header, json.size());
  pieces[0] = header += json;
  detail::write_pieces(path, pieces);
}

}  // namespace weft::io
