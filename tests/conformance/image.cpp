#include <weft/ops/nn_ops.hpp>

#include <cstdint>

#include "harness.hpp"

namespace conformance {
namespace {

tf::image::ResizeOptions resize_options(Case& c) {
  return {.align_corners = c.attr("align_corners", false), .half_pixel_centers = c.attr("half_pixel_centers", false)};
}

// TensorFlow computes two of these ops in float32 whatever it is given; weft keeps a double.
template <class T> void add_image_ops(Ops& ops) {
  ops.add("resize_bilinear", [](Case& c) {
    return tf::cast<float>(tf::image::resize_bilinear(c.input<T>(0), c.attr<Dims>("size"), resize_options(c)));
  });
  ops.add("resize_nearest_neighbor", [](Case& c) {
    return tf::image::resize_nearest_neighbor(c.input<T>(0), c.attr<Dims>("size"), resize_options(c));
  });
  ops.add("depth_to_space", [](Case& c) { return tf::nn::depth_to_space(c.input<T>(0), c.attr<int>("block_size")); });
  ops.add("space_to_depth", [](Case& c) { return tf::nn::space_to_depth(c.input<T>(0), c.attr<int>("block_size")); });
  ops.add("bias_add", [](Case& c) { return tf::nn::bias_add(c.input<T>(0), c.input<T>(1)); });
  ops.add("batch_normalization", [](Case& c) {
    return tf::nn::batch_normalization(c.input<T>(0), c.input<T>(1), c.input<T>(2), c.input<T>(3), c.input<T>(4),
                                       c.attr<double>("variance_epsilon"));
  });
  ops.add("per_image_standardization", [](Case& c) {
    if (c.dtype(0) == tf::DType::uint8) return tf::image::per_image_standardization(c.input<std::uint8_t>(0));
    return tf::cast<float>(tf::image::per_image_standardization(c.input<T>(0)));
  });
}

const Family image_family(&add_image_ops<float>, &add_image_ops<double>);

}  // namespace
}  // namespace conformance
