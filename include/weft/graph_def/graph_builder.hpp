#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/control_builder.hpp"
#include "weft/graph_def/import_plan.hpp"
#include "weft/graph_def/instance.hpp"
#include "weft/graph_def/op_caller.hpp"
#include "weft/model/dry_run.hpp"

namespace weft::detail::tensorflow {

/// What the dry run learns of the variables of each loop, by the loop's place among the calls.
using LoopTypes = std::map<std::string, std::vector<CarryType>>;

/// Builds a plan in the default graph. A call becomes a copy of its function's ops.
///
/// TensorFlow's graphs are full of control edges that only tell its executor which branch a node is in, or that order
/// reads of variables that nothing writes. Inside functions, branches and loops, only those that lead from a node with
/// an effect are kept.
class GraphBuilder {
 public:
  struct Options {
    /// What the names of the nodes start with.
    std::string prefix;
    /// Gives the variables and, if it wants, the constants outside all functions, branches and loops.
    std::function<std::optional<Operand>(std::size_t node)> stored;
    /// Whether the results of calls, branches and loops too need a node of the file's name, which may cost a copy.
    bool names_all = false;
    Location where;
  };

  /// `replacements` are the graph's arguments.
  GraphBuilder(const ImportPlan& plan, LoopTypes& loop_types, const Replacements& replacements, Options options)
      : plan_(plan),
        loop_types_(loop_types),
        options_(std::move(options)),
        ops_(plan, options_.where),
        top_{plan.graph, {}, options_.prefix, ""} {
    const Scoped<Site> site(&graph_, {options_.where});
    for (const auto& [name, edge] : replacements) top_.arguments.push_back({edge});
    // The file's names are set aside, so that no helper node takes one.
    for (const std::size_t node : named_nodes(plan.graph)) graph_.unique_name(top_.full_name(node));
    for (const Step& step : plan.graph.body.steps) build(top_, step, true);
    require_fitting_replacements();
  }

  /// The nodes that keep the file's names: those outside all branches and loops.
  static Positions named_nodes(const Routine& graph) {
    Positions nodes;
    for (const Step& step : graph.body.steps) {
      const Positions results = step.result_nodes();
      nodes.insert(nodes.end(), results.begin(), results.end());
    }
    return nodes;
  }

  /// What one of those nodes gives.
  const Operands& outputs_of(std::size_t node) const { return top_.built.at(node).outputs; }

  Edge tensor(TensorRef ref) const {
    const Operand& found = top_.operand(ref);
    if (!found.is_tensor())
      fail("'", plan_.graph.wiring[ref.node].def->name, "' gives a list or a handle, not a tensor");
    return found.edge;
  }

 private:
  Outcome build(Instance& in, const Block& block) {
    for (const Step& step : block.steps) build(in, step, false);
    return {in.operands(block.results), in.collect(block.controls, &Built::effect)};
  }

  void build(Instance& in, const Step& step, bool is_top) {
    const WiredNode& node = in.routine.wiring[step.node];
    if (node.kind == OpKind::merge && step.blocks.empty()) return;  // a loop's variable
    with_place(concat("cannot import ", node.def->op, " '", node.def->name, "'"), [&] {
      const std::string name = in.full_name(step.node);
      const Scoped<NamePrefix> scope(&graph_, {(is_top ? name : graph_.unique_name(name)) + '/'});
      if (const std::optional<Operand> stored = is_top ? options_.stored(step.node) : std::nullopt) {
        in.built[step.node] = {{*stored}};
      } else if (step.blocks.empty()) {
        in.built[step.node] = build_node(in, step.node, is_top);
      } else {
        build_blocks(in, step, is_top);
      }
      take_memory("a node", sizeof(Built) + name.size(), ops_.limits());
      take_memory_of_nodes(graph_, std::exchange(counted_, graph_.size()), ops_.limits());
    });
  }

  Built build_node(Instance& in, std::size_t position, bool is_top) {
    const Wiring& wiring = in.routine.wiring;
    const WiredNode& node = wiring[position];
    const bool is_switch = node.kind == OpKind::switch_op;
    Operands inputs = in.operands(is_switch ? std::vector{node.inputs[0]} : node.inputs);
    Nodes waits = in.collect(node.controls, &Built::effect);
    if (is_switch && !wiring.is_loop_switch(position)) waits.push_back(in.operand(node.inputs[1]).effect);
    bool follows_effect = false, are_plain = true;
    for (const Operand& input : inputs) {
      if (input.is_handle() || input.is_assigned) waits.push_back(input.effect);
      follows_effect = follows_effect || input.effect != nullptr;
      are_plain = are_plain && input.is_tensor() && input.variable == nullptr;
    }
    waits.remove(nullptr);
    follows_effect = follows_effect || !waits.empty();

    const bool is_identity = node.kind == OpKind::identity;
    const bool is_row =
        node.kind == OpKind::row || (is_top && is_identity && are_plain && plan_.ops.contains(node.def->op));
    ControlInputs scoped = Scoped<ControlInputs>::current(&graph_);
    scoped.rereads_variables = scoped.rereads_variables && !scoped.nodes.empty();
    for (const Nodes& more : {waits, is_top && is_row ? in.collect(node.controls, &Built::named) : Nodes{}})
      scoped.nodes.insert(scoped.nodes.end(), more.begin(), more.end());
    const Scoped<ControlInputs> after_controls(&graph_, std::move(scoped));

    const std::size_t first = graph_.size();
    // A reference stands for the variable as it is by now, which a loop's earlier step may have changed too.
    for (Operand& input : inputs) {
      if (input.is_assigned && !input.is_handle() && (follows_effect || !is_top))
        input.edge = read_variable(input.variable, {});
    }
    Outcome outcome = is_row ? ops_.row(node, inputs) : apply(in, position, inputs);
    const bool has_own_effect = is_row && has_effect(*node.def, graph_, first);
    if (is_row && (is_top || outcome.results.empty() || has_own_effect)) {
      Built built{std::move(outcome.results), nullptr, nullptr, has_own_effect};
      give_name(built, Scoped<NamePrefix>::current(&graph_).text, follows_effect || has_own_effect);
      return built;
    }
    Built built = settle(std::move(outcome), waits, follows_effect, first);
    if (is_top && (is_identity || (options_.names_all && node.kind < OpKind::switch_op)))
      give_name(built, in.full_name(position) + '/', built.effect != nullptr);
    return built;
  }

  Outcome apply(Instance& in, std::size_t position, const Operands& inputs) {
    const WiredNode& node = in.routine.wiring[position];
    require_known_attributes(*node.def);
    const auto callee = [&](std::size_t which, const Operands& arguments) {
      return call(*in.routine.callees.at(position)[which], arguments, concat(in.place, position, ":", which, "/"));
    };
    switch (node.kind) {
      case OpKind::variable: fail<UnimplementedError>("weft imports no variable inside a function, a branch or a loop");
      case OpKind::handle_op: return ops_.handle_op(node, inputs);
      case OpKind::call: return callee(0, inputs);
      case OpKind::branch_call: {
        const Operands arguments(inputs.begin() + 1, inputs.end());
        return BranchBuilder::build(inputs[0], node.def->op.ends_with("Case"), in.routine.callees.at(position).size(),
                                    [&](std::size_t side) { return callee(side, arguments); });
      }
      case OpKind::loop_call: {
        LoopParts loop{inputs,
                       {},
                       listed_shapes(*node.def, "output_shapes"),
                       [&](const Operands& variables) { return callee(0, variables); },
                       [&](const Operands& variables) { return callee(1, variables); }};
        for (std::size_t i = 0; i < inputs.size(); ++i)
          loop.is_invariant.push_back(in.routine.callees.at(position)[1]->passes_on(i));
        return LoopBuilder(loop, loop_types_[concat(in.place, position)]).build();
      }
      case OpKind::switch_op: return {Operands(switch_sides(*node.def), inputs[0])};
      default: return {inputs};
    }
  }

  Outcome call(const Routine& function, const Operands& arguments, std::string place) {
    if (arguments.size() != function.arguments)
      fail("its function takes ", function.arguments, " inputs, not ", arguments.size());
    Instance instance{function, arguments, Scoped<NamePrefix>::current(&graph_).text, std::move(place)};
    return build(instance, function.body);
  }

  /// One of TensorFlow 1's branches or loops.
  void build_blocks(Instance& in, const Step& step, bool is_top) {
    for (const std::size_t merge : step.merges) require_known_attributes(*in.routine.wiring[merge].def);
    const auto side = [&](std::size_t which) { return build(in, step.blocks[which]); };
    const auto branch = [&] {
      const Operand selector = in.operand(step.selector);
      return BranchBuilder::build(selector, !selector.is_handle() && selector.edge->dtype != DType::boolean,
                                  step.blocks.size(), side);
    };
    const Outcome outcome = step.is_loop ? build_frame(in, step) : branch();
    const Positions nodes = step.result_nodes();
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const Operand result = after(outcome.results[step.is_loop ? step.exits.at(nodes[i]) : i], outcome.effects);
      Built& built = in.built[nodes[i]] = {{result}, result.effect};
      if (is_top) give_name(built, in.full_name(nodes[i]) + '/', result.effect != nullptr);
    }
  }

  Outcome build_frame(Instance& in, const Step& step) {
    const auto block = [&](std::size_t which, const Operands& variables) {
      for (std::size_t i = 0; i < variables.size(); ++i)
        in.built[step.merges[i]] = {{variables[i]}, variables[i].effect};
      return build(in, step.blocks[which]);
    };
    const auto condition = [&](const Operands& variables) {
      Outcome outcome = block(0, variables);
      for (const std::size_t node : step.shared) {
        if (in.built[node].has_own_effect)
          fail<UnimplementedError>("both its condition and its body need node '", in.routine.wiring[node].def->name,
                                   "', which has an effect");
      }
      return outcome;
    };
    LoopParts loop{
        {}, step.is_invariant, {}, condition, [&](const Operands& variables) { return block(1, variables); }};
    for (const std::size_t merge : step.merges) loop.initial.push_back(in.operand(in.routine.wiring[merge].inputs[0]));
    return LoopBuilder(loop, loop_types_[concat(in.place, step.node)]).build();
  }

  /// A replaced tensor is known only if its node was needed all the same.
  void require_fitting_replacements() const {
    for (const auto& [original, argument] : plan_.graph.wiring.replaced()) {
      if (!top_.built.contains(original.node) || !top_.operand(original).is_tensor()) continue;
      const std::string name = concat(plan_.graph.wiring[original.node].def->name, ":", original.index);
      require_fit(tensor(argument), name, tensor(original)->dtype, tensor(original)->shape);
    }
  }

  const ImportPlan& plan_;
  LoopTypes& loop_types_;
  Options options_;
  GraphStore& graph_ = default_store();
  OpCaller ops_;
  Instance top_;
  /// The nodes before this one have had their memory taken from the limits.
  std::size_t counted_ = graph_.size();
};

}  // namespace weft::detail::tensorflow
