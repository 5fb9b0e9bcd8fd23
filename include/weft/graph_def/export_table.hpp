#pragma once

#include <initializer_list>
#include <map>
#include <string_view>

#include "weft/graph_def/export_control.hpp"
#include "weft/graph_def/export_formulas.hpp"
#include "weft/graph_def/export_lists.hpp"
#include "weft/graph_def/export_ops.hpp"
#include "weft/graph_def/export_windows.hpp"

namespace weft::detail::exports {

using Rule = ExportContext::Rule;

/// The rule for each type of op.
inline const std::map<std::string_view, Rule>& rules() {
  static const std::map<std::string_view, Rule> table = [] {
    std::map<std::string_view, Rule> all{
        {"CheckNumerics", [](ExportedNode& n) { with_attrs(n, {{"message", n.attrs<CheckNumerics>().message}}); }},
        {"Const", [](auto& n) { n.finish("Const", {}, {{"dtype", n.dtype()}, {"value", value_of_constant(n.node)}}); }},
        {"Conv2D", convolution},
        {"Conv2DBackpropInput", transposed_convolution},
        {"Conv3D", volume_convolution},
        {"Cumprod", cumulative<Cumprod>},
        {"Cumsum", cumulative<Cumsum>},
        {"Huber", huber},
        {"If", branches},
        {"InTopKV2", in_top_k},
        {"MatrixBandPart", band_part},
        {"ReverseSequence", reverse_sequence},
        {"RowNumbers", row_numbers},
        {"SequenceMask", live_steps},
        {"TensorArray", new_list},
        {"TensorArrayRead", read_list},
        {"TensorArraySize", [](auto& n) { n.finish("TensorListLength", n.inputs(), {}); }},
        {"TensorArrayWrite", write_list},
        {"TensorListFillGaps", identity},
        {"TensorListResize",
         [](auto& n) { n.finish("TensorListResize", {n.input(0), n.cast(n.input(1), DType::int32)}, {}); }},
        {"Unit", unit},
        {"DepthwiseConv2dNative", depthwise},
        {"ExpandDims", [](ExportedNode& n) { with_integer(n, n.attrs<ExpandDims>().axis); }},
        {"GatherV2", gather},
        {"IdentityN", [](auto& n) { n.finish("IdentityN", n.inputs(), {{"T", to_vector(n.node.op->dtypes)}}); }},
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
        {"Roll", roll},
        {"RowIndex", row_index},
        {"SelectV2", [](auto& n) { n.finish("SelectV2", n.inputs(), {{"T", n.dtype()}}); }},
        {"Silu", [](auto& n) { n.finish("Mul", {n.input(0), n.apply("Sigmoid", {n.input(0)})}, {{"T", n.dtype()}}); }},
        {"Squeeze", squeeze},
        {"TopKV2", top_k},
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
    add(without_attrs, {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cosh", "Polygamma", "Sinh", "Tan"});
    add(without_attrs, {"BitwiseAnd", "BitwiseOr", "BitwiseXor", "DivNoNan", "Invert", "TruncateDiv"});
    add(without_attrs, {"BiasAdd", "StopGradient"});
    add(view, {"DiagPart", "Einsum", "MatrixDiagPart", "ReverseV2", "Slice", "StridedSlice", "Transpose"});
    add(loop, {"Scan", "While"});
    add(class_loss, {"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"});
    add(logistic_loss, {"SigmoidCrossEntropyWithLogits", "WeightedCrossEntropyWithLogits"});
    add(random_reals, {"DropoutNoise", "RandomStandardNormal", "RandomUniform", "TruncatedNormal"});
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
  return table;
}

inline Rule rule_for(const Node& node) {
  const auto found = rules().find(node.op->type);
  return found == rules().end() || node.op->is<CustomOp>() ? nullptr : found->second;
}

}  // namespace weft::detail::exports
