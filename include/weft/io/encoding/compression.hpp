#pragma once

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/io/limits.hpp"

namespace weft {
namespace io {

/// How a file is compressed. `deflate` has no header or checksum, as inside a zip archive.
enum class Compression : std::uint8_t { none, gzip, zlib, deflate };

}  // namespace io

namespace detail {

/// zlib's state, which must not move.
class ZlibStream {
 public:
  ZlibStream() = default;
  ZlibStream(const ZlibStream&) = delete;
  ZlibStream& operator=(const ZlibStream&) = delete;

 protected:
  static int window_bits(io::Compression kind) {
    return kind == io::Compression::gzip ? MAX_WBITS + 16 : kind == io::Compression::zlib ? MAX_WBITS : -MAX_WBITS;
  }

  static void check_memory(int status) {
    if (status == Z_MEM_ERROR) fail<ResourceExhaustedError>("zlib cannot allocate its state");
  }

  /// Runs `inflate` or `deflate` once, and leaves in `input` and `output` what it did not use.
  int step(int (*function)(z_streamp, int), int flush, std::string_view& input, std::span<char>& output) {
    constexpr std::size_t most = std::size_t{1} << 30;  // zlib counts in 32 bits.
    const std::size_t offered = std::min(input.size(), most), room = std::min(output.size(), most);
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(output.data());
    stream.avail_out = static_cast<uInt>(room);
    const int status = function(&stream, offered == input.size() ? flush : Z_NO_FLUSH);
    check_memory(status);
    input.remove_prefix(offered - stream.avail_in);
    output = output.subspan(room - stream.avail_out);
    return status;
  }

  z_stream stream{};
};

/// Decompresses piece by piece. Several gzip files in a row count as one, and zeros after the end are padding.
class Inflater : ZlibStream {
 public:
  explicit Inflater(io::Compression kind) : kind_(kind) { check_memory(inflateInit2(&stream, window_bits(kind))); }
  ~Inflater() { inflateEnd(&stream); }

  /// Moves bytes from `input` to `output`, and gives none only if it needs more input. Good bytes precede an error.
  std::size_t expand(std::string_view& input, std::span<char> output) {
    const std::size_t room = output.size();
    while (output.size() == room) {
      if (ended_) skip_padding(input);
      if (ended_ && input.empty()) break;
      if (ended_ && kind_ != io::Compression::gzip) refuse("other bytes follow the compressed data");
      if (ended_) inflateReset(&stream);
      const std::size_t offered = input.size();
      const int status = step(&inflate, Z_BLOCK, input, output);
      offset_ += offered - input.size();
      ended_ = status == Z_STREAM_END;
      const bool ends_block = (stream.data_type & between_blocks) != 0;
      if (ends_block || output.size() != room) block_end_ = ends_block ? std::optional(offset_) : std::nullopt;
      if (status == Z_BUF_ERROR && !ends_block) break;
      if (status != Z_OK && status != Z_BUF_ERROR && !ended_ && output.size() == room) {
        refuse(concat("the compressed data is damaged (", stream.msg ? stream.msg : "it needs a dictionary", ")"));
      }
    }
    return room - output.size();
  }

  /// Whether a writer that is still open would have left off here. TensorFlow's flush leaves a byte of an empty block.
  bool is_at_flush() const {
    return offset_ == 0 || (block_end_ && offset_ - *block_end_ <= 1 && (stream.data_type & in_last_block) == 0);
  }

  /// Checks that the input may end here.
  void finish() const {
    if (!ended_) refuse("the compressed data is cut short");
  }

 private:
  static constexpr int in_last_block = 64, between_blocks = 128;  // zlib's flags in `data_type`

  void skip_padding(std::string_view& input) {
    const std::size_t zeros = std::min(input.find_first_not_of('\0'), input.size());
    input.remove_prefix(zeros);
    offset_ += zeros;
  }

  [[noreturn]] void refuse(const std::string& why) const { fail<DataLossError>("at offset ", offset_, ": ", why); }

  io::Compression kind_;
  std::uint64_t offset_ = 0;
  std::optional<std::uint64_t> block_end_;  // if nothing has been decoded since
  bool ended_ = false;
};

/// Compresses piece by piece.
class Deflater : ZlibStream {
 public:
  explicit Deflater(io::Compression kind) {
    check_memory(deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_bits(kind), 8, Z_DEFAULT_STRATEGY));
  }
  ~Deflater() { deflateEnd(&stream); }

  /// The output that is ready after `input`: all so far with Z_SYNC_FLUSH, and the end too with Z_FINISH.
  std::string shrink(std::string_view input, int flush = Z_NO_FLUSH) {
    std::string result;
    std::array<char, 16384> block;
    for (std::span<char> room; room.empty() || !input.empty();) {
      room = block;
      step(&deflate, flush, input, room);
      result.append(block.data(), block.size() - room.size());
    }
    return result;
  }
};

inline std::string compress(std::string_view bytes, io::Compression kind) {
  return kind == io::Compression::none ? std::string(bytes) : Deflater(kind).shrink(bytes, Z_FINISH);
}

inline std::string decompress(std::string_view bytes, io::Compression kind, const io::Limits& limits = {}) {
  if (kind == io::Compression::none) return std::string(bytes);
  Inflater inflater(kind);
  std::string result;
  std::array<char, 16384> block;
  while (const std::size_t got = inflater.expand(bytes, block)) {
    check_limit("the decompressed size so far", result.size() + got, limits.decompressed_bytes, "decompressed_bytes");
    result.append(block.data(), got);
  }
  inflater.finish();
  return result;
}

}  // namespace detail
}  // namespace weft
