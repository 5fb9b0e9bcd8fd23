#pragma once

#include <concepts>
#include <initializer_list>
#include <iterator>
#include <string>
#include <vector>

#include "weft/variable/scope.hpp"

// Slim's ways to apply one layer several times.
namespace weft {
namespace detail {

template <class T, class Layer, class Arguments>
Tensor<T> apply_in_turn(Tensor<T> x, const Layer& layer, const Arguments& arguments, Name name, const char* kind) {
  const auto in_its_graph = x.graph().as_default();
  const VariableScope scope(name, {.default_name = kind});
  const std::string base = scope.name().substr(scope.name().rfind('/') + 1);
  [[maybe_unused]] int count = 0;
  for (const auto& argument : arguments) {
    if constexpr (std::invocable<const Layer&, Tensor<T>, decltype(argument), std::string>) {
      x = layer(x, argument, concat(base, "_", ++count));
    } else {
      x = layer(x, argument);
    }
  }
  return x;
}

}  // namespace detail

namespace layers {

/// Applies `layer(x, argument)` for each argument in turn, in a variable scope. A layer that takes a name as well gets
/// Slim's: "name_1", "name_2" and so on.
template <Floating T, Dim... Dims, class Layer, class Arguments = std::initializer_list<Dim>>
  requires requires(const Arguments& arguments) { std::begin(arguments); }
Tensor<T> stack(Tensor<T, Dims...> inputs, const Layer& layer, const Arguments& arguments, Name name = {}) {
  return detail::apply_in_turn(Tensor<T>(inputs), layer, arguments, name, "Stack");
}

/// Applies `layer(x)`, or `layer(x, name)`, so many times, each with variables of its own; see `stack`.
template <Floating T, Dim... Dims, class Layer>
  requires std::invocable<const Layer&, Tensor<T>, std::string> || std::invocable<const Layer&, Tensor<T>>
Tensor<T> repeat(Tensor<T, Dims...> inputs, int repetitions, const Layer& layer, Name name = {}) {
  if (repetitions < 0) detail::fail("cannot repeat a layer ", repetitions, " times (at ", name.location(), ")");
  const auto once = [&](const Tensor<T>& x, int /*unused*/, [[maybe_unused]] const std::string& its_name) -> Tensor<T> {
    if constexpr (std::invocable<const Layer&, Tensor<T>, std::string>) {
      return layer(x, its_name);
    } else {
      return layer(x);
    }
  };
  return detail::apply_in_turn(Tensor<T>(inputs), once, std::vector<int>(static_cast<std::size_t>(repetitions)), name,
                               "Repeat");
}

}  // namespace layers
}  // namespace weft
