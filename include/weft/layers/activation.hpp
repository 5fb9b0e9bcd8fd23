#pragma once

#include <concepts>
#include <functional>
#include <tuple>
#include <utility>

#include "weft/ops/activations.hpp"
#include "weft/ops/softmax.hpp"

namespace weft {

/// A function from a tensor to a tensor, for float, double or both. An empty one gives its argument.
class Activation {
 public:
  Activation() = default;
  /// From a function such as `activations::relu` or `[](auto x) { return nn::leaky_relu(x, 0.1); }`.
  template <class Function>
    requires(!std::same_as<Function, Activation> &&
             (std::invocable<const Function&, Tensor<float>> || std::invocable<const Function&, Tensor<double>>))
  Activation(const Function& function) {
    if constexpr (std::invocable<const Function&, Tensor<float>>) std::get<0>(functions_) = function;
    if constexpr (std::invocable<const Function&, Tensor<double>>) std::get<1>(functions_) = function;
  }

  /// Whether there is a function to apply.
  explicit operator bool() const { return std::get<0>(functions_) || std::get<1>(functions_); }

  /// Adds the function's ops.
  template <Floating T, Dim... Dims> Tensor<T> operator()(Tensor<T, Dims...> x) const {
    if (!*this) return x;
    const auto& function = std::get<Of<T>>(functions_);
    if (!function) detail::fail("the activation does not take a ", to_string(dtype_of<T>), " tensor");
    return function(x);
  }

 private:
  template <class T> using Of = std::function<Tensor<T>(Tensor<T>)>;
  std::tuple<Of<float>, Of<double>> functions_;
};

/// The usual activations as objects, since a function template cannot be passed as an argument.
namespace activations {

inline constexpr auto elu = [](auto x) { return nn::elu(x); };
inline constexpr auto gelu = [](auto x) { return nn::gelu(x); };
inline constexpr auto leaky_relu = [](auto x) { return nn::leaky_relu(x); };
inline constexpr auto linear = [](auto x) { return x; };
inline constexpr auto relu = [](auto x) { return nn::relu(x); };
inline constexpr auto relu6 = [](auto x) { return nn::relu6(x); };
inline constexpr auto selu = [](auto x) { return nn::selu(x); };
inline constexpr auto sigmoid = [](auto x) { return weft::sigmoid(x); };
inline constexpr auto silu = [](auto x) { return nn::silu(x); };
inline constexpr auto softmax = [](auto x) { return nn::softmax(x); };
inline constexpr auto softplus = [](auto x) { return weft::softplus(x); };
inline constexpr auto tanh = [](auto x) { return weft::tanh(x); };

}  // namespace activations
}  // namespace weft
