#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/backend/cpu/normalization/batch_norm.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/batch_norm_op.hpp"
#include "weft/ops/composite_gradient.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/sources.hpp"

namespace weft::detail {

template <class T> Edges plain_batch_norm(const BatchNorm& attrs, const Edges& inputs, int axis) {
  const auto input = [&](BatchNormInput which) { return Handles::wrap<Tensor<T>>(inputs[which]); };
  const Tensor<T> x = input(norm_x);
  const int rank = x.shape().rank();
  std::vector<Dim> others;
  for (int other = 0; other < rank; ++other) {
    if (other != axis) others.push_back(other);
  }
  const auto flat = [&](const Tensor<T>& kept) { return as_asked<T>(kept, x, {.axis = Axes(others)}, {}); };
  const auto along_axis = [&](const Tensor<T>& vector) { return with_last_axes(vector, rank - 1 - axis); };
  const auto normalize = [&](const Tensor<T>& values, const Tensor<T>& mean, const Tensor<T>& variance) {
    return edge_of(nn::batch_normalization(values, mean, variance, along_axis(input(norm_beta)),
                                           along_axis(input(norm_gamma)), attrs.epsilon));
  };
  const Deviations<T> batch(x, Axes(others));
  if (!attrs.has_flag) {
    const Tensor<T> variance = flat(batch.variance);
    return {normalize(batch.deviations, batch.residual, along_axis(variance)), edge_of(flat(batch.mean)),
            edge_of(variance)};
  }
  const auto chosen = [&](const Tensor<T>& own, const Tensor<T>& otherwise) -> Tensor<T> {
    return weft::where(Handles::wrap<Tensor<bool>>(inputs[norm_training]), flat(own), otherwise);
  };
  const Tensor<T> origin = chosen(batch.origin, input(norm_mean)),
                  variance = chosen(batch.variance, input(norm_variance));
  const Tensor<T> residual = chosen(batch.residual, zeros<T>({x.shape()[axis]}));
  return {normalize(x - along_axis(origin), along_axis(residual), along_axis(variance)),
          edge_of(chosen(batch.mean, input(norm_mean))), edge_of(variance)};
}

template <class T> class OpFor<BatchNormGrad, T> final : public OpWith<BatchNormGrad, CompositeGradient> {
 public:
  explicit OpFor(const BatchNormGrad& given)
      : OpWith(given, "BatchNormGrad", List<DType>(given.forward.has_flag ? norm_training : norm_mean, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override {
    return checked_shapes(op_for<T>(attrs.forward), inputs, {0, 1, 2, 1, 2, 3});
  }

  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[norm_x], -1);
    const BatchNormBackward<T> kernel(split.outer, split.length, attrs.forward.epsilon, binding.threads());
    const bool has_flag = attrs.forward.has_flag, of_x = must_write(binding, norm_x);
    const auto run = [kernel, has_flag, of_x, first = binding.inputs.size() - 6](const Frame& frame) {
      const auto more = [&](std::size_t i) { return frame.input<T>(first + i); };
      const auto of = [&](BatchNormInput input, bool is_given) { return is_given ? frame.output<T>(input) : nullptr; };
      kernel.run(frame.input<T>(norm_x), frame.input<T>(norm_gamma), {more(3), more(4), more(5)},
                 !has_flag || *frame.input<bool>(norm_training),
                 {more(0), more(1), more(2), of(norm_x, of_x), of(norm_gamma, true), of(norm_beta, true),
                  of(norm_mean, has_flag), of(norm_variance, has_flag)},
                 frame.scratch, frame.pool);
    };
    return Call{run, kernel.scratch_bytes()};
  }

  Edges expand(const Edges& inputs) const override { return gradient_of(op_for<T>(attrs.forward), inputs, 3, 3); }
};

template <class T> class OpFor<BatchNorm, T> final : public OpWith<BatchNorm, Composite> {
 public:
  explicit OpFor(const BatchNorm& given) : OpWith(given, "BatchNorm", List(4, dtype_of<T>)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape features{inputs[norm_x][-1]};
    for (std::size_t i = norm_gamma; i < std::min<std::size_t>(inputs.size(), norm_training); ++i)
      features = features.merge_with(inputs[i]);
    if (attrs.has_flag) inputs[norm_training].merge_with({});
    return {inputs[norm_x].with(-1, features[0]), features, features, features};
  }

  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[norm_x], -1);
    const BatchNormForward<T> kernel(split.outer, split.length, attrs.epsilon, binding.threads());
    const auto run = [kernel, has_flag = attrs.has_flag, of_y = must_write(binding, 0),
                      features = split.length](const Frame& frame) {
      const T* const x = frame.input<T>(norm_x);
      const ColumnStatistics<T> statistics{frame.output<T>(1), frame.output<T>(2), frame.output<T>(3)};
      if (!has_flag || *frame.input<bool>(norm_training)) {
        kernel.measure(x, statistics, frame.scratch, frame.pool);
      } else {
        std::copy_n(frame.input<T>(norm_mean), features, statistics.mean);
        std::copy_n(frame.input<T>(norm_variance), features, statistics.variance);
        std::fill_n(statistics.residual, features, T{0});
      }
      if (!of_y) return;
      kernel.normalize(x, statistics, frame.input<T>(norm_gamma), frame.input<T>(norm_beta), frame.output<T>(0),
                       frame.scratch, frame.pool);
    };
    return Call{run, kernel.scratch_bytes()};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    add_composite_gradient(backward, op_for<T>(BatchNormGrad{attrs}), 3,
                           {node.output(1), node.output(2), node.output(3)});
  }

  Edges expand(const Edges& inputs) const override {
    return plain_batch_norm<T>(attrs, inputs, inputs[norm_x]->shape.rank() - 1);
  }
};

}  // namespace weft::detail
