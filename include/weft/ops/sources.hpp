#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>

#include "weft/graph/broadcasting.hpp"
#include "weft/graph/operand.hpp"

// Tensors that start a graph: placeholders and constants.
namespace weft {
namespace detail {

struct Placeholder {
  DType dtype;
  Shape shape;
  WEFT_ATTRIBUTES(dtype, shape)
};

/// Repeats its input to fill a shape.
struct BroadcastTo {
  DType dtype;
  Shape shape;
  bool is_fill = false;
  WEFT_ATTRIBUTES(dtype, shape, is_fill)
};

Edge add_fill(Edge value, const Shape& shape, Name name);

Edge add_filled(DType dtype, const Shape& shape, double value, Name name);

Edge add_filled_like(Edge like, DType dtype, double value, Name name);

template <class Asked, class Otherwise> using DTypeOr = std::conditional_t<std::is_void_v<Asked>, Otherwise, Asked>;

}  // namespace detail

/// A tensor that each run must feed, whose shape is that of its type.
template <Storable T, Dim... Dims> Tensor<T, Dims...> placeholder(Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(
      detail::op_for(detail::Placeholder{dtype_of<T>, detail::static_shape<Dims...>}), {}, name);
}

/// A tensor that each run must feed, whose shape is given at run time; `Shape{}` asks for a scalar.
template <Storable T> Tensor<T> placeholder(const Shape& shape, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::op_for(detail::Placeholder{dtype_of<T>, shape}), {}, name);
}

/// A copy of a number, a string or an array, in its own dtype or in `T`.
template <class T = void, detail::HostValue A> auto constant(const A& value, Name name = {}) {
  using Stored = detail::DTypeOr<T, detail::ElementOf<A>>;
  return detail::Handles::wrap<detail::TensorFor<A, Stored>>(
      detail::add_constant<Stored>(detail::default_store(), value, name));
}

/// A vector of the listed numbers.
template <class T = void, detail::Number U> auto constant(std::initializer_list<U> values, Name name = {}) {
  return constant<T>(std::span(values.begin(), values.size()), name);
}

/// A copy of a string literal.
Scalar<std::string> constant(const char* text, Name name = {});

/// A vector of the listed strings.
Tensor<std::string> constant(std::initializer_list<const char*> texts, Name name = {});

/// A tensor that is `value` throughout.
template <detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> fill(const Shape& shape, const X& value, Name name = {}) {
  using T = detail::ElementOf<X>;
  detail::GraphStore& graph = detail::graph_among(name.location(), value);
  const detail::OpScope scope(graph, name.value_or("Fill"));
  const Scalar<T> scalar = detail::to_tensor<T>(graph, value, "value");
  return detail::Handles::wrap<Tensor<T>>(detail::add_fill(detail::edge_of(scalar), shape, scope.result()));
}

/// A tensor of zeros.
template <Element T = float> Tensor<T> zeros(const Shape& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_filled(dtype_of<T>, shape, 0, name.value_or("zeros")));
}

/// A tensor of ones.
template <Element T = float> Tensor<T> ones(const Shape& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_filled(dtype_of<T>, shape, 1, name.value_or("ones")));
}

/// Zeros in the shape of `x`, and in its dtype or in `To`.
template <class To = void, Element T, Dim... Dims> auto zeros_like(Tensor<T, Dims...> x, Name name = {}) {
  using U = detail::DTypeOr<To, T>;
  return detail::Handles::wrap<Tensor<U, Dims...>>(
      detail::add_filled_like(detail::edge_of(x), dtype_of<U>, 0, name.value_or("zeros_like")));
}

/// Ones in the shape of `x`, and in its dtype or in `To`.
template <class To = void, Element T, Dim... Dims> auto ones_like(Tensor<T, Dims...> x, Name name = {}) {
  using U = detail::DTypeOr<To, T>;
  return detail::Handles::wrap<Tensor<U, Dims...>>(
      detail::add_filled_like(detail::edge_of(x), dtype_of<U>, 1, name.value_or("ones_like")));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/sources.ipp"
#endif
