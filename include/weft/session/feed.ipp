#pragma once

#include <algorithm>

#include "weft/core/config.hpp"
#include "weft/session/feed.hpp"

namespace weft::detail {

WEFT_INLINE Shape FedValue::shape_as(Edge tensor) const {
  const Shape& declared = tensor->shape;
  if (!is_flat || !declared.has_rank()) return shape;
  const auto* open = std::find(declared.begin(), declared.end(), None);
  const auto axis = static_cast<int>(open - declared.begin());
  const Dim rest = (open == declared.end() ? declared : declared.with(axis, 1)).num_elements();
  if (open == declared.end()) return rest == shape[0] ? declared : shape;
  return rest > 0 && shape[0] % rest == 0 ? declared.with(axis, shape[0] / rest) : shape;
}

}  // namespace weft::detail
