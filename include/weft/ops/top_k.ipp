#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>

#include "weft/backend/kernel.hpp"
#include "weft/formula/simd.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/top_k.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Largest, T> final : public OpWith<Largest> {
 public:
  explicit OpFor(const Largest& given)
      : OpWith(given, "TopKV2", {dtype_of<T>, DType::int32}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Dim length = inputs[0][-1];
    const Dim count = given_length(attrs.count, inputs, 1, "k");
    if (length != None && count > length)
      fail("cannot take ", count, " elements from the last axis of shape ", inputs[0]);
    if (length > std::numeric_limits<std::int32_t>::max()) fail("the last axis of ", inputs[0], " is too long");
    return Shapes(2, inputs[0].with(-1, count));
  }

  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[0], -1);
    const std::size_t parts = parts_for(4 * static_cast<double>(count_of(binding.inputs[0])), binding.threads());
    const auto run = [split, parts, count = static_cast<std::size_t>(binding.outputs[0][-1])](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        std::int32_t* order = reinterpret_cast<std::int32_t*>(frame.scratch) + part * split.length;
        const Range rows = share_of(count == 0 ? 0 : split.outer, parts, part);
        for (std::size_t row = rows.begin; row < rows.end; ++row) {
          const T* x = frame.input<T>(0) + row * split.length;
          std::iota(order, order + split.length, 0);
          std::partial_sort(order, order + count, order + split.length, [x](std::int32_t a, std::int32_t b) {
            return a < b ? !beats(x[b], x[a]) : beats(x[a], x[b]);
          });
          std::copy_n(order, count, frame.output<std::int32_t>(1) + row * count);
          std::transform(order, order + count, frame.output<T>(0) + row * count, [x](std::int32_t i) { return x[i]; });
        }
      });
    };
    return Call{run, parts * split.length * sizeof(std::int32_t)};
  }

  void gradient(Backward& backward) const override {
    const Lookup in_each_row{.axis = -1, .batch_dims = -1};
    const Edge x = backward.node().inputs[0];
    const Edge indices = check_indices(backward.node().output(1), x, in_each_row);
    backward.give(0, add_scatter_sum(backward.upstream_edge(0), indices, x, in_each_row));
  }

 private:
  static bool beats(T a, T b) { return !(a <= b) && !simd::is_nan(b); }
};

}  // namespace detail

}  // namespace weft
