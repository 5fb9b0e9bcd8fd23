#pragma once

#include <initializer_list>
#include <map>
#include <string_view>

#include "weft/graph_def/export_ops.hpp"

namespace weft::detail::exports {

using Rule = void (*)(ExportedNode&);

/// The rule for a type of op, or null.
inline Rule rule_for(std::string_view type) {
  static const std::map<std::string_view, Rule> rules = [] {
    std::map<std::string_view, Rule> all{
        {"Const", [](auto& n) { n.finish("Const", {}, {{"dtype", n.dtype()}, {"value", value_of_constant(n.node)}}); }},
        {"Conv2DBackpropInput", transposed_convolution},
        {"Cumsum", [](auto& n) { with_integer(n, "axis"); }},
        {"DepthwiseConv2dNative", depthwise},
        {"DropoutNoise",
         [](auto& n) {
           n.finish("RandomUniform", {export_result_shape(n)}, {{"T", DType::int32}, {"dtype", n.dtype()}});
         }},
        {"GatherV2", gather},
        {"IdentityN", [](auto& n) { n.finish("IdentityN", n.inputs(), {{"T", n.node.op->dtypes}}); }},
        {"LeakyRelu", leaky_relu},
        {"MatMul", matmul},
        {"OneHot", one_hot},
        {"PadV2", pad},
        {"Range", [](auto& n) { n.finish("Range", n.inputs(), {{"Tidx", n.dtype()}}); }},
        {"ReducedCount", reduced_count},
        {"Repeat", repeat},
        {"ReverseV2", [](auto& n) { with_lists(n, "Tidx", {listed_axes(n)}); }},
        {"SelectV2", [](auto& n) { n.finish("SelectV2", n.inputs(), {{"T", n.dtype()}}); }},
        {"Silu", [](auto& n) { n.finish("Mul", {n.input(0), n.apply("Sigmoid", {n.input(0)})}, {{"T", n.dtype()}}); }},
        {"Slice", [](ExportedNode& n) { with_lists(n, "Index", {n.take<Dims>("begin"), n.take<Dims>("size")}); }},
        {"StridedSlice",
         [](ExportedNode& n) {
           with_lists(n, "Index", {n.take<Dims>("begin"), n.take<Dims>("end"), n.take<Dims>("strides")});
         }},
        {"TopKV2", [](auto& n) { with_integer(n, "k"); }},
        {"Transpose", transpose},
        {"ZeroState", zeros},
    };
    const auto add = [&](Rule rule, std::initializer_list<std::string_view> types) {
      for (const std::string_view each : types) all.emplace(each, rule);
    };
    add(as_it_is, {"AddV2", "Atan2", "FloorDiv", "FloorMod", "Maximum", "Minimum", "Mul", "Pow", "RealDiv", "Sub"});
    add(as_it_is, {"Abs", "Ceil", "Floor", "Neg", "Reciprocal", "Round", "Sign", "Square", "SquaredDifference"});
    add(as_it_is, {"Cos", "Digamma", "Erf", "Erfc", "Exp", "Expm1", "Lgamma", "Log", "Log1p", "Rsqrt", "Sin", "Sqrt"});
    add(as_it_is, {"Equal", "Greater", "GreaterEqual", "IsFinite", "IsNan", "Less", "LessEqual", "NotEqual", "Where"});
    add(as_it_is, {"Elu", "LogSoftmax", "Relu", "Relu6", "Selu", "Sigmoid", "Softmax", "Softplus", "Tanh"});
    add(as_it_is, {"AvgPool", "BiasAdd", "Conv2D", "DepthToSpace", "MaxPool", "SpaceToDepth"});
    add(as_it_is, {"CheckNumerics", "StopGradient"});
    add(without_dtype, {"LogicalAnd", "LogicalNot", "LogicalOr", "NoOp"});
    add(identity, {"CustomGradient", "DropoutRate", "EnsureShape", "Identity", "InitializedValue", "ReadVariableOp"});
    add(reduction, {"All", "Any", "Max", "Mean", "Min", "Prod", "Sum"});
    add(arg_extreme, {"ArgMax", "ArgMin"});
    add(broadcast, {"BroadcastLike", "BroadcastTo", "Fill"});
    add(cast, {"Cast", "CheckIndices"});
    add(join, {"ConcatV2", "Pack"});
    add(measure, {"Rank", "Shape", "Size"});
    add(placeholder, {"Placeholder", "PlaceholderWithDefault"});
    add(reshape, {"ExpandDims", "Reshape", "Squeeze"});
    add(resize, {"ResizeBilinear", "ResizeNearestNeighbor"});
    add(split, {"Split", "SplitV", "Unpack"});
    return all;
  }();
  const auto found = rules.find(type);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace weft::detail::exports
