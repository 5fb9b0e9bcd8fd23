#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/io/arrays/stored_array.hpp"

namespace weft {
namespace detail {

inline StoredArray read_idx_header(ByteSource& source) {
  const std::string magic(source.read(4));
  const std::size_t code = std::string_view("\x08\x09\x0B\x0C\x0D\x0E").find(magic[2]);
  if (magic[0] != 0 || magic[1] != 0 || code == std::string_view::npos) source.refuse_format("an IDX file", magic);
  constexpr std::array<ElementCode, 6> types{
      {{'u', 1}, {'i', 1}, {'i', 2, true}, {'i', 4, true}, {'f', 4, true}, {'f', 8, true}}};
  StoredArray array{types[code], {}};
  for (int axis = 0; axis < static_cast<std::uint8_t>(magic[3]); ++axis)
    array.shape.push_back(static_cast<Dim>(ElementCode{'u', 4, true}.bits_of(source.read(4))));
  return array;
}

}  // namespace detail

namespace io {

/// The array in an IDX file, plain or gzipped, as MNIST comes in.
template <detail::ReadableAs T = AnyArray>
auto read_idx(const std::string& path, const ArrayFileOptions& options = {}) {
  return detail::read_through(
      path, options.limits, [](detail::ByteSource& source) { return detail::read_idx_header(source).read<T>(source); });
}

}  // namespace io
}  // namespace weft
