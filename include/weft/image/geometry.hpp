#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/image/lift.hpp"
#include "weft/ops/sliding_window.hpp"
#include "weft/ops/transpose.hpp"

// Crops, pads and flips. All but pads are strided views, which the graph has an op for.
namespace weft {
namespace detail {

/// Copies what a view shows to the places of `to`, on the caller's thread.
template <class T> void copy_view(const T* x, const StridedView& from, T* out, const ItemLayout& to) {
  ThreadPool caller(1);
  StridedCopy(from.shape, from.layout, to, sizeof(T), 1)
      .run(reinterpret_cast<const std::byte*>(x), reinterpret_cast<std::byte*>(out), caller);
}

template <class T> xt::xarray<T> copy_of_view(const Elements<T>& x, const StridedView& view) {
  auto out = new_array<T>(view.shape);
  copy_view(x.data, view, out.data(), ItemLayout::dense(view.shape));
  return out;
}

template <class X, class Rule> auto view_images(const X& images, const Rule& rule, Name name) {
  using T = typename X::value_type;
  if constexpr (TensorLike<X>) {
    return Handles::wrap<Tensor<T>>(read_view(edge_of(images, name.location()), rule, name));
  } else {
    const auto shape = [&](const Shapes& inputs) { return rule(inputs[0]).shape; };
    return lift(
        {Rule::type, shape}, [&](const Elements<T>& x) { return copy_of_view(x, rule(x.shape)); }, NotDifferentiable{},
        name, images);
  }
}

/// A rectangle of pixels. It may reach beyond an image, and its sizes may be unknown.
struct Box {
  Dim top, left, height, width;
  WEFT_ATTRIBUTES(top, left, height, width)
};

inline StridedView cropped(const Shape& images, const Box& box) {
  const auto fits = [](Dim first, Dim count, Dim size) {
    return count == None || (first >= 0 && (size == None || count <= size - first));
  };
  if (!fits(box.top, box.height, image_shape(images)[-3]) || !fits(box.left, box.width, images[-2])) {
    fail("a box of height ", box.height, " and width ", box.width, " at row ", box.top, " and column ", box.left,
         " does not fit images of shape ", images);
  }
  StridedView view(images);
  if (!images.has_rank()) return view;
  const int rows = images.rank() - 3;
  for (int axis = 0; axis < rows; ++axis) view.take_all(axis);
  view.take(rows, box.top, box.height);
  view.take(rows + 1, box.left, box.width);
  view.take_all(rows + 2);
  return view;
}

inline Box central_box(const Shape& images, double fraction) {
  if (!(fraction > 0 && fraction <= 1)) fail("the central fraction must be in (0, 1], not ", fraction);
  const auto side = [&](Dim size) {
    const auto margin = static_cast<Dim>((static_cast<double>(size) - static_cast<double>(size) * fraction) / 2);
    return size == None ? std::pair{Dim{0}, None} : std::pair{margin, size - 2 * margin};
  };
  const auto [top, height] = side(image_shape(images)[-3]);
  const auto [left, width] = side(images[-2]);
  return {top, left, height, width};
}

struct FlipImages {
  static constexpr auto type = "ReverseV2";

  StridedView operator()(const Shape& images) const { return Reverse{axis}(image_shape(images)); }

  Dim axis;
  WEFT_ATTRIBUTES(axis)
};

struct CropImages {
  static constexpr auto type = "Slice";

  StridedView operator()(const Shape& images) const {
    Size2D{box.height, box.width}.validate("the target's size");
    return cropped(images, box);
  }

  Box box;
  WEFT_ATTRIBUTES(box)
};

struct CentralCrop {
  static constexpr auto type = "Slice";

  StridedView operator()(const Shape& images) const { return cropped(images, central_box(images, fraction)); }

  double fraction;
  WEFT_ATTRIBUTES(fraction)
};

/// What lies in a box, with zeros where that is outside the image.
template <class T> xt::xarray<T> framed(const Elements<T>& x, const Box& box) {
  const Shape shape = with_sides(x.shape, box.height, box.width);
  auto out = new_array<T>(shape);
  std::fill_n(out.data(), out.size(), T{0});
  const Dim top = std::max<Dim>(box.top, 0), left = std::max<Dim>(box.left, 0);
  const Dim height = std::min(box.top + box.height, x.shape[-3]) - top;
  const Dim width = std::min(box.left + box.width, x.shape[-2]) - left;
  const StridedView from = cropped(x.shape, {top, left, height, width});
  const StridedView to = cropped(shape, {top - box.top, left - box.left, height, width});
  copy_view(x.data, from, out.data(), to.layout);
  return out;
}

/// Where a frame lies on images of some shape.
using FrameRule = std::function<Box(const Shape&)>;

template <class T> Tensor<T> frame_gradient(const Tensor<T>& upstream, const Tensor<T>& images, const FrameRule& rule);

template <class X> auto frame_images(const X& images, const FrameRule& rule, Name name) {
  const auto shape = [rule](const Shapes& inputs) {
    const Box box = rule(image_shape(inputs[0]));
    return with_sides(inputs[0], box.height, box.width);
  };
  const auto compute = [rule]<class T>(const Elements<T>& x) { return framed(x, rule(x.shape)); };
  const auto gradient = [rule]<class T>(Backward& backward, T /*zero*/) {
    backward.give(0, frame_gradient(backward.upstream<T>(), backward.input<T>(), rule));
  };
  return lift({"CropOrPad", shape}, compute, gradient, name, images);
}

template <class T> Tensor<T> frame_gradient(const Tensor<T>& upstream, const Tensor<T>& images, const FrameRule& rule) {
  const auto compute = [rule](const Elements<T>& slopes, const Elements<T>& x) {
    const Box box = rule(x.shape);
    return framed(slopes, {-box.top, -box.left, x.shape[-3], x.shape[-2]});
  };
  const auto gradient = [rule](Backward& backward, T /*zero*/) {
    backward.give(0, frame_images(backward.upstream<T>(), rule, {}));
  };
  const auto shape = [rule](const Shapes& inputs) {
    const Box box = rule(inputs[1]);
    inputs[0].merge_with(with_sides(inputs[1], box.height, box.width));
    return inputs[1];
  };
  return lift({"CropOrPadGrad", shape, {.uses = {Use::value, Use::shape}}}, compute, gradient, {}, upstream, images);
}

}  // namespace detail

namespace image {

/// Mirrors images, so that left becomes right.
template <detail::ImageLike X> auto flip_left_right(const X& image, Name name = {}) {
  return detail::view_images(image, detail::FlipImages{-2}, name.value_or("flip_left_right"));
}

/// Mirrors images, so that the top becomes the bottom.
template <detail::ImageLike X> auto flip_up_down(const X& image, Name name = {}) {
  return detail::view_images(image, detail::FlipImages{-3}, name.value_or("flip_up_down"));
}

/// The part of the target's size whose top left corner is at the offset.
template <detail::ImageLike X>
auto crop_to_bounding_box(const X& image, Dim offset_height, Dim offset_width, Dim target_height, Dim target_width,
                          Name name = {}) {
  const detail::CropImages crop{{offset_height, offset_width, target_height, target_width}};
  return detail::view_images(image, crop, name.value_or("crop_to_bounding_box"));
}

/// The middle of images, with this fraction of each side.
template <detail::ImageLike X> auto central_crop(const X& image, double central_fraction, Name name = {}) {
  return detail::view_images(image, detail::CentralCrop{central_fraction}, name.value_or("central_crop"));
}

/// Zeros of the target's size, with the image's top left corner at the offset.
template <detail::ImageLike X>
auto pad_to_bounding_box(const X& image, Dim offset_height, Dim offset_width, Dim target_height, Dim target_width,
                         Name name = {}) {
  const auto rule = [=](const Shape& shape) {
    Size2D{target_height, target_width}.validate("the target's size");
    if (std::min(offset_height, offset_width) < 0 || std::max<Dim>(shape[-3], 0) > target_height - offset_height ||
        std::max<Dim>(shape[-2], 0) > target_width - offset_width) {
      detail::fail("images of shape ", shape, " at row ", offset_height, " and column ", offset_width,
                   " do not fit a height of ", target_height, " and a width of ", target_width);
    }
    return detail::Box{-offset_height, -offset_width, target_height, target_width};
  };
  return detail::frame_images(image, rule, name.value_or("pad_to_bounding_box"));
}

/// Brings images to the target's size by cutting off, or adding zeros, evenly on both sides.
template <detail::ImageLike X>
auto resize_with_crop_or_pad(const X& image, Dim target_height, Dim target_width, Name name = {}) {
  const auto rule = [=](const Shape& shape) {
    Size2D{target_height, target_width}.validate("the target's size");
    return detail::Box{(shape[-3] - target_height) / 2, (shape[-2] - target_width) / 2, target_height, target_width};
  };
  return detail::frame_images(image, rule, name.value_or("resize_with_crop_or_pad"));
}

}  // namespace image
}  // namespace weft
