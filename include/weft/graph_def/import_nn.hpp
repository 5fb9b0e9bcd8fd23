#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/graph_def/import_shapes.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/check_numerics.hpp"
#include "weft/ops/nn_ops.hpp"
#include "weft/ops/softmax.hpp"

namespace weft::detail::imports {

/// Adds an op on images, which must have their channels last.
template <class Types, class Build>
void add_nhwc(OpTable& table, const char* type, Build build, std::size_t position = 0) {
  Types::add(table, type, build, position);
  table.add(type, [nhwc = table.at(type)](const ImportedNode& n) {
    const auto format = n.attr<std::string>("data_format", "NHWC");
    if (format != "NHWC") fail<UnimplementedError>("weft's images are NHWC, not ", format);
    return nhwc(n);
  });
}

inline WindowPadding padding(const ImportedNode& n) {
  const auto name = n.attr<std::string>("padding");
  if (name == "EXPLICIT") {
    const auto sides = n.attr<std::vector<Dim>>("explicit_paddings");
    if (sides.size() != 8) fail("explicit_paddings must have 8 entries, not ", sides.size());
    return {{sides[0], sides[1]}, {sides[2], sides[3]}, {sides[4], sides[5]}, {sides[6], sides[7]}};
  }
  if (name != "SAME" && name != "VALID") fail<UnimplementedError>("weft pads SAME, VALID or EXPLICIT, not ", name);
  return name == "SAME" ? Padding::same : Padding::valid;
}

inline Size2D sizes(const ImportedNode& n, const char* key) { return n.attr<std::vector<Dim>>(key); }
inline Size2D dilations(const ImportedNode& n) { return n.attr<std::vector<Dim>>("dilations", {1}); }

inline image::ResizeOptions resize_options(const ImportedNode& n) {
  n.input(1).set_shape({2}, n.name().location());
  return {n.attr("align_corners", false), n.attr("half_pixel_centers", false), name(n)};
}

template <class T> Tensor<T> transposed_convolution(const ImportedNode& n, const Tensor<T>& features) {
  n.input(0).set_shape({4}, n.name().location());
  Shape shape;
  for (const auto size : n.partial_integers(0)) shape.push_back(size.value_or(None));
  const Slide slide{sizes(n, "strides"), padding(n), dilations(n)};
  Edges inputs{edge_of(features), edge_of(n.input<T>(1))};
  if (shape[1] == None || shape[2] == None) inputs.push_back(shaped_like(n, 0));
  return add_op<Tensor<T>>(op_for<T, DenseFilter>(Convolution{images_role, false, slide, shape}), inputs, n.name());
}

/// Only the first output, since the others serve training.
template <class T> Tensor<T> fused_batch_norm(const ImportedNode& n, const Tensor<T>& x) {
  nn::Moments<T> moments{n.input<T>(3), n.input<T>(4)};
  four_axes(x.shape());
  if (n.attr("is_training", true)) moments = nn::moments(x, {0, 1, 2});
  return nn::batch_normalization(x, moments.mean, moments.variance, n.input<T>(2), n.input<T>(1),
                                 n.attr("epsilon", 1e-4F), n.name());
}

/// Makes the channels of each pixel an image of their own, one pixel wide.
struct ChannelsAsRows {
  Shape operator()(const Shapes& inputs) const {
    const Shape images = four_axes(inputs[0]);
    return {sub_shape(images, 0, 3).num_elements(), images[3], 1, 1};
  }
};

/// Local response normalization. The sum over a window of channels is a mean pooling of the channels as a row.
template <class T> Tensor<T> local_response(const ImportedNode& n, const Tensor<T>& x) {
  const Dim radius = n.attr<std::int32_t>("depth_radius", 5), width = 2 * radius + 1;

  const Tensor<T> squares = square(x);
  const auto rows = Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(squares)}, ChannelsAsRows{}));
  const Tensor<T> means =
      nn::avg_pool(pad(rows, {{0, 0}, {radius, radius}, {0, 0}, {0, 0}}), {width, 1}, 1, Padding::valid);
  const Tensor<T> scaled = Handles::wrap<Tensor<T>>(reshape_like(edge_of(means), edge_of(x))) *
                           (static_cast<T>(width) * n.attr("alpha", 1.0F));
  const Tensor<T> base = scaled + n.attr("bias", 1.0F);
  const Tensor<T> divisor = weft::pow(base, n.attr("beta", 0.5F));
  return divide(x, divisor, n.name());
}

template <class Floats> void add_nn_ops(OpTable& table) {
  using Node = const ImportedNode&;
  add_nhwc<Numbers<Floats>>(table, "BiasAdd",
                            []<class T>(Node n, Tensor<T> x) { return nn::bias_add(x, n.input<T>(1), n.name()); });
  table.add("BiasAddV1", table.at("BiasAdd"));
  Floats::add(table, "Softmax", [](Node n, auto x) { return softmax_of_last_axis<false>(x, n.name()); });
  Floats::add(table, "LogSoftmax", [](Node n, auto x) { return softmax_of_last_axis<true>(x, n.name()); });
  Floats::add(table, "CheckNumerics", []<class T>(Node n, Tensor<T> x) {
    return add_op<Tensor<T>>(make_op<CheckNumericsOp<T>>(n.attr<std::string>("message", "")), {edge_of(x)}, n.name());
  });

  add_nhwc<Floats>(table, "Conv2D", []<class T>(Node n, Tensor<T> x) {
    return nn::conv2d(x, n.input<T>(1), {sizes(n, "strides"), padding(n), dilations(n), name(n)});
  });
  add_nhwc<Floats>(table, "DepthwiseConv2dNative", []<class T>(Node n, Tensor<T> x) {
    return nn::depthwise_conv2d(x, n.input<T>(1), {sizes(n, "strides"), padding(n), dilations(n), name(n)});
  });
  add_nhwc<Floats>(
      table, "Conv2DBackpropInput", [](Node n, auto features) { return transposed_convolution(n, features); }, 2);
  add_nhwc<Floats>(table, "MaxPool", [](Node n, auto x) {
    return nn::max_pool(x, sizes(n, "ksize"), sizes(n, "strides"), padding(n), n.name());
  });
  add_nhwc<Floats>(table, "AvgPool", [](Node n, auto x) {
    return nn::avg_pool(x, sizes(n, "ksize"), sizes(n, "strides"), padding(n), n.name());
  });
  add_nhwc<Elements<Floats>>(table, "DepthToSpace",
                             [](Node n, auto x) { return depth_to_space(x, n.attr<Dim>("block_size"), n.name()); });
  add_nhwc<Elements<Floats>>(table, "SpaceToDepth",
                             [](Node n, auto x) { return space_to_depth(x, n.attr<Dim>("block_size"), n.name()); });

  for (const char* type : {"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"})
    add_nhwc<Floats>(table, type, [](Node n, auto x) { return fused_batch_norm(n, x); });
  Floats::add(table, "BatchNormWithGlobalNormalization", []<class T>(Node n, Tensor<T> x) {
    const Tensor<T> scale = n.attr<bool>("scale_after_normalization") ? n.input<T>(4) : Tensor<T>();
    return nn::batch_normalization(x, n.input<T>(1), n.input<T>(2), n.input<T>(3), scale,
                                   n.attr<float>("variance_epsilon"), n.name());
  });
  Floats::add(table, "LRN", [](Node n, auto x) { return local_response(n, x); });

  // TensorFlow's bilinear resize gives float32 for any dtype.
  Numbers<Floats>::add(table, "ResizeBilinear", [](Node n, auto x) {
    return image::resize_bilinear(cast<float>(x), n.integers(1), resize_options(n));
  });
  Numbers<Floats>::add(table, "ResizeNearestNeighbor", [](Node n, auto x) {
    return image::resize_nearest_neighbor(x, n.integers(1), resize_options(n));
  });
}

}  // namespace weft::detail::imports
