#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/random_op.hpp"
#include "weft/ops/sampling.hpp"

namespace weft {

namespace detail {

class Sampler : public RandomOp {
 public:
  using RandomOp::RandomOp;

  void gradient(Backward& /*backward*/) const override {
    fail<UnimplementedError>("this op defines no gradient; put stop_gradient around its input");
  }
};

template <class T> class OpFor<RandomGamma, T> final : public OpWith<RandomGamma, Sampler> {
 public:
  explicit OpFor(const RandomGamma& given)
      : OpWith(given, "RandomGamma", {dtype_of<T>}, {.uses = {Use::value, Use::shape}, .stateful = true}, given.seeds) {
  }

  Shapes infer(const Shapes& inputs) const override {
    if (inputs.size() == 2) return {join_shapes(inputs[1], inputs[0])};
    if (!attrs.shape.is_fully_defined()) fail("the shape must be fully defined, but is ", attrs.shape);
    return {join_shapes(attrs.shape, inputs[0])};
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
};

template <class T> class OpFor<Categorical, T> final : public OpWith<Categorical, Sampler> {
 public:
  explicit OpFor(const Categorical& given)
      : OpWith(given, "Multinomial", {DType::int64},
               {.uses = {Use::value, Use::shape}, .fallible = true, .stateful = true}, given.seeds) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({None, None}) || inputs[0][1] == 0) {
      fail("the logits must be [batch, classes] with at least one class, but have shape ", inputs[0]);
    }
    return {{inputs[0][0], given_length(attrs.samples, inputs, 1, "the number of samples")}};
  }

  Kernel lower(const Binding& binding) const override {
    const auto rows = static_cast<std::size_t>(binding.inputs[0][0]);
    const auto classes = static_cast<std::size_t>(binding.inputs[0][1]);
    const auto samples = static_cast<std::size_t>(binding.outputs[0][1]);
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
};

template <> class OpFor<RandomShuffle> final : public OpWith<RandomShuffle, Sampler> {
 public:
  explicit OpFor(const RandomShuffle& given)
      : OpWith(given, "RandomShuffle", {given.dtype}, {.stateful = true}, given.seeds) {}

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

}  // namespace weft
