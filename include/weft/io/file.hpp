#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/encoding/bytes.hpp"
#include "weft/io/files/temporary_file.hpp"
#include "weft/io/limits.hpp"
#include "weft/system/folder.hpp"

namespace weft {
namespace detail {

inline constexpr std::size_t file_block_bytes = std::size_t{1} << 16;

/// A file that is read in order or at any offset, with no buffer. `InputStream` adds one.
class InputFile {
 public:
  explicit InputFile(std::string path) : file_(std::move(path), File::Mode::read) {
    if (file_.status().kind == FileStatus::Kind::folder)
      fail_file("read", file_.path(), std::make_error_code(std::errc::is_a_directory));
  }

  const std::string& path() const { return file_.path(); }
  /// The size in bytes, which is 0 for a pipe.
  std::uint64_t size() const { return file_.status().size; }

  /// Whether the path now leads to another file, or to none.
  bool was_replaced() const { return !file_.is_in_place(); }

  /// The bytes that tell a file's format.
  std::string first_bytes() const { return read_at(0, std::min<std::uint64_t>(size(), 64)); }

  /// Reads some of the next `count` bytes, and none only at the end.
  std::size_t read_some(void* out, std::size_t count) { return file_.read_some(out, count); }

  void seek(std::uint64_t offset) { file_.seek(offset); }

  /// Throws DataLossError unless the file has `count` bytes at `offset`.
  void require(std::uint64_t offset, std::uint64_t count) const {
    if (const std::uint64_t end = size(); offset > end || count > end - offset) cut_short(offset, count);
  }

  /// Reads exactly `count` bytes. Many threads may do so at once.
  void read_at(std::uint64_t offset, void* out, std::size_t count) const {
    for (std::size_t done = 0; done < count;) {
      const std::size_t got = file_.read_some_at(offset + done, static_cast<char*>(out) + done, count - done);
      if (got == 0) cut_short(offset, count);
      done += got;
    }
  }

  /// Exactly `count` bytes, which are only allocated if the file has them.
  std::string read_at(std::uint64_t offset, std::uint64_t count) const {
    require(offset, count);
    std::string bytes(count, '\0');
    read_at(offset, bytes.data(), bytes.size());
    return bytes;
  }

  /// All of a file that counts as one record, such as an index.
  std::string read_whole(const io::Limits& limits) const {
    const std::uint64_t count = size();
    check_limit("the size of " + path(), count, limits.record_bytes, "record_bytes");
    return read_at(0, count);
  }

 private:
  [[noreturn]] void cut_short(std::uint64_t offset, std::uint64_t count) const {
    fail<DataLossError>(path(), ": at offset ", offset, ": the file is cut short: ", count,
                        " bytes are needed, but it ends at ", size());
  }

  File file_;
};

/// A file that is written in order, through a buffer. Only `flush`, `sync` and `close` empty that, not the destructor.
class OutputFile {
 public:
  explicit OutputFile(File file) : file_(std::move(file)) {}

  const std::string& path() const { return file_.path(); }
  bool is_open() const { return file_.is_open(); }

  void write(std::string_view bytes) { write_together({&bytes, 1}); }

  /// The buffer never keeps back only some of the pieces, so a reader of the growing file finds whole records.
  void write_together(std::span<const std::string_view> pieces) {
    std::size_t size = 0;
    for (const std::string_view piece : pieces) size += piece.size();
    if (!is_open() || buffer_.size() + size > file_block_bytes) flush();
    for (const std::string_view piece : pieces) size > file_block_bytes ? write_through(piece) : void(buffer_ += piece);
  }

  /// Goes to where the next bytes are written, for a format that fills in sizes afterwards.
  void seek(std::uint64_t offset) {
    flush();
    file_.seek(offset);
  }

  /// Lets other programs see what was written.
  void flush() {
    if (!is_open()) fail<FailedPreconditionError>("cannot write ", path(), ": it was closed, or a write to it failed");
    write_through(buffer_);
    buffer_.clear();
  }

  /// Waits until the disk has what was written.
  void sync() {
    flush();
    file_.sync();
  }

  void close() {
    if (is_open()) flush();
    file_.close();
  }

 private:
  void write_through(std::string_view bytes) {
    try {
      while (!bytes.empty()) bytes.remove_prefix(file_.write_some(bytes));
    } catch (const Error&) {
      file_.close();  // What came after the gap would look whole.
      throw;
    }
  }

  File file_;
  std::string buffer_;
};

/// A file that is written under a temporary name, and takes the place of `path` whole or not at all.
class AtomicFile {
 public:
  /// It gets the owner and the permissions of the file that it replaces.
  explicit AtomicFile(const std::string& path) : AtomicFile(path, path) {}
  /// The same, where that file has the name `predecessor`.
  AtomicFile(const std::string& path, const std::string& predecessor)
      : temporary_(std::in_place, path, predecessor), file_(temporary_->open()) {}

  /// For a path that a user gave: makes its folders, and writes through a symbolic link.
  static std::unique_ptr<AtomicFile> at(const std::string& path) {
    if (is_other_than_file(path)) return std::make_unique<AtomicFile>(OutputFile({path, File::Mode::overwrite}));
    make_folders(folder_of(path));
    return std::make_unique<AtomicFile>(behind_links(path));
  }
  /// A pipe or a device must not be replaced, so it gets the bytes as they come.
  explicit AtomicFile(OutputFile device) : file_(std::move(device)) {}

  bool is_open() const { return file_.is_open(); }
  void write(std::string_view bytes) { file_.write(bytes); }
  void write_together(std::span<const std::string_view> pieces) { file_.write_together(pieces); }
  void seek(std::uint64_t offset) { file_.seek(offset); }

  /// Puts the contents on the disk. After this, `commit` needs no more space.
  void finish() {
    if (is_finished_) return;
    file_.sync();
    file_.close();
    is_finished_ = true;
  }

  void commit() {
    finish();
    if (temporary_) temporary_->replace_target();
  }

  /// Commits what has been written so far. Later bytes are appended in place.
  void commit_and_continue() {
    is_public_ ? file_.flush() : file_.sync();
    if (temporary_) temporary_->replace_target();
    is_public_ = true;
  }

 private:
  std::optional<TemporaryFile> temporary_;
  OutputFile file_;
  bool is_finished_ = false, is_public_ = false;
};

/// `write_file` for contents that lie in several places.
inline void write_pieces(const std::string& path, std::span<const std::string_view> pieces) {
  const auto file = AtomicFile::at(path);
  file->write_together(pieces);
  file->commit();
}

}  // namespace detail

namespace io {

/// The bytes of a file.
inline std::string read_file(const Path& path) {
  detail::InputFile file(path);
  std::string bytes(file.size() + 1, '\0');
  std::size_t size = 0;
  while (const std::size_t got = file.read_some(bytes.data() + size, bytes.size() - size)) {
    size += got;
    if (size == bytes.size()) bytes.resize(2 * size + detail::file_block_bytes);
  }
  bytes.resize(size);
  return bytes;
}

/// Writes a file and the folders it needs, so that a crash or a full disk leaves the old contents or the new.
inline void write_file(const Path& path, std::string_view bytes) { detail::write_pieces(path, {&bytes, 1}); }

}  // namespace io
}  // namespace weft

#include "weft/system/restore_macros.hpp"
