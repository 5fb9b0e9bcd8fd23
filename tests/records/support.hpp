#pragma once

#include <weft/io/tfrecord.hpp>

#include <span>
#include <string>
#include <string_view>

namespace test {

/// A record as it lies in a file.
inline std::string framed_record(std::string_view record) {
  struct {
    void write_together(std::span<const std::string_view> pieces) {
      for (const std::string_view piece : pieces) bytes += piece;
    }
    std::string bytes;
  } output;
  weft::detail::write_record(output, {}, record);
  return output.bytes;
}

}  // namespace test
