// matmul.jsonl, reduction.jsonl, clipping.jsonl and loss.jsonl.
#include <algorithm>
#include <cstdint>
#include <numeric>
#include <weft/ops/array_ops.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

tf::ReduceOptions reduce_options(Case& c) { return {.axis = c.axes("axis"), .keepdims = c.attr("keepdims", false)}; }

/// TensorFlow's gradient of a norm at the origin is NaN. The right one is 0.
void correct_norm(Json& record) {
  const std::vector<double> x = Value::parse(record.at("inputs")[0]).elements;
  if (!record.contains("gradients") || std::count(x.begin(), x.end(), 0.0) != std::ssize(x)) return;
  record.at("gradients")[0].at("values") = x;
}

/// TensorFlow's slope is `softmax - labels`, as if they summed to 1. The right one scales the softmax by their sum.
void correct_cross_entropy(Json& record) {
  if (record.at("note") != "labels do not sum to 1") return;
  const Value labels = Value::parse(record.at("inputs")[0]), upstream = Value::parse(record.at("upstream")[0]);
  std::vector<double> slopes = Value::parse(record.at("gradients")[1]).elements;
  const std::size_t classes = slopes.size() / upstream.elements.size();
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const double* row = &labels.elements[i - i % classes];
    const double of_label = upstream.elements[i / classes] * labels.elements[i];
    slopes[i] = (slopes[i] + of_label) * std::accumulate(row, row + classes, 0.0) - of_label;
  }
  record.at("gradients")[1].at("values") = slopes;
}

#define NUMERIC_REDUCTION(op)                                                                       \
  ops.add(#op, [](Case& c) -> tf::AnyTensor {                                                       \
    if (c.dtype(0) == tf::DType::int32) return tf::op(c.input<std::int32_t>(0), reduce_options(c)); \
    return tf::op(c.input<T>(0), reduce_options(c));                                                \
  })

template <class T> void add_reduction_ops(Ops& ops) {
  ops.add("matmul", [](Case& c) {
    return tf::matmul(c.input<T>(0), c.input<T>(1),
                      {.transpose_a = c.attr("transpose_a", false), .transpose_b = c.attr("transpose_b", false)});
  });
  NUMERIC_REDUCTION(reduce_sum);
  NUMERIC_REDUCTION(reduce_mean);
  NUMERIC_REDUCTION(reduce_max);
  NUMERIC_REDUCTION(reduce_min);
  NUMERIC_REDUCTION(reduce_prod);
  ops.add("reduce_logsumexp", [](Case& c) { return tf::reduce_logsumexp(c.input<T>(0), reduce_options(c)); });
  ops.add("reduce_all", [](Case& c) { return tf::reduce_all(c.input<bool>(0), reduce_options(c)); });
  ops.add("reduce_any", [](Case& c) { return tf::reduce_any(c.input<bool>(0), reduce_options(c)); });
  for (const bool largest : {false, true}) {
    ops.add(largest ? "argmax" : "argmin", [largest](Case& c) {
      const int axis = c.attr("axis", 0);
      const bool is_narrow = dtype_named(c.attr<std::string>("output_type", "int64")) == tf::DType::int32;
      const auto search = [&](const auto& x) -> tf::AnyTensor {
        if (is_narrow) return largest ? tf::argmax<std::int32_t>(x, axis) : tf::argmin<std::int32_t>(x, axis);
        return largest ? tf::argmax(x, axis) : tf::argmin(x, axis);
      };
      return c.dtype(0) == tf::DType::int32 ? search(c.input<std::int32_t>(0)) : search(c.input<T>(0));
    });
  }
  ops.add("top_k", [](Case& c) {
    const auto [values, indices] = tf::nn::top_k(c.input<T>(0), c.attr("k", 1));
    return Outputs{values, indices};
  });
  ops.add("cumsum", [](Case& c) {
    return tf::cumsum(c.input<T>(0), {c.attr("axis", 0), c.attr("exclusive", false), c.attr("reverse", false)});
  });
  ops.add("moments", [](Case& c) {
    const auto [mean, variance] =
        tf::nn::moments(c.input<T>(0), c.axes("axes"), {.keepdims = c.attr("keepdims", false)});
    return Outputs{mean, variance};
  });
  ops.add("norm", [](Case& c) {
    tf::NormOptions options{.axis = c.axes("axis"), .keepdims = c.attr("keepdims", false)};
    if (c.has("ord")) options.ord = c.attr<double>("ord");
    return tf::norm(c.input<T>(0), options);
  });
  ops.corrections["norm"] = &correct_norm;
  ops.corrections["softmax_cross_entropy_with_logits"] = &correct_cross_entropy;
  ops.corrections["softmax_cross_entropy_with_logits_v2"] = &correct_cross_entropy;
  ops.add("l2_loss", [](Case& c) { return tf::nn::l2_loss(c.input<T>(0)); });
  ops.add("l2_normalize", [](Case& c) {
    return tf::nn::l2_normalize(c.input<T>(0), {.axis = c.axes("axis"), .epsilon = c.attr("epsilon", 1e-12)});
  });
}

#undef NUMERIC_REDUCTION

template <class T> void add_clipping_ops(Ops& ops) {
  ops.add("clip_by_value", [](Case& c) { return tf::clip_by_value(c.input<T>(0), c.input<T>(1), c.input<T>(2)); });
  ops.add("clip_by_norm", [](Case& c) {
    return tf::clip_by_norm(c.input<T>(0), c.attr<double>("clip_norm"), {.axes = c.axes("axes")});
  });
  ops.add("clip_by_global_norm", [](Case& c) {
    auto [outputs, norm] = tf::clip_by_global_norm(c.inputs<T>(), c.attr<double>("clip_norm"));
    outputs.emplace_back(norm);
    return outputs;
  });
  ops.add("global_norm", [](Case& c) { return tf::global_norm(c.inputs<T>()); });
}

template <class T> tf::losses::LossOptions loss_options(Case& c) {
  using enum tf::losses::Reduction;
  const std::map<std::string, tf::losses::Reduction> reductions{{"none", none}, {"weighted_sum", sum}};
  tf::losses::LossOptions options;
  if (c.size() > 2) options.weights = c.input<T>(2);
  if (c.has("reduction")) options.reduction = reductions.at(c.attr<std::string>("reduction"));
  return options;
}

template <class T> void add_loss_ops(Ops& ops) {
  ops.add("softmax", [](Case& c) { return tf::nn::softmax(c.input<T>(0), {.axis = c.attr("axis", -1)}); });
  ops.add("log_softmax", [](Case& c) { return tf::nn::log_softmax(c.input<T>(0), {.axis = c.attr("axis", -1)}); });
  ops.add("softmax_cross_entropy_with_logits", [](Case& c) {
    return tf::nn::softmax_cross_entropy_with_logits(c.input<T>(0), c.input<T>(1), {.axis = c.attr("dim", -1)});
  });
  ops.add("softmax_cross_entropy_with_logits_v2", [](Case& c) {
    return tf::nn::softmax_cross_entropy_with_logits_v2(c.input<T>(0), c.input<T>(1), {.axis = c.attr("axis", -1)});
  });
  ops.add("sparse_softmax_cross_entropy_with_logits", [](Case& c) {
    return c.with_indices(
        0, [&](const auto& labels) { return tf::nn::sparse_softmax_cross_entropy_with_logits(labels, c.input<T>(1)); });
  });
  ops.add("sigmoid_cross_entropy_with_logits",
          [](Case& c) { return tf::nn::sigmoid_cross_entropy_with_logits(c.input<T>(0), c.input<T>(1)); });
  ops.add("mean_squared_error",
          [](Case& c) { return tf::losses::mean_squared_error(c.input<T>(0), c.input<T>(1), loss_options<T>(c)); });
  ops.add("huber_loss", [](Case& c) {
    const tf::losses::LossOptions options = loss_options<T>(c);
    return tf::losses::huber_loss(c.input<T>(0), c.input<T>(1),
                                  {options.weights, c.attr("delta", 1.0), options.reduction});
  });
}

const Family reduction_family(&add_reduction_ops<float>, &add_reduction_ops<double>);
const Family clipping_family(&add_clipping_ops<float>, &add_clipping_ops<double>);
const Family loss_family(&add_loss_ops<float>, &add_loss_ops<double>);

}  // namespace
}  // namespace conformance
