#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/system/folder.hpp"
#include "weft/system/threads.hpp"

namespace weft::detail {

/// An empty file beside `target`, which is removed unless it takes that one's place.
///
/// Its owner keeps it locked, so one that is not locked was left by a process that was killed. The names are numbered
/// from 0, so that the next writer finds such files without listing a folder that may be huge.
class TemporaryFile {
 public:
  /// What follows the target's name in the temporary one.
  static constexpr std::string_view marker = ".weft-tmp-";

  /// It gets the permissions of the file `predecessor`, if there is one.
  TemporaryFile(const std::string& target, const std::string& predecessor) : target_(absolute_path(target)) {
    for (int number = 0; !lock_ || path_exists(name(number)); ++number) {
      remove_if_abandoned(name(number));
      if (!lock_) claim(name(number), predecessor);
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (lock_ && !process_.is_inherited()) try_to_remove(lock_->path());
  }

  /// A handle to write through, which can be closed while the lock stays.
  File open() const { return lock_->duplicate(); }

  /// Renames it to the target, unless that is done.
  void replace_target() {
    if (!lock_) return;
    replace_file(lock_->path(), target_);
    lock_.reset();
    sync_folder(folder_of(target_));
  }

  static void remove_if_abandoned(const std::string& path) {
    if (!path_exists(path)) return;
    try {
      const File file(path, File::Mode::inspect);
      if (file.lock(false) && file.is_in_place()) try_to_remove(path);
    } catch (const Error&) {
      return;  // It has gone, or is another user's.
    }
  }

 private:
  std::string name(int number) const { return concat(target_, marker, number); }

  /// Leaves `lock_` empty if another writer has the name, or took the new file for an abandoned one.
  void claim(const std::string& path, const std::string& predecessor) {
    try {
      File file(path, File::Mode::create, predecessor);
      file.lock(true);
      if (file.is_in_place()) lock_.emplace(std::move(file));
    } catch (const AlreadyExistsError&) {
      return;
    }
  }

  std::string target_;
  std::optional<File> lock_;
  ProcessMark process_;
};

}  // namespace weft::detail
