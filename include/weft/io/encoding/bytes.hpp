#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <string>
#include <string_view>

#include "weft/core/error.hpp"

namespace weft::detail {

static_assert(std::endian::native == std::endian::little, "weft: the file formats need a little-endian machine");

template <class T, std::size_t Extent> std::string_view view_of(std::span<T, Extent> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Appends a number in little-endian order.
template <class T> void append_fixed(std::string& bytes, T value) { bytes += view_of(std::span(&value, 1)); }

/// Appends a number in groups of 7 bits, lowest first.
inline void append_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

/// Takes little-endian values from the front of some bytes, and never reads past their end.
class ByteReader {
 public:
  /// `offset` is where the bytes lie in their file, for errors.
  explicit ByteReader(std::string_view bytes, std::uint64_t offset = 0) : rest_(bytes), offset_(offset) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  std::uint64_t offset() const { return offset_; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) refuse("the data is cut short: ", count, " bytes are needed and ", rest_.size(), " left");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    offset_ += count;
    return taken;
  }

  template <class T> T fixed() {
    T value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    refuse("a number is longer than 10 bytes");
  }

  /// Throws DataLossError for the present offset.
  template <class... Parts> [[noreturn]] void refuse(const Parts&... parts) const {
    fail<DataLossError>("at offset ", offset_, ": ", parts...);
  }

 private:
  std::string_view rest_;
  std::uint64_t offset_;
};

/// Calls `action`, and puts `place`, such as a path, in front of the message of an error from it.
template <class Action> decltype(auto) with_place(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.add_context(place + ": ", "");
    throw;
  } catch (const std::bad_alloc&) {
    fail<ResourceExhaustedError>(place, ": out of memory");
  }
}

/// `with_place` for a path and a `part` of its file, unless an error has the path already.
template <class Action> auto with_path(const std::string& path, const Action& action, const std::string& part = "") {
  try {
    return action();
  } catch (Error& error) {
    if (!std::string_view(error.what()).starts_with(path + ": ")) error.add_context(path + ": " + part, "");
    throw;
  } catch (const std::bad_alloc&) {
    fail<ResourceExhaustedError>(path, ": ", part, "out of memory");
  }
}

}  // namespace weft::detail
