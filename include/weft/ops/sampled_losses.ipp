#pragma once

#include <cstdint>
#include <limits>

#include "weft/ops/candidate_sampler.ipp"
#include "weft/ops/concat.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/sampled_losses.hpp"

// Each element-wise op here ends its statement, since a longer expression would be one more loop to compile.
namespace weft::detail {

/// The labels as a matrix, once they fit the other inputs: the examples, the weights and the biases. The checks are
/// here since a reshape of the weights would make their gradient dense.
struct TrueClasses {
  Shape operator()(const Shapes& inputs) const {
    const Shape &labels = inputs[0], &examples = inputs[1], &weights = inputs[2], &biases = inputs[3];
    require_true_classes(labels, num_true);
    if (!examples.is_compatible_with({labels[0], None}))
      fail("the inputs have shape ", examples, ", but need a row for each of the labels, which have shape ", labels);
    if (!weights.is_compatible_with({None, examples[1]}) || (weights[0] != None && weights[0] < num_classes)) {
      fail("the weights have shape ", weights, ", but must be [num_classes, depth] for ", num_classes,
           " classes and inputs of shape ", examples);
    }
    if (!biases.is_compatible_with({weights[0]}))
      fail("the biases have shape ", biases, ", but need one value for each row of the weights, of shape ", weights);
    return {labels[0] == None ? examples[0] : labels[0], num_true};
  }

  Dim num_true, num_classes;
  WEFT_ATTRIBUTES(num_true, num_classes)
};

/// Takes the logarithm of each class's expected count from its bias, so that the way of sampling does not bias the
/// model.
template <class T>
Tensor<T> corrected_biases(const Tensor<T>& biases, const Tensor<std::int64_t>& classes, const Tensor<float>& counts) {
  const auto shaped = Handles::wrap<Tensor<float>>(reshape_like(edge_of(counts), edge_of(classes)));
  const Tensor<T> log_counts = weft::log(cast<T>(stop_gradient(shaped)));
  return gather(biases, classes) - log_counts;
}

template <class T>
SampledLogits<T> sampled_logits(const Tensor<T>& weights, const Tensor<T>& biases, const Tensor<std::int64_t>& labels,
                                const Tensor<T>& inputs, Dim num_sampled, Dim num_classes, bool removes_hits,
                                const nn::SampledLossOptions& options) {
  using Classes = Tensor<std::int64_t>;
  const auto truth = Handles::wrap<Classes>(
      add_reshape("Reshape", {edge_of(labels), edge_of(inputs), edge_of(weights), edge_of(biases)},
                  TrueClasses{options.num_true, num_classes}));
  const nn::SampledValues sample =
      options.sampled_values.sampled_candidates
          ? options.sampled_values
          : nn::log_uniform_candidate_sampler(truth, options.num_true, num_sampled, true, num_classes, {options.seed});
  const Classes others = reshape(sample.sampled_candidates, {num_sampled});

  const Tensor<T> terms = gather(weights, truth) * expand_dims(inputs, 1);
  const Tensor<T> of_truth = reduce_sum(terms, 2) + corrected_biases(biases, truth, sample.true_expected_count);
  Tensor<T> of_others = matmul(inputs, gather(weights, others), {.transpose_b = true}) +
                        corrected_biases(biases, others, sample.sampled_expected_count);
  if (removes_hits) {
    const Tensor<bool> matches = equal(expand_dims(truth, 2), others);
    // A sum and not a `where`, which would hide a NaN.
    const Tensor<T> masks = cast<T>(reduce_any(matches, 1)) * std::numeric_limits<float>::lowest();
    of_others = of_others + masks;
  }

  const Edge true_share = full_like(edge_of(of_truth), 1 / static_cast<double>(options.num_true));
  const Seam columns{1, false};
  return {Handles::wrap<Tensor<T>>(add_join({true_share, full_like(edge_of(of_others), 0)}, columns)),
          Handles::wrap<Tensor<T>>(add_join({edge_of(of_truth), edge_of(of_others)}, columns))};
}

}  // namespace weft::detail
