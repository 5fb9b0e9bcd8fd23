// mathematics.jsonl.
#include <string>
#include <vector>

#include "harness.hpp"

namespace conformance {
namespace {

template <class T> void add_rarer_functions(Ops& ops) {
  ops.add("tan", [](Case& c) { return tf::tan(c.input<T>(0)); });
  ops.add("asin", [](Case& c) { return tf::asin(c.input<T>(0)); });
  ops.add("acos", [](Case& c) { return tf::acos(c.input<T>(0)); });
  ops.add("atan", [](Case& c) { return tf::atan(c.input<T>(0)); });
  ops.add("sinh", [](Case& c) { return tf::sinh(c.input<T>(0)); });
  ops.add("cosh", [](Case& c) { return tf::cosh(c.input<T>(0)); });
  ops.add("asinh", [](Case& c) { return tf::asinh(c.input<T>(0)); });
  ops.add("acosh", [](Case& c) { return tf::acosh(c.input<T>(0)); });
  ops.add("atanh", [](Case& c) { return tf::atanh(c.input<T>(0)); });
  ops.add("erfc", [](Case& c) { return tf::erfc(c.input<T>(0)); });
  ops.add("lgamma", [](Case& c) { return tf::lgamma(c.input<T>(0)); });
  ops.add("divide_no_nan", [](Case& c) { return tf::divide_no_nan(c.input<T>(0), c.input<T>(1)); });
}

void add_bitwise_ops(Ops& ops) {
  using namespace tf::bitwise;
  ops.add("bitwise_and", [](Case& c) { return bitwise_and(c.input<int>(0), c.input<int>(1)); });
  ops.add("bitwise_or", [](Case& c) { return bitwise_or(c.input<int>(0), c.input<int>(1)); });
  ops.add("bitwise_xor", [](Case& c) { return bitwise_xor(c.input<int>(0), c.input<int>(1)); });
  ops.add("invert", [](Case& c) { return invert(c.input<int>(0)); });
  ops.add("left_shift", [](Case& c) { return left_shift(c.input<int>(0), c.input<int>(1)); });
  ops.add("right_shift", [](Case& c) { return right_shift(c.input<int>(0), c.input<int>(1)); });
}

template <class T> void add_contractions(Ops& ops) {
  ops.add("cumprod", [](Case& c) {
    return tf::cumprod(c.input<T>(0), {.axis = c.attr<tf::Dim>("axis", 0),
                                       .exclusive = c.attr("exclusive", false),
                                       .reverse = c.attr("reverse", false)});
  });
  ops.add("einsum", [](Case& c) { return tf::einsum(c.attr<std::string>("equation"), c.inputs<T>()); });
  ops.add("tensordot", [](Case& c) {
    const tf::Tensor<T> a = c.shaped_input<T>(0), b = c.shaped_input<T>(1);
    if (!c.json("axes").is_array()) return tf::tensordot(a, b, c.attr<tf::Dim>("axes"));
    const auto axes = c.attr<std::vector<Dims>>("axes");
    return tf::tensordot(a, b, {axes[0], axes[1]});
  });
}

const Family rarer_function_family(&add_rarer_functions<float>, &add_rarer_functions<double>);
const Family bitwise_family(&add_bitwise_ops, &add_bitwise_ops);
const Family contraction_family(&add_contractions<float>, &add_contractions<double>);

}  // namespace
}  // namespace conformance
