#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/core/axes.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/reshape.hpp"

namespace weft {

/// The keyword arguments of the reductions.
struct ReduceOptions {
  detail::KeywordsOnly keywords{};
  Axes axis = Axes::all();
  /// Whether the reduced axes stay, with size 1.
  bool keepdims = false;
  std::string name{};
};

namespace detail {

/// How many elements go into each result of a reduction.
struct ReducedCount {
  DType dtype;
  Axes axes;
  WEFT_ATTRIBUTES(dtype, axes)
};

template <class T> Tensor<T> count_along(const Tensor<T>& x, const Axes& axes) {
  return add_op<Tensor<T>>(op_for<T>(ReducedCount{dtype_of<T>, axes}), {edge_of(x)}, {});
}

/// The shape that reducing the second input gives.
struct ReducedShape {
  Shape operator()(const Shapes& inputs) const { return reduced_shape(inputs[1], axes, keepdims); }

  Axes axes;
  bool keepdims;
  WEFT_ATTRIBUTES(axes, keepdims)
};

inline Edge reshape_reduced(Edge reduced, Edge x, const ReducedShape& shape, Name name = {}) {
  return add_reshape("Reshape", {reduced, x}, shape, name);
}

/// A result of reducing `x`, with the reduced axes back as size 1.
template <class T> Tensor<T> keeping_dims(const Tensor<T>& reduced, const Tensor<T>& x, const Axes& axes) {
  return Handles::wrap<Tensor<T>>(reshape_reduced(edge_of(reduced), edge_of(x), {axes, true}));
}

/// A result of reducing `x` that has kept its axes, without them unless `options` ask for them.
template <class T>
Tensor<T> as_asked(const Tensor<T>& kept, const Tensor<T>& x, const ReduceOptions& options, Name name) {
  return Handles::wrap<Tensor<T>>(reshape_reduced(edge_of(kept), edge_of(x), {options.axis, options.keepdims}, name));
}

// A reduction is a name here, and overloads of `reducer_of` and `gradient_of` among the bodies.

struct SumRule {
  static constexpr auto name = "Sum";
};

struct MeanRule {
  static constexpr auto name = "Mean";
};

template <class Selector> struct ExtremeRule {
  static constexpr auto name = std::is_same_v<Selector, Maximum> ? "Max" : "Min";
};

template <bool All> struct LogicalRule {
  static constexpr auto name = All ? "All" : "Any";
};

struct Reduce {
  std::string_view reduction;
  Axes axes;
  bool keepdims;
  WEFT_ATTRIBUTES(reduction, axes, keepdims)
};

template <class Rule> bool is_reduction(const Node& node) {
  const auto* attributes = node.op->as<Reduce>();
  return attributes != nullptr && attributes->reduction == Rule::name;
}

template <class Rule, class T> Tensor<T> reduce(const Tensor<T>& x, const ReduceOptions& options, Location where = {}) {
  return add_op<Tensor<T>>(op_for<T, Rule>(Reduce{Rule::name, options.axis, options.keepdims}), {edge_of(x, where)},
                           {options.name, where});
}

/// Defined in rewrites/layer_norm.ipp.
template <class T> void fuse_layer_norm(PrunedGraph& graph);

/// The options of a reduction that gives a Scalar. The mean of a loss is one, and so compiles no layer norm.
struct OverAllAxes : ReduceOptions {};

template <class T, bool MayNormalize = true> OpPtr mean_op(const Axes& axes, bool keepdims) {
  OpPtr op = op_for<T, MeanRule>(Reduce{MeanRule::name, axes, keepdims});
  if constexpr (Floating<T> && MayNormalize) op->rewrite = built_in<&fuse_layer_norm<T>>;
  return op;
}

template <class T, class Options> Tensor<T> average(const Tensor<T>& x, const Options& options, Location where) {
  return add_op<Tensor<T>>(mean_op<T, !std::same_as<Options, OverAllAxes>>(options.axis, options.keepdims),
                           {edge_of(x, where)}, {options.name, where});
}

template <AxisList A> ReduceOptions along(const A& axes, ReduceOptions options) {
  options.axis = to_axes(axes);
  return options;
}

}  // namespace detail

// Each reduction has three spellings: `f(x)` gives a Scalar, and `f(x, 1)` or `f(x, {0, 1})` mean what
// `f(x, {.axis = ...})` does. They are functions, not objects, so that an unqualified call finds them.
#define WEFT_REDUCTION(function, DTypes, ...)                                                                       \
  template <DTypes T, Dim... Dims>                                                                                  \
  Tensor<T> function(Tensor<T, Dims...> x, const ReduceOptions& options, Location where = {}) {                     \
    return __VA_ARGS__(Tensor<T>(x), options, where);                                                               \
  }                                                                                                                 \
  /** The same reduction over all axes. */                                                                          \
  template <DTypes T, Dim... Dims> Scalar<T> function(Tensor<T, Dims...> x, Location where = {}) {                  \
    return __VA_ARGS__(Tensor<T>(x), detail::OverAllAxes(), where);                                                 \
  }                                                                                                                 \
  /** The same reduction over one axis or a list of them. */                                                        \
  template <DTypes T, Dim... Dims, detail::AxisList A = std::initializer_list<int>>                                 \
  Tensor<T> function(Tensor<T, Dims...> x, const A& axes, const ReduceOptions& options = {}, Location where = {}) { \
    return __VA_ARGS__(Tensor<T>(x), detail::along(axes, options), where);                                          \
  }

/// The sum. Floats are added up in double precision across blocks.
WEFT_REDUCTION(reduce_sum, Numeric, detail::reduce<detail::SumRule>)
/// The mean; that of integers is truncated.
WEFT_REDUCTION(reduce_mean, Numeric, detail::average)
/// The largest element, or NaN if there is one.
WEFT_REDUCTION(reduce_max, Numeric, detail::reduce<detail::ExtremeRule<detail::Maximum>>)
/// The smallest element, or NaN if there is one.
WEFT_REDUCTION(reduce_min, Numeric, detail::reduce<detail::ExtremeRule<detail::Minimum>>)
/// Whether every element is true.
WEFT_REDUCTION(reduce_all, std::same_as<bool>, detail::reduce<detail::LogicalRule<true>>)
/// Whether some element is true.
WEFT_REDUCTION(reduce_any, std::same_as<bool>, detail::reduce<detail::LogicalRule<false>>)

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/reduce.ipp"
#endif
