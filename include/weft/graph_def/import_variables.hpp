#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "weft/graph_def/operand.hpp"
#include "weft/graph_def/random_algorithm.hpp"
#include "weft/model/value_indexing.hpp"
#include "weft/model/value_shapes.hpp"
#include "weft/ops/random_draw.hpp"
#include "weft/variable/variable.hpp"

// The ops on variables. The first input of each is a resource variable's handle, or a reference variable itself.
namespace weft::detail::tensorflow {

/// What a VarHandleOp or a VariableV2 gives for a variable, or for the constant that stands for it.
inline Operand variable_operand(const NodeDef& node, Edge variable, bool is_assigned) {
  return {.edge = node.op == "VarHandleOp" ? nullptr : variable, .variable = variable, .is_assigned = is_assigned};
}

/// Whether an op writes the variable that is its first input.
inline bool assigns(std::string_view op) {
  return op.starts_with("Assign") || op.starts_with("ResourceScatter") || op == "RngReadAndSkip" ||
         (op.starts_with("Scatter") && op != "ScatterNd");
}

inline Edge variable_of(const HandleNode& n) {
  if (n.operand(0).variable == nullptr) fail("input 0 is not a variable");
  return n.operand(0).variable;
}

inline Edge assigned_variable(const HandleNode& n) {
  const Edge variable = variable_of(n);
  if (!n.operand(0).is_assigned) fail<UnimplementedError>("weft cannot tell beforehand which variable it assigns");
  return variable;
}

inline Edge present_value(const HandleNode& n) {
  const Edge variable = variable_of(n);
  return n.operand(0).is_assigned ? read_variable(variable, {}) : variable;
}

inline void require_checked_indices(const HandleNode& n) {
  if (n.attr<std::string>("bad_indices_policy", "") == "IGNORE")
    fail<UnimplementedError>("weft does not ignore indices that are out of range");
}

/// Adds an op for which `write` makes the node from the variable and the input at `value`.
template <class Write> void add_write(HandleOps& ops, const std::string& op, std::size_t value, Write write) {
  ops[op] = [value, write](const HandleNode& n) -> Outcome {
    const Edge variable = assigned_variable(n);
    untyped::require_same_dtype(variable, n.tensor(value));
    const Edge written = write(n, variable, n.tensor(value));
    if (n.operand(0).is_handle()) return {{}, {written->node}};
    return {{Operand{.edge = written, .variable = variable, .is_assigned = true, .effect = written->node}}};
  };
}

inline void add_assignments(HandleOps& ops, const std::string& suffix) {
  add_write(ops, "Assign" + suffix, 1,
            [](const HandleNode& /*n*/, Edge variable, Edge value) { return add_assign(variable, value, {}); });
  for (const bool adds : {true, false}) {
    add_write(ops, (adds ? "AssignAdd" : "AssignSub") + suffix, 1,
              [adds](const HandleNode& /*n*/, Edge variable, Edge delta) {
                return untyped::dispatch("arithmetic", delta->dtype, numeric_dtypes, [&]<class T>(T /*zero*/) {
                  const auto typed = Handles::wrap<Variable<T>>(variable);
                  const auto amount = Handles::wrap<Tensor<T>>(delta);
                  return edge_of(adds ? typed.assign_add(amount) : typed.assign_sub(amount));
                });
              });
  }
}

inline void add_scatters(HandleOps& ops, const std::string& prefix, bool has_coordinates) {
  using enum Combine;
  for (const auto& [name, how] :
       {std::pair{"Update", update}, {"Add", add}, {"Sub", sub}, {"Mul", mul}, {"Min", min}, {"Max", max}}) {
    const ScatterVariable scatter{how, has_coordinates};
    add_write(ops, prefix + name, 2, [scatter](const HandleNode& n, Edge variable, Edge updates) {
      require_checked_indices(n);
      OpPtr op = untyped::dispatch("scatter", variable->dtype, numeric_dtypes,
                                   [&]<class T>(T /*zero*/) { return op_for<T>(scatter); });
      return add_variable_scatter(std::move(op), variable, untyped::index_edge(n.tensor(1)), updates, {});
    });
  }
}

/// Gives the state of a `tf.random.Generator`, and moves it past the bits for so many values. It is the low and the
/// high half of a counter, and a key.
inline Outcome read_and_skip(const HandleNode& n) {
  using untyped::Value;
  imports::require_philox(n.integer(1));
  const Edge variable = assigned_variable(n);
  const Value state = Value(present_value(n)).set_shape({3}), low = element(state, 0);
  const Value moved = low + Value(n.tensor(2)).set_shape({}) * DrawOp::blocks_per_value;
  const Value carry = untyped::cast(low < 0 && moved >= 0, DType::int64);
  const Value next = untyped::stack({moved, element(state, 1) + carry, element(state, 2)});
  return {{Operand{state.edge()}}, {add_assign(variable, next.edge(), {})->node}};
}

inline void add_variable_ops(HandleOps& ops) {
  ops["RngReadAndSkip"] = &read_and_skip;
  ops["ReadVariableOp"] = [](const HandleNode& n) { return tensor_outcome(present_value(n)); };
  ops["ResourceGather"] = [](const HandleNode& n) {
    const Dim batch_dims = n.attr<Dim>("batch_dims", 0);
    if (batch_dims < 0) fail("batch_dims cannot be ", batch_dims);
    return tensor_outcome(untyped::gather(present_value(n), n.tensor(1), batch_dims, batch_dims).edge());
  };
  ops["ResourceGatherNd"] = [](const HandleNode& n) {
    require_checked_indices(n);
    return tensor_outcome(untyped::gather_nd(present_value(n), n.tensor(1)).edge());
  };
  ops["VariableShape"] = [](const HandleNode& n) {
    return tensor_outcome(untyped::shape_of(variable_of(n), n.attr("out_type", DType::int32)).edge());
  };
  ops["VarIsInitializedOp"] = ops["IsVariableInitialized"] = [](const HandleNode& n) {
    const Edge variable = variable_of(n);
    if (!variable->node->traits().is_variable) return tensor_outcome(add_constant<bool>(default_store(), true, {}));
    return tensor_outcome(add_node(op_for(IsVariableInitialized{}), {variable}, {}).output());
  };
  add_assignments(ops, "");
  add_assignments(ops, "VariableOp");
  for (const std::string prefix : {"Scatter", "ResourceScatter"}) {
    add_scatters(ops, prefix, false);
    add_scatters(ops, prefix + "Nd", true);
  }
}

}  // namespace weft::detail::tensorflow
