#include <weft/ops/nn_ops.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

tf::Padding padding_of(Case& c) {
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

const Family convolution_family(&add_convolution_ops<float>, &add_convolution_ops<double>);

}  // namespace
}  // namespace conformance
