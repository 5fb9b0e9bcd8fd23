// Candidate samplers, the losses that use them, weighted cross entropy and in_top_k.
#include <cstdint>

#include "harness.hpp"

namespace conformance::sampled {

template <class T, bool IsLogUniform> tf::Tensor<T> draw(Case& c) {
  const auto sampler = IsLogUniform ? &tf::nn::log_uniform_candidate_sampler<std::int64_t>
                                    : &tf::nn::uniform_candidate_sampler<std::int64_t>;
  const tf::nn::SampledValues drawn =
      sampler(c.input<std::int64_t>(0), c.attr<tf::Dim>("num_true"), c.attr<tf::Dim>("num_sampled"),
              c.attr<bool>("unique"), c.attr<tf::Dim>("range_max"), {.seed = c.attr<int>("seed")}, {});
  return tf::concat({tf::cast<T>(drawn.sampled_candidates), tf::cast<T>(tf::reshape(drawn.true_expected_count, {-1})),
                     tf::cast<T>(drawn.sampled_expected_count)},
                    0);
}

template <class T, bool IsSoftmax> tf::Tensor<T> loss(Case& c) {
  tf::nn::SampledLossOptions options{
      .num_true = c.attr<tf::Dim>("num_true"),
      .sampled_values = {c.input<std::int64_t>(4), tf::cast<float>(c.input<T>(5)), tf::cast<float>(c.input<T>(6))}};
  if (c.has("remove_accidental_hits")) options.remove_accidental_hits = c.attr<bool>("remove_accidental_hits");
  const tf::Tensor<T> weights = c.input<T>(0), biases = c.input<T>(1), inputs = c.input<T>(3);
  const tf::Tensor<std::int64_t> labels = c.input<std::int64_t>(2);
  const auto count = c.attr<tf::Dim>("num_sampled"), classes = c.attr<tf::Dim>("num_classes");
  if constexpr (IsSoftmax) {
    return tf::nn::sampled_softmax_loss(weights, biases, labels, inputs, count, classes, options);
  } else {
    return tf::nn::nce_loss(weights, biases, labels, inputs, count, classes, options);
  }
}

template <class T> void add_ops(Ops& ops) {
  ops.add("uniform_candidate_sampler", &draw<T, false>);
  ops.add("log_uniform_candidate_sampler", &draw<T, true>);
  ops.add("nce_loss", &loss<T, false>);
  ops.add("sampled_softmax_loss", &loss<T, true>);
  ops.add("weighted_cross_entropy_with_logits", [](Case& c) {
    return tf::nn::weighted_cross_entropy_with_logits(c.input<T>(0), c.input<T>(1), c.input<T>(2));
  });
  // TensorFlow takes only float32 predictions.
  ops.add("in_top_k", [](Case& c) {
    return c.with_indices(1, [&](const auto& targets) {
      return tf::nn::in_top_k(tf::cast<T>(c.input<float>(0)), targets, c.attr<tf::Dim>("k"));
    });
  });
}

const Family family(&add_ops<float>, &add_ops<double>);

}  // namespace conformance::sampled
