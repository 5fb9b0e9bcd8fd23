#include <weft/ops/nn_ops.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

tf::WindowPadding padding_of(Case& c) {
  if (c.json("padding").is_array()) {
    std::vector<tf::WindowPadding::Sides> sides;
    for (const Dims& pair : c.attr<std::vector<Dims>>("padding")) sides.emplace_back(pair.at(0), pair.at(1));
    return sides;
  }
  const auto padding = c.attr<std::string>("padding");
  if (padding != "SAME" && padding != "VALID") throw Failure("unknown padding " + padding);
  return padding == "SAME" ? tf::Padding::same : tf::Padding::valid;
}

template <class Options = tf::nn::ConvolutionOptions> Options convolution_options(Case& c) {
  return {.strides = c.attr<Dims>("strides"), .padding = padding_of(c), .dilations = c.attr<Dims>("dilations", {1})};
}

template <class T> void add_convolution_ops(Ops& ops) {
  ops.add("conv2d", [](Case& c) { return tf::nn::conv2d(c.input<T>(0), c.input<T>(1), convolution_options(c)); });
  ops.add("depthwise_conv2d",
          [](Case& c) { return tf::nn::depthwise_conv2d(c.input<T>(0), c.input<T>(1), convolution_options(c)); });
  ops.add("conv2d_transpose", [](Case& c) {
    return tf::nn::conv2d_transpose(c.input<T>(0), c.input<T>(1), c.attr<Dims>("output_shape"),
                                    convolution_options<tf::nn::TransposedConvolutionOptions>(c));
  });
  ops.add("max_pool", [](Case& c) {
    return tf::nn::max_pool(c.input<T>(0), c.attr<Dims>("ksize"), c.attr<Dims>("strides"), padding_of(c));
  });
  ops.add("avg_pool", [](Case& c) {
    return tf::nn::avg_pool(c.input<T>(0), c.attr<Dims>("ksize"), c.attr<Dims>("strides"), padding_of(c));
  });
}

template <class T> void add_sequence_ops(Ops& ops) {
  ops.add("conv1d",
          [](Case& c) { return tf::nn::conv1d(c.input<T>(0), c.input<T>(1), c.attr<int>("stride"), padding_of(c)); });
  ops.add("conv1d_transpose", [](Case& c) {
    return tf::nn::conv1d_transpose(c.input<T>(0), c.input<T>(1), c.attr<Dims>("output_shape"), c.attr<int>("strides"),
                                    padding_of(c));
  });
  ops.add("max_pool1d", [](Case& c) {
    return tf::nn::max_pool1d(c.input<T>(0), c.attr<int>("ksize"), c.attr<int>("strides"), padding_of(c));
  });
  ops.add("avg_pool1d", [](Case& c) {
    return tf::nn::avg_pool1d(c.input<T>(0), c.attr<int>("ksize"), c.attr<int>("strides"), padding_of(c));
  });
}

template <class T> void add_volume_ops(Ops& ops) {
  ops.add("conv3d", [](Case& c) { return tf::nn::conv3d(c.input<T>(0), c.input<T>(1), convolution_options(c)); });
  ops.add("conv3d_transpose", [](Case& c) {
    return tf::nn::conv3d_transpose(c.input<T>(0), c.input<T>(1), c.attr<Dims>("output_shape"), c.attr<Dims>("strides"),
                                    padding_of(c));
  });
  ops.add("max_pool3d", [](Case& c) {
    return tf::nn::max_pool3d(c.input<T>(0), c.attr<Dims>("ksize"), c.attr<Dims>("strides"), padding_of(c));
  });
  ops.add("avg_pool3d", [](Case& c) {
    return tf::nn::avg_pool3d(c.input<T>(0), c.attr<Dims>("ksize"), c.attr<Dims>("strides"), padding_of(c));
  });
}

const Family convolution_family(&add_convolution_ops<float>, &add_convolution_ops<double>);
const Family sequence_window_family(&add_sequence_ops<float>, &add_sequence_ops<double>);
const Family volume_window_family(&add_volume_ops<float>, &add_volume_ops<double>);

}  // namespace
}  // namespace conformance
