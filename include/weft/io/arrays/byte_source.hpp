#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/encoding/formats.hpp"
#include "weft/io/files/stream.hpp"

namespace weft::detail {

/// Bytes that are read once, in order.
class ByteSource {
 public:
  /// `take(out, count)` appends that many bytes, or gives false after all that are left. There are at most `most`.
  ByteSource(std::function<bool(std::string&, std::size_t)> take, std::uint64_t most, bool is_compressed,
             const io::Limits& given)
      : limits(given), take_(std::move(take)), most_(most), is_compressed_(is_compressed) {}

  /// The next bytes, which last until the next call.
  std::string& read(std::size_t count) {
    block_.clear();
    if (!take_(block_, count)) fail<DataLossError>("at offset ", offset_ + block_.size(), ": the data is cut short");
    offset_ += count;
    return block_;
  }

  /// Says that the bytes, of which `start` has been read, are not of the `wanted` format.
  [[noreturn]] void refuse_format(std::string_view wanted, std::string start) {
    take_(start, 32);
    fail<DataLossError>("at offset 0: ", not_a(wanted, start));
  }

  /// Throws unless `count` more items may follow, so that a header alone cannot claim memory. Each has `item_bytes` in
  /// the file, and `held_bytes` once it is read.
  void expect(std::uint64_t count, std::uint64_t item_bytes, std::uint64_t held_bytes) const {
    const std::uint64_t left = most_ - std::min(most_, offset_);
    if (count > left / item_bytes)
      refuse("the data is cut short, or the header damaged: it has no room for ", count, " elements");
    if (is_compressed_)
      check_limit("the decompressed size", std::min(count, UINT64_MAX / held_bytes) * held_bytes,
                  limits.decompressed_bytes, "decompressed_bytes");
  }

  /// Reads on to the end, where checksums are. Only another array may follow, which starts with `magic`.
  void finish(std::string_view magic) {
    block_.clear();
    bool has_more = take_(block_, std::max<std::size_t>(magic.size(), 1));
    if (!block_.empty() && block_ != magic) refuse("more follows the array that the header describes");
    while (has_more && is_compressed_) {
      block_.clear();
      has_more = take_(block_, file_block_bytes);
    }
  }

  template <class... Parts> [[noreturn]] void refuse(const Parts&... parts) const {
    fail<DataLossError>("at offset ", offset_, ": ", parts...);
  }

  const io::Limits limits;

 private:
  std::function<bool(std::string&, std::size_t)> take_;
  std::uint64_t most_, offset_ = 0;
  bool is_compressed_;
  std::string block_;
};

/// Deflate cannot shrink data further than this.
inline constexpr std::uint64_t best_deflate_ratio = 1032;

/// Calls `read` with the bytes of a plain or gzipped file, and puts the path before its errors.
template <class Read> auto read_through(const std::string& path, const io::Limits& limits, const Read& read) {
  const io::Compression compression = compression_of(path);
  InputStream in(path, compression);
  const bool has_size = is_regular_file(path);
  const bool is_plain = has_size && compression == io::Compression::none;
  const std::uint64_t most = has_size ? in.file_size() * (is_plain ? 1 : best_deflate_ratio) : UINT64_MAX;
  ByteSource source([&](std::string& out, std::size_t count) { return in.read(out, count); }, most, !is_plain, limits);
  return with_path(path, [&] { return read(source); });
}

}  // namespace weft::detail
