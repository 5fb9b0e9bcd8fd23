#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/cast.hpp"
#include "weft/ops/sources.hpp"

namespace weft {
namespace signal {

/// The keyword arguments of the windows that are sums of cosines.
struct WindowOptions {
  /// Whether an even length gives one period, as spectral analysis wants, and not a symmetric window. As in TensorFlow,
  /// an odd length is always symmetric.
  bool periodic = true;
  std::string name{};
};

}  // namespace signal

namespace detail::fourier {

/// A constant of `length` values `curve(x)`, where `x` goes from 0 to 1 in `steps` steps. One value alone is 1.
template <class T, class Curve> Tensor<T> sampled_window(Dim length, Dim steps, const Curve& curve, Name name) {
  if (length < 0) fail("window_length cannot be negative, but is ", length, " (at ", name.location(), ")");
  std::vector<double> values(count_of({length}), 1);
  for (std::size_t i = 0; length > 1 && i < values.size(); ++i) {
    values[i] = curve(static_cast<double>(i) / static_cast<double>(steps));
  }
  return constant<T>(values, name);
}

/// The window `a - b cos(2 pi x) + c cos(4 pi x)`.
template <class T> Tensor<T> cosine_window(Dim length, bool periodic, double a, double b, double c, Name name) {
  const auto curve = [=](double x) {
    return a + c * std::cos(4 * std::numbers::pi * x) - b * std::cos(2 * std::numbers::pi * x);
  };
  return sampled_window<T>(length, periodic && length % 2 == 0 ? length : length - 1, curve, name);
}

/// The modified Bessel function of order 0, by its series. Not every standard library has `std::cyl_bessel_i`.
inline double bessel_i0(double x) {
  double sum = 1, term = 1;
  for (int k = 1; term > 1e-17 * sum; ++k) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

}  // namespace detail::fourier

namespace signal {

/// The Hann window, a raised cosine that starts at 0.
template <Floating T = float>
Tensor<T> hann_window(Dim window_length, const WindowOptions& options = {}, Location where = {}) {
  return detail::fourier::cosine_window<T>(window_length, options.periodic, 0.5, 0.5, 0,
                                           Name(options.name, where).value_or("hann_window"));
}

/// The Hamming window, a raised cosine that starts at 0.08.
template <Floating T = float>
Tensor<T> hamming_window(Dim window_length, const WindowOptions& options = {}, Location where = {}) {
  return detail::fourier::cosine_window<T>(window_length, options.periodic, 0.54, 0.46, 0,
                                           Name(options.name, where).value_or("hamming_window"));
}

/// The Blackman window, which has lower side lobes than Hann's and a wider main one.
template <Floating T = float>
Tensor<T> blackman_window(Dim window_length, const WindowOptions& options = {}, Location where = {}) {
  return detail::fourier::cosine_window<T>(window_length, options.periodic, 0.42, 0.5, 0.08,
                                           Name(options.name, where).value_or("blackman_window"));
}

/// The symmetric Kaiser window, whose side lobes fall as `beta` grows.
template <Floating T = float> Tensor<T> kaiser_window(Dim window_length, double beta = 12, Name name = {}) {
  using detail::fourier::bessel_i0;
  const double peak = bessel_i0(beta);
  if (!std::isfinite(peak))
    detail::fail("beta must be at most about 700, but is ", beta, " (at ", name.location(), ")");
  const auto curve = [=](double x) { return bessel_i0(2 * beta * std::sqrt(x * (1 - x))) / peak; };
  return detail::fourier::sampled_window<T>(window_length, window_length - 1, curve, name.value_or("kaiser_window"));
}

/// Makes a window of a given length, or stands for none.
class WindowFn {
 public:
  /// No window.
  WindowFn(std::nullptr_t /*none*/) {}
  /// A window by its name, such as `signal::hann_window`.
  WindowFn(Tensor<double> (*window)(Dim, const WindowOptions&, Location))
      : make_([window](Dim length) -> AnyTensor { return window(length, {}, {}); }) {}
  /// A function from a length to a float or double vector, which may be a variable.
  template <class Function>
    requires(!std::same_as<Function, WindowFn> && std::invocable<Function, Dim>)
  WindowFn(Function function) : make_(std::move(function)) {}

  /// Whether there is a window.
  explicit operator bool() const { return bool(make_); }

  /// The window, which is all ones if there is none.
  template <Floating T = float> Tensor<T> make(Dim length, Location where = {}) const {
    if (!make_) return ones<T>({length}, where);
    const AnyTensor window = make_(length);
    window.set_shape({length}, where);
    return detail::Handles::wrap<Tensor<T>>(detail::cast_floating<T>(detail::edge_of(window, where), where));
  }

 private:
  std::function<AnyTensor(Dim)> make_;
};

}  // namespace signal
}  // namespace weft
