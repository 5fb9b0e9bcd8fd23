#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include "weft/ops/activations.hpp"
#include "weft/ops/softmax.hpp"

namespace weft {

class Activation;

namespace detail {

/// The parameter of the overload by which an activation's name converts to an `Activation`.
template <class A> struct Into {
  A& activation;
};

/// A constructor takes this as a default template argument, since a generic lambda would try to convert to it.
using NamedActivation = void (*)(Into<Activation>);

}  // namespace detail

/// A function from a tensor to a tensor, for float, double or both. An empty one gives its argument.
class Activation {
 public:
  Activation() = default;
  /// From the name of an activation, such as `nn::relu` or `tanh`.
  template <std::same_as<detail::NamedActivation> Named = detail::NamedActivation> Activation(Named named) {
    if (named != nullptr) named({*this});
  }
  /// From an object such as `activations::relu` or `[](auto x) { return nn::leaky_relu(x, 0.1); }`.
  template <class Function>
    requires(!std::same_as<Function, Activation> &&
             (std::invocable<const Function&, Tensor<float>> || std::invocable<const Function&, Tensor<double>>))
  Activation(const Function& function) {
    if constexpr (std::invocable<const Function&, Tensor<float>>) of_float_ = function;
    if constexpr (std::invocable<const Function&, Tensor<double>>) of_double_ = function;
  }

  /// Whether there is a function to apply.
  explicit operator bool() const { return of_float_ || of_double_; }

  /// Adds the function's ops.
  template <Floating T, Dim... Dims> Tensor<T> operator()(Tensor<T, Dims...> x) const {
    if (!*this) return x;
    const auto& function = function_for(T{});
    if (!function) detail::fail("the activation does not take a ", to_string(dtype_of<T>), " tensor");
    return function(x);
  }

 private:
  template <class T> using Of = std::function<Tensor<T>(Tensor<T>)>;
  const Of<float>& function_for(float /*zero*/) const { return of_float_; }
  const Of<double>& function_for(double /*zero*/) const { return of_double_; }

  Of<float> of_float_;
  Of<double> of_double_;
};

/// The usual activations as objects, which can be stored and passed to any template.
namespace activations {

inline constexpr auto elu = [](auto x) { return nn::elu(x); };
inline constexpr auto gelu = [](auto x) { return nn::gelu(x); };
inline constexpr auto leaky_relu = [](auto x) { return nn::leaky_relu(x); };
inline constexpr auto linear = [](auto x) { return x; };
inline constexpr auto log_softmax = [](auto x) { return nn::log_softmax(x); };
inline constexpr auto relu = [](auto x) { return nn::relu(x); };
inline constexpr auto relu6 = [](auto x) { return nn::relu6(x); };
inline constexpr auto selu = [](auto x) { return nn::selu(x); };
inline constexpr auto sigmoid = [](auto x) { return weft::sigmoid(x); };
inline constexpr auto silu = [](auto x) { return nn::silu(x); };
inline constexpr auto softmax = [](auto x) { return nn::softmax(x); };
inline constexpr auto softplus = [](auto x) { return weft::softplus(x); };
inline constexpr auto tanh = [](auto x) { return weft::tanh(x); };

}  // namespace activations

// A function template is not a value, but its name converts to a pointer to one of its overloads. So each activation
// has one more, which stores the object above. They are templates so that only those in use are compiled.

/// \cond
template <class A> void sigmoid(detail::Into<A> to) { to.activation = activations::sigmoid; }
template <class A> void softplus(detail::Into<A> to) { to.activation = activations::softplus; }
template <class A> void tanh(detail::Into<A> to) { to.activation = activations::tanh; }

namespace nn {

using weft::sigmoid;
using weft::softplus;
using weft::tanh;

template <class A> void elu(detail::Into<A> to) { to.activation = activations::elu; }
template <class A> void gelu(detail::Into<A> to) { to.activation = activations::gelu; }
template <class A> void leaky_relu(detail::Into<A> to) { to.activation = activations::leaky_relu; }
template <class A> void log_softmax(detail::Into<A> to) { to.activation = activations::log_softmax; }
template <class A> void relu(detail::Into<A> to) { to.activation = activations::relu; }
template <class A> void relu6(detail::Into<A> to) { to.activation = activations::relu6; }
template <class A> void selu(detail::Into<A> to) { to.activation = activations::selu; }
template <class A> void silu(detail::Into<A> to) { to.activation = activations::silu; }
template <class A> void softmax(detail::Into<A> to) { to.activation = activations::softmax; }

}  // namespace nn
/// \endcond

}  // namespace weft
