#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/safetensors_header.hpp"
#include "weft/io/encoding/formats.hpp"

namespace weft::detail {

/// A safetensors file is the size of its header in 8 bytes, that header as JSON, and the tensors with no gaps.
class SafetensorsFile {
 public:
  /// Reads and checks the header.
  SafetensorsFile(std::string path, const io::Limits& limits) : file_(std::move(path)) {
    if (const std::string start = file_.first_bytes(); start.size() > 8 && !starts_header(start)) {
      fail<DataLossError>(file_.path(), ": at offset 0: ", not_a("a safetensors file", start));
    }
    const auto size = ByteReader(file_.read_at(0, 8)).fixed<std::uint64_t>();
    file_.require(8, size);
    check_limit("the header's size in " + file_.path(), size, limits.record_bytes, "record_bytes");
    const std::string header = file_.read_at(8, size);
    header_ = with_place(file_.path(), [&] { return SafetensorsHeaderParser::parse(header, 8, limits); });
    require_no_gap_or_overlap(8 + size);
  }

  const SafetensorsHeader& header() const { return header_; }

  /// A tensor that the header has.
  io::AnyArray read(const std::string& name) const {
    const StoredTensor& tensor = header_.tensors.at(name);
    with_place(concat("tensor '", name, "' of ", file_.path()), [&] { tensor.require_supported(); });
    return tensor.read_numbers(file_);
  }

 private:
  /// No header is as long as 4 GiB, and it is a JSON object.
  static bool starts_header(std::string_view start) {
    return ByteReader(start).fixed<std::uint64_t>() >> 32 == 0 &&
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
    fail<DataLossError>(file_.path(), ": at offset ", offset, ": ", why);
  }

  InputFile file_;
  SafetensorsHeader header_;
};

}  // namespace weft::detail
