#pragma once

#include <cstddef>

#include "weft/graph/op_with.hpp"

namespace weft::detail {

WEFT_INLINE OpTraits with_purity(OpTraits traits) {
  traits.pure = !traits.stateful && !traits.waits && !traits.must_be_fed && !traits.is_variable;
  for (const Use use : traits.uses) traits.pure = traits.pure && !names_variable(use);
  return traits;
}

WEFT_INLINE List<Use> value_then_shapes(std::size_t inputs) {
  List<Use> uses{Use::value};
  uses.resize(inputs, Use::shape);
  return uses;
}

}  // namespace weft::detail
