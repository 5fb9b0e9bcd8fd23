#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/checkpoint/index.hpp"
#include "weft/system/folder.hpp"

namespace weft::detail {

/// A checkpoint that a Saver may remove one day. By then its name may lead to other files, so it knows its own.
class SavedCheckpoint {
 public:
  explicit SavedCheckpoint(std::string given)
      : prefix(std::move(given)), path(absolute_path(prefix)), index_(status_of(index_path(path))) {}

  /// Whether `other` is its prefix, in any spelling.
  bool has(const std::string& other) const {
    return file_name_of(other) == file_name_of(path) && in_same_folder(other, path);
  }

  /// Whether it has been neither moved nor replaced.
  bool is_in_place() const { return status_of(index_path(path)) == index_; }

  /// As the user gave it, and from the root.
  std::string prefix, path;

 private:
  /// File systems reuse the numbers of files, so it matters that this has the time too.
  FileStatus index_;
};

/// Those of the `prefixes` that saves to `base` give: that one itself, or with a step after it.
inline std::vector<std::string> in_series(const std::string& base, std::vector<std::string> prefixes) {
  const std::string own = file_name_of(base);
  std::erase_if(prefixes, [&](const std::string& prefix) {
    const std::string name = file_name_of(prefix);
    const bool has_step = name.starts_with(own + '-') && name.size() > own.size() + 1 &&
                          name.find_first_not_of("0123456789", own.size() + 1) == std::string::npos;
    return !(name == own || has_step) || !in_same_folder(prefix, base);
  });
  return prefixes;
}

}  // namespace weft::detail
