#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <tuple>

#include "weft/graph/gradient_rules.hpp"
#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

/// Gives its first input, and passes gradient to the others by a registered rule.
struct CustomGradient {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

/// A variable that the function used on the side would silently get no gradient.
void refuse_hidden_variables(Edge result, const Edges& arguments, std::size_t first_id, Location where);

Edge add_custom_gradient(Edge result, Edges arguments, const GradientRules::Rule& rule, Location where);

template <class Slopes> void append_gradients(Gradients& list, const Slopes& slopes) {
  if constexpr (std::convertible_to<Slopes, AnyTensor>) {
    list.emplace_back(slopes);
  } else if constexpr (requires { slopes.begin(); }) {
    list.insert(list.end(), slopes.begin(), slopes.end());
  } else {
    std::apply([&](const auto&... slope) { (list.emplace_back(slope), ...); }, slopes);
  }
}

}  // namespace detail

/// Wraps a function of tensors that returns its result and a rule, as a pair. The rule takes the result's gradient,
/// and gives that of the argument, or a tuple or Gradients with one for each.
template <class Function> auto custom_gradient(Function function) {
  return [function]<Element First, Dim... Dims, TensorLike... Rest>(Tensor<First, Dims...> first, const Rest&... rest) {
    const Location where = detail::Handles::location(first);
    const detail::Edges arguments{detail::edge_of(first), detail::edge_of(rest)...};
    const std::size_t first_id = arguments[0]->node->graph->size();
    auto returned = function(first, detail::PlainOf<Rest>(rest)...);
    using Result = detail::PlainOf<decltype(std::get<0>(returned))>;
    const detail::Edge result = detail::edge_of(std::get<0>(returned));
    detail::refuse_hidden_variables(result, arguments, first_id, where);
    const auto rule = [backward = std::get<1>(returned)](const Operation& /*op*/, const Gradients& upstream) {
      Gradients list{std::nullopt};
      detail::append_gradients(list, backward(Result(upstream[0])));
      return list;
    };
    return detail::Handles::wrap<Result>(detail::add_custom_gradient(result, arguments, rule, where));
  };
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/custom_gradient.ipp"
#endif
