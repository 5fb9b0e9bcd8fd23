#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/any_array.hpp"
#include "weft/io/arrays/byte_source.hpp"
#include "weft/io/arrays/elements.hpp"
#include "weft/io/arrays/stored_type.hpp"
#include "weft/io/encoding/unicode.hpp"

// The elements of an IDX or NumPy file, whatever their type and order.
namespace weft {
namespace io {

/// The keyword arguments of `read_idx`, `read_npy` and `read_npz`.
struct ArrayFileOptions {
  Limits limits{};
};

}  // namespace io

namespace detail {

/// What a stored array can be read as: elements of one type, or an `AnyArray` in the file's own.
template <class T>
concept ReadableAs = Storable<T> || std::same_as<T, io::AnyArray>;

/// A type of element, in NumPy's letters: 'b' for bool, 'i', 'u', 'f', 'S' for bytes and 'U' for UTF-32.
struct ElementCode {
  char kind;
  std::size_t bytes;
  bool is_big_endian = false;

  bool is_text() const { return kind == 'S' || kind == 'U'; }

  /// The narrowest dtype that holds its values.
  DType dtype() const {
    if (is_text()) return DType::string;
    if (kind == 'b') return DType::boolean;
    if (kind == 'f') return bytes == 8 ? DType::float64 : DType::float32;
    if (kind == 'u' && bytes == 1) return DType::uint8;
    return bytes < 4 || (kind == 'i' && bytes == 4) ? DType::int32 : DType::int64;
  }

  std::uint64_t bits_of(std::string_view item) const {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < item.size(); ++i)
      bits = bits << 8U | static_cast<std::uint8_t>(item[is_big_endian ? i : item.size() - 1 - i]);
    return bits;
  }
};

template <class T>
constexpr ElementCode code_of{std::same_as<T, bool>     ? 'b'
                              : std::floating_point<T>  ? 'f'
                              : std::signed_integral<T> ? 'i'
                                                        : 'u',
                              sizeof(T)};

inline std::string text_of(const ElementCode& type, std::string_view item) {
  std::string text(type.kind == 'S' ? item : "");
  for (; type.kind == 'U' && !item.empty(); item.remove_prefix(4)) {
    const std::uint64_t point = type.bits_of(item.substr(0, 4));
    if (point > 0x10FFFF) fail<DataLossError>("a string holds ", point, ", which is no Unicode character");
    append_character(text, static_cast<std::uint32_t>(point));
  }
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

template <Storable T> T element_of(const ElementCode& type, std::string_view item) {
  if constexpr (String<T>) {
    return text_of(type, item);
  } else {
    const std::uint64_t bits = type.bits_of(item);
    const std::size_t unused = 64 - 8 * type.bytes;
    switch (type.kind) {
      case 'b': return static_cast<T>(bits != 0);
      case 'u': return fitted<T>(bits);
      case 'i': return fitted<T>(static_cast<std::int64_t>(bits << unused) >> unused);
      default:
        return fitted<T>(type.bytes == 8   ? std::bit_cast<double>(bits)
                         : type.bytes == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                           : from_float16(static_cast<std::uint16_t>(bits)));
    }
  }
}

/// What a header says of the elements that follow it.
struct StoredArray {
  template <ReadableAs T> auto read(ByteSource& source) const {
    const std::size_t number_bytes = type.is_text()                  ? 0
                                     : std::same_as<T, io::AnyArray> ? size_of(type.dtype())
                                                                     : sizeof(T);
    source.expect(count_of(shape), type.bytes, type.is_text() ? sizeof(std::string) + type.bytes : number_bytes);
    if constexpr (std::same_as<T, io::AnyArray>) {
      io::AnyArray array(type.dtype(), shape);
      const auto into = [&]<class U>(const U& /*zero*/) { fill(source, array.values<U>().data()); };
      type.is_text() ? into(std::string()) : visit_dtype(array.dtype(), into);
      return array;
    } else {
      if (type.is_text() != String<T>)
        fail("the array holds ", to_string(type.dtype()), ", not ", to_string(dtype_of<T>));
      auto array = new_array<T>(shape);
      fill(source, array.data());
      return array;
    }
  }

  ElementCode type;
  Shape shape;
  /// Whether the first axis varies fastest.
  bool is_fortran_order = false;
  /// How another array would start, if the format lets one follow.
  std::string_view next_magic{};

 private:
  template <class T> void fill(ByteSource& source, T* out) const {
    const std::size_t count = count_of(shape), step = std::max<std::size_t>(file_block_bytes / type.bytes, 1);
    const bool is_native = Numeric<T> && !is_fortran_order && type.kind == code_of<T>.kind && type.bytes == sizeof(T) &&
                           (!type.is_big_endian || sizeof(T) == 1);
    for (std::size_t first = 0; first < count; first += step) {
      const std::string_view block = source.read(std::min(step, count - first) * type.bytes);
      if (is_native) {
        std::memcpy(static_cast<void*>(out + first), block.data(), block.size());
        continue;
      }
      for (std::size_t i = 0; i * type.bytes < block.size(); ++i)
        out[position(first + i)] = element_of<T>(type, block.substr(i * type.bytes, type.bytes));
    }
    source.finish(next_magic);
  }

  /// Where the element that is stored at `index` belongs in row-major order.
  std::size_t position(std::size_t index) const {
    if (!is_fortran_order) return index;
    std::size_t place = 0;
    for (const Dim axis : shape) {
      const auto size = static_cast<std::size_t>(axis);
      place = place * size + index % size;
      index /= size;
    }
    return place;
  }
};

}  // namespace detail
}  // namespace weft
