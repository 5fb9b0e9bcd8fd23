// unary.jsonl, binary.jsonl and logic.jsonl.
#include <cstdint>
#include <weft/ops/array_ops.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

/// Calls `build` with a zero of int32 if that is the first input's dtype, and otherwise of `T`.
template <class T, class Build> tf::AnyTensor in_its_dtype(const Case& c, const Build& build) {
  return c.dtype(0) == tf::DType::int32 ? tf::AnyTensor(build(std::int32_t{})) : tf::AnyTensor(build(T{}));
}

#define REAL_UNARY(space, op) ops.add(#op, [](Case& c) { return space::op(c.input<T>(0)); })
#define NUMERIC_UNARY(op) \
  ops.add(#op, [](Case& c) { return in_its_dtype<T>(c, [&]<class U>(U) { return tf::op(c.input<U>(0)); }); })
#define NUMERIC_BINARY(op)                                                                       \
  ops.add(#op, [](Case& c) {                                                                     \
    return in_its_dtype<T>(c, [&]<class U>(U) { return tf::op(c.input<U>(0), c.input<U>(1)); }); \
  })

template <class T> void add_unary_ops(Ops& ops) {
  NUMERIC_UNARY(negative);
  NUMERIC_UNARY(abs);
  NUMERIC_UNARY(sign);
  NUMERIC_UNARY(square);
  REAL_UNARY(tf, exp);
  REAL_UNARY(tf, expm1);
  REAL_UNARY(tf, sin);
  REAL_UNARY(tf, cos);
  REAL_UNARY(tf, tanh);
  REAL_UNARY(tf, sigmoid);
  REAL_UNARY(tf, erf);
  REAL_UNARY(tf, floor);
  REAL_UNARY(tf, ceil);
  REAL_UNARY(tf, round);
  REAL_UNARY(tf, sqrt);
  REAL_UNARY(tf, rsqrt);
  REAL_UNARY(tf, reciprocal);
  REAL_UNARY(tf, log);
  REAL_UNARY(tf, log1p);
  REAL_UNARY(tf, is_nan);
  REAL_UNARY(tf, is_finite);
  REAL_UNARY(tf::nn, relu);
  REAL_UNARY(tf::nn, relu6);
  REAL_UNARY(tf::nn, elu);
  REAL_UNARY(tf::nn, selu);
  REAL_UNARY(tf::nn, softplus);
  REAL_UNARY(tf::nn, silu);
  ops.add("leaky_relu", [](Case& c) {
    return c.has("alpha") ? tf::nn::leaky_relu(c.input<T>(0), c.attr<double>("alpha"))
                          : tf::nn::leaky_relu(c.input<T>(0));
  });
  ops.add("gelu", [](Case& c) { return tf::nn::gelu(c.input<T>(0), {.approximate = c.attr("approximate", false)}); });
}

/// TensorFlow's slope of `pow(x, 0)` at 0 is NaN. The function is constant, so its slope is 0.
void correct_pow(Json& record) {
  if (record.at("note") != "base <= 0") return;
  const Value base = Value::parse(record.at("inputs")[0]);
  const Value power = Value::parse(record.at("inputs")[1]);
  for (std::size_t i = 0; i < base.elements.size(); ++i) {
    if (base.elements[i] == 0 && power.elements.at(i) == 0) record.at("gradients")[0].at("values")[i] = 0.0;
  }
}

/// TensorFlow multiplies -inf by a gate of 0, and gets NaN. The limit is 0.
void correct_gated(Json& record) {
  if (record.at("note") == "non-finite") record.at("outputs")[0].at("values")[0] = 0.0;
}

template <class T> void add_binary_ops(Ops& ops) {
  NUMERIC_BINARY(add);
  NUMERIC_BINARY(subtract);
  NUMERIC_BINARY(multiply);
  NUMERIC_BINARY(divide);
  NUMERIC_BINARY(squared_difference);
  NUMERIC_BINARY(maximum);
  NUMERIC_BINARY(minimum);
  NUMERIC_BINARY(floordiv);
  NUMERIC_BINARY(floormod);
  NUMERIC_BINARY(pow);
  NUMERIC_BINARY(equal);
  NUMERIC_BINARY(not_equal);
  NUMERIC_BINARY(less);
  NUMERIC_BINARY(less_equal);
  NUMERIC_BINARY(greater);
  NUMERIC_BINARY(greater_equal);
  ops.corrections["pow"] = &correct_pow;
  ops.corrections["silu"] = ops.corrections["gelu"] = &correct_gated;
  ops.add("add_n", [](Case& c) { return in_its_dtype<T>(c, [&]<class U>(U) { return tf::add_n(c.inputs<U>()); }); });
}

#undef REAL_UNARY
#undef NUMERIC_UNARY
#undef NUMERIC_BINARY

template <class T> void add_logic_ops(Ops& ops) {
  ops.add("logical_and", [](Case& c) { return tf::logical_and(c.input<bool>(0), c.input<bool>(1)); });
  ops.add("logical_or", [](Case& c) { return tf::logical_or(c.input<bool>(0), c.input<bool>(1)); });
  ops.add("logical_not", [](Case& c) { return tf::logical_not(c.input<bool>(0)); });
  ops.add("where", [](Case& c) -> tf::AnyTensor {
    if (c.size() == 1) return tf::where(c.input<bool>(0));
    return tf::where_rows(c.input<bool>(0), c.input<T>(1), c.input<T>(2));
  });
  ops.add("where_v2", [](Case& c) { return tf::where_v2(c.input<bool>(0), c.input<T>(1), c.input<T>(2)); });
  ops.add("cast", [](Case& c) {
    return tf::detail::visit_dtype(c.dtype(0), [&]<class From>(From) {
      return tf::detail::visit_dtype(dtype_named(c.attr<std::string>("dtype")),
                                     [&]<class To>(To) -> tf::AnyTensor { return tf::cast<To>(c.input<From>(0)); });
    });
  });
}

const Family unary_family(&add_unary_ops<float>, &add_unary_ops<double>);
const Family binary_family(&add_binary_ops<float>, &add_binary_ops<double>);
const Family logic_family(&add_logic_ops<float>, &add_logic_ops<double>);

}  // namespace
}  // namespace conformance
