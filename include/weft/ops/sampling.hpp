#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>

#include "weft/ops/operators.hpp"
#include "weft/ops/random.hpp"

// Random ops that take a tensor. Each value has bits of its own, so the threads change nothing.
namespace weft {

/// The keyword arguments of `random_gamma`, `random::categorical` and `random_shuffle`.
struct SamplingOptions {
  Seed seed{};
  std::string name{};
};

namespace detail {

class Sampler : public RandomOp {
 public:
  Sampler(const char* op_type, DType dtype, SeedPair seeds, bool fallible = false)
      : RandomOp(op_type, dtype, {.fallible = fallible, .stateful = true}, seeds) {}

  void gradient(Backward& /*backward*/) const override {
    fail<UnimplementedError>("this op defines no gradient; put stop_gradient around its input");
  }
};

template <class T> class RandomGamma final : public Sampler {
 public:
  RandomGamma(const Shape& shape, SeedPair seeds) : Sampler("RandomGamma", dtype_of<T>, seeds), shape_(shape) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!shape_.is_fully_defined()) fail("the shape must be fully defined, but is ", shape_);
    return {join_shapes(shape_, inputs[0])};
  }

  Kernel lower(const Binding& binding) const override {
    constexpr std::size_t blocks_per_value = 256;
    const std::size_t count = count_of(binding.outputs[0]);
    const std::size_t alphas = count_of(binding.inputs[0]);
    const std::size_t parts = parts_for(200 * static_cast<double>(count), binding.threads());
    return Call{[=, stream = stream_for(binding)](const Frame& frame) {
      const Philox first = stream->reserve(blocks_per_value * count);
      frame.pool.run(parts, [&](std::size_t part) {
        const Range range = share_of(count, parts, part);
        for (std::size_t i = range.begin; i < range.end; ++i) {
          const double value = first.skipped(blocks_per_value * i).gamma(frame.input<T>(0)[i % alphas]);
          frame.output<T>()[i] = static_cast<T>(value);
        }
      });
    }};
  }

 private:
  Shape shape_;
};

template <class T> class Categorical final : public Sampler {
 public:
  Categorical(Dim samples, SeedPair seeds) : Sampler("Multinomial", DType::int64, seeds, true), samples_(samples) {}

  Shapes infer(const Shapes& inputs) const override {
    if (samples_ < 0) fail("cannot draw ", samples_, " samples");
    if (!inputs[0].is_compatible_with({None, None}) || inputs[0][1] == 0) {
      fail("the logits must be [batch, classes] with at least one class, but have shape ", inputs[0]);
    }
    return {{inputs[0][0], samples_}};
  }

  Kernel lower(const Binding& binding) const override {
    const auto rows = static_cast<std::size_t>(binding.inputs[0][0]);
    const auto classes = static_cast<std::size_t>(binding.inputs[0][1]);
    const auto samples = static_cast<std::size_t>(samples_);
    const std::size_t parts = parts_for(30 * static_cast<double>(rows * (classes + samples)), binding.threads());
    const auto run = [=, stream = stream_for(binding)](const Frame& frame) {
      const Philox first = stream->reserve(rows * samples);
      frame.pool.run(parts, [&](std::size_t part) {
        double* totals = reinterpret_cast<double*>(frame.scratch) + part * classes;
        const Range range = share_of(rows, parts, part);
        for (std::size_t row = range.begin; row < range.end; ++row) {
          accumulate_weights(frame.input<T>(0) + row * classes, classes, totals, row);
          Philox bits = first.skipped(row * samples);
          for (std::size_t i = row * samples; i < (row + 1) * samples; ++i) {
            const double point = bits.uniform<double>() * totals[classes - 1];
            frame.output<std::int64_t>()[i] = std::upper_bound(totals, totals + classes - 1, point) - totals;
          }
        }
      });
    };
    return Call{run, count_of({parts, classes}) * sizeof(double)};
  }

 private:
  static void accumulate_weights(const T* logits, std::size_t classes, double* totals, std::size_t row) {
    const double top = *std::max_element(logits, logits + classes);
    double total = 0;
    for (std::size_t k = 0; k < classes; ++k) totals[k] = total += logits[k] == top ? 1 : std::exp(logits[k] - top);
    if (std::isnan(total)) fail("row ", row, " of the logits has a NaN");
    if (top == -std::numeric_limits<double>::infinity()) fail("row ", row, " of the logits is all -inf");
  }

  Dim samples_;
};

class RandomShuffle final : public Sampler {
 public:
  RandomShuffle(DType dtype, SeedPair seeds) : Sampler("RandomShuffle", dtype, seeds) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    if (shape.rank() == 0 || count_of(shape) == 0) return Alias{};
    const auto rows = static_cast<std::size_t>(shape[0]);
    const std::size_t bytes = count_of(shape) / rows * size_of(dtypes[0]);
    const auto run = [=, stream = stream_for(binding)](const Frame& frame) {
      Philox bits = stream->reserve(rows);
      auto* order = reinterpret_cast<std::size_t*>(frame.scratch);
      std::iota(order, order + rows, std::size_t{0});
      for (std::size_t i = 0; i < rows; ++i) {
        std::swap(order[i], order[i + bits.next_long() % (rows - i)]);
        copy_bytes(frame.output<std::byte>() + i * bytes, frame.input<std::byte>(0) + order[i] * bytes, bytes);
      }
    };
    return Call{run, rows * sizeof(std::size_t)};
  }
};

}  // namespace detail

/// Draws `shape` values for each pair of a concentration `alpha` and a rate `beta`, whose axes come last.
template <detail::TensorOrValue A, detail::TensorOrValue B>
  requires Floating<detail::CommonElement<A, B>>
auto random_gamma(const Shape& shape, const A& alpha, const B& beta, const SamplingOptions& options = {},
                  Location where = {}) {
  using T = detail::CommonElement<A, B>;
  detail::GraphStore& graph = detail::graph_among(where, alpha, beta);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("random_gamma"));
  const Tensor<T> rate = detail::to_tensor<T>(graph, beta, "beta");
  const Tensor<T> zero = detail::Handles::wrap<Tensor<T>>(detail::full_like(detail::edge_of(rate), 0));
  const Tensor<T> concentration = detail::to_tensor<T>(graph, alpha, "alpha") + zero;
  const auto drawn = detail::add_op<Tensor<T>>(
      detail::make_op<detail::RandomGamma<T>>(shape, detail::noise_seeds_for(graph, options.seed)),
      {detail::edge_of(concentration)}, {});
  // A small alpha underflows; this keeps the logarithm of a value finite.
  return Tensor<T>(maximum(drawn / rate, std::numeric_limits<T>::min(), scope.result()));
}

/// `random_gamma` with a rate of 1.
template <detail::TensorOrValue A>
  requires Floating<detail::ElementOf<A>>
auto random_gamma(const Shape& shape, const A& alpha, const SamplingOptions& options = {}, Location where = {}) {
  return random_gamma(shape, alpha, 1, options, where);
}

namespace random {

/// Draws `num_samples` classes for each row of `[batch, classes]` unnormalized log probabilities.
template <Floating T, Dim... Dims>
Tensor<std::int64_t> categorical(Tensor<T, Dims...> logits, Dim num_samples, const SamplingOptions& options = {},
                                 Location where = {}) {
  const detail::Edge input = detail::edge_of(logits, where);
  const detail::SeedPair seeds = detail::noise_seeds_for(*input->node->graph, options.seed);
  return detail::add_op<Tensor<std::int64_t>>(detail::make_op<detail::Categorical<T>>(num_samples, seeds), {input},
                                              Name(options.name, where).value_or("categorical"));
}

}  // namespace random

/// The older name of `random::categorical`.
template <Floating T, Dim... Dims>
Tensor<std::int64_t> multinomial(Tensor<T, Dims...> logits, Dim num_samples, const SamplingOptions& options = {},
                                 Location where = {}) {
  return random::categorical(logits, num_samples, {options.seed, options.name.empty() ? "multinomial" : options.name},
                             where);
}

/// The slices of `value` along its first axis, in a new order in each run.
template <Storable T, Dim... Dims>
Tensor<T, Dims...> random_shuffle(Tensor<T, Dims...> value, const SamplingOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(value, where);
  const detail::SeedPair seeds = detail::seeds_for(*input->node->graph, options.seed);
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::RandomShuffle>(dtype_of<T>, seeds), {input},
                                            {options.name, where});
}

}  // namespace weft
