#pragma once

#include <dirent.h>
#include <array>
#include <climits>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/system/descriptor.hpp"

// The little of <filesystem> that weft needs, with weft's errors and at a fraction of the compile time.
namespace weft::detail {

/// "a/b" for "a/b/c", and nothing for "c".
inline std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, std::max<std::size_t>(slash, 1));
}

inline std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

inline std::string join_path(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + '/' + name;
}

/// A path that means the same after a change of the working directory.
inline std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  if (::getcwd(folder.data(), folder.size()) == nullptr) fail_file("find the working directory for", path);
  return join_path(folder.data(), path);
}

/// The file that a path names, which need not exist, after any symbolic links at its end.
inline std::string behind_links(std::string path) {
  constexpr int most_links = 40;
  std::array<char, PATH_MAX> text{};
  for (int links = 0; links < most_links; ++links) {
    const ssize_t length =
        path.find('\0') == std::string::npos ? ::readlink(path.c_str(), text.data(), text.size()) : 0;
    if (length <= 0) return path;
    const std::string target(text.data(), static_cast<std::size_t>(length));
    path = target.starts_with('/') ? target : join_path(folder_of(path), target);
  }
  fail_file("follow", path, ELOOP);
}

inline bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

/// Whether two paths are in one folder that exists, however they spell it.
inline bool in_same_folder(const std::string& a, const std::string& b) {
  struct stat first{}, second{};
  return ::stat(join_path(folder_of(a), ".").c_str(), &first) == 0 &&
         ::stat(join_path(folder_of(b), ".").c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

inline Descriptor open_folder(const std::string& folder) {
  return {folder.empty() ? "." : folder, O_RDONLY | O_DIRECTORY};
}

/// Makes a folder and those above it, where they are missing.
inline void make_folders(const std::string& folder) {
  if (folder.empty() || path_exists(folder)) return;
  if (folder != "/") make_folders(folder_of(folder));
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) fail_file("create", folder);
  open_folder(folder_of(folder)).sync();
}

/// The sorted names of what a folder holds.
inline std::vector<std::string> list_folder(const std::string& folder) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> entries(::opendir(folder.empty() ? "." : folder.c_str()), close);
  if (!entries) fail_file("list", folder);
  std::vector<std::string> names;
  while (const dirent* entry = ::readdir(entries.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

/// Removes a file if it is there.
inline void remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail_file("remove", path);
}

}  // namespace weft::detail
