#pragma once

#include <cstdint>

#include "weft/ops/gather.hpp"
#include "weft/ops/shape_carrier.hpp"

namespace weft {
namespace nn {

/// What `top_k` gives.
template <Numeric T> struct TopK {
  Tensor<T> values;
  Tensor<std::int32_t> indices;
};

}  // namespace nn

namespace detail {

/// The count is a `Length`.
struct Largest {
  Dim count;
  WEFT_ATTRIBUTES(count)
};

}  // namespace detail

namespace nn {

/// The `k` largest elements along the last axis, largest first. NaN counts as largest, and of equals the earlier wins.
template <Numeric T, Dim... Dims, detail::IntegerOperand K = int>
TopK<T> top_k(Tensor<T, Dims...> x, const K& k = 1, Name name = {}) {
  const detail::Edge input = detail::edge_of(x);
  const detail::OpScope scope(input, name.value_or("TopKV2"));
  const detail::Length count = detail::length_of(k);
  const detail::Node& node =
      detail::add_node(detail::op_for<T>(detail::Largest{count.number}), count.after({input}), scope.result());
  return {detail::Handles::wrap<Tensor<T>>(node.output(0)),
          detail::Handles::wrap<Tensor<std::int32_t>>(node.output(1))};
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/top_k.ipp"
#endif
