#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>

#include "weft/system/path.hpp"

// What weft asks of a file system beyond <filesystem>. file.hpp adds the bodies.
namespace weft::detail {

/// Throws the error that fits a failed attempt to `verb` a path.
[[noreturn]] inline void fail_file(std::string_view verb, std::string_view path, std::error_code code) {
  std::string message = concat("cannot ", verb, " ", path, ": ", code.message());
  const auto is = [&](auto... kinds) { return ((code == kinds) || ...); };
  using enum std::errc;
  if (is(no_such_file_or_directory)) throw NotFoundError(std::move(message));
  if (is(file_exists)) throw AlreadyExistsError(std::move(message));
  if (is(permission_denied, operation_not_permitted, read_only_file_system))
    throw PermissionDeniedError(std::move(message));
  if (is(no_space_on_device, file_too_large, too_many_files_open, too_many_files_open_in_system, not_enough_memory))
    throw ResourceExhaustedError(std::move(message));
  if (is(invalid_argument, filename_too_long)) throw InvalidArgumentError(std::move(message));
  if (is(io_error)) throw DataLossError(std::move(message));
  throw FailedPreconditionError(std::move(message));
}

struct FileStatus {
  /// A `stream` is a pipe or a device, which has no size and can be read only once.
  enum class Kind : std::uint8_t { missing, file, folder, stream };

  Kind kind = Kind::missing;
  std::uint64_t size = 0;
  /// The volume, and the file's number in it.
  std::pair<std::uint64_t, std::uint64_t> identity{};
  /// The time of the last write, in the system's own ticks.
  std::uint64_t written = 0;

  bool operator==(const FileStatus&) const = default;
};

/// That of what a path leads to after any links. What cannot be inspected counts as missing.
FileStatus status_at(const std::filesystem::path& path);

/// The same for any text, since it is also asked of text that may be no path.
inline FileStatus status_of(const std::string& path) {
  try {
    return status_at(checked_path(path));
  } catch (const InvalidArgumentError&) {
    return {};
  }
}

/// An open file, and its path for errors. Others may rename or remove it meanwhile.
class File {
 public:
  enum class Mode : std::uint8_t {
    read,
    inspect,    ///< only to lock it: follows no link, and waits for no pipe
    overwrite,  ///< creates or empties it
    create,     ///< throws AlreadyExistsError unless it is new
  };

  /// A new file gets the permissions of the file `predecessor`, if there is one, and is at no time open to more users.
  File(std::string path, Mode mode, const std::string& predecessor = {});
  File(File&& other) noexcept
      : path_(std::move(other.path_)), handle_(std::exchange(other.handle_, closed)), offset_(other.offset_) {}
  File& operator=(File&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(handle_, other.handle_);
    std::swap(offset_, other.offset_);
    return *this;
  }
  ~File() {
    if (is_open()) std::ignore = release();
  }

  const std::string& path() const { return path_; }
  bool is_open() const { return handle_ != closed; }

  FileStatus status() const;
  /// Whether the path still leads to this file.
  bool is_in_place() const { return status_of(path_).identity == status().identity; }

  /// Reads some of the next `count` bytes, and none only at the end.
  std::size_t read_some(void* out, std::size_t count);
  /// The same at any offset. Many threads may do so at once.
  std::size_t read_some_at(std::uint64_t offset, void* out, std::size_t count) const;
  std::size_t write_some(std::string_view bytes);
  void seek(std::uint64_t offset);
  /// Waits until the disk has what was written. Pipes and some file systems have nothing to wait for.
  void sync() const;

  /// Takes a lock that binds only others who ask for it, and that ends with the file's last handle or its process.
  /// Gives false if the file system has no locks, or if it is taken and this does not wait.
  bool lock(bool waits) const;
  /// A second handle, with the same access and the same lock.
  File duplicate() const;

  /// Network file systems report a full disk as late as this.
  void close() {
    if (const std::error_code error = is_open() ? release() : std::error_code()) fail_file("write", path_, error);
  }

 private:
  friend class FolderLock;
  static constexpr std::intptr_t closed = -1;

  File(std::string path, std::intptr_t handle) : path_(std::move(path)), handle_(handle) {}
  std::error_code release() noexcept;

  std::string path_;
  std::intptr_t handle_ = closed;
  /// Where the next read or write goes on Windows, whose own position moves with each `read_some_at`.
  std::uint64_t offset_ = 0;
};

/// Holds a folder against other threads and processes that ask for it, who wait their turn.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  /// False where there are no locks.
  bool is_held() const { return is_held_; }

 private:
  File file_;
  bool is_held_;
};

/// Gives a file the absolute path of another, which at each moment leads to the old file or to the new.
void replace_file(const std::string& from, const std::string& to);

/// Waits until the disk has a folder's entries.
void sync_folder(const std::string& folder);

/// The file that a path names after any symbolic links at its end.
std::string behind_links(const std::string& path);

/// The path from the root without any links, as far as it exists.
std::string real_path(const std::string& path);

/// Whether anybody but this user and the system's administrators could put a file into a folder.
bool is_writable_by_others(const std::string& folder);

}  // namespace weft::detail
