#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

#include "weft/image/adjust.hpp"
#include "weft/image/geometry.hpp"
#include "weft/ops/random.hpp"

// Augmentation. Each function is a plain one of an image and a key, which is all the chance that it gets. In the graph
// the key comes from a random op, so seeds and checkpoints work as they do for that.
namespace weft {
namespace image {

/// The keyword arguments of the random image functions.
struct RandomOptions {
  /// For a tensor: the op's seed.
  Seed seed{};
  /// For an array: where to draw from. Without one, each call draws anew.
  std::mt19937* generator = nullptr;
  std::string name{};
};

}  // namespace image

namespace detail {

/// The numbers that one call draws.
class Draws {
 public:
  /// Implicit, so that a function can take its key operand as `Draws`.
  Draws(const Elements<std::int64_t>& key) : bits_(static_cast<std::uint64_t>(*key.data), 0) {}

  double between(double low, double high) { return low + (high - low) * bits_.uniform<double>(); }
  /// From 0 to `most`.
  Dim up_to(Dim most) { return static_cast<Dim>(bits_.next_long() % static_cast<std::uint64_t>(most + 1)); }
  bool coin() { return up_to(1) == 1; }

 private:
  Philox bits_;
};

template <class X> auto random_key(const X& image, const image::RandomOptions& options, Location where) {
  if constexpr (TensorLike<X>) {
    if (options.generator != nullptr) fail("a tensor takes a seed, not a generator (at ", where, ")");
    const auto in_its_graph = image.graph().as_default();
    return random_uniform<std::int64_t>({}, {.maxval = Dim{1} << 62U, .seed = options.seed}, where);
  } else {
    if (options.seed) fail("a seed would give every array the same draw; pass a generator (at ", where, ")");
    thread_local std::mt19937 unseeded(std::random_device{}());
    std::mt19937& generator = options.generator != nullptr ? *options.generator : unseeded;
    const std::uint64_t high = generator();
    return static_cast<std::int64_t>(high << 32U | generator());
  }
}

/// `lift` for a function of an image's `Elements` and some `Draws`.
template <class Function, class X>
auto lift_random(const Function& function, const X& image, const image::RandomOptions& options, Location where) {
  return lift(function, {options.name, where}, image, random_key(image, options, where));
}

struct RandomFlip {
  static constexpr SelfAdjoint gradient{};

  static Shape shape(const Shapes& inputs) { return same_images(inputs); }
  auto operator()(const auto& x, Draws draws) const {
    auto out = copy_of_view(x, Reverse{axis}(x.shape));
    const std::size_t each = x.size(-3) * x.size(-2) * x.size(-1);
    for (std::size_t first = 0; first < out.size(); first += each) {
      if (draws.coin()) std::copy_n(x.data + first, each, out.data() + first);
    }
    return out;
  }

  const char* type;
  int axis;
  WEFT_ATTRIBUTES(type, axis)
};

struct RandomCrop {
  static constexpr auto type = "RandomCrop";

  Shape shape(const Shapes& inputs) const {
    const Shape& whole = inputs[0];
    bool fits = size.is_fully_defined() && whole.is_compatible_with(Shape::unknown(size.rank()));
    for (int axis = 0; fits && axis < size.rank(); ++axis) fits = whole[axis] == None || size[axis] <= whole[axis];
    if (!fits) fail("cannot crop a block of shape ", size, " from shape ", whole);
    return size;
  }
  auto operator()(const auto& x, Draws draws) const {
    StridedView view(x.shape);
    for (int axis = 0; axis < size.rank(); ++axis) view.take(axis, draws.up_to(x.shape[axis] - size[axis]), size[axis]);
    return copy_of_view(x, view);
  }

  Shape size;
  WEFT_ATTRIBUTES(size)
};

struct RandomBrightness {
  static constexpr auto type = "RandomBrightness";
  static constexpr PassThrough gradient{};

  Shape shape(const Shapes& inputs) const {
    if (!(max_delta >= 0)) fail("max_delta cannot be negative, but is ", max_delta);
    return same_images(inputs);
  }
  auto operator()(const auto& x, Draws draws) const { return brightened(x, draws.between(-max_delta, max_delta)); }

  double max_delta;
  WEFT_ATTRIBUTES(max_delta)
};

struct RandomContrast {
  static constexpr auto type = "RandomContrast";
  static constexpr SelfAdjoint gradient{};

  Shape shape(const Shapes& inputs) const {
    if (!(lower >= 0 && lower <= upper)) fail("the factors need 0 <= lower <= upper, but are ", lower, " and ", upper);
    return same_images(inputs);
  }
  auto operator()(const auto& x, Draws draws) const { return with_contrast(x, draws.between(lower, upper)); }

  double lower, upper;
  WEFT_ATTRIBUTES(lower, upper)
};

}  // namespace detail

namespace image {

/// Mirrors each image from left to right, with a chance of a half.
template <detail::ImageLike X>
auto random_flip_left_right(const X& image, const RandomOptions& options = {}, Location where = {}) {
  return detail::lift_random(detail::RandomFlip{"RandomFlipLeftRight", -2}, image, options, where);
}

/// Mirrors each image from top to bottom, with a chance of a half.
template <detail::ImageLike X>
auto random_flip_up_down(const X& image, const RandomOptions& options = {}, Location where = {}) {
  return detail::lift_random(detail::RandomFlip{"RandomFlipUpDown", -3}, image, options, where);
}

/// A block of `size`, which lists every axis, from a random place.
template <detail::ImageLike X>
auto random_crop(const X& value, const Shape& size, const RandomOptions& options = {}, Location where = {}) {
  return detail::lift_random(detail::RandomCrop{size}, value, options, where);
}

/// `adjust_brightness` by one amount from `-max_delta` to `max_delta`.
template <detail::ImageLike X>
auto random_brightness(const X& image, double max_delta, const RandomOptions& options = {}, Location where = {}) {
  return detail::lift_random(detail::RandomBrightness{max_delta}, image, options, where);
}

/// `adjust_contrast` by one factor from `lower` to `upper`.
template <detail::ImageLike X>
auto random_contrast(const X& image, double lower, double upper, const RandomOptions& options = {},
                     Location where = {}) {
  return detail::lift_random(detail::RandomContrast{lower, upper}, image, options, where);
}

}  // namespace image
}  // namespace weft
