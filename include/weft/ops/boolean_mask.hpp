#pragma once

#include <initializer_list>
#include <string>

#include "weft/ops/gather.hpp"
#include "weft/ops/where.hpp"

namespace weft {

/// The keyword arguments of `boolean_mask`.
struct BooleanMaskOptions {
  /// The first of the axes that the mask covers.
  Dim axis = 0;
  std::string name{};
};

namespace detail {

/// The shape of the first input with the axes that the second covers merged into one.
struct MergedMaskedAxes {
  Shape operator()(const Shapes& inputs) const;

  Dim axis;
  WEFT_ATTRIBUTES(axis)
};

Edge add_boolean_mask(Edge x, Edge mask, Dim axis, Name name);

}  // namespace detail

/// The slices of `x` at which `mask` is true, along one axis that replaces those of the mask.
template <Storable T, Dim... Dims, detail::TensorOrValue Mask = std::initializer_list<bool>>
Tensor<T> boolean_mask(Tensor<T, Dims...> x, const Mask& mask, const BooleanMaskOptions& options = {},
                       Location where = {}) {
  const detail::Edge input = detail::edge_of(x, where);
  const detail::OpScope scope(input, Name(options.name, where).value_or("boolean_mask"));
  const detail::Edge kept = detail::to_edge<bool>(*input->node->graph, mask, {"mask", where});
  return detail::Handles::wrap<Tensor<T>>(detail::add_boolean_mask(input, kept, options.axis, scope.result()));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/boolean_mask.ipp"
#endif
