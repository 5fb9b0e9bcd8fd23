#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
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

/// How a file stores each element: as a number, or as a string that zeros pad to a fixed length.
struct ElementFormat {
  static ElementFormat of_number(const StoredType& type, bool is_big_endian) {
    return {&type, type.bytes, is_big_endian};
  }

  bool is_text() const { return number == nullptr; }
  /// uint64 has no dtype that holds all its values, and is read as int64 if they fit.
  DType dtype() const { return is_text() ? DType::string : number->dtype.value_or(DType::int64); }

  /// Puts the elements of a block into the machine's byte order.
  void to_little_endian(std::string& block) const {
    const std::size_t unit = is_utf32 ? 4 : is_text() ? 1 : bytes;
    for (std::size_t at = 0; is_big_endian && unit > 1 && at < block.size(); at += unit)
      std::reverse(block.data() + at, block.data() + at + unit);
  }

  std::string text_of(std::string_view item) const {
    std::string text(is_utf32 ? "" : item);
    for (ByteReader points(item); is_utf32 && !points.empty();) {
      const auto point = points.fixed<std::uint32_t>();
      if (point > 0x10FFFF) fail<DataLossError>("a string holds ", point, ", which is no Unicode character");
      append_character(text, point);
    }
    text.erase(text.find_last_not_of('\0') + 1);
    return text;
  }

  /// Calls `put` with each element of a block as a `T`, which must fit it.
  template <Storable T, class Put> void for_each(std::string_view block, const Put& put) const {
    if constexpr (String<T>) {
      for (ByteReader items(block); !items.empty();) put(text_of(items.take(bytes)));
    } else if (!number->dtype) {
      for (ByteReader items(block); !items.empty();) put(fitted<T>(items.fixed<std::uint64_t>()));
    } else {
      io::AnyArray decoded(dtype(), {block.size() / bytes});
      number->decode(block, decoded.bytes().data());
      visit_dtype(dtype(), [&]<class U>(U /*zero*/) {
        for (const U value : decoded.values<U>()) put(fitted<T>(value));
      });
    }
  }

  const StoredType* number = nullptr;
  std::size_t bytes = 0;
  bool is_big_endian = false, is_utf32 = false;
};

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

  ElementFormat type;
  Shape shape;
  /// Whether the first axis varies fastest.
  bool is_fortran_order = false;
  /// How another array would start, if the format lets one follow.
  std::string_view next_magic{};

 private:
  template <class T> void fill(ByteSource& source, T* out) const {
    const std::size_t count = count_of(shape), step = std::max<std::size_t>(file_block_bytes / type.bytes, 1);
    const bool is_as_wanted = !String<T> && !is_fortran_order && type.number->dtype == dtype_of<T>;
    for (std::size_t first = 0; first < count; first += step) {
      std::string& block = source.read(std::min(step, count - first) * type.bytes);
      type.to_little_endian(block);
      if (is_as_wanted) {
        type.number->decode(block, reinterpret_cast<std::byte*>(out + first));
      } else {
        std::size_t index = first;
        type.for_each<T>(block, [&](T value) { out[position(index++)] = std::move(value); });
      }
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
