#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/encoding/unicode.hpp"
#include "weft/system/folder.hpp"

// The shell's patterns for paths. Windows has none with `[a-z]`, and POSIX's `glob` goes by the locale.
namespace weft::detail {

/// A byte that is not UTF-8 counts as a character of its own, beyond all others.
inline std::uint32_t take_character_or_byte(std::string_view& text) {
  const std::uint32_t beyond = 0x110000 + static_cast<std::uint8_t>(text[0]);
  return take_character(text).value_or(beyond);
}

/// Takes the first item of a pattern, which is no `*`, and tells whether a character fits it.
inline bool take_item(std::string_view& pattern, std::uint32_t character) {
  const bool is_negated = pattern.starts_with("[!") || pattern.starts_with("[^");
  const std::size_t first = is_negated ? 2 : 1, end = pattern.find(']', first + 1);
  if (pattern.starts_with('[') && end != std::string_view::npos) {
    std::string_view set = pattern.substr(first, end - first);
    pattern.remove_prefix(end + 1);
    while (!set.empty()) {
      const std::uint32_t low = take_character_or_byte(set);
      const std::uint32_t high = set.size() > 1 && set[0] == '-' ? take_character_or_byte(set = set.substr(1)) : low;
      if (low <= character && character <= high) return !is_negated;
    }
    return is_negated;
  }
  const bool is_any = pattern.starts_with('?');
  if (pattern.size() > 1 && pattern.starts_with('\\')) pattern.remove_prefix(1);
  return take_character_or_byte(pattern) == character || is_any;
}

/// A hidden name fits only a pattern that starts with its dot.
inline bool fits_pattern(std::string_view name, std::string_view pattern) {
  if (name.starts_with('.') && !pattern.starts_with('.')) return false;
  // Only the last star has to take more after a mismatch, so no pattern takes more than quadratic time.
  std::optional<std::pair<std::string_view, std::string_view>> after_star;
  while (!name.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      after_star = {name, pattern};
    } else if (pattern.empty() || !take_item(pattern, take_character_or_byte(name))) {
      if (!after_star) return false;
      take_character_or_byte(after_star->first);
      name = after_star->first;
      pattern = after_star->second;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

/// Adds the paths that start with `folder`, which is empty or ends in a separator, and go on as the pattern does.
inline void add_matching_paths(const std::string& folder, std::string_view pattern, std::vector<std::string>& paths) {
  const std::size_t special = pattern.find_first_of(is_windows ? "*?[" : "*?[\\");
  if (special == std::string_view::npos) {
    if (std::string path = concat(folder, pattern); path_exists(path)) paths.push_back(std::move(path));
    return;
  }
  const std::size_t start = pattern.find_last_of(path_separators, special) + 1;
  const std::size_t end = std::min(pattern.find_first_of(path_separators, special), pattern.size());
  const std::string parent = concat(folder, pattern.substr(0, start));
  if (!is_folder(join_path(parent, "."))) return;
  for (const std::string& name : list_folder(parent)) {
    if (fits_pattern(name, pattern.substr(start, end - start)))
      add_matching_paths(parent + name, pattern.substr(end), paths);
  }
}

/// Sorted by their bytes. Throws if there are none.
inline std::vector<std::string> matching_paths(const std::string& pattern) {
  std::vector<std::string> paths;
  add_matching_paths("", pattern, paths);
  if (paths.empty()) fail<NotFoundError>("no file matches '", pattern, "'");
  std::sort(paths.begin(), paths.end());
  return paths;
}

}  // namespace weft::detail
