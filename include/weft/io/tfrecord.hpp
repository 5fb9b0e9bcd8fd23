#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/warning.hpp"
#include "weft/io/encoding/crc32c.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/io/files/stream.hpp"

// A record is its length in 8 bytes, a checksum of those, its bytes, and a checksum of these.
namespace weft {
namespace detail {

/// Writes one record, whose bytes are `head` and then `body`, to a file or a stream. It copies neither.
template <class Output> void write_record(Output& output, std::string_view head, std::string_view body) {
  std::string before, after;
  append_fixed<std::uint64_t>(before, head.size() + body.size());
  append_fixed(before, masked(crc32c(before)));
  append_fixed(after, masked(crc32c(body, crc32c(head))));
  output.write_together(std::array<std::string_view, 4>{before, head, body, after});
}

}  // namespace detail

namespace io {

/// The keyword arguments of the readers and the writer of TFRecords.
struct TFRecordOptions {
  Compression compression = Compression::none;
  Limits limits{};
};

/// Reads the records of a TFRecord file one at a time, and checks each.
class TFRecordReader {
 public:
  /// Opens the file at `path`.
  explicit TFRecordReader(const Path& path, const TFRecordOptions& options = {})
      : stream_(path, options.compression, true), options_(options) {}

  /// The next record, or nothing at the end. Damage gives DataLossError, and so does every later call.
  std::optional<std::string> read() {
    stream_.seek(offset_);
    if (stream_.peek().empty()) return std::nullopt;
    const auto length = detail::ByteReader(read_checked(8, "length")).fixed<std::uint64_t>();
    if (length > options_.limits.record_bytes) {
      detail::check_limit(place() + "the record's size", length, options_.limits.record_bytes, "record_bytes");
    }
    std::string record = read_checked(length, "data");
    offset_ = stream_.offset();
    return record;
  }

  /// Where the next record starts, in decompressed bytes.
  std::uint64_t offset() const { return offset_; }

  /// Continues from an earlier `offset()`, also one of another reader of the same file.
  void seek(std::uint64_t offset) {
    stream_.seek(offset);
    offset_ = offset;
  }

 private:
  std::string read_checked(std::uint64_t count, std::string_view part) {
    std::string bytes, checksum;
    bytes.reserve(std::min(count, Limits{}.record_bytes));  // Growing would hold the record twice.
    if (!stream_.read(bytes, count) || !stream_.read(checksum, 4)) {
      detail::fail<DataLossError>(place(), "the record is cut short");
    }
    if (detail::ByteReader(checksum).fixed<std::uint32_t>() != detail::masked(detail::crc32c(bytes))) {
      detail::fail<DataLossError>(place(), "the record's ", part, " does not match its checksum",
                                  stream_.offset() == 12 ? advice(bytes + checksum) : "");
    }
    return bytes;
  }

  std::string advice(std::string_view first_bytes) const {
    if (options_.compression == Compression::none) {
      if (detail::is_gzip(first_bytes)) return "; the file seems to need Compression::gzip";
      if (first_bytes.starts_with("\x78")) return "; the file may need Compression::zlib";
    }
    if (detail::format_of(first_bytes).empty()) return "; this may not be a TFRecord file";
    return "; " + detail::not_a("a TFRecord file", first_bytes);
  }

  std::string place() const {
    const bool compressed = options_.compression != Compression::none;
    return detail::concat(stream_.path(), ": at offset ", offset_, compressed ? " after decompression: " : ": ");
  }

  detail::InputStream stream_;
  TFRecordOptions options_;
  std::uint64_t offset_ = 0;
};

/// Writes a TFRecord file. Any that has the path stays until `close` or `flush`.
class TFRecordWriter {
 public:
  /// Starts the file that will have this `path`.
  explicit TFRecordWriter(const Path& path, const TFRecordOptions& options = {})
      : stream_(path, options.compression), limits_(options.limits) {}
  /// Takes over another writer's file.
  TFRecordWriter(TFRecordWriter&&) = default;

  /// Closes the file, but can only warn if that fails. After an error, it drops the unfinished file.
  ~TFRecordWriter() {
    try {
      if (stream_.is_open() && std::uncaught_exceptions() <= exceptions_ && !process_.is_inherited()) close();
    } catch (const Error& error) {
      detail::warn(error.what());
    }
  }

  /// Appends a record, unless a reader with the same limits would refuse it.
  void write(std::string_view record) {
    detail::check_limit("the record's size", record.size(), limits_.record_bytes, "record_bytes");
    detail::write_record(stream_, {}, record);
  }

  /// Puts the file in its place with the records so far, for other programs to read.
  void flush() { stream_.flush(); }

  /// Ends the file, and waits until the disk has it.
  void close() { stream_.close(); }

 private:
  detail::OutputStream stream_;
  Limits limits_;
  detail::ProcessMark process_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace io
}  // namespace weft

#include "weft/system/restore_macros.hpp"
