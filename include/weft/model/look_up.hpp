#pragma once

#include "weft/model/value.hpp"

// Tables whose keys and values are tensors of any dtypes.
namespace weft::detail::untyped {

/// For each element of `x`, its first position in the vector `keys`, or else their number. NaN is a key like any other.
inline Value position_among(const Value& keys, const Value& x) {
  const Value all = concat({keys, flatten(x)}, 0), count = size_along(keys, 0);
  const Distinct found = distinct(all);
  Value positions = gather(found.first_positions, found.numbers);
  if (is_floating(x.dtype()))
    positions = where(is_nan(all), reduce_min(where(is_nan(all), range(size_along(all, 0)), count)), positions);
  return reshape_like(minimum(slice(positions, {count}, {-1}), count), x);
}

/// For each element of `x`, the value at its position among the keys, or else the one element of `fallback`.
inline Value look_up(const Value& keys, const Value& values, const Value& fallback, const Value& x) {
  return gather(concat({values, reshape(fallback, {1})}, 0), position_among(keys, x));
}

}  // namespace weft::detail::untyped
