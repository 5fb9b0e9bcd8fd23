#pragma once

#include <sys/stat.h>

#include <string>

#include "weft/io/system/stream.hpp"

namespace weft::detail {

/// Whether a file is gzipped, by its first bytes, since browsers unpack downloads and keep their names. A pipe can be
/// read only once, and counts as plain.
inline io::Compression compression_of(const std::string& path) {
  struct stat status{};
  const bool can_look = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size >= 2;
  return can_look && InputFile(path).read_at(0, 2) == "\x1F\x8B" ? io::Compression::gzip : io::Compression::none;
}

}  // namespace weft::detail
