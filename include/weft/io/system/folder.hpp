#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "weft/io/system/descriptor.hpp"

// <filesystem> for paths that are strings, with weft's errors. An empty folder is the working directory.
namespace weft::detail {

inline std::string folder_of(const std::filesystem::path& path) { return path.parent_path(); }
inline std::string file_name_of(const std::filesystem::path& path) { return path.filename(); }
inline std::string join_path(const std::filesystem::path& folder, const std::string& name) { return folder / name; }

inline bool path_exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// False for a folder, a device or a pipe, which has no size and can be read only once.
inline bool is_regular_file(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

/// Whether two paths are in one folder that exists, however they spell it.
inline bool in_same_folder(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code ignored;
  return std::filesystem::equivalent(a.parent_path() / ".", b.parent_path() / ".", ignored);
}

/// A path that means the same after a change of the working directory.
inline std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path.empty() ? "./" : path, error);
  if (error) fail_file("find the working directory for", path, error.value());
  return absolute;
}

/// The file that a path names after any symbolic links at its end. Unlike with `canonical`, it need not exist.
inline std::string behind_links(std::filesystem::path path) {
  constexpr int most_links = 40;  // as in Linux
  for (int links = 0; links < most_links; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link || path.native().find('\0') != std::string::npos) return path;
    path = path.parent_path() / target;
  }
  fail_file("follow", path.native(), ELOOP);
}

inline Descriptor open_folder(const std::string& folder) {
  return {folder.empty() ? "." : folder, O_RDONLY | O_DIRECTORY};
}

/// Makes a folder and those above it. Unlike with `create_directories`, each is on the disk when this returns.
inline void make_folders(const std::string& folder) {
  if (folder.empty() || path_exists(folder)) return;
  if (folder_of(folder) != folder) make_folders(folder_of(folder));
  std::error_code error;
  std::filesystem::create_directory(folder, error);
  if (error && error != std::errc::file_exists) fail_file("create", folder, error.value());
  open_folder(folder_of(folder)).sync();
}

/// The sorted names of what a folder holds.
inline std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) fail_file("list", folder, error.value());
  std::sort(names.begin(), names.end());
  return names;
}

/// Removes a file if it is there.
inline void remove_file(const std::string& path) {
  std::error_code error;
  std::filesystem::remove(path, error);
  if (error) fail_file("remove", path, error.value());
}

}  // namespace weft::detail
