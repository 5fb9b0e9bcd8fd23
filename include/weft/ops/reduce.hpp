#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include "weft/backend/cpu/reduction/mean.hpp"

#include "weft/core/axes.hpp"
#include "weft/ops/described.hpp"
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

template <class Rule, class T> Tensor<T> reduce(const Tensor<T>& x, const ReduceOptions& options, Location where = {});

/// How many elements go into each result of a reduction.
template <class T> class ReducedCount final : public Op, public Described {
 public:
  explicit ReducedCount(Axes axes)
      : Op("ReducedCount", {dtype_of<T>}, {.uses = {Use::shape}}), axes_(std::move(axes)) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    const unsigned mask = axes_.mask_for(shape);
    double count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis)
      count *= has_axis(mask, axis) ? static_cast<double>(shape[axis]) : 1;
    return Call{[count](const Frame& frame) { *frame.output<T>() = static_cast<T>(count); }};
  }

  Settings settings() const override { return axes_.is_all() ? Settings{} : Settings{{"axis", axes_.list()}}; }

 private:
  Axes axes_;
};

template <class T> Tensor<T> count_along(const Tensor<T>& x, const Axes& axes) {
  return add_op<Tensor<T>>(make_op<ReducedCount<T>>(axes), {edge_of(x)}, {});
}

/// A result of reducing `x`, with the reduced axes back as size 1.
template <class T> Tensor<T> keeping_dims(const Tensor<T>& reduced, const Tensor<T>& x, const Axes& axes) {
  const auto rule = [axes](const Shapes& shapes) { return reduced_shape(shapes[1], axes, true); };
  return Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(reduced), edge_of(x)}, rule));
}

/// A result of reducing `x` that has kept its axes, without them unless `options` ask for them.
template <class T>
Tensor<T> as_asked(const Tensor<T>& kept, const Tensor<T>& x, const ReduceOptions& options, Name name) {
  const auto rule = [options](const Shapes& shapes) {
    return reduced_shape(shapes[1], options.axis, options.keepdims);
  };
  return Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(kept), edge_of(x)}, rule, name));
}

// A reduction is a name, a reducer and a gradient. In a rule, `g` and `y` have the reduced axes as size 1.

struct SumRule {
  static constexpr auto name = "Sum";
  template <class T> static const Reducer* kernel() { return &reducer<Add, T>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& /*axes*/) {
    return broadcast_like(edge_of(g), edge_of(x));
  }
};

struct MeanRule {
  static constexpr auto name = "Mean";
  template <class T> static const Reducer* kernel() { return &mean_reducer<T>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& axes) {
    const Tensor<T> count = count_along(x, axes);
    return broadcast_like(edge_of(g / count), edge_of(x));
  }
};

/// Ties share the gradient equally.
template <class Selector> struct ExtremeRule {
  static constexpr auto name = std::is_same_v<Selector, Maximum> ? "Max" : "Min";
  template <class T> static const Reducer* kernel() { return &reducer<Selector, T>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& y, const Tensor<T>& x, const Axes& axes) {
    const Tensor<bool> chosen = equal(x, y) || is_nan(x);
    const Tensor<T> ties = reduce<SumRule, T>(cast<T>(chosen), {.axis = axes, .keepdims = true});
    return edge_of(where(chosen, g / ties, 0));
  }
};

template <bool All> struct LogicalRule {
  static constexpr auto name = All ? "All" : "Any";
  template <class T> static const Reducer* kernel() { return &reducer<std::conditional_t<All, Minimum, Maximum>, T>; }
};

template <class Rule, class T> class Reduce final : public Op, public Described {
 public:
  Reduce(Axes axes, bool keepdims) : Op(Rule::name, {dtype_of<T>}), axes_(std::move(axes)), keepdims_(keepdims) {}

  Shapes infer(const Shapes& inputs) const override { return {reduced_shape(inputs[0], axes_, keepdims_)}; }
  Kernel lower(const Binding& binding) const override {
    return Fold{Rule::template kernel<T>(), reduced_shape(binding.inputs[0], axes_, true)};
  }
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<T>) {
      const Tensor<T> x = backward.input<T>();
      const auto aligned = [&](const Tensor<T>& t) {
        return keepdims_ || axes_.is_all() ? t : keeping_dims(t, x, axes_);
      };
      backward.give(0, Rule::gradient(aligned(backward.upstream<T>()), aligned(backward.output<T>()), x, axes_));
    }
  }

  Settings settings() const override {
    if (axes_.is_all()) return {{"keep_dims", keepdims_}};
    return {{"keep_dims", keepdims_}, {"axis", axes_.list()}};
  }

 private:
  Axes axes_;
  bool keepdims_;
};

template <class Rule, class T> Tensor<T> reduce(const Tensor<T>& x, const ReduceOptions& options, Location where) {
  return add_op<Tensor<T>>(make_op<Reduce<Rule, T>>(options.axis, options.keepdims), {edge_of(x, where)},
                           {options.name, where});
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
    return __VA_ARGS__(Tensor<T>(x), {}, where);                                                                    \
  }                                                                                                                 \
  /** The same reduction over one axis or a list of them. */                                                        \
  template <DTypes T, Dim... Dims, detail::AxisList A = std::initializer_list<int>>                                 \
  Tensor<T> function(Tensor<T, Dims...> x, const A& axes, const ReduceOptions& options = {}, Location where = {}) { \
    return __VA_ARGS__(Tensor<T>(x), detail::along(axes, options), where);                                          \
  }

/// The sum. Floats are added up in double precision across blocks.
WEFT_REDUCTION(reduce_sum, Numeric, detail::reduce<detail::SumRule>)
/// The mean; that of integers is truncated.
WEFT_REDUCTION(reduce_mean, Numeric, detail::reduce<detail::MeanRule>)
/// The largest element, or NaN if there is one.
WEFT_REDUCTION(reduce_max, Numeric, detail::reduce<detail::ExtremeRule<detail::Maximum>>)
/// The smallest element, or NaN if there is one.
WEFT_REDUCTION(reduce_min, Numeric, detail::reduce<detail::ExtremeRule<detail::Minimum>>)
/// Whether every element is true.
WEFT_REDUCTION(reduce_all, std::same_as<bool>, detail::reduce<detail::LogicalRule<true>>)
/// Whether some element is true.
WEFT_REDUCTION(reduce_any, std::same_as<bool>, detail::reduce<detail::LogicalRule<false>>)

}  // namespace weft
