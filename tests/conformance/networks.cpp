// The cases of this family that slide a window are built in convolution.cpp.
#include "harness.hpp"

namespace conformance {
namespace {

template <class T> void add_network_ops(Ops& ops) {
  ops.add("attention", [](Case& c) {
    return tf::nn::attention(c.input<T>(0), c.input<T>(1), c.input<T>(2),
                             {.bias = c.input<T>(3), .causal = c.attr<bool>("causal")});
  });
  ops.add("rms_normalization",
          [](Case& c) { return tf::nn::rms_normalization(c.input<T>(0), {.scale = c.input<T>(1)}); });
  ops.add("group_normalization", [](Case& c) {
    return tf::nn::group_normalization(c.input<T>(0), c.attr<int>("groups"),
                                       {.scale = c.input<T>(1), .offset = c.input<T>(2)});
  });
}

const Family network_family(&add_network_ops<float>, &add_network_ops<double>);

}  // namespace
}  // namespace conformance
