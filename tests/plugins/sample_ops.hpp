// Ops that the tests use both directly and through shared libraries.
#pragma once

#include <weft/plugin/definition.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace sample {

using weft::ComputeContext;
using weft::DType;
using weft::ShapeContext;

template <class T> void power(const ComputeContext& context) {
  const auto x = context.input<T>("x");
  const auto y = context.allocate_output<T>("y", x.shape);
  for (std::size_t i = 0; i < x.size(); ++i) y[i] = std::pow(x[i], context.attribute<T>("exponent"));
}

inline void power_gradient(const ComputeContext& context) {
  const auto x = context.input<double>("x");
  const auto y = context.input<double>("y");
  const auto upstream = context.input<double>("grad_y");
  const auto slope = context.allocate_output<double>("grad_x", x.shape);
  for (std::size_t i = 0; i < x.size(); ++i)
    slope[i] = upstream[i] * context.attribute<double>("exponent") * y[i] / x[i];
}

inline void positives(const ComputeContext& context) {
  const auto x = context.input<float>("x");
  const auto is_positive = [](float value) { return value > 0; };
  const auto count = std::count_if(x.begin(), x.end(), is_positive);
  std::copy_if(x.begin(), x.end(), context.allocate_output<float>("values", {count}).begin(), is_positive);
  context.allocate_output<std::int64_t>("count", {})[0] = count;
}

/// Lists the values of attributes of every type.
inline void echo(const ComputeContext& context) {
  std::vector<double> all{context.attribute<bool>("flag") ? 1.0 : 0.0,
                          static_cast<double>(context.attribute<int>("whole")), context.attribute<double>("real")};
  for (const char letter : context.attribute<std::string_view>("text")) all.push_back(letter);
  for (const auto size : context.attribute<std::span<const std::int64_t>>("sizes"))
    all.push_back(static_cast<double>(size));
  for (const double weight : context.attribute<std::vector<double>>("weights")) all.push_back(weight);
  std::copy(all.begin(), all.end(), context.allocate_output<double>("all", {all.size()}).begin());
}

inline void misbehave(const ComputeContext& context) {
  const auto how = context.attribute<std::string>("how");
  if (how == "refuse") throw weft::UnimplementedError("not today");
  if (how == "throw") throw std::runtime_error("a foreign error");
  if (how == "ask") context.input<float>("z");
  if (how == "mistype") context.allocate_output<int>("y", {2});
  if (how == "misshape") context.allocate_output<float>("y", {3});
  for (int i = 0; how == "repeat" && i < 2; ++i) context.allocate_output<float>("y", {2});
}

inline weft::OpDefinition power_op() {
  return {.name = "Power",
          .inputs = {{"x"}},
          .outputs = {{"y"}},
          .attributes = {{"exponent", weft::AttributeType::real}},
          .shape = [](const ShapeContext& context) { context.set_output_shape("y", context.input_shape("x")); },
          .compute =
              [](const ComputeContext& context) {
                context.input_dtype("x") == DType::float32 ? power<float>(context) : power<double>(context);
              },
          .gradient = "PowerGrad"};
}

inline weft::OpDefinition power_gradient_op() {
  return {.name = "PowerGrad",
          .inputs = {{"grad_y"}, {"x"}, {"y"}},
          .outputs = {{"grad_x"}},
          .attributes = {{"exponent", weft::AttributeType::real}},
          .compute = power_gradient};
}

inline weft::OpDefinition positives_op() {
  const auto shape = [](const ShapeContext& context) {
    context.set_output_shape("values", context.input_shape("x").merge_with({weft::None}).with(0, weft::None));
    context.set_output_shape("count", {});
  };
  return {.name = "Positives",
          .inputs = {{"x", DType::float32}},
          .outputs = {{"values", DType::float32}, {"count", DType::int64}},
          .shape = shape,
          .has_data_dependent_shapes = true,
          .compute = positives};
}

inline weft::OpDefinition echo_op() {
  return {.name = "Echo",
          .outputs = {{"all", DType::float64}},
          .attributes = {{"flag", true},
                         {"whole", 2},
                         {"real", 0.5},
                         {"text", "A"},
                         {"sizes", std::vector{3, 4}},
                         {"weights", std::vector{0.25}}},
          .compute = echo};
}

inline weft::OpDefinition misbehave_op() {
  return {.name = "Misbehave",
          .outputs = {{"y", DType::float32}},
          .attributes = {{"how", "forget"}},
          .shape = [](const ShapeContext& context) { context.set_output_shape("y", {2}); },
          .compute = misbehave};
}

}  // namespace sample
