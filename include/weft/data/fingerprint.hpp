#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "weft/data/components.hpp"
#include "weft/io/encoding/crc32c.hpp"
#include "weft/io/file.hpp"

// Checksums by which a restore tells whether an iterator reads the data that was saved. Checkpoints hold them.
namespace weft::detail {

/// Of a file's size and its two ends, or 0 if it is no regular file. Reading all of it would take as long as an epoch.
inline std::uint32_t fingerprint_of_file(const std::string& path) {
  if (!is_regular_file(path)) return 0;
  try {
    const InputFile file(path);
    const std::uint64_t size = file.size(), end = std::min<std::uint64_t>(size, 16384);
    return crc32c(concat(size, file.read_at(0, end), file.read_at(size - end, end)));
  } catch (const PermissionDeniedError&) {
    return 0;
  }
}

/// How the strings of an array enter its fingerprint.
enum class StringsAre : std::uint8_t {
  paths,    ///< Only the part after the last slash counts, since the folder may move.
  unknown,  ///< They are paths if the first one with a slash names a file, and otherwise text that counts in full.
};

inline bool seem_to_be_paths(std::span<const std::string> strings) {
  const auto has_slash = [](const std::string& text) {
    return text.find_first_of(path_separators) != std::string::npos;
  };
  const auto first = std::find_if(strings.begin(), strings.end(), has_slash);
  return first != strings.end() && is_regular_file(*first);
}

inline std::uint32_t fingerprint_of(const io::AnyArray& array, StringsAre kind, std::uint32_t before = 0) {
  std::uint32_t sum = crc32c(concat(array.shape()), before);
  if (array.dtype() != DType::string) return crc32c(view_of(array.bytes()), sum);
  const bool are_paths = kind == StringsAre::paths || seem_to_be_paths(array.values<std::string>());
  for (const std::string_view text : array.values<std::string>()) {
    // A name has no slash, so one ends it. Text may hold anything, and is ended by its length.
    sum = crc32c(are_paths ? text.substr(text.find_last_of(path_separators) + 1) : text, sum);
    sum = crc32c(are_paths ? "/" : concat("/", text.size()), sum);
  }
  return sum;
}

inline std::uint32_t fingerprint_of(const Components& element, StringsAre kind) {
  std::uint32_t sum = 0;
  for (const io::AnyArray& component : element) sum = fingerprint_of(component, kind, sum);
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
