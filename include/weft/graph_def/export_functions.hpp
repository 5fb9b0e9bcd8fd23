#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph_def/export_scope.hpp"

// The bodies of TensorFlow's While and If are functions of the GraphDef's library.
namespace weft::detail::exports {

using Tensors = std::vector<Exported>;

/// How a function refers to an output of a node: by the name that TensorFlow's op has for it, and its place in that.
inline std::string output_of(std::string_view op, std::size_t index) {
  using Names = std::initializer_list<const char*>;
  static const std::map<std::string_view, std::vector<const char*>> outputs = [] {
    std::map<std::string_view, std::vector<const char*>> all;
    const auto add = [&](Names names, Names ops) {
      for (const char* each : ops) all.emplace(each, names);
    };
    add({"y"}, {"Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "Cast", "Ceil", "Cos", "Cosh", "Digamma",
                "Erf", "Erfc", "Exp", "Expm1"});
    add({"y"}, {"Floor", "Invert", "IsFinite", "IsNan", "Lgamma", "Log", "Log1p", "LogicalNot", "Neg", "Reciprocal",
                "Round", "Rsqrt"});
    add({"y"}, {"Sigmoid", "Sign", "Sin", "Sinh", "Sqrt", "Square", "Tan", "Tanh", "Transpose"});
    add({"z"}, {"AddV2", "Atan2", "BitwiseAnd", "BitwiseOr", "BitwiseXor", "DivNoNan", "Equal", "FloorDiv", "FloorMod",
                "Greater", "GreaterEqual"});
    add({"z"}, {"Less", "LessEqual", "LogicalAnd", "LogicalOr", "Maximum", "Minimum", "Mul", "NotEqual", "Polygamma",
                "Pow", "RealDiv"});
    add({"z"}, {"SquaredDifference", "Sub", "TruncateDiv"});
    add({"activations"}, {"Elu", "LeakyRelu", "Relu", "Relu6", "Selu", "Softplus"});
    add({"band"}, {"MatrixBandPart"});
    add({"diagonal"}, {"DiagPart", "MatrixDiagPartV3"});
    add({"handle"}, {"EmptyTensorList", "TensorListReserve"});
    add({"index"}, {"Where"});
    add({"item"}, {"TensorListGetItem"});
    add({"length"}, {"TensorListLength"});
    add({"logsoftmax"}, {"LogSoftmax"});
    add({"loss", "backprop"}, {"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"});
    add({"out"}, {"Cumprod", "Cumsum"});
    add({"output_handle"},
        {"TensorListPushBack", "TensorListResize", "TensorListScatterIntoExistingList", "TensorListSetItem"});
    add({"precision"}, {"InTopKV2"});
    add({"product"}, {"MatMul"});
    add({"resized_images"}, {"ResizeBilinear", "ResizeNearestNeighbor"});
    add({"softmax"}, {"Softmax"});
    add({"tensor"}, {"TensorListConcatV2", "TensorListStack"});
    add({"values", "indices"}, {"TensorListGather", "TopKV2"});
    add({"y", "idx", "count"}, {"UniqueWithCounts"});
    return all;
  }();
  const auto found = outputs.find(op);
  return found == outputs.end() ? concat("output:", index) : concat(std::string_view(found->second.at(index)), ":0");
}

/// The functions of one While or If, which all take the same arguments.
class Functions {
 public:
  /// Gives a function's results from its leading arguments. It may add helpers, and bind the body's parameters.
  using Build = std::function<Tensors(ExportedNode& helpers, ExportScope& scope, const Tensors& arguments)>;

  Functions(ExportedNode& owner, const Tensors& leading)
      : owner_(owner), operands_(leading), captured_{dtypes_of(leading)} {}

  /// Adds a function that has the nodes of `body`, which may be null. With `passes_captures`, those are its last
  /// results.
  FunctionName add(const char* role, const Body* body, bool passes_captures, const Build& build) {
    ExportScope scope(owner_.context, body, &captured_);
    ExportedNode helpers = scope.exported(owner_.node);
    Tensors arguments;
    for (const DType dtype : captured_.leading)
      arguments.push_back({CapturedArguments::argument_name(arguments.size()), dtype});
    Unfinished function{
        concat(std::string_view(role), "_", owner_.node.id), {}, build(helpers, scope, arguments), passes_captures};
    function.nodes = scope.write_needed();
    function.nodes.insert(function.nodes.end(), helpers.written.begin(), helpers.written.end());
    return {unfinished_.emplace_back(std::move(function)).name};
  }

  /// Puts the functions into the library, and gives the operands of the op that calls them.
  Tensors finish() {
    for (const Edge edge : captured_.edges) operands_.push_back(owner_.use(edge));
    for (Unfinished& function : unfinished_) owner_.context.library.push_back(finished(std::move(function)));
    return operands_;
  }

  const Edges& captures() const { return captured_.edges; }

 private:
  struct Unfinished {
    std::string name;
    std::vector<NodeDef> nodes;
    Tensors results;
    bool passes_captures;
  };

  FunctionDef finished(Unfinished function) const {
    std::unordered_map<std::string, std::string> ops;
    for (const NodeDef& node : function.nodes) ops.emplace(node.name, node.op);
    const auto respelled = [&](const std::string& tensor) {
      const std::size_t colon = tensor.find(':');
      const auto node = ops.find(tensor.substr(0, colon));
      if (node == ops.end()) return tensor;  // an argument or a control input
      return concat(node->first, ":",
                    output_of(node->second, colon == std::string::npos ? 0 : std::stoul(tensor.substr(colon + 1))));
    };
    FunctionDef def{
        .name = function.name, .node_def = std::move(function.nodes), .is_stateful = owner_.node.traits().stateful};
    for (NodeDef& node : def.node_def) {
      for (std::string& input : node.input) input = respelled(input);
    }
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      def.input_arg.push_back({CapturedArguments::argument_name(i), operands_[i].dtype});
      if (function.passes_captures && i >= captured_.leading.size())
        function.results.push_back({def.input_arg[i].name, operands_[i].dtype});
    }
    for (const Exported& result : function.results) {
      def.output_arg.push_back({concat("result", def.output_arg.size()), result.dtype});
      def.ret[def.output_arg.back().name] = respelled(result.name);
    }
    return def;
  }

  ExportedNode& owner_;
  Tensors operands_;
  CapturedArguments captured_;
  std::vector<Unfinished> unfinished_;
};

/// The outputs of a helper that has several.
inline Tensors outputs_of(const Exported& helper, const std::vector<DType>& dtypes) {
  Tensors outputs;
  for (const DType dtype : dtypes) outputs.push_back({concat(helper.name, ":", outputs.size()), dtype});
  return outputs;
}

}  // namespace weft::detail::exports
