#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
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
  constexpr std::array<std::string_view, 6> names{"u1", "i1", "i2", "i4", "f4", "f8"};
  StoredArray array{ElementFormat::of_number(*numpy_type(names[code]), true), {}};
  for (int axis = 0; axis < static_cast<std::uint8_t>(magic[3]); ++axis) {
    std::string& size = source.read(4);
    std::reverse(size.begin(), size.end());  // big-endian
    array.shape.push_back(ByteReader(size).fixed<std::uint32_t>());
  }
  return array;
}

}  // namespace detail

namespace io {

/// The array in an IDX file, plain or gzipped, as MNIST comes in.
template <detail::ReadableAs T = AnyArray> auto read_idx(const Path& path, const ArrayFileOptions& options = {}) {
  return detail::read_through(
      path, options.limits, [](detail::ByteSource& source) { return detail::read_idx_header(source).read<T>(source); });
}

}  // namespace io
}  // namespace weft

#include "weft/system/restore_macros.hpp"
