#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/io/encoding/bytes.hpp"
#include "weft/io/limits.hpp"

// The wire format of protocol buffers. A reader is a loop that skips the fields it does not know:
//
//   for (const WireField& field : WireMessage(bytes, limits)) {
//     if (field.number == 1) name = field.bytes();
//     if (field.number == 2) shape = parse_shape(field.message());
//   }
namespace weft::detail {

enum class WireType : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

/// Integers, enumerations and `bool` are varints, and floats have a fixed size.
template <class T>
inline constexpr WireType wire_type_of = std::same_as<T, float>    ? WireType::fixed32
                                         : std::same_as<T, double> ? WireType::fixed64
                                                                   : WireType::varint;

/// What stands before the value of a field.
struct FieldHeader {
  /// Leaves `reader` at the value.
  explicit FieldHeader(ByteReader& reader) {
    const ByteReader start = reader;
    const std::uint64_t tag = reader.varint();
    if (tag < 8 || tag >> 32 != 0) start.refuse("this is not a field of a protocol buffer");
    number = static_cast<std::uint32_t>(tag >> 3);
    type = static_cast<WireType>(tag & 7);
    switch (type) {
      case WireType::fixed32: size = 4; return;
      case WireType::fixed64: size = 8; return;
      case WireType::delimited: size = reader.varint(); return;
      case WireType::varint: {
        ByteReader ahead = reader;
        ahead.varint();
        size = ahead.offset() - reader.offset();
        return;
      }
    }
    start.refuse("field ", number, " has the unknown wire type ", static_cast<int>(type));
  }

  std::uint32_t number = 0;
  WireType type = WireType::varint;
  std::uint64_t size = 0;
};

class WireField;

/// The fields of a message, as a range. It views the bytes, and gives DataLossError with an offset for damage.
class WireMessage {
 public:
  class Iterator;

  explicit WireMessage(std::string_view bytes, const io::Limits& limits = {}, std::uint64_t offset = 0)
      : bytes_(bytes, offset), max_depth_(limits.nesting) {}

  Iterator begin() const;
  std::default_sentinel_t end() const { return {}; }

 private:
  friend WireField;

  ByteReader bytes_;
  int depth_ = 1;
  int max_depth_;
};

class WireField {
 public:
  std::int64_t integer() const { return value<std::int64_t>(); }
  std::uint32_t fixed32() const { return payload(WireType::fixed32).fixed<std::uint32_t>(); }
  std::string_view bytes() const { return payload(WireType::delimited).rest(); }

  /// An integer, `bool`, `float` or `double`.
  template <class T> T value() const {
    ByteReader reader = payload(wire_type_of<T>);
    return take<T>(reader);
  }

  WireMessage message() const {
    WireMessage inner = contents_;
    inner.bytes_ = payload(WireType::delimited);
    check_limit("the depth of a message", ++inner.depth_, inner.max_depth_, "nesting");
    return inner;
  }

  /// Appends the numbers of a repeated field, packed or not.
  template <class T> void append_to(std::vector<T>& values) const {
    if (type != WireType::delimited) return values.push_back(value<T>());
    for (ByteReader reader = contents_.bytes_; !reader.empty();) values.push_back(take<T>(reader));
  }

  /// Where the value starts.
  std::uint64_t offset() const { return contents_.bytes_.offset(); }

  /// 0 after the last field.
  std::uint32_t number = 0;
  WireType type = WireType::varint;

 private:
  friend WireMessage::Iterator;

  explicit WireField(const WireMessage& parent) : contents_(parent) {}

  void read(ByteReader& reader) {
    const FieldHeader header(reader);
    number = header.number;
    type = header.type;
    const std::uint64_t offset = reader.offset();
    contents_.bytes_ = ByteReader(reader.take(header.size), offset);
  }

  ByteReader payload(WireType wanted) const {
    if (type != wanted) contents_.bytes_.refuse("field ", number, " has the wrong wire type");
    return contents_.bytes_;
  }

  template <class T> static T take(ByteReader& reader) {
    if constexpr (std::floating_point<T>) {
      return reader.fixed<T>();
    } else {
      return static_cast<T>(reader.varint());
    }
  }

  WireMessage contents_;
};

class WireMessage::Iterator {
 public:
  explicit Iterator(const WireMessage& message) : rest_(message.bytes_), field_(message) { ++*this; }

  const WireField& operator*() const { return field_; }
  bool operator==(std::default_sentinel_t) const { return field_.number == 0; }
  Iterator& operator++() {
    field_.number = 0;
    if (!rest_.empty()) field_.read(rest_);
    return *this;
  }

 private:
  ByteReader rest_;
  WireField field_;
};

inline WireMessage::Iterator WireMessage::begin() const { return Iterator(*this); }

/// Builds a message, as in `WireWriter().add(1, "name").add(2, 0.5f).add(3, WireWriter().add(1, 7)).bytes()`.
class WireWriter {
 public:
  template <class T>
    requires std::is_arithmetic_v<T>
  WireWriter& add(std::uint32_t number, T value) {
    put_tag(number, wire_type_of<T>);
    put(bytes_, value);
    return *this;
  }

  WireWriter& add(std::uint32_t number, std::string_view bytes) {
    add_header(number, bytes.size()).bytes_ += bytes;
    return *this;
  }

  /// Starts a field of `size` bytes that are too many to copy. The caller writes them right after `bytes()`.
  WireWriter& add_header(std::uint32_t number, std::size_t size) {
    put_tag(number, WireType::delimited);
    append_varint(bytes_, size);
    return *this;
  }

  WireWriter& add(std::uint32_t number, const WireWriter& message) { return add(number, message.bytes_); }

  WireWriter& add_fixed32(std::uint32_t number, std::uint32_t value) {
    put_tag(number, WireType::fixed32);
    append_fixed(bytes_, value);
    return *this;
  }

  /// Adds a repeated field of numbers, unless there are none.
  template <class Range> WireWriter& add_packed(std::uint32_t number, const Range& values) {
    std::string packed;
    for (const auto value : values) put(packed, value);
    return packed.empty() ? *this : add(number, packed);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  void put_tag(std::uint32_t number, WireType type) {
    append_varint(bytes_, std::uint64_t{number} << 3 | static_cast<std::uint64_t>(type));
  }

  template <class T> static void put(std::string& out, T value) {
    if constexpr (std::floating_point<T>) {
      append_fixed(out, value);
    } else {
      append_varint(out, static_cast<std::uint64_t>(value));
    }
  }

  std::string bytes_;
};

}  // namespace weft::detail
