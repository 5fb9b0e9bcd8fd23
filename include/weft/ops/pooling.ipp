#pragma once

#include <array>
#include <cstddef>

#include "weft/backend/cpu/convolution/pooling.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/pooling.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Pool, T> final : public OpWith<Pool> {
 public:
  explicit OpFor(const Pool& given)
      : OpWith(given, names[static_cast<std::size_t>(given.pass)], {dtype_of<T>},
               {.uses = {given.pass == PoolPass::spread ? Use::shape : Use::value}}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape images = four_axes(inputs[0]);
    const Shape pooled = attrs.pooled_shape(images, 2);
    const bool goes_back = attrs.pass == PoolPass::put_at_maximum || attrs.pass == PoolPass::spread;
    if (inputs.size() > 1) inputs[1].merge_with(goes_back ? pooled : images);
    return {goes_back ? images : pooled};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    const Shape window = attrs.ksize.per_axis(2, "ksize");
    if (count_of(attrs.pooled_shape(shape, 2)) == 0) return zeros_kernel(binding.outputs[0], dtypes[0]);
    const Pooling<T> pooling(attrs.slide.over(shape, window), static_cast<std::size_t>(shape[3]), attrs.counts_padding,
                             binding.threads());
    return Call{[pooling, pass = attrs.pass](const Frame& frame) {
      T* out = frame.output<T>();
      switch (pass) {
        case PoolPass::maximum: return pooling.maximum(frame.input<T>(0), out, frame.pool);
        case PoolPass::put_at_maximum:
          return pooling.put_at_maximum(frame.input<T>(0), frame.input<T>(1), out, frame.pool);
        case PoolPass::take_at_maximum:
          return pooling.take_at_maximum(frame.input<T>(0), frame.input<T>(1), out, frame.pool);
        case PoolPass::average: return pooling.average(frame.input<T>(0), out, frame.pool);
        case PoolPass::spread: return pooling.spread(frame.input<T>(1), out, frame.pool);
      }
    }};
  }

  void gradient(Backward& backward) const override {
    constexpr std::array transposes{PoolPass::put_at_maximum, PoolPass::take_at_maximum, PoolPass::put_at_maximum,
                                    PoolPass::spread, PoolPass::average};
    const Edges& inputs = backward.node().inputs;
    if (!backward.wants(inputs.size() - 1)) return;
    const PoolPass pass = transposes[static_cast<std::size_t>(attrs.pass)];
    const Edges operands =
        pass == PoolPass::average ? Edges{backward.upstream_edge()} : Edges{inputs[0], backward.upstream_edge()};
    backward.give(
        inputs.size() - 1,
        add_node(op_for<T>(Pool{pass, attrs.ksize, attrs.slide, attrs.counts_padding}), operands, {}).output());
  }

 private:
  static constexpr std::array names{"MaxPool", "MaxPoolGrad", "MaxPoolGradGrad", "AvgPool", "AvgPoolGrad"};
};

}  // namespace detail

}  // namespace weft
