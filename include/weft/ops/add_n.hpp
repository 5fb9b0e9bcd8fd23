#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/ops/math.hpp"

namespace weft {

/// The sum of tensors of one shape.
template <TensorLike X> Tensor<detail::ValueOf<X>> add_n(const std::vector<X>& inputs, Name name = {}) {
  using Term = Tensor<detail::ValueOf<X>>;
  const detail::Edges terms = detail::listed_edges(inputs, name.value_or("AddN"));
  const detail::OpScope scope(terms[0], name.value_or("AddN"));
  // A session runs a chain of additions in one pass over cache-sized blocks.
  auto sum = detail::Handles::wrap<Term>(terms[0]);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const auto term = detail::Handles::wrap<Term>(detail::with_same_shape(terms[i], terms[0]));
    sum = weft::add(sum, term, i + 1 == terms.size() ? scope.result() : Name());
  }
  return terms.size() == 1 ? identity(sum, scope.result()) : sum;
}

#define WEFT_BRACED_ADD_N(Type)                                                                                        \
  /** The sum of the tensors in braces. */                                                                             \
  template <std::same_as<Type> T = Type> Tensor<T> add_n(std::initializer_list<Tensor<Type>> inputs, Name name = {}) { \
    return weft::add_n(std::vector<Tensor<T>>(inputs), name);                                                          \
  }
WEFT_FOR_NUMBERS(WEFT_BRACED_ADD_N)
#undef WEFT_BRACED_ADD_N

}  // namespace weft
