#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "weft/data/components.hpp"
#include "weft/io/encoding/crc32c.hpp"
#include "weft/io/file.hpp"

// Checksums by which a restore tells whether an iterator reads the data that was saved. Checkpoints hold them.
namespace weft::detail {

/// Of a file's size and its two ends, or 0 if it is no regular file. Reading all of it would take as long as an epoch.
inline std::uint32_t fingerprint_of_file(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || ::access(path.c_str(), R_OK) != 0) return 0;
  const InputFile file(path);
  const std::uint64_t size = file.size(), end = std::min<std::uint64_t>(size, 16384);
  return crc32c(concat(size, file.read_at(0, end), file.read_at(size - end, end)));
}

/// A string may be a path whose folder has moved, so it counts from its last slash on.
inline std::uint32_t fingerprint_of(const io::AnyArray& array, std::uint32_t before = 0) {
  std::uint32_t sum = crc32c(concat(array.shape()), before);
  if (array.dtype() != DType::string) return crc32c(view_of(array.bytes()), sum);
  for (const std::string& text : array.values<std::string>()) sum = crc32c(file_name_of(text) + '/', sum);
  return sum;
}

inline std::uint32_t fingerprint_of(const Components& element) {
  std::uint32_t sum = 0;
  for (const io::AnyArray& component : element) sum = fingerprint_of(component, sum);
  return sum;
}

/// Of some files that are spread over a list of any length.
inline std::uint32_t fingerprint_of_files(std::span<const std::string> paths, std::uint32_t sum) {
  constexpr std::size_t most = 64;
  for (std::size_t i = 0; i < paths.size(); i += ceil_div(paths.size(), most))
    sum = crc32c(concat(fingerprint_of_file(paths[i])), sum);
  return sum;
}

}  // namespace weft::detail
