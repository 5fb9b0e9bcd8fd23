#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/backend/cpu/convolution/pooling.hpp"
#include "weft/ops/described.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace detail {

/// A pooling or one of its gradients. The first input is always the images; a gradient's second is what flows through.
enum class PoolPass : std::uint8_t { maximum, put_at_maximum, take_at_maximum, average, spread };

template <class T> class Pool final : public Op, public Described {
 public:
  Pool(PoolPass pass, Size2D size, Slide slide)
      : Op(names[static_cast<std::size_t>(pass)], {dtype_of<T>},
           {.uses = {pass == PoolPass::spread ? Use::shape : Use::value}}),
        pass_(pass),
        size_(std::move(size)),
        slide_(std::move(slide)) {}

  Shapes infer(const Shapes& inputs) const override {
    size_.validate("ksize");
    const Shape images = four_axes(inputs[0]);
    const Shape pooled = slide_.output_shape(images, size_.height(), size_.width(), images[3]);
    const bool goes_back = pass_ == PoolPass::put_at_maximum || pass_ == PoolPass::spread;
    if (inputs.size() > 1) inputs[1].merge_with(goes_back ? pooled : images);
    return {goes_back ? images : pooled};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    if (count_of(shape) == 0) return zero_output(binding);
    const Pooling<T> pooling(slide_.over(shape, size_.height(), size_.width()), static_cast<std::size_t>(shape[3]),
                             binding.threads());
    return Call{[pooling, pass = pass_](const Frame& frame) {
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
    const PoolPass pass = transposes[static_cast<std::size_t>(pass_)];
    const Edges operands =
        pass == PoolPass::average ? Edges{backward.upstream_edge()} : Edges{inputs[0], backward.upstream_edge()};
    backward.give(inputs.size() - 1, add_node(make_op<Pool>(pass, size_, slide_), operands, {}).output());
  }

  Settings settings() const override { return slide_.settings("ksize", size_); }

 private:
  static constexpr std::array names{"MaxPool", "MaxPoolGrad", "MaxPoolGradGrad", "AvgPool", "AvgPoolGrad"};

  PoolPass pass_;
  Size2D size_;
  Slide slide_;
};

}  // namespace detail

namespace nn {

/// The largest element of each window of NHWC images, or NaN if there is one; the first of a tie gets the gradient.
template <Floating T, Dim... Dims>
Tensor<T> max_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, Padding padding,
                   Name name = {}) {
  return detail::add_op<Tensor<T>>(
      detail::make_op<detail::Pool<T>>(detail::PoolPass::maximum, ksize, detail::Slide{strides, padding}),
      {detail::edge_of(input)}, name);
}

/// The mean of each window of NHWC images, in which padding does not count.
template <Floating T, Dim... Dims>
Tensor<T> avg_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, Padding padding,
                   Name name = {}) {
  return detail::add_op<Tensor<T>>(
      detail::make_op<detail::Pool<T>>(detail::PoolPass::average, ksize, detail::Slide{strides, padding}),
      {detail::edge_of(input)}, name);
}

}  // namespace nn
}  // namespace weft
