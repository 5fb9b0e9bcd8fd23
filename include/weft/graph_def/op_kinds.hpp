#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph_def/import_lists.hpp"
#include "weft/graph_def/import_tables.hpp"
#include "weft/graph_def/import_variables.hpp"
#include "weft/graph_def/message.hpp"
#include "weft/graph_def/op_table.hpp"

namespace weft::detail::tensorflow {

/// How the importer treats an op.
enum class OpKind : std::uint8_t {
  missing,
  row,       ///< the op table builds it
  identity,  ///< passes its inputs on, which may be lists or handles; so does a NoOp, which has none
  variable,
  handle_op,  ///< works on a variable, a lookup table, a TensorArray or a TensorList
  call,
  branch_call,  ///< If and Case
  loop_call,    ///< While
  // The parts of TensorFlow 1's branches and loops.
  switch_op,
  merge,
  enter,
  exit,
  next_iteration,
  loop_condition,
};

constexpr std::size_t least_inputs(OpKind kind) {
  return kind == OpKind::switch_op || kind == OpKind::merge ? 2 : kind >= OpKind::branch_call ? 1 : 0;
}

/// The ops that give a graph its structure, and so have no row in an op table.
inline const std::map<std::string_view, OpKind>& structural_ops() {
  using enum OpKind;
  static const std::map<std::string_view, OpKind> kinds{{"Identity", identity},
                                                        {"IdentityN", identity},
                                                        {"RefIdentity", identity},
                                                        {"NoOp", identity},
                                                        {"Variable", variable},
                                                        {"VariableV2", variable},
                                                        {"VarHandleOp", variable},
                                                        {"PartitionedCall", call},
                                                        {"StatefulPartitionedCall", call},
                                                        {"If", branch_call},
                                                        {"StatelessIf", branch_call},
                                                        {"Case", branch_call},
                                                        {"StatelessCase", branch_call},
                                                        {"While", loop_call},
                                                        {"StatelessWhile", loop_call},
                                                        {"Switch", switch_op},
                                                        {"RefSwitch", switch_op},
                                                        {"_SwitchN", switch_op},
                                                        {"Merge", merge},
                                                        {"RefMerge", merge},
                                                        {"Enter", enter},
                                                        {"RefEnter", enter},
                                                        {"Exit", exit},
                                                        {"RefExit", exit},
                                                        {"NextIteration", next_iteration},
                                                        {"RefNextIteration", next_iteration},
                                                        {"LoopCond", loop_condition}};
  return kinds;
}

inline const HandleOps& handle_ops() {
  static const HandleOps ops = [] {
    HandleOps all;
    add_list_ops(all);
    add_table_ops(all);
    add_variable_ops(all);
    return all;
  }();
  return ops;
}

/// Refuses an attribute that the ops without a row do not have. Those that they do not read are checks or hints.
inline void require_known_attributes(const NodeDef& node) {
  static const std::set<std::string_view> known{"N",
                                                "T",
                                                "Tcond",
                                                "Tin",
                                                "Tindices",
                                                "Tkey",
                                                "Tout",
                                                "Tval",
                                                "allowed_devices",
                                                "bad_indices_policy",
                                                "batch_dims",
                                                "body",
                                                "branches",
                                                "clear_after_read",
                                                "cond",
                                                "config",
                                                "config_proto",
                                                "container",
                                                "debug_name",
                                                "dtype",
                                                "dynamic_size",
                                                "element_dtype",
                                                "element_shape",
                                                "element_shape_except0",
                                                "else_branch",
                                                "executor_type",
                                                "f",
                                                "frame_name",
                                                "identical_element_shapes",
                                                "is_constant",
                                                "key_dtype",
                                                "num_elements",
                                                "num_outs",
                                                "out_type",
                                                "output_shapes",
                                                "parallel_iterations",
                                                "resize_if_index_out_of_bounds",
                                                "shape",
                                                "shape_type",
                                                "shared_name",
                                                "tensor_array_name",
                                                "then_branch",
                                                "use_locking",
                                                "use_node_name_sharing",
                                                "validate_indices",
                                                "validate_shape",
                                                "value_dtype"};
  for (const auto& [key, value] : node.attr) {
    if (!key.starts_with('_') && !known.contains(key))
      fail<UnimplementedError>("weft does not know its attribute '", key, "'");
  }
}

/// Freezing leaves such a placeholder for each variable of a loop that it lowers. Nothing reads it.
inline bool is_unused_input(const NodeDef& node) {
  return node.op == "Placeholder" && node.name.starts_with("unused_control_flow_input");
}

inline std::size_t switch_sides(const NodeDef& node) {
  constexpr std::size_t most = 1024;
  const std::size_t sides = node.op == "_SwitchN" ? attribute<std::uint32_t>(node, "num_outs") : 2;
  if (sides > most) fail<ResourceExhaustedError>("a Switch has ", sides, " sides, over the limit of ", most);
  return sides;
}

/// Whether a function's name for the outputs of an op is one that stands for a list of them all, or there is none.
inline bool is_list_output(std::string_view name) {
  return name.empty() || name == "output" || name == "outputs" || name == "offset";
}

[[noreturn]] inline void refuse_output_name(std::string_view op, std::string_view output) {
  fail<UnimplementedError>("weft does not know which output of ", op, " is called '", output, "'");
}

/// What the ops of one GraphDef are. A row of the table goes before weft's own reading of an op.
class OpKinds {
 public:
  OpKinds(const std::vector<FunctionDef>& library, const OpTable& ops) : ops_(ops) {
    for (const FunctionDef& function : library) functions_.emplace(function.name, &function);
  }

  OpKind of(std::string_view op) const {
    const auto structural = structural_ops().find(op);
    const OpKind kind = structural != structural_ops().end() ? structural->second : OpKind::missing;
    if (kind != OpKind::identity && ops_.contains(op)) return OpKind::row;
    if (kind != OpKind::missing) return kind;
    return handle_ops().contains(op) ? OpKind::handle_op : functions_.contains(op) ? OpKind::call : OpKind::missing;
  }

  const FunctionDef& function(std::string_view name) const {
    const auto found = functions_.find(name);
    if (found == functions_.end()) fail<NotFoundError>("the GraphDef has no function '", name, "'");
    return *found->second;
  }

  /// The functions that a node calls. Branches are in the order of their selector's values, and a loop's condition is
  /// first.
  static std::vector<std::string> callees(const NodeDef& node, OpKind kind) {
    const auto name = [&](const char* key) { return attribute<FunctionName>(node, key).name; };
    if (kind == OpKind::call) return {structural_ops().contains(node.op) ? name("f") : node.op};
    if (kind == OpKind::loop_call) return {name("cond"), name("body")};
    if (kind != OpKind::branch_call) return {};
    if (node.op.ends_with("If")) return {name("else_branch"), name("then_branch")};
    std::vector<std::string> names;
    for (const FunctionName& branch : attribute<std::vector<FunctionName>>(node, "branches"))
      names.push_back(branch.name);
    if (names.empty()) fail("it has no branches");
    return names;
  }

  /// A function refers to an output by the name that the op's definition gives it, and files lack those definitions.
  /// Most ops have one output, or one list of them; for those there is no answer.
  std::optional<std::size_t> output_position(std::string_view op, std::string_view output) const {
    const auto position = [&](const auto& outputs, const auto& name_of) {
      const auto found =
          std::find_if(outputs.begin(), outputs.end(), [&](const auto& each) { return name_of(each) == output; });
      if (found == outputs.end()) refuse_output_name(op, output);
      return static_cast<std::size_t>(found - outputs.begin());
    };
    if (const auto function = functions_.find(op); function != functions_.end())
      return position(function->second->output_arg,
                      [](const FunctionDef::Argument& each) -> std::string_view { return each.name; });
    const auto listed = output_names().find(without_version(op));
    if (listed == output_names().end()) return std::nullopt;
    return position(listed->second, [](std::string_view each) { return each; });
  }

 private:
  static std::string_view without_version(std::string_view op) {
    const bool has_version = op.size() > 2 && op[op.size() - 2] == 'V' && op.back() >= '2' && op.back() <= '9';
    return op.substr(0, op.size() - (has_version ? 2 : 0));
  }

  static const std::map<std::string_view, std::vector<std::string_view>>& output_names() {
    static const std::map<std::string_view, std::vector<std::string_view>> names{
        {"BroadcastGradientArgs", {"r0", "r1"}},
        {"FusedBatchNorm",
         {"y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"}},
        {"ListDiff", {"out", "idx"}},
        {"LogMatrixDeterminant", {"sign", "log_abs_determinant"}},
        {"Lu", {"lu", "p"}},
        {"MaxPoolWithArgmax", {"output", "argmax"}},
        {"Merge", {"output", "value_index"}},
        {"NonMaxSuppression", {"selected_indices", "valid_outputs"}},
        {"Qr", {"q", "r"}},
        {"SelfAdjointEig", {"e", "v"}},
        {"SoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
        {"SparseSoftmaxCrossEntropyWithLogits", {"loss", "backprop"}},
        {"StatelessRandomGetKeyCounter", {"key", "counter"}},
        {"StatelessRandomGetKeyCounterAlg", {"key", "counter", "alg"}},
        {"Svd", {"s", "u", "v"}},
        {"Switch", {"output_false", "output_true"}},
        {"TensorArray", {"handle", "flow"}},
        {"TensorArrayConcat", {"value", "lengths"}},
        {"TensorListConcat", {"tensor", "lengths"}},
        {"TensorListPopBack", {"output_handle", "tensor"}},
        {"TopK", {"values", "indices"}},
        {"Unique", {"y", "idx"}},
        {"UniqueWithCounts", {"y", "idx", "count"}}};
    return names;
  }

  const OpTable& ops_;
  std::map<std::string_view, const FunctionDef*> functions_;
};

}  // namespace weft::detail::tensorflow
