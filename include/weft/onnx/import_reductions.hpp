#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/log_cumsum_exp.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

using Reduction = Value (*)(const Value& x, const Axes& axes, bool keepdims);

/// Reduces along the axes of a mask that only a run knows, and keeps them. Each axis in turn is split into a part that
/// stays and a part that is reduced, of which one has size 1.
inline Value reduce_masked(const Value& x, const Value& mask, Reduction reduction) {
  const Value kept = where(mask, 1, shape_of(x)), reduced = where(mask, shape_of(x), 1);
  Value result = x, outer = scalar(DType::int64, 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    outer = outer * element(kept, axis);
    result = reduction(reshape(result, {outer, element(reduced, axis), size_of_axes(x, axis + 1, x.rank())}), 1, false);
  }
  return reshape(result, kept);
}

/// Applies a reduction, which must give the same when it is applied to one axis after another.
inline Value reduce_as_asked(const OnnxNode& n, const Value& x, Reduction reduction, Dim axes_input_since = 18) {
  const bool keepdims = n.attr<bool>("keepdims", true), none_means_none = n.attr<bool>("noop_with_empty_axes", false);
  const Value axes = list_argument(n, "axes", 1, axes_input_since);
  if (const std::optional<IntegerList> known = axes.has_value() ? known_integers(axes) : IntegerList{})
    return reduction(x, known->empty() && !none_means_none ? Axes::all() : Axes(*known), keepdims);
  if (x.rank() == 0) return reduction(x, Axes::all(), keepdims);
  Value mask = axis_mask(axes, x.rank());
  if (!none_means_none) mask = mask || element_count(axes) == 0;
  const Value result = reduce_masked(x, mask, reduction);
  return keepdims ? result : reshape(result, sizes_without(x, axes, mask));
}

/// Integers are reduced as doubles, and the result is truncated.
inline Value in_floats(const Value& x) { return is_floating(x.dtype()) ? x : cast(x, DType::float64); }

inline bool may_be_empty_along(const Value& x, const Axes& axes) {
  if (!x.has_rank()) return true;
  const unsigned reduced = axes.mask_for(x.shape());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(reduced, axis) && (x.size(axis) == None || x.size(axis) == 0)) return true;
  }
  return false;
}

/// ONNX leaves the mean of no elements open, and PyTorch's EmbeddingBag relies on ONNX Runtime's 0. A mean that keeps
/// its axes may belong to a layer normalization, which a check in each run would hide from the rewrite.
inline Value mean_or_zero(const Value& x, const Axes& axes, bool keepdims) {
  if (x.shape().num_elements() == 0) return reduce_sum(x, axes, keepdims);
  const Value mean = reduce_mean(x, axes, keepdims);
  return !keepdims && may_be_empty_along(x, axes) ? where(element_count(x) == 0, 0, mean) : mean;
}

inline Values import_mean(const OnnxNode& n) {
  // Integers would be truncated once for each axis.
  const bool is_piecemeal = n.has(1) && !known_integers(n[1]);
  return cast(reduce_as_asked(n, is_piecemeal ? in_floats(n[0]) : n[0], &mean_or_zero), n[0].dtype());
}

inline Value position_of_extreme(const OnnxNode& n, bool largest) {
  const Dim axis = n.attr<Dim>("axis", 0);
  const bool takes_last = n.attr<bool>("select_last_index", false);
  Value position = arg_extreme(takes_last ? reverse(n[0], axis) : n[0], {largest, axis}, DType::int64);
  if (takes_last) position = size_along(n[0], axis) - 1 - position;
  return n.attr<bool>("keepdims", true) ? expand_dims(position, axis) : position;
}

inline Value accumulate(const OnnxNode& n, Value (*running)(const Value&, Dim, bool, bool)) {
  const bool exclusive = n.attr<bool>("exclusive", false), backwards = n.attr<bool>("reverse", false);
  const Value x = n[0], given = scalar_argument(n, 1);
  if (const std::optional<IntegerList> known = known_integers(given))
    return running(x, known->at(0), exclusive, backwards);
  const Value axis = checked_axes(given, x.rank()), all = range(x.rank()), sizes = shape_of(x);
  const auto merged = [&](const Value& mask) { return reduce_prod(where(mask, sizes, 1)); };
  const Value lines = reshape(x, {merged(all < axis), merged(all == axis), merged(all > axis)});
  return reshape_like(running(lines, 1, exclusive, backwards), x);
}

/// NumPy's `matmul`, in which a vector is a row on the left and a column on the right, and is never transposed.
inline Value numpy_matmul(const Value& a, const Value& b, bool transposes_a = false, bool transposes_b = false) {
  // What has no known rank may turn out to be a vector. Against one matrix, any tensor can be taken as single rows.
  const bool is_row = a.has_rank() ? a.rank() == 1 : b.shape().rank() == 2 && !transposes_a;
  const bool is_column = b.shape().rank() == 1;
  Value product = matmul(is_row ? expand_dims(a, -2) : a, is_column ? expand_dims(b, 1) : b, transposes_a && !is_row,
                         transposes_b && !is_column);
  if (is_row) product = squeeze(product, -2);
  return is_column ? squeeze(product, -1) : product;
}

inline Value scaled_by(const Value& x, float factor) { return factor == 1 ? x : x * factor; }

inline Values import_gemm(const OnnxNode& n) {
  const float alpha = n.attr<float>("alpha", 1), beta = n.attr<float>("beta", 1);
  const Value a = n.opset() < 29 ? n[0].set_shape({None, None}) : n[0], b = n[1].set_shape({None, None});
  const Value product =
      scaled_by(numpy_matmul(a, b, n.attr<bool>("transA", false), n.attr<bool>("transB", false)), alpha);
  return n.has(2) && beta != 0 ? (product + scaled_by(n[2], beta)).set_shape(product.shape()) : product;
}

/// Every row meets every group's matrix, and then keeps the products that it chose. So no size depends on the choice.
inline Values import_grouped_matmul(const OnnxNode& n) {
  const Value rows = n[0].set_shape({None, None}), weights = n[1].set_shape(Shape::unknown(3));
  const Value groups = n[2].set_shape({None, None});
  const Value products = move_axis(matmul(rows, weights, false, n.attr<bool>("transB", false)), 0, 1);
  const Value chosen = gather(products, groups, 1, 1);
  return n.has(3) ? chosen + gather(n[3].set_shape({products.size(1), products.size(2)}), groups) : chosen;
}

inline void add_reduction_ops(OnnxTable& table) {
  table["ReduceSum"] = [](const OnnxNode& n) -> Values { return reduce_as_asked(n, n[0], &untyped::reduce_sum, 13); };
  table["ReduceProd"] = [](const OnnxNode& n) -> Values { return reduce_as_asked(n, n[0], &untyped::reduce_prod); };
  table["ReduceMax"] = [](const OnnxNode& n) -> Values { return reduce_as_asked(n, n[0], &untyped::reduce_max); };
  table["ReduceMin"] = [](const OnnxNode& n) -> Values { return reduce_as_asked(n, n[0], &untyped::reduce_min); };
  table["ReduceMean"] = &import_mean;
  table["ReduceL1"] = [](const OnnxNode& n) -> Values { return reduce_as_asked(n, abs(n[0]), &untyped::reduce_sum); };
  table["ReduceSumSquare"] = [](const OnnxNode& n) -> Values {
    return reduce_as_asked(n, square(n[0]), &untyped::reduce_sum);
  };
  table["ReduceL2"] = [](const OnnxNode& n) -> Values {
    if (is_floating(n[0].dtype())) return reduce_as_asked(n, n[0], &untyped::reduce_norm);
    // A scaled norm may fall just short of a whole number, which truncation would then miss.
    return cast(sqrt(reduce_as_asked(n, square(in_floats(n[0])), &untyped::reduce_sum)), n[0].dtype());
  };
  table["ReduceLogSum"] = [](const OnnxNode& n) -> Values {
    return cast(log(reduce_as_asked(n, in_floats(n[0]), &untyped::reduce_sum)), n[0].dtype());
  };
  table["ReduceLogSumExp"] = [](const OnnxNode& n) -> Values {
    return cast(reduce_as_asked(n, in_floats(n[0]), &untyped::reduce_logsumexp), n[0].dtype());
  };
  table["ArgMax"] = [](const OnnxNode& n) -> Values { return position_of_extreme(n, true); };
  table["ArgMin"] = [](const OnnxNode& n) -> Values { return position_of_extreme(n, false); };
  table["CumSum"] = [](const OnnxNode& n) -> Values { return accumulate(n, &untyped::cumsum); };
  table["CumProd"] = [](const OnnxNode& n) -> Values { return accumulate(n, &untyped::cumprod); };
  table["LogCumSumExp"] = [](const OnnxNode& n) -> Values { return log_cumsum_exp(n[0], n.attr<Dim>("axis", 0)); };

  table["MatMul"] = [](const OnnxNode& n) -> Values { return numpy_matmul(n[0], n[1]); };
  table["Gemm"] = &import_gemm;
  table["GroupedMatMul"] = &import_grouped_matmul;
  table["Einsum"] = [](const OnnxNode& n) -> Values { return einsum(n.attr<std::string>("equation"), n.inputs()); };
}

}  // namespace weft::detail::onnx
