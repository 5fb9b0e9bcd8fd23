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
        {"CheckNumerics", [](ExportedNode& n) { with_attrs(n, {{"message", n.attrs<CheckNumerics>().message}}); }},
        {"Const", [](auto& n) { n.finish("Const", {}, {{"dtype", n.dtype()}, {"value", value_of_constant(n.node)}}); }},
        {"Conv2D", convolution},
        {"Conv2DBackpropInput", transposed_convolution},
        {"Cumsum", cumsum},
        {"DepthwiseConv2dNative", depthwise},
        {"DropoutNoise", dropout_noise},
        {"ExpandDims", [](ExportedNode& n) { with_integer(n, n.attrs<ExpandDims>().axis); }},
        {"GatherV2", gather},
        {"IdentityN", [](auto& n) { n.finish("IdentityN", n.inputs(), {{"T", n.node.op->dtypes}}); }},
        {"LeakyRelu", leaky_relu},
        {"MatMul", matmul},
        {"NumberDistinct", number_distinct},
        {"OneHot", one_hot},
        {"PadV2", pad},
        {"Range", [](auto& n) { n.finish("Range", n.inputs(), {{"Tidx", n.dtype()}}); }},
        {"ReadBlock", read_block},
        {"ReducedCount", reduced_count},
        {"Repeat", repeat},
        {"Reshape", reshape},
        {"ReverseV2", reverse},
        {"Roll", roll},
        {"RowIndex", row_index},
        {"SelectV2", [](auto& n) { n.finish("SelectV2", n.inputs(), {{"T", n.dtype()}}); }},
        {"Silu", [](auto& n) { n.finish("Mul", {n.input(0), n.apply("Sigmoid", {n.input(0)})}, {{"T", n.dtype()}}); }},
        {"Slice", slice},
        {"Squeeze", squeeze},
        {"StridedSlice", strided_slice},
        {"TopKV2", top_k},
        {"Transpose", transpose},
        {"WriteBlock", write_block},
        {"ZeroState", zero_state},
    };
    const auto add = [&](Rule rule, std::initializer_list<std::string_view> types) {
      for (const std::string_view each : types) all.emplace(each, rule);
    };
    add(without_attrs,
        {"AddV2", "Atan2", "FloorDiv", "FloorMod", "Maximum", "Minimum", "Mul", "Pow", "RealDiv", "Sub"});
    add(without_attrs, {"Abs", "Ceil", "Floor", "Neg", "Reciprocal", "Round", "Sign", "Square", "SquaredDifference"});
    add(without_attrs,
        {"Cos", "Digamma", "Erf", "Erfc", "Exp", "Expm1", "Lgamma", "Log", "Log1p", "Rsqrt", "Sin", "Sqrt"});
    add(without_attrs,
        {"Equal", "Greater", "GreaterEqual", "IsFinite", "IsNan", "Less", "LessEqual", "NotEqual", "Where"});
    add(without_attrs, {"Elu", "LogSoftmax", "Relu", "Relu6", "Selu", "Sigmoid", "Softmax", "Softplus", "Tanh"});
    add(without_attrs, {"BiasAdd", "StopGradient"});
    add(without_dtype, {"LogicalAnd", "LogicalNot", "LogicalOr", "NoOp"});
    add(identity, {"CustomGradient", "DropoutRate", "EnsureShape", "Identity", "InitializedValue", "ReadVariableOp"});
    add(reduction, {"All", "Any", "Max", "Mean", "Min", "Prod", "Sum"});
    add(arg_extreme, {"ArgMax", "ArgMin"});
    add(broadcast, {"BroadcastLike", "BroadcastTo", "Fill"});
    add(cast, {"Cast", "CheckBegin", "CheckIndices", "CheckSegments"});
    add(join, {"ConcatV2", "Pack"});
    add(measure, {"Rank", "Shape", "Size"});
    add(placeholder, {"Placeholder", "PlaceholderWithDefault"});
    add(move_blocks, {"DepthToSpace", "SpaceToDepth"});
    add(pool, {"AvgPool", "MaxPool"});
    add(resize, {"ResizeBilinear", "ResizeNearestNeighbor"});
    add(segment_reduce, {"SegmentMax", "SegmentMean", "SegmentMin", "SegmentProd", "SegmentSum"});
    add(segment_reduce, {"UnsortedSegmentMax", "UnsortedSegmentMin", "UnsortedSegmentProd", "UnsortedSegmentSum"});
    add(split, {"Split", "SplitV", "Unpack"});
    return all;
  }();
  const auto found = rules.find(type);
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace weft::detail::exports
