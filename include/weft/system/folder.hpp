#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "weft/system/file.hpp"

// <filesystem> for paths that are text, with weft's errors. An empty folder is the working directory.
namespace weft::detail {

inline bool path_exists(const std::string& path) { return status_of(path).kind != FileStatus::Kind::missing; }
inline bool is_regular_file(const std::string& path) { return status_of(path).kind == FileStatus::Kind::file; }
inline bool is_folder(const std::string& path) { return status_of(path).kind == FileStatus::Kind::folder; }

/// Whether a folder, a pipe or a device has the name.
inline bool is_other_than_file(const std::string& path) {
  const FileStatus::Kind kind = status_of(path).kind;
  return kind == FileStatus::Kind::folder || kind == FileStatus::Kind::stream;
}

/// Whether two paths are in one folder that exists, however they spell it.
inline bool in_same_folder(const std::string& a, const std::string& b) {
  const FileStatus of_a = status_of(join_path(folder_of(a), "."));
  return of_a.kind == FileStatus::Kind::folder && of_a.identity == status_of(join_path(folder_of(b), ".")).identity;
}

/// A path that means the same after a change of the working directory.
inline std::string absolute_path(const std::string& path) {
  const std::filesystem::path given = checked_path(path.empty() ? "./" : path);
  if (given.is_absolute()) return path;
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(given, error);
  if (error) fail_file("find the working directory for", path, error);
  return path_text(absolute);
}

/// Makes a folder and those above it. Unlike with `create_directories`, each is on the disk when this returns.
inline void make_folders(const std::string& folder) {
  const FileStatus::Kind found = status_of(folder).kind;
  if (folder.empty() || found == FileStatus::Kind::folder) return;
  if (found != FileStatus::Kind::missing) fail_file("create", folder, std::make_error_code(std::errc::not_a_directory));
  if (folder_of(folder) != folder) make_folders(folder_of(folder));
  std::error_code error;
  std::filesystem::create_directory(checked_path(folder), error);
  if (error && error != std::errc::file_exists) fail_file("create", folder, error);
  sync_folder(folder_of(folder));
}

/// The sorted names of what a folder holds.
inline std::vector<std::string> list_folder(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(checked_path(folder.empty() ? "." : folder), error), end;
       !error && entry != end; entry.increment(error)) {
    names.push_back(path_text(entry->path().filename()));
  }
  if (error) fail_file("list", folder, error);
  std::sort(names.begin(), names.end());
  return names;
}

/// Removes a file if it is there.
inline void remove_file(const std::string& path) {
  std::error_code error;
  std::filesystem::remove(system_path(path), error);
  if (error) fail_file("remove", path, error);
}

/// The same for a leftover, which the next writer will try again.
inline void try_to_remove(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove(system_path(path), ignored);
}

/// Gives a file a second name, if its file system can.
inline bool try_to_link(const std::string& path, const std::string& new_name) {
  std::error_code error;
  std::filesystem::create_hard_link(system_path(path), system_path(new_name), error);
  return !error;
}

}  // namespace weft::detail
