#pragma once

#include "weft/backend/cpu/image/resize.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/resize.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Resize, T> final : public OpWith<Resize> {
 public:
  explicit OpFor(const Resize& given)
      : OpWith(given,
               concat(given.nearest ? "ResizeNearestNeighbor" : "ResizeBilinear", given.transposed ? "Grad" : ""),
               {dtype_of<T>}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    attrs.size.validate("the size");
    sampling().validate();
    const Shape images = four_axes(inputs.back());
    if (images[1] == 0 || images[2] == 0) fail("images of shape ", images, " have no pixels to resize");
    const Shape resized{images[0], attrs.size.height(), attrs.size.width(), images[3]};
    if (attrs.transposed) inputs[0].merge_with(resized);
    return {attrs.transposed ? images : resized};
  }

  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.outputs[0]) == 0) return zeros_kernel(binding.outputs[0], dtypes[0]);
    auto pass = &Resizer<T>::nearest;
    if constexpr (Floating<T>) {
      if (attrs.transposed || !attrs.nearest) pass = attrs.transposed ? &Resizer<T>::spread : &Resizer<T>::bilinear;
    }
    const Shape& resized = attrs.transposed ? binding.inputs[0] : binding.outputs[0];
    return Call{[pass, resizer = Resizer<T>(binding.inputs.back(), resized, sampling(), binding.threads())](
                    const Frame& frame) { (resizer.*pass)(frame.input<T>(0), frame.output<T>(), frame.pool); }};
  }

  void gradient(Backward& backward) const override {
    Edges inputs{backward.upstream_edge()};
    if (!attrs.transposed) inputs.push_back(backward.node().inputs[0]);
    Resize transpose = attrs;
    transpose.transposed = !attrs.transposed;
    backward.give(0, add_node(op_for<T>(transpose), inputs, {}).output());
  }

 private:
  Sampling sampling() const { return {attrs.nearest, attrs.align_corners, attrs.half_pixel_centers}; }
};

}  // namespace detail

}  // namespace weft
