// scattering.jsonl.
#include <string>
#include <weft/ops/array_ops.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

template <class T> void add_tensor_argument_ops(Ops& ops) {
  ops.add("subscript", [](Case& c) { return c.input<T>(0)[c.input<int>(1)]; });
  ops.add("slice_by_tensors", [](Case& c) { return tf::slice(c.input<T>(0), c.input<int>(1), c.input<int>(2)); });
  ops.add("tile_by_tensors", [](Case& c) { return tf::tile(c.input<T>(0), c.shaped_input<int>(1)); });
  ops.add("pad_by_tensors", [](Case& c) {
    const auto mode = c.attr<std::string>("mode");
    if (mode == "CONSTANT") return tf::pad(c.input<T>(0), c.input<int>(1));
    return tf::pad(c.input<T>(0), c.shaped_input<int>(1),
                   {.mode = mode == "REFLECT" ? tf::PadMode::reflect : tf::PadMode::symmetric});
  });
  ops.add("top_k_by_tensors", [](Case& c) {
    const auto [values, indices] = tf::nn::top_k(c.input<T>(0), c.input<int>(1));
    return Outputs{values, indices};
  });
}

template <class T> void add_scatter_ops(Ops& ops) {
  ops.add("gather_nd", [](Case& c) {
    return c.with_indices(
        1, [&](const auto& at) { return tf::gather_nd(c.input<T>(0), at, {.batch_dims = c.attr("batch_dims", 0)}); });
  });
  ops.add("scatter_nd", [](Case& c) { return tf::scatter_nd(c.input<int>(0), c.input<T>(1), c.input<int>(2)); });
  const auto add = [&](const std::string& how, const auto& scatter) {
    ops.add("tensor_scatter_nd_" + how,
            [scatter](Case& c) { return scatter(c.input<T>(0), c.input<int>(1), c.input<T>(2)); });
  };
  add("update", [](const auto&... x) { return tf::tensor_scatter_nd_update(x...); });
  add("add", [](const auto&... x) { return tf::tensor_scatter_nd_add(x...); });
  add("sub", [](const auto&... x) { return tf::tensor_scatter_nd_sub(x...); });
  add("min", [](const auto&... x) { return tf::tensor_scatter_nd_min(x...); });
  add("max", [](const auto&... x) { return tf::tensor_scatter_nd_max(x...); });
}

template <class T> void add_segment_ops(Ops& ops) {
  const auto add = [&](const std::string& how, const auto& sorted, const auto& unsorted) {
    ops.add("segment_" + how, [sorted](Case& c) { return sorted(c.input<T>(0), c.input<int>(1)); });
    ops.add("unsorted_segment_" + how, [unsorted](Case& c) -> tf::AnyTensor {
      if (c.dtype(0) == tf::DType::int32) return unsorted(c.input<int>(0), c.input<int>(1), c.input<int>(2));
      return unsorted(c.input<T>(0), c.input<int>(1), c.input<int>(2));
    });
  };
  add(
      "sum", [](const auto&... x) { return tf::segment_sum(x...); },
      [](const auto&... x) { return tf::unsorted_segment_sum(x...); });
  add(
      "mean", [](const auto&... x) { return tf::segment_mean(x...); },
      [](const auto&... x) { return tf::unsorted_segment_mean(x...); });
  add(
      "prod", [](const auto&... x) { return tf::segment_prod(x...); },
      [](const auto&... x) { return tf::unsorted_segment_prod(x...); });
  add(
      "min", [](const auto&... x) { return tf::segment_min(x...); },
      [](const auto&... x) { return tf::unsorted_segment_min(x...); });
  add(
      "max", [](const auto&... x) { return tf::segment_max(x...); },
      [](const auto&... x) { return tf::unsorted_segment_max(x...); });
}

tf::SortOptions sort_options(Case& c) {
  const bool ascends = c.attr<std::string>("direction", "ASCENDING") == "ASCENDING";
  return {.axis = c.attr("axis", -1), .direction = ascends ? tf::Direction::ascending : tf::Direction::descending};
}

template <class T> void add_ordering_ops(Ops& ops) {
  ops.add("sort", [](Case& c) { return tf::sort(c.input<T>(0), sort_options(c)); });
  ops.add("argsort", [](Case& c) { return tf::argsort(c.input<T>(0), sort_options(c)); });
  ops.add("searchsorted", [](Case& c) {
    return tf::searchsorted(c.input<T>(0), c.input<T>(1),
                            {.side = c.attr<std::string>("side") == "left" ? tf::Side::left : tf::Side::right});
  });
  ops.add("unique_with_counts", [](Case& c) {
    const auto [y, idx, count] = tf::unique_with_counts(c.input<T>(0));
    return Outputs{y, idx, count};
  });
  ops.add("boolean_mask",
          [](Case& c) { return tf::boolean_mask(c.input<T>(0), c.input<bool>(1), {.axis = c.attr("axis", 0)}); });
  ops.add("roll", [](Case& c) { return tf::roll(c.input<T>(0), c.input<int>(1), c.axes("axis")); });
}

const Family tensor_argument_family(&add_tensor_argument_ops<float>, &add_tensor_argument_ops<double>);
const Family scatter_family(&add_scatter_ops<float>, &add_scatter_ops<double>);
const Family segment_family(&add_segment_ops<float>, &add_segment_ops<double>);
const Family ordering_family(&add_ordering_ops<float>, &add_ordering_ops<double>);

}  // namespace
}  // namespace conformance
