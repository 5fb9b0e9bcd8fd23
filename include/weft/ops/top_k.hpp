#pragma once

#include <cstdint>

#include "weft/ops/gather.hpp"

namespace weft {
namespace nn {

/// What `top_k` gives.
template <Numeric T> struct TopK {
  Tensor<T> values;
  Tensor<std::int32_t> indices;
};

}  // namespace nn

namespace detail {

struct Largest {
  Dim count;
  WEFT_ATTRIBUTES(count)
};

}  // namespace detail

namespace nn {

/// The `k` largest elements along the last axis, largest first. NaN counts as largest, and of equals the earlier wins.
template <Numeric T, Dim... Dims> TopK<T> top_k(Tensor<T, Dims...> x, Dim k = 1, Name name = {}) {
  const detail::Node& node = detail::add_node(detail::op_for<T>(detail::Largest{k}), {detail::edge_of(x)}, name);
  return {detail::Handles::wrap<Tensor<T>>(node.output(0)),
          detail::Handles::wrap<Tensor<std::int32_t>>(node.output(1))};
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/top_k.ipp"
#endif
