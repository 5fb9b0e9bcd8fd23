#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/encoding/compression.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/io/file.hpp"

namespace weft::detail {

/// Whether a file is gzipped, by its first bytes, since browsers unpack downloads and keep their names. A pipe can be
/// read only once, and counts as plain.
inline io::Compression compression_of(const std::string& path) {
  return is_regular_file(path) && is_gzip(InputFile(path).first_bytes()) ? io::Compression::gzip
                                                                         : io::Compression::none;
}

/// Reads a file in order and in constant memory, decompressing it if asked. Offsets count decompressed bytes.
class InputStream {
 public:
  /// With `may_be_unfinished`, compressed data may also end where its writer flushed it.
  explicit InputStream(std::string path, io::Compression compression = io::Compression::none,
                       bool may_be_unfinished = false)
      : file_(std::move(path)),
        compression_(compression),
        may_be_unfinished_(may_be_unfinished),
        raw_block_(file_block_bytes) {
    start_at(0);
  }

  const std::string& path() const { return file_.path(); }
  std::uint64_t offset() const { return offset_; }
  /// That of the file, before any decompression.
  std::uint64_t file_size() const { return file_.size(); }

  /// Some of the next bytes, and none only at the end. They last until the next call that reads.
  std::string_view peek() {
    if (ready_.empty()) ready_ = inflater_ ? inflate_block() : read_block();
    return ready_;
  }

  /// Moves past `count` of the bytes that `peek` gave.
  void consume(std::size_t count) {
    ready_.remove_prefix(count);
    offset_ += count;
  }

  /// Appends the next `count` bytes, or gives false after all that are left. `out` only grows as they arrive.
  bool read(std::string& out, std::uint64_t count) {
    while (count != 0) {
      const std::string_view some = peek().substr(0, count);
      if (some.empty()) return false;
      out += some;
      consume(some.size());
      count -= some.size();
    }
    return true;
  }

  /// Goes to an offset. A compressed file is read up to there.
  void seek(std::uint64_t offset) {
    if (offset < offset_ || (!inflater_ && offset > offset_)) {
      const std::uint64_t start = inflater_ ? 0 : std::min(offset, file_.size());
      file_.seek(start);
      start_at(start);
    }
    while (offset_ < offset) {
      if (peek().empty()) fail<DataLossError>(path(), ": cannot go to offset ", offset, ", since it ends at ", offset_);
      consume(std::min<std::uint64_t>(ready_.size(), offset - offset_));
    }
  }

 private:
  void start_at(std::uint64_t offset) {
    offset_ = offset;
    raw_ = ready_ = {};
    if (compression_ == io::Compression::none) return;
    inflater_ = std::make_unique<Inflater>(compression_);
    block_.resize(file_block_bytes);
  }

  std::string_view read_block() { return {raw_block_.data(), file_.read_some(raw_block_.data(), raw_block_.size())}; }

  std::string_view inflate_block() {
    do {
      const std::size_t got = with_place(path(), [&] { return inflater_->expand(raw_, block_); });
      if (got != 0) return {block_.data(), got};
      raw_ = read_block();
    } while (!raw_.empty());
    if (!may_be_unfinished_ || !inflater_->is_at_flush()) with_place(path(), [&] { inflater_->finish(); });
    return {};
  }

  InputFile file_;
  io::Compression compression_;
  bool may_be_unfinished_;
  std::unique_ptr<Inflater> inflater_;
  std::vector<char> raw_block_, block_;
  std::string_view raw_, ready_;
  std::uint64_t offset_ = 0;
};

/// Writes a file in order, compressing it if asked. An old file stays until `flush` or `close`.
class OutputStream {
 public:
  explicit OutputStream(const std::string& path, io::Compression compression = io::Compression::none)
      : file_(AtomicFile::at(path)),
        deflater_(compression == io::Compression::none ? nullptr : std::make_unique<Deflater>(compression)) {}

  /// Whether it has neither been closed nor failed.
  bool is_open() const { return file_ && file_->is_open(); }

  void write(std::string_view bytes) { write_together({&bytes, 1}); }

  void write_together(std::span<const std::string_view> pieces) {
    if (is_open() && !deflater_) return file_->write_together(pieces);
    for (std::string_view piece : pieces) {
      // Block by block, so that the compressed form of a large piece is never held whole.
      do {
        put(piece.substr(0, file_block_bytes), Z_NO_FLUSH);
        piece.remove_prefix(std::min(piece.size(), file_block_bytes));
      } while (!piece.empty());
    }
  }

  /// Lets other programs read all that was written.
  void flush() {
    put({}, Z_SYNC_FLUSH);
    file_->commit_and_continue();
  }

  /// Ends the file, and waits until the disk has it.
  void close() {
    if (!file_ || is_closed_) return;
    put({}, Z_FINISH);
    file_->commit();
    is_closed_ = true;
  }

 private:
  void put(std::string_view bytes, int flush) {
    if (!file_) fail<FailedPreconditionError>("this writer was moved from");
    file_->write(deflater_ && is_open() ? std::string_view(deflater_->shrink(bytes, flush)) : bytes);
  }

  std::unique_ptr<AtomicFile> file_;
  std::unique_ptr<Deflater> deflater_;
  bool is_closed_ = false;
};

}  // namespace weft::detail
