#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "weft/ops/sliding_window.hpp"

// The attributes of convolution and pooling, and how a call along one, two or three axes becomes nodes. No part of
// this depends on the dtype, which only the function that makes the op knows.
namespace weft::detail {

/// A convolution ties three tensors together. It and its two gradients each compute one from the other two.
enum ConvolutionRole : std::uint8_t { images_role, filter_role, features_role };

/// The inputs of the op that computes a role: the source, then the weights. A third input lends only its shape.
inline constexpr std::array<std::array<ConvolutionRole, 2>, 3> convolution_inputs{
    {{features_role, filter_role}, {images_role, features_role}, {images_role, filter_role}}};

struct Convolution {
  ConvolutionRole role;
  bool is_depthwise;
  Slide slide;
  /// Without a third input, what is known of the result's shape.
  Shape shape = Shape::unknown();
  std::optional<SpatialSizes> output_padding{};
  WEFT_ATTRIBUTES(role, is_depthwise, slide, shape, output_padding)
};

/// The shape of a filter that slides along so many axes, with that rank.
Shape with_filter_axes(const Shape& shape, int axes);

/// Sequences are convolved as images that are one pixel high.
Edge add_convolution(OpPtr (*op_with)(const Convolution&), int axes, Convolution attributes, Edge source, Edge filter,
                     Name name);

/// A pooling or one of its gradients. The first input is always the images; a gradient's second is what flows through.
enum class PoolPass : std::uint8_t { maximum, put_at_maximum, take_at_maximum, average, spread };

struct Pool {
  /// Checks the arguments, and gives the shape of the result.
  Shape pooled_shape(const Shape& input, int axes) const;

  PoolPass pass;
  SpatialSizes ksize;
  Slide slide;
  /// Whether a mean counts the padding as zeros.
  bool counts_padding = false;
  WEFT_ATTRIBUTES(pass, ksize, slide, counts_padding)
};

/// The slices of all volumes as a batch of images.
struct VolumeSlices {
  Shape operator()(const Shapes& inputs) const {
    const Shape volumes = with_spatial_axes(inputs[0], 3);
    return {size_product(volumes[0], volumes[1]), volumes[2], volumes[3], volumes[4]};
  }
};

/// Each volume of the second input as an image one pixel wide, whose pixels are the slices in the first.
struct SlicesAsPixels {
  Shape operator()(const Shapes& inputs) const {
    return {inputs[1][0], inputs[1][1], 1, without_axis(inputs[0], 0).num_elements()};
  }
};

/// Undoes `SlicesAsPixels`: the second input lends the shape of a slice.
struct PixelsAsSlices {
  Shape operator()(const Shapes& inputs) const {
    return join_shapes(sub_shape(inputs[0], 0, 2), without_axis(inputs[1], 0));
  }
};

/// Sequences are pooled as images that are one pixel high. A volume's slices are pooled, and then its depth.
Edge add_pool(OpPtr (*op_with)(const Pool&), int axes, const Pool& attributes, Edge input, Name name);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/window_ops.ipp"
#endif
