#pragma once

#include "weft/ops/hyperparameter.hpp"

namespace weft {

namespace detail {

WEFT_INLINE void require_not_negative(const char* what, double value, Location where) {
  if (!(value >= 0)) fail(what, " must be at least 0, not ", value, " (at ", where, ")");
}

WEFT_INLINE void require_share(const char* what, double value, Location where) {
  if (!(value >= 0 && value <= 1)) fail(what, " must be in [0, 1], not ", value, " (at ", where, ")");
}

WEFT_INLINE void require_fraction(const char* what, double value, Location where) {
  if (!(value >= 0 && value < 1)) fail(what, " must be in [0, 1), not ", value, " (at ", where, ")");
}

}  // namespace detail

}  // namespace weft
