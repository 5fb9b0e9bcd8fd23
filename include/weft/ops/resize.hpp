#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/image/resize.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/described.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace image {

/// The keyword arguments of the resizing ops.
struct ResizeOptions {
  /// Whether the centres of the corner pixels stay in place.
  bool align_corners = false;
  /// Whether the outer edges of the images stay in place.
  bool half_pixel_centers = false;
  std::string name{};
};

}  // namespace image

namespace detail {

/// Resizes its input. Its transpose takes the gradient, and then the images for their shape.
template <class T> class Resize final : public Op, public Described {
 public:
  Resize(Size2D size, const Sampling& sampling, bool transposed)
      : Op(concat(sampling.nearest ? "ResizeNearestNeighbor" : "ResizeBilinear", transposed ? "Grad" : ""),
           {dtype_of<T>}, {.uses = {Use::value, Use::shape}}),
        size_(std::move(size)),
        sampling_(sampling),
        transposed_(transposed) {}

  Shapes infer(const Shapes& inputs) const override {
    size_.validate("the size");
    sampling_.validate();
    const Shape images = four_axes(inputs.back());
    if (images[1] == 0 || images[2] == 0) fail("images of shape ", images, " have no pixels to resize");
    const Shape resized{images[0], size_.height(), size_.width(), images[3]};
    if (transposed_) inputs[0].merge_with(resized);
    return {transposed_ ? images : resized};
  }

  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.outputs[0]) == 0) return zero_output(binding);
    auto pass = &Resizer<T>::nearest;
    if constexpr (Floating<T>) {
      if (transposed_ || !sampling_.nearest) pass = transposed_ ? &Resizer<T>::spread : &Resizer<T>::bilinear;
    }
    const Shape& resized = transposed_ ? binding.inputs[0] : binding.outputs[0];
    return Call{[pass, resizer = Resizer<T>(binding.inputs.back(), resized, sampling_, binding.threads())](
                    const Frame& frame) { (resizer.*pass)(frame.input<T>(0), frame.output<T>(), frame.pool); }};
  }

  void gradient(Backward& backward) const override {
    Edges inputs{backward.upstream_edge()};
    if (!transposed_) inputs.push_back(backward.node().inputs[0]);
    backward.give(0, add_node(make_op<Resize>(size_, sampling_, !transposed_), inputs, {}).output());
  }

  Settings settings() const override {
    return {{"size", std::vector{size_.height(), size_.width()}},
            {"align_corners", sampling_.align_corners},
            {"half_pixel_centers", sampling_.half_pixel_centers}};
  }

 private:
  Size2D size_;
  Sampling sampling_;
  bool transposed_;
};

template <class T>
Tensor<T> add_resize(const Tensor<T>& images, const Size2D& size, bool nearest, const image::ResizeOptions& options,
                     Location where) {
  const Sampling sampling{nearest, options.align_corners, options.half_pixel_centers};
  return add_op<Tensor<T>>(make_op<Resize<T>>(size, sampling, false), {edge_of(images, where)}, {options.name, where});
}

/// The dtype in which images of `T` are blended.
template <class T> using PixelType = std::conditional_t<Floating<T>, T, float>;

}  // namespace detail

namespace image {

/// Resizes NHWC images by blending the four nearest pixels; integer images become float.
template <Numeric T, Dim... Dims>
Tensor<detail::PixelType<T>> resize_bilinear(Tensor<T, Dims...> images, const Size2D& size,
                                             const ResizeOptions& options = {}, Location where = {}) {
  using U = detail::PixelType<T>;
  return detail::add_resize<U>(cast<U>(images, where), size, false, options, where);
}

/// Resizes NHWC images by repeating or dropping pixels.
template <Numeric T, Dim... Dims>
Tensor<T> resize_nearest_neighbor(Tensor<T, Dims...> images, const Size2D& size, const ResizeOptions& options = {},
                                  Location where = {}) {
  return detail::add_resize<T>(images, size, true, options, where);
}

}  // namespace image
}  // namespace weft
