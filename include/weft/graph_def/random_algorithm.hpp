#pragma once

#include "weft/core/error.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail::imports {

/// TensorFlow's number for Philox, and for leaving the choice to the device, which on a CPU is Philox too.
inline constexpr Dim philox_algorithm = 1, any_algorithm = 3;

inline void require_philox(Dim algorithm) {
  if (algorithm != philox_algorithm && algorithm != any_algorithm)
    fail<UnimplementedError>("weft's random bits are Philox's, not those of algorithm ", algorithm);
}

}  // namespace weft::detail::imports
