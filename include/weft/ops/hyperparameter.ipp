#pragma once

#include <cmath>
#include <string>

#include "weft/ops/hyperparameter.hpp"

namespace weft {

namespace detail {

WEFT_INLINE void require_in(const ValidRange& range, const char* what, double value, Location where) {
  if (value >= range.low && (range.includes_high ? value <= range.high : value < range.high)) return;
  const std::string bounds = std::isinf(range.high)
                                 ? concat("at least ", range.low)
                                 : concat("in [", range.low, ", ", range.high, range.includes_high ? "]" : ")");
  fail(what, " must be ", bounds, ", not ", value, " (at ", where, ")");
}

}  // namespace detail

}  // namespace weft
