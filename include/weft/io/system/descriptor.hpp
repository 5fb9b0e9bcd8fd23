#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Throws the error that fits an `errno` from the attempt to `verb` a path.
[[noreturn]] inline void fail_file(std::string_view verb, std::string_view path, int code = errno) {
  std::string message = concat("cannot ", verb, " ", path, ": ", std::generic_category().message(code));
  switch (code) {
    case ENOENT: throw NotFoundError(std::move(message));
    case EEXIST: throw AlreadyExistsError(std::move(message));
    case EACCES:
    case EPERM:
    case EROFS: throw PermissionDeniedError(std::move(message));
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM: throw ResourceExhaustedError(std::move(message));
    case EINVAL:
    case ENAMETOOLONG: throw InvalidArgumentError(std::move(message));
    case EIO: throw DataLossError(std::move(message));
    default: throw FailedPreconditionError(std::move(message));
  }
}

/// Repeats a system call that a signal interrupts.
template <class Call> auto uninterrupted(const Call& call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

/// An open file or folder, and its path for errors.
class Descriptor {
 public:
  Descriptor(std::string path, int flags, mode_t mode = 0666) : path_(std::move(path)) {
    if (path_.find('\0') != std::string::npos) fail("a path cannot hold a zero byte, but one follows ", path_.c_str());
    number_ = uninterrupted([&] { return ::open(path_.c_str(), flags | O_CLOEXEC, mode); });
    if (number_ < 0) fail_file((flags & O_CREAT) != 0 ? "create" : "open", path_);
  }
  Descriptor(Descriptor&& other) noexcept : path_(std::move(other.path_)), number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  const std::string& path() const { return path_; }
  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }

  struct stat status() const {
    struct stat found{};
    if (::fstat(number_, &found) != 0) fail_file("inspect", path_);
    return found;
  }

  /// Whether the path still leads to this file.
  bool is_in_place() const {
    const struct stat opened = status();
    struct stat now{};
    return ::stat(path_.c_str(), &now) == 0 && now.st_ino == opened.st_ino;
  }

  /// Waits until the disk has what was written. Pipes and some file systems have nothing to wait for.
  void sync() const {
#ifdef F_FULLFSYNC
    if (::fcntl(number_, F_FULLFSYNC) == 0) return;
#endif
    if (uninterrupted([&] { return ::fsync(number_); }) != 0 && errno != EINVAL) fail_file("write", path_);
  }

  /// Network file systems report a full disk as late as this.
  void close() {
    if (is_open() && ::close(std::exchange(number_, -1)) != 0 && errno != EINTR) fail_file("write", path_);
  }

 private:
  std::string path_;
  int number_ = -1;
};

}  // namespace weft::detail
