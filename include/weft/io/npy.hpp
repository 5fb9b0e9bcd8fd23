#pragma once

#include "weft/system/hide_macros.hpp"

#include <string>

#include "weft/io/arrays/npy_contents.hpp"

namespace weft::io {

/// The first array in a file that `numpy.save` wrote. A floating `T` rounds, and any other must hold each value
/// exactly.
template <detail::ReadableAs T = AnyArray> auto read_npy(const Path& path, const ArrayFileOptions& options = {}) {
  return detail::read_through(
      path, options.limits, [](detail::ByteSource& source) { return detail::read_npy_header(source).read<T>(source); });
}

/// Writes an array, a vector or a number for `numpy.load`.
template <detail::HostValue A> void write_npy(const Path& path, const A& array) {
  const detail::Elements elements(array);
  detail::write_npy_file(path, {elements.data, elements.shape});
}

/// The same, for an array whose dtype is known at run time.
inline void write_npy(const Path& path, const AnyArray& array) {
  detail::write_npy_file(path, detail::NpyContents::of(array));
}

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
