#pragma once

#include "weft/system/file_calls.hpp"

#ifndef _WIN32

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace weft::detail {
namespace posix {

/// A full quota is a full disk, for which the standard has a name.
inline std::error_code last_error() { return {errno == EDQUOT ? ENOSPC : errno, std::generic_category()}; }

/// Repeats a system call that a signal interrupts.
template <class Call> auto uninterrupted(const Call& call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

/// The bytes that a read or a write has moved.
template <class Call> std::size_t transfer(const char* verb, const std::string& path, const Call& call) {
  const ssize_t count = uninterrupted(call);
  if (count < 0) fail_file(verb, path, last_error());
  return static_cast<std::size_t>(count);
}

/// macOS refuses a single read or write of 2 GiB.
inline std::size_t at_once(std::size_t count) { return std::min(count, std::size_t{1} << 30U); }

inline int descriptor(std::intptr_t handle) { return static_cast<int>(handle); }

inline FileStatus status_from(const struct stat& status) {
#ifdef __APPLE__
  const timespec written = status.st_mtimespec;
#else
  const timespec written = status.st_mtim;
#endif
  using Kind = FileStatus::Kind;
  const Kind unless_file = S_ISDIR(status.st_mode) ? Kind::folder : Kind::stream;
  return {S_ISREG(status.st_mode) ? Kind::file : unless_file,
          static_cast<std::uint64_t>(status.st_size),
          {status.st_dev, status.st_ino},
          static_cast<std::uint64_t>(written.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(written.tv_nsec)};
}

inline void take_owner_and_permissions(int file, const struct stat& old) {
  const bool keeps_group =
      ::fchown(file, old.st_uid, old.st_gid) == 0 || ::fchown(file, static_cast<uid_t>(-1), old.st_gid) == 0;
  // Another group gets no more than everyone had.
  ::fchmod(file, old.st_mode & (keeps_group ? 0777 : 0707 | (old.st_mode & 7) << 3));
}

inline int flags_of(File::Mode mode) {
  switch (mode) {
    case File::Mode::read: return O_RDONLY;
    case File::Mode::inspect: return O_RDONLY | O_NOFOLLOW | O_NONBLOCK;
    case File::Mode::overwrite: return O_WRONLY | O_CREAT | O_TRUNC;
    default: return O_WRONLY | O_CREAT | O_EXCL;
  }
}

}  // namespace posix

inline FileStatus status_at(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? posix::status_from(status) : FileStatus{};
}

inline File::File(std::string path, Mode mode, const std::string& predecessor) : path_(std::move(path)) {
  const std::filesystem::path name = checked_path(path_);
  const int flags = posix::flags_of(mode) | O_CLOEXEC;
  struct stat old{};
  const bool inherits = !predecessor.empty() && ::stat(predecessor.c_str(), &old) == 0;
  handle_ = posix::uninterrupted([&] { return ::open(name.c_str(), flags, inherits ? 0600 : 0666); });
  if (!is_open()) fail_file((flags & O_CREAT) != 0 ? "create" : "open", path_, posix::last_error());
  if (inherits) posix::take_owner_and_permissions(posix::descriptor(handle_), old);
}

inline std::error_code File::release() noexcept {
  const bool has_failed = ::close(posix::descriptor(std::exchange(handle_, closed))) != 0 && errno != EINTR;
  return has_failed ? posix::last_error() : std::error_code();
}

inline FileStatus File::status() const {
  struct stat status{};
  if (::fstat(posix::descriptor(handle_), &status) != 0) fail_file("inspect", path_, posix::last_error());
  return posix::status_from(status);
}

inline std::size_t File::read_some(void* out, std::size_t count) {
  return posix::transfer("read", path_, [&] { return ::read(posix::descriptor(handle_), out, posix::at_once(count)); });
}

inline std::size_t File::read_some_at(std::uint64_t offset, void* out, std::size_t count) const {
  return posix::transfer("read", path_, [&] {
    return ::pread(posix::descriptor(handle_), out, posix::at_once(count), static_cast<off_t>(offset));
  });
}

inline std::size_t File::write_some(std::string_view bytes) {
  return posix::transfer(
      "write", path_, [&] { return ::write(posix::descriptor(handle_), bytes.data(), posix::at_once(bytes.size())); });
}

inline void File::seek(std::uint64_t offset) {
  if (::lseek(posix::descriptor(handle_), static_cast<off_t>(offset), SEEK_SET) < 0)
    fail_file("seek in", path_, posix::last_error());
}

inline void File::sync() const {
  const int file = posix::descriptor(handle_);
#ifdef F_FULLFSYNC
  if (::fcntl(file, F_FULLFSYNC) == 0) return;  // On macOS, fsync leaves the data in the drive's cache.
#endif
  if (posix::uninterrupted([&] { return ::fsync(file); }) != 0 && errno != EINVAL)
    fail_file("write", path_, posix::last_error());
}

inline bool File::lock(bool waits) const {
  const int operation = waits ? LOCK_EX : LOCK_EX | LOCK_NB;
  return posix::uninterrupted([&] { return ::flock(posix::descriptor(handle_), operation); }) == 0;
}

inline File File::duplicate() const {
  const int copy = ::fcntl(posix::descriptor(handle_), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) fail_file("open", path_, posix::last_error());
  return {path_, copy};
}

inline FolderLock::FolderLock(const std::string& folder)
    : file_(join_path(folder, "."), File::Mode::read), is_held_(file_.lock(true)) {}

// A forked child would hold on to it.
inline FolderLock::~FolderLock() { ::flock(posix::descriptor(file_.handle_), LOCK_UN); }

inline void replace_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_file("replace", to, posix::last_error());
}

inline void sync_folder(const std::string& folder) { File(join_path(folder, "."), File::Mode::read).sync(); }

inline std::string behind_links(const std::string& path) {
  constexpr int most_links = 40;  // as in Linux
  std::filesystem::path reached = checked_path(path);
  for (int links = 0; links < most_links; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(reached, is_no_link);
    if (is_no_link) return reached;
    reached = reached.parent_path() / target;
  }
  fail_file("follow", path, std::make_error_code(std::errc::too_many_symbolic_link_levels));
}

inline std::string real_path(const std::string& path) {
  std::error_code error;
  std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(checked_path(path), error), error);
  if (error) fail_file("find", path, error);
  return real;
}

inline bool is_writable_by_others(const std::string& folder) {
  struct stat status{};
  return ::stat(folder.c_str(), &status) != 0 || status.st_uid != ::geteuid() ||
         (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

}  // namespace weft::detail

#endif
