#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/add_n.hpp"
#include "weft/ops/reduce.hpp"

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
  detail::KeywordsOnly keywords{};
  Axes axis = Axes::all();
  /// A lower bound on the square of the norm.
  double epsilon = 1e-12;
  std::string name{};
};

}  // namespace nn

namespace detail {

/// The reduced axes stay, with size 1.
template <class T> Tensor<T> euclidean_norm(const Tensor<T>& x, const Axes& axes);

template <class T> Tensor<T> vector_norm(const Tensor<T>& x, double ord, const Axes& axes);

template <class T> Tensor<T> joint_norm(std::vector<Tensor<T>> parts, Name name);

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
  return detail::as_asked<T>(detail::built_in<&detail::vector_norm<T>>(x, ord, options.axis), x,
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
  return detail::built_in<&detail::joint_norm<T>>(std::move(parts), scope.result());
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
      maximum(detail::built_in<&detail::euclidean_norm<T>>(x, options.axis), std::sqrt(std::max(options.epsilon, 0.0)));
  return divide(Tensor<T>(x), length, scope.result());
}

/// `l2_normalize` with TensorFlow's positional arguments: one axis or a list of them, and epsilon.
template <Floating T, Dim... Dims, detail::AxisList A = std::initializer_list<int>>
Tensor<T, Dims...> l2_normalize(Tensor<T, Dims...> x, const A& axes, double epsilon = 1e-12, Name name = {}) {
  const L2NormalizeOptions options{.axis = detail::to_axes(axes), .epsilon = epsilon, .name = std::string(name.text())};
  return nn::l2_normalize(x, options, name.location());
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/norm.ipp"
#endif
