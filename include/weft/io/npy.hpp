#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "weft/io/arrays/stored_array.hpp"

namespace weft {
namespace detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads a header such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyHeader {
 public:
  NpyHeader(std::string_view text, std::size_t offset) : rest_(text), end_(offset + text.size()) {}

  StoredArray parse() {
    std::optional<ElementCode> type;
    std::optional<Shape> shape;
    std::optional<bool> is_fortran_order;
    expect("{");
    list("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) fail<UnimplementedError>("a structured array cannot be read; save each field as an array");
        type = type_called(string());
      } else if (key == "shape") {
        expect("(");
        shape.emplace();
        list(")", [&] { shape->push_back(number()); });
      } else if (key == "fortran_order") {
        is_fortran_order = accept("True");
        if (!*is_fortran_order) expect("False");
      } else {
        refuse("a known key");
      }
    });
    if (!type || !shape || !is_fortran_order) refuse("'descr', 'fortran_order' and 'shape'");
    return {*type, *shape, *is_fortran_order, npy_magic};
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    fail<DataLossError>("at offset ", end_ - rest_.size(), ": the header is damaged: expected ", wanted);
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) refuse(token);
  }

  template <class Item> void list(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const std::size_t length = accept("'") ? rest_.find('\'') : accept("\"") ? rest_.find('"') : std::string_view::npos;
    if (length == std::string_view::npos) refuse("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  Dim number() {
    Dim size = 0;
    const auto [end, fault] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (fault != std::errc{} || size < 0) refuse("a size");
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2's long
    return size;
  }

  static ElementCode type_called(std::string_view name) {
    const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O'))
      fail("the array holds pickled Python objects; convert it to numbers or strings in NumPy");
    std::uint32_t size = 0;
    const char* end = code.data() + code.size();
    if (code.size() > 1 && std::from_chars(code.data() + 1, end, size).ptr == end && size != 0) {
      const ElementCode type{code[0], std::size_t{size} * (code[0] == 'U' ? 4 : 1), name[0] == '>'};
      const bool is_word = size == 2 || size == 4 || size == 8;
      const bool is_integer = (type.kind == 'i' || type.kind == 'u') && (size == 1 || is_word);
      if (type.is_text() || is_integer || (type.kind == 'f' && is_word) || code == "b1") return type;
    }
    fail<UnimplementedError>("NumPy's dtype ", excerpt(name), " cannot be read; convert it to real numbers or strings");
  }

  std::string_view rest_;
  std::size_t end_;
};

inline StoredArray read_npy_header(ByteSource& source) {
  const std::string start(source.read(8));
  if (start.starts_with("PK")) fail("this is a zip archive; read it with read_npz");
  if (!start.starts_with(npy_magic)) source.refuse_format("a .npy file", start);
  if (start[6] < 1 || start[6] > 3) fail<UnimplementedError>("version ", start[6], " of the .npy format is unknown");
  const std::size_t field = start[6] == 1 ? 2 : 4;
  const std::uint64_t length = ElementCode{'u', field}.bits_of(source.read(field));
  check_limit("the header's length", length, source.limits.record_bytes, "record_bytes");
  return NpyHeader(source.read(length), start.size() + field).parse();
}

/// A header of version 1.0, padded as NumPy pads it so that the elements are aligned.
inline std::string npy_header(char kind, std::size_t size, const Shape& shape) {
  const bool has_order = kind == 'U' || (kind != 'S' && size > 1);
  std::string text =
      concat("{'descr': '", has_order ? "<" : "|", std::string(1, kind), size, "', 'fortran_order': False, 'shape': (",
             comma_separated(shape), shape.rank() == 1 ? "," : "", "), }");
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  std::string header = concat(npy_magic, std::string_view("\1\0", 2));
  append_fixed(header, static_cast<std::uint16_t>(text.size()));
  return header + text;
}

template <Number T> std::string npy_header(const Elements<T>& array) {
  return npy_header(code_of<T>.kind, sizeof(T), array.shape);
}

template <Number T> std::string_view bytes_of(const Elements<T>& array) {
  return view_of(std::span(array.data, array.size()));
}

template <Number T> std::string npy_bytes(const Elements<T>& array) {
  return npy_header(array).append(bytes_of(array));
}

/// Text becomes Python's `str`, and anything else `bytes`.
inline std::string npy_bytes(const Elements<std::string>& array) {
  const std::span strings(array.data, array.size());
  const bool is_text = std::all_of(strings.begin(), strings.end(), is_utf8);
  const auto stored = [&](std::string_view string) {
    if (string.ends_with('\0')) fail("NumPy would drop the zero byte that ends the string ", excerpt(string));
    std::string item(is_text ? "" : string);
    while (is_text && !string.empty()) append_fixed(item, *take_character(string));
    return item;
  };
  const std::size_t unit = is_text ? 4 : 1;
  std::size_t longest = unit;
  for (const std::string& string : strings) longest = std::max(longest, stored(string).size());
  std::string bytes = npy_header(is_text ? 'U' : 'S', longest / unit, array.shape);
  for (const std::string& string : strings) {
    const std::string item = stored(string);
    bytes.append(item).append(longest - item.size(), '\0');
  }
  return bytes;
}

inline std::string npy_bytes(const io::AnyArray& array) {
  const auto as = [&]<class T>(const T& /*zero*/) {
    return npy_bytes(Elements<T>(array.values<T>().data(), array.shape()));
  };
  return array.dtype() == DType::string ? as(std::string()) : visit_dtype(array.dtype(), as);
}

}  // namespace detail

namespace io {

/// The first array in a file that `numpy.save` wrote. A floating `T` rounds, and any other must hold each value
/// exactly.
template <detail::ReadableAs T = AnyArray>
auto read_npy(const std::string& path, const ArrayFileOptions& options = {}) {
  return detail::read_through(
      path, options.limits, [](detail::ByteSource& source) { return detail::read_npy_header(source).read<T>(source); });
}

/// Writes an array, a vector or a number for `numpy.load`.
template <detail::HostValue A> void write_npy(const std::string& path, const A& array) {
  const detail::Elements elements(array);
  if constexpr (detail::String<detail::HostElement<A>>) {
    write_file(path, detail::npy_bytes(elements));
  } else {
    const std::string header = detail::npy_header(elements);
    detail::write_pieces(path, std::array<std::string_view, 2>{header, detail::bytes_of(elements)});
  }
}

/// The same, for an array whose dtype is known at run time.
inline void write_npy(const std::string& path, const AnyArray& array) { write_file(path, detail::npy_bytes(array)); }

}  // namespace io
}  // namespace weft
