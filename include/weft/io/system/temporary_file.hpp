#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/threads.hpp"
#include "weft/io/system/descriptor.hpp"
#include "weft/io/system/folder.hpp"

namespace weft::detail {

/// An empty file beside `target`, which is removed unless it takes that one's place.
///
/// Its owner keeps it locked, so one that is not locked was left by a process that was killed. The names are numbered
/// from 0, so that the next writer finds such files without listing a folder that may be huge.
class TemporaryFile {
 public:
  /// What follows the target's name in the temporary one.
  static constexpr std::string_view marker = ".weft-tmp-";

  TemporaryFile(const std::string& target, mode_t mode) : target_(absolute_path(target)) {
    for (int number = 0; !lock_ || path_exists(name(number)); ++number) {
      remove_if_abandoned(name(number));
      if (!lock_) claim(name(number), mode);
    }
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    if (lock_ && !process_.is_inherited()) ::unlink(path().c_str());
  }

  const std::string& path() const { return lock_->path(); }

  /// Renames it to the target, unless that is done.
  void replace_target() {
    if (!lock_) return;
    if (std::rename(path().c_str(), target_.c_str()) != 0) fail_file("replace", target_);
    lock_.reset();
    open_folder(folder_of(target_)).sync();
  }

  static void remove_if_abandoned(const std::string& path) {
    if (!path_exists(path)) return;
    try {
      const Descriptor file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      if (::flock(file.number(), LOCK_EX | LOCK_NB) == 0 && file.is_in_place()) ::unlink(path.c_str());
    } catch (const Error&) {
      return;  // It has gone, or is another user's.
    }
  }

 private:
  std::string name(int number) const { return concat(target_, marker, number); }

  /// Leaves `lock_` empty if another writer has the name, or took the new file for an abandoned one.
  void claim(const std::string& path, mode_t mode) {
    try {
      Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL, mode);
      uninterrupted([&] { return ::flock(file.number(), LOCK_EX); });
      if (file.is_in_place()) lock_.emplace(std::move(file));
    } catch (const AlreadyExistsError&) {
      return;
    }
  }

  std::string target_;
  std::optional<Descriptor> lock_;
  ProcessMark process_;
};

}  // namespace weft::detail
