#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weft/io/arrays/stored_array.hpp"

// The start of a .npy file: a signature, a version, a length, and a Python dictionary that describes the elements.
namespace weft::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads a header such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class NpyHeader {
 public:
  NpyHeader(std::string_view text, std::size_t offset) : rest_(text), end_(offset + text.size()) {}

  StoredArray parse() {
    std::optional<ElementFormat> type;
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

  static ElementFormat type_called(std::string_view name) {
    const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O'))
      fail("the array holds pickled Python objects; convert it to numbers or strings in NumPy");
    const bool is_big_endian = name.starts_with('>'), is_utf32 = code.starts_with('U');
    if (const StoredType* number = numpy_type(code)) return ElementFormat::of_number(*number, is_big_endian);
    std::uint32_t length = 0;
    const char* end = code.data() + code.size();
    if ((is_utf32 || code.starts_with('S')) && std::from_chars(code.data() + 1, end, length).ptr == end && length != 0)
      return {nullptr, std::size_t{length} * (is_utf32 ? 4 : 1), is_big_endian, is_utf32};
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
  ByteReader digits(source.read(field));
  const std::uint64_t length = field == 2 ? digits.fixed<std::uint16_t>() : digits.fixed<std::uint32_t>();
  check_limit("the header's length", length, source.limits.record_bytes, "record_bytes");
  return NpyHeader(source.read(length), start.size() + field).parse();
}

/// A header of version 1.0 for a `type` such as "f4", padded as NumPy pads it so that the elements are aligned.
inline std::string npy_header(std::string_view type, const Shape& shape) {
  const bool has_order = type.starts_with('U') || (!type.starts_with('S') && !type.ends_with('1'));
  std::string text = concat("{'descr': '", has_order ? "<" : "|", type, "', 'fortran_order': False, 'shape': (",
                            comma_separated(shape), shape.rank() == 1 ? "," : "", "), }");
  text.append(63 - (text.size() + 10) % 64, ' ') += '\n';
  std::string header = concat(npy_magic, std::string_view("\1\0", 2));
  append_fixed(header, static_cast<std::uint16_t>(text.size()));
  return header + text;
}

}  // namespace weft::detail
