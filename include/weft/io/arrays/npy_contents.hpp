#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/arrays/npy_header.hpp"

namespace weft::detail {

/// The bytes of a .npy file, piece by piece. It borrows the elements and does not copy them.
class NpyContents {
 public:
  template <Number T>
  NpyContents(const T* first, const Shape& shape) : numbers_(view_of(std::span(first, count_of(shape)))) {
    const char* kind = std::same_as<T, bool> ? "b" : std::floating_point<T> ? "f" : std::signed_integral<T> ? "i" : "u";
    header_ = npy_header(concat(kind, sizeof(T)), shape);
  }

  /// Text becomes Python's `str`, and anything else `bytes`.
  NpyContents(const std::string* first, const Shape& shape)
      : strings_(first, count_of(shape)), is_text_(std::all_of(strings_.begin(), strings_.end(), is_utf8)) {
    const std::size_t unit = is_text_ ? 4 : 1;
    item_bytes_ = unit;
    for (const std::string& string : strings_) item_bytes_ = std::max(item_bytes_, encoded(string).size());
    header_ = npy_header(concat(is_text_ ? "U" : "S", item_bytes_ / unit), shape);
  }

  static NpyContents of(const io::AnyArray& array) {
    const auto as = [&]<class T>(const T& /*zero*/) { return NpyContents(array.values<T>().data(), array.shape()); };
    return array.dtype() == DType::string ? as(std::string()) : visit_dtype(array.dtype(), as);
  }

  /// The number of bytes that are yet to come.
  std::uint64_t size() const { return header_.size() + numbers_.size() + strings_.size() * item_bytes_; }

  /// The next piece, which lasts until the next call. It is empty only at the end.
  std::string_view next() {
    if (!header_.empty()) return piece_ = std::exchange(header_, {});
    if (strings_.empty()) return std::exchange(numbers_, {});
    piece_ = encoded(strings_.front());
    piece_.resize(item_bytes_);
    strings_ = strings_.subspan(1);
    return piece_;
  }

 private:
  std::string encoded(std::string_view string) const {
    if (string.ends_with('\0')) fail("NumPy would drop the zero byte that ends the string ", excerpt(string));
    std::string item(is_text_ ? "" : string);
    while (is_text_ && !string.empty()) append_fixed(item, *take_character(string));
    return item;
  }

  std::string header_, piece_;
  std::string_view numbers_;
  std::span<const std::string> strings_;
  bool is_text_ = false;
  std::size_t item_bytes_ = 0;
};

inline void write_npy_file(const std::string& path, NpyContents contents) {
  const auto file = AtomicFile::at(path);
  while (contents.size() != 0) file->write(contents.next());
  file->commit();
}

}  // namespace weft::detail
