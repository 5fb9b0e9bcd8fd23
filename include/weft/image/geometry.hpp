#pragma once

#include <algorithm>
#include <cstddef>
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

/// What `read_view` gives for a tensor, for an array.
template <class Rule> struct CopyOfView {
  static constexpr auto type = Rule::type;

  Shape shape(const Shapes& inputs) const { return rule(inputs[0]).shape; }
  auto operator()(const auto& x) const { return copy_of_view(x, rule(x.shape)); }

  Rule rule;
};

template <class X, class Rule> auto view_images(const X& images, const Rule& rule, Name name) {
  if constexpr (TensorLike<X>) {
    return Handles::wrap<Tensor<typename X::value_type>>(read_view(edge_of(images, name.location()), rule, name));
  } else {
    return lift(CopyOfView<Rule>{rule}, name, images);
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

/// A frame that holds the images at an offset.
struct OffsetFrame {
  Box operator()(const Shape& images) const {
    Size2D{height, width}.validate("the target's size");
    if (std::min(top, left) < 0 || std::max<Dim>(images[-3], 0) > height - top ||
        std::max<Dim>(images[-2], 0) > width - left) {
      fail("images of shape ", images, " at row ", top, " and column ", left, " do not fit a height of ", height,
           " and a width of ", width);
    }
    return {-top, -left, height, width};
  }

  Dim top, left, height, width;
  WEFT_ATTRIBUTES(top, left, height, width)
};

/// A frame with the same centre as the images.
struct CentredFrame {
  Box operator()(const Shape& images) const {
    Size2D{height, width}.validate("the target's size");
    return {(images[-3] - height) / 2, (images[-2] - width) / 2, height, width};
  }

  Dim height, width;
  WEFT_ATTRIBUTES(height, width)
};

template <class Rule> struct CropOrPadGrad;

/// What lies in the box that `frame` gives for the images' shape.
template <class Rule> struct CropOrPad {
  static constexpr auto type = "CropOrPad";

  Shape shape(const Shapes& inputs) const {
    const Box box = frame(image_shape(inputs[0]));
    return with_sides(inputs[0], box.height, box.width);
  }
  auto operator()(const auto& x) const { return framed(x, frame(x.shape)); }
  template <class T> void gradient(Backward& backward, T /*zero*/) const {
    backward.give(0, lift(CropOrPadGrad<Rule>{frame}, {}, backward.upstream<T>(), backward.input<T>()));
  }

  Rule frame;
  WEFT_ATTRIBUTES(frame)
};

template <class Rule> struct CropOrPadGrad {
  static constexpr auto type = "CropOrPadGrad";

  static OpTraits traits() { return {.uses = {Use::value, Use::shape}}; }
  Shape shape(const Shapes& inputs) const {
    inputs[0].merge_with(CropOrPad<Rule>{frame}.shape({inputs[1]}));
    return inputs[1];
  }
  auto operator()(const auto& slopes, const auto& x) const {
    const Box box = frame(x.shape);
    return framed(slopes, {-box.top, -box.left, x.shape[-3], x.shape[-2]});
  }
  template <class T> void gradient(Backward& backward, T /*zero*/) const {
    backward.give(0, lift(CropOrPad<Rule>{frame}, {}, backward.upstream<T>()));
  }

  Rule frame;
  WEFT_ATTRIBUTES(frame)
};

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
  const detail::CropOrPad<detail::OffsetFrame> pad{{offset_height, offset_width, target_height, target_width}};
  return detail::lift(pad, name.value_or("pad_to_bounding_box"), image);
}

/// Brings images to the target's size by cutting off, or adding zeros, evenly on both sides.
template <detail::ImageLike X>
auto resize_with_crop_or_pad(const X& image, Dim target_height, Dim target_width, Name name = {}) {
  const detail::CropOrPad<detail::CentredFrame> fit{{target_height, target_width}};
  return detail::lift(fit, name.value_or("resize_with_crop_or_pad"), image);
}

}  // namespace image
}  // namespace weft
