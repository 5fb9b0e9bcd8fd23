#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "weft/onnx/export_translation.hpp"
#include "weft/ops/all_finite.hpp"
#include "weft/ops/argmax.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/cumsum.hpp"
#include "weft/ops/in_top_k.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/reduce_prod.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/ops/sort.hpp"
#include "weft/ops/top_k.hpp"
#include "weft/ops/unique.hpp"

// The ops that work along axes. ONNX leaves open what a maximum or a sort does with NaN, so these rules see to that.
namespace weft::detail::to_onnx {

/// The listed axes of a tensor, in ascending order.
inline Dims axes_of(Edge x, const Axes& listed_axes) {
  Dims axes = axis_range(0, exported_rank(x));
  std::erase_if(axes,
                [mask = listed_axes.mask_for(x->shape)](Dim axis) { return !has_axis(mask, static_cast<int>(axis)); });
  return axes;
}

/// ONNX computes in no integers as narrow as uint8.
inline Value widened(Value x) {
  return x->dtype == DType::uint8 || x->dtype == DType::boolean ? cast_to(DType::int32, x) : x;
}

inline Value reduced_count(const Source& n, const Axes& axes) {
  Values sizes;
  for (const Dim axis : axes_of(n.edge(0), axes)) sizes.push_back(n.size(n.edge(0), axis));
  return as_scalar(product(n.graph, sizes));
}

inline Views reduction(const Source& n) {
  const auto& [name, listed_axes, keepdims] = n.attrs<Reduce>();
  const Dims own = axes_of(n.edge(0), listed_axes);
  const View view = n.view(0).storing(own);
  const Dims axes = view.stored_axes(own);
  const Value x = view.stored;
  Value result;
  if (name == "All" || name == "Any") {
    result = name == "Any" ? any_along(x, axes, keepdims) : !any_along(!x, axes, keepdims);
  } else if (name == "Mean" && !is_floating(x->dtype)) {
    result = reduced("ReduceSum", as_index(x), axes, keepdims) / larger(reduced_count(n, listed_axes), 1);
  } else {
    const bool is_extreme = name == "Max" || name == "Min";
    result = reduced(concat("Reduce", name).c_str(), is_extreme ? x : widened(x), axes, keepdims);
    if (is_extreme && is_floating(x->dtype))
      result = choose(any_along(nan_mask(x), axes, keepdims), not_a_number, result);
  }
  return view.of(cast_to(n.dtype(), result), keepdims ? Dims{} : axes);
}

/// Sums over the axes along which the second input would broadcast to the first.
inline Views sum_down(const Source& n) {
  const Shape &full = n.edge(0)->shape, &small = n.edge(1)->shape;
  Value sum = reduced("ReduceSum", n[0], axis_range(0, n.rank(0) - n.rank(1)), false);
  Dims axes = axis_range(0, small.rank());
  std::erase_if(axes, [&](Dim axis) {
    const int from_end = static_cast<int>(axis) - small.rank();
    return small[from_end] != 1 || full[from_end] == 1;
  });
  if (small.is_fully_defined()) return reduced("ReduceSum", sum, axes, true);
  const Value shape = n.shape(n.edge(1)), units = flattened(call_as(DType::int64, "NonZero", {is_equal(shape, 1)}));
  return reshaped(call("ReduceSum", {sum, units}, {{"noop_with_empty_axes", 1}}), shape);
}

inline Views extreme_position(const Source& n) {
  const auto [largest, own] = n.attrs<ArgExtreme>();
  const View view = n.view(0).storing({own});
  const Dim axis = view.axis(own);
  const auto position = [&](const char* type, Value x) {
    return call_as(DType::int64, type, {x}, {{"axis", axis}, {"keepdims", 0}});
  };
  Value found = position(largest ? "ArgMax" : "ArgMin", view.stored);
  if (is_floating(view.stored->dtype)) {
    const Value is_nan = nan_mask(view.stored);
    found = choose(any_along(is_nan, {axis}, false), position("ArgMax", cast_to(DType::int32, is_nan)), found);
  }
  return view.of(cast_to(n.dtype(), found), {axis});
}

inline Views running_sum(const Source& n) {
  const auto [axis, exclusive, reverse] = n.attrs<Cumsum>();
  const View view = n.view(0).storing({axis});
  const Value sums = call("CumSum", {widened(view.stored), n.graph.literal(view.axis(axis))},
                          {{"exclusive", exclusive}, {"reverse", reverse}});
  return view.of(cast_to(n.dtype(), sums));
}

/// Along an axis, gives a state and then multiplies it by the first input, and adds the second if there is one.
inline View recurrence(const Source& n, const Recurrence& along) {
  const Edge x = n.edge(0);
  const int rank = n.rank(0), axis = normalize_axis(along.axis, x->shape);
  const Dims layout = moved_axis(rank, axis, 0);
  Values sequences, sizes;
  for (const Edge input : n.node.inputs) sequences.push_back(n.view_of(input).picked(layout).value());
  for (const Dim each : layout) sizes.push_back(n.size(x, each));
  const Value initial = filled(n.dtype(), listed(n.graph, {sizes.begin() + 1, sizes.end()}), along.initial);
  const Values results =
      scan_over(sizes[0], sequences, along.reverse, {initial}, [](const Values& state, const Values& given) {
        const Value scaled = given[0] * state[0];
        return Values{given.size() == 1 ? scaled : choose(is_equal(state[0], 0), 0, scaled) + given[1], state[0]};
      });
  return View::laid_out(reshaped(results[1], listed(n.graph, sizes)), layout, rank);
}

inline Views running_product(const Source& n) {
  const auto [axis, exclusive, reverse] = n.attrs<Cumprod>();
  const View before = recurrence(n, {axis, reverse, 1});
  return exclusive ? before : View(before.value() * n[0]);
}

inline Views normalized_exponential(const Source& n) {
  const View view = n.view(0).storing({-1});
  return view.of(call(n.node.op->type.c_str(), {view.stored}, {{"axis", view.axis(-1)}}));
}

/// The element of each row that an index tells.
inline Value element_of_rows(Value rows, Value indices) {
  return squeezed(call("GatherElements", {rows, unsqueezed(as_index(indices), {-1})}, {{"axis", -1}}), {-1});
}

inline Views class_loss(const Source& n) {
  const Value logs = call("LogSoftmax", {n[0]}), probabilities = call("Exp", {logs}), labels = n[1];
  if (is_floating(labels->dtype)) {
    const Value terms = choose(is_equal(labels, 0), 0, labels * logs);
    return Values{-reduced("ReduceSum", terms, {-1}, false),
                  probabilities * reduced("ReduceSum", labels, {-1}, true) - labels};
  }
  const Value is_label = is_equal(unsqueezed(as_index(labels), {-1}), count_to(n.size(n.edge(0), -1)));
  return Values{-element_of_rows(logs, labels), probabilities - cast_to(n.dtype(), is_label)};
}

inline Views is_among_largest(const Source& n) {
  const Value scores = n[0], own = element_of_rows(scores, n[1]);
  const Value better = reduced("ReduceSum", as_index(scores > unsqueezed(own, {-1})), {-1}, false);
  return finite_mask(own) && !any_along(nan_mask(scores), {-1}, false) && better < n.attrs<InTopK>().count;
}

/// Numbers in the order of a sort, in which NaN is the largest.
inline Value sort_keys(Value x) {
  if (!is_floating(x->dtype)) return widened(x);
  const double largest =
      x->dtype == DType::float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  return choose(nan_mask(x), infinity, smaller(x, largest));
}

inline Value top_positions(Value x, Value count, Dim axis, bool largest) {
  const Value keys = sort_keys(x);
  return x->graph->add("TopK", {keys, count}, {keys->dtype, DType::int64}, {{"axis", axis}, {"largest", largest}})[1];
}

inline Views largest_elements(const Source& n) {
  const Value positions = top_positions(n[0], n.length(n.attrs<Largest>().count, 1), -1, true);
  return Values{call("GatherElements", {n[0], positions}, {{"axis", -1}}), cast_to(DType::int32, positions)};
}

inline Views sorting_order(const Source& n) {
  const auto [axis, direction] = n.attrs<SortOrder>();
  return cast_to(DType::int32, top_positions(n[0], n.size(n.edge(0), axis), axis, direction == Direction::descending));
}

inline Views permuted(const Source& n) {
  const Permute& permute = n.attrs<Permute>();
  if (permute.inverse) return call("ScatterElements", {n[0], n[1], n[0]}, {{"axis", permute.axis}});
  return call("GatherElements", {n[0], n[1]}, {{"axis", permute.axis}});
}

/// ONNX has no bisection, so this counts the elements that come before each value.
inline Views insertion_points(const Source& n) {
  const Value sorted = unsqueezed(sort_keys(n[0]), n.rank(0) > 1 ? Dims{-2} : Dims{}),
              sought = unsqueezed(sort_keys(n[1]), {-1});
  const Value is_before = n.attrs<SearchSorted>().side == Side::left ? sorted < sought : sorted <= sought;
  return reduced("ReduceSum", cast_to(n.dtype(), is_before), {n.rank(1)}, false);
}

inline Views distinct_elements(const Source& n) {
  Value keys = n[0];
  const auto unique = [&](Value x, bool sorted) {
    return n.graph.add("Unique", {x}, {x->dtype, DType::int64, DType::int64, DType::int64}, {{"sorted", sorted}});
  };
  if (is_floating(keys->dtype)) {
    // No NaN equals another, so each gets a negative number of its own.
    const Value is_nan = nan_mask(keys);
    keys = choose(is_nan, -1 - count_to(n.size(n.edge(0), 0)), unique(choose(is_nan, 0, keys), true)[2]);
  }
  const Values found = unique(keys->dtype == DType::string ? keys : as_index(keys), false);
  const DType out_type = n.attrs<NumberDistinct>().out_type;
  return Values{found[1], cast_to(out_type, found[2]), cast_to(out_type, found[3])};
}

inline Views are_all_finite(const Source& n) {
  Value verdict = n.graph.literal(true);
  for (const Value x : n.views().values()) verdict = verdict && !any_along(flattened(!finite_mask(x)), {0}, false);
  return verdict;
}

inline void add_reduction_rules(Rules& rules) {
  rules.add<Reduce>({"All", "Any", "Max", "Mean", "Min", "Prod", "Sum"}, reduction);
  rules.add<ReducedCount>({"ReducedCount"}, [](const Source& n) -> Views {
    return cast_to(n.dtype(), reduced_count(n, n.attrs<ReducedCount>().axes));
  });
  rules.add<SumLike>({"SumLike"}, sum_down);
  rules.add<AllFinite>({"AllFinite"}, are_all_finite);
  rules.add<ArgExtreme>({"ArgMax", "ArgMin"}, extreme_position);
  rules.add<Cumsum>({"Cumsum"}, running_sum);
  rules.add<Cumprod>({"Cumprod"}, running_product);
  rules.add<Recurrence>({"LinearRecurrence"},
                        [](const Source& n) -> Views { return recurrence(n, n.attrs<Recurrence>()); });
  rules.add<SoftmaxOfRows>({"LogSoftmax", "Softmax"}, normalized_exponential);
  rules.add<CrossEntropy>({"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}, class_loss);
  rules.add<InTopK>({"InTopKV2"}, is_among_largest);
  rules.add<Largest>({"TopKV2"}, largest_elements);
  rules.add<SortOrder>({"SortOrder"}, sorting_order);
  rules.add<Permute>({"Permute"}, permuted);
  rules.add<SearchSorted>({"LowerBound", "UpperBound"}, insertion_points);
  rules.add<NumberDistinct>({"NumberDistinct"}, distinct_elements);
}

}  // namespace weft::detail::to_onnx
