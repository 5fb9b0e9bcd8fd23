#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "weft/model/value_math.hpp"
#include "weft/ops/argmax.hpp"
#include "weft/ops/cumsum.hpp"
#include "weft/ops/einsum.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/norm.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/reduce_prod.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/ops/statistics.hpp"

// Ops that combine the elements along axes: reductions, running sums, softmax and products of matrices.

namespace weft::detail::untyped {

template <class Rule, class DTypes>
Value reduce_by(const Value& x, const Axes& axes, bool keepdims, const DTypes& dtypes) {
  const auto op = [&]<class T>(T /*zero*/) { return op_for<T, Rule>(Reduce{Rule::name, axes, keepdims}); };
  return add_value(dispatch(Rule::name, x.dtype(), dtypes, op), {x});
}

inline Value reduce_sum(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  return reduce_by<SumRule>(x, axes, keepdims, numeric_dtypes);
}
inline Value reduce_mean(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  const auto op = [&]<class T>(T /*zero*/) { return mean_op<T>(axes, keepdims); };
  return add_value(dispatch(MeanRule::name, x.dtype(), numeric_dtypes, op), {x});
}
inline Value reduce_prod(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  return reduce_by<ProdRule>(x, axes, keepdims, numeric_dtypes);
}
inline Value reduce_all(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  return reduce_by<LogicalRule<true>>(x, axes, keepdims, DTypes<bool>{});
}
inline Value reduce_any(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  return reduce_by<LogicalRule<false>>(x, axes, keepdims, DTypes<bool>{});
}
inline Value reduce_max(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  if (x.dtype() == DType::boolean) return reduce_any(x, axes, keepdims);
  return reduce_by<ExtremeRule<Maximum>>(x, axes, keepdims, numeric_dtypes);
}
inline Value reduce_min(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  if (x.dtype() == DType::boolean) return reduce_all(x, axes, keepdims);
  return reduce_by<ExtremeRule<Minimum>>(x, axes, keepdims, numeric_dtypes);
}
inline Value reduce_logsumexp(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  return dispatch("LogSumExp", x.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
    return Value(weft::reduce_logsumexp(x.as<T>(), ReduceOptions{.axis = axes, .keepdims = keepdims}));
  });
}
/// The Euclidean norm, which does not overflow early, and whose gradient at 0 is 0.
inline Value reduce_norm(const Value& x, const Axes& axes = Axes::all(), bool keepdims = false) {
  return dispatch("EuclideanNorm", x.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
    return Value(weft::norm(x.as<T>(), {.axis = axes, .keepdims = keepdims}));
  });
}

inline Value arg_extreme(const Value& x, const ArgExtreme& which, DType position) {
  const auto op = [&]<class T>(T /*zero*/) {
    return dispatch("position", position, index_dtypes, [&]<class P>(P /*zero*/) { return op_for<T, P>(which); });
  };
  return add_value(dispatch(which.largest ? "ArgMax" : "ArgMin", x.dtype(), numeric_dtypes, op), {x});
}
inline Value argmax(const Value& x, Dim axis, DType position = DType::int64) {
  return arg_extreme(x, {true, axis}, position);
}
inline Value argmin(const Value& x, Dim axis, DType position = DType::int64) {
  return arg_extreme(x, {false, axis}, position);
}

/// Adds `OpFor<Attributes, T>` for the dtype `T` of the first input.
template <class Attributes, class DTypes>
Value add_typed(const char* what, const Attributes& attributes, const DTypes& dtypes,
                const std::vector<Value>& inputs) {
  const auto op = [&]<class T>(const T& /*zero*/) { return op_for<T>(attributes); };
  return add_value(dispatch(what, inputs[0].dtype(), dtypes, op), inputs);
}

inline Value cumsum(const Value& x, Dim axis, bool exclusive = false, bool reverse = false) {
  return add_typed("Cumsum", Cumsum{axis, exclusive, reverse}, numeric_dtypes, {x});
}
inline Value cumprod(const Value& x, Dim axis, bool exclusive = false, bool reverse = false) {
  return add_typed("Cumprod", Cumprod{axis, exclusive, reverse}, numeric_dtypes, {x});
}

inline Value softmax(const Value& x, Dim axis = -1) {
  return dispatch("Softmax", x.dtype(), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(nn::softmax(x.as<T>(), {.axis = axis})); });
}
inline Value log_softmax(const Value& x, Dim axis = -1) {
  return dispatch("LogSoftmax", x.dtype(), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(nn::log_softmax(x.as<T>(), {.axis = axis})); });
}

/// The product over the last two axes; those before them broadcast.
inline Value matmul(const Value& a, const Value& b, bool transpose_a = false, bool transpose_b = false) {
  require_same_dtype(a, b);
  return add_typed("MatMul", MatMul{transpose_a, transpose_b}, signed_dtypes, {a, b});
}

inline Value einsum(std::string_view equation, const std::vector<Value>& factors) {
  if (factors.empty()) fail("einsum needs at least one tensor");
  for (const Value& factor : factors) require_same_dtype(factors[0], factor);
  const ContractionOps ops = dispatch("Einsum", factors[0].dtype(), signed_dtypes,
                                      []<class T>(T /*zero*/) { return ContractionOps::of<T>(); });
  return add_einsum(equation, to_edges(factors), ops, {});
}

}  // namespace weft::detail::untyped
