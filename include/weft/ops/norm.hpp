#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "weft/ops/add_n.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/row_gradient.hpp"

namespace weft {

/// The keyword arguments of `norm`.
struct NormOptions {
  /// The `p` of a vector's p-norm, which may be infinite; by default, the Euclidean norm over any axes.
  std::optional<double> ord{};
  Axes axis = Axes::all();
  bool keepdims = false;
  std::string name{};
};

namespace nn {

/// The keyword arguments of `l2_normalize`.
struct L2NormalizeOptions {
  Axes axis = Axes::all();
  /// A lower bound on the square of the norm.
  double epsilon = 1e-12;
  std::string name{};
};

}  // namespace nn

namespace detail {

/// What to divide by, so that the powers of numbers up to `largest` neither overflow nor vanish.
template <class T, bool PowerOfTwo> T unit_for(T largest) {
  if (!(largest > 0) || std::isinf(largest)) return 1;
  return PowerOfTwo ? std::ldexp(T{1}, std::ilogb(largest)) : largest;
}

/// Dividing by a power of two rounds nothing. A norm does not depend on its unit, so that has no gradient.
template <bool PowerOfTwo, class T> Tensor<T> unit_of(const Tensor<T>& largest) {
  constexpr Loop loop{&map_elements<&unit_for<T, PowerOfTwo>, T, T>};
  return add_op<Tensor<T>>(make_op<Broadcasting>("Unit", dtype_of<T>, loop), {edge_of(largest)}, {});
}

template <class T> Tensor<T> largest_magnitude(const Tensor<T>& x, const ReduceOptions& options) {
  return reduce_max(abs(x), options);
}

template <class T> Tensor<T> sum_of_squares(const Tensor<T>& x, const Tensor<T>& unit, const ReduceOptions& options) {
  return reduce_sum(square(x / unit), options);
}

/// `unit * root(total)`, whose derivatives at 0 are 0.
template <class T, class Root> Tensor<T> scaled_root(const Tensor<T>& total, const Tensor<T>& unit, const Root& root) {
  const Tensor<bool> is_zero = equal(total, 0);
  const Tensor<T> regular = root(Tensor<T>(where(is_zero, 1, total)));
  return Tensor<T>(where(is_zero, 0, regular)) * unit;
}

template <class T> Tensor<T> scaled_sqrt(const Tensor<T>& total, const Tensor<T>& unit) {
  return scaled_root(total, unit, [](const Tensor<T>& x) { return weft::sqrt(x); });
}

/// The reduced axes stay, with size 1.
template <class T> Tensor<T> euclidean_norm(const Tensor<T>& x, const Axes& axes) {
  const ReduceOptions kept{.axis = axes, .keepdims = true};
  const Tensor<T> unit = unit_of<true>(largest_magnitude(x, kept));
  return scaled_sqrt(sum_of_squares(x, unit, kept), unit);
}

template <class T> Tensor<T> vector_norm(const Tensor<T>& x, double ord, const Axes& axes) {
  if (ord == 2) return euclidean_norm(x, axes);
  const ReduceOptions kept{.axis = axes, .keepdims = true};
  const Tensor<T> magnitude = abs(x);
  if (ord == 1) return reduce_sum(magnitude, kept);
  const Tensor<T> largest = reduce_max(magnitude, kept);
  if (std::isinf(ord)) return maximum(largest, 0);  // that of an empty vector is 0
  const Tensor<T> unit = unit_of<false>(largest);
  const auto power = [](const Tensor<T>& base, double p) { return Tensor<T>(weft::pow(base, p)); };
  return scaled_root(reduce_sum(power(magnitude / unit, ord), kept), unit,
                     [&](const Tensor<T>& total) { return power(total, 1 / ord); });
}

}  // namespace detail

/// The norm of all of `x`, or along an axis. It neither overflows nor underflows early, and its gradient at 0 is 0.
template <Floating T, Dim... Dims>
Tensor<T> norm(Tensor<T, Dims...> x, const NormOptions& options = {}, Location where = {}) {
  const double ord = options.ord.value_or(2);
  if (!(ord > 0)) detail::fail("the order of a norm must be positive, but is ", ord, " (at ", where, ")");
  if (options.ord && options.axis.list().size() > 1) {
    detail::fail<UnimplementedError>("the only matrix norm is Frobenius's, for which give no ord (at ", where, ")");
  }
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("norm"));
  return detail::as_asked<T>(detail::vector_norm<T>(x, ord, options.axis), x,
                             {.axis = options.axis, .keepdims = options.keepdims}, scope.result());
}

/// The Euclidean norm of all elements of all tensors; empty handles, such as unconnected gradients, are skipped.
template <TensorLike X>
  requires Floating<detail::ValueOf<X>>
Scalar<detail::ValueOf<X>> global_norm(const std::vector<X>& tensors, Name name = {}) {
  using T = detail::ValueOf<X>;
  std::vector<Tensor<T>> parts(tensors.begin(), tensors.end());
  std::erase_if(parts, [](const Tensor<T>& part) { return !part; });
  name = name.value_or("global_norm");
  const detail::OpScope scope(detail::listed_edges(parts, name)[0], name);
  Tensor<T> largest;
  for (Tensor<T>& part : parts) {
    part = detail::Handles::wrap<Tensor<T>>(detail::compacted(detail::edge_of(part)));
    const Tensor<T> its_largest = detail::largest_magnitude(part, {});
    largest = largest ? Tensor<T>(maximum(largest, its_largest)) : its_largest;
  }
  const Tensor<T> unit = detail::unit_of<true>(largest);
  for (Tensor<T>& part : parts) part = detail::sum_of_squares(part, unit, {});
  return identity(detail::scaled_sqrt(add_n(parts), unit), scope.result());
}

#define WEFT_BRACED_GLOBAL_NORM(Type)                                                  \
  /** The global norm of the tensors in braces. */                                     \
  template <std::same_as<Type> T = Type>                                               \
  Scalar<T> global_norm(std::initializer_list<Tensor<Type>> tensors, Name name = {}) { \
    return weft::global_norm(std::vector<Tensor<T>>(tensors), name);                   \
  }
WEFT_FOR_FLOATS(WEFT_BRACED_GLOBAL_NORM)
#undef WEFT_BRACED_GLOBAL_NORM

namespace nn {

/// `x` divided by its Euclidean norm, or by `sqrt(epsilon)` if that is larger.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> l2_normalize(Tensor<T, Dims...> x, const L2NormalizeOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("l2_normalize"));
  const Tensor<T> length =
      maximum(detail::euclidean_norm<T>(x, options.axis), std::sqrt(std::max(options.epsilon, 0.0)));
  return divide(Tensor<T>(x), length, scope.result());
}

}  // namespace nn
}  // namespace weft
