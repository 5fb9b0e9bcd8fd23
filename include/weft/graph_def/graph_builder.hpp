#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/walk.hpp"
#include "weft/graph_def/control_builder.hpp"
#include "weft/graph_def/import_plan.hpp"
#include "weft/graph_def/node_names.hpp"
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
        state_{plan.limits, plan.producer},
        top_{plan.graph, {}, options_.prefix, ""} {
    const Scoped<Site> site(&graph_, {options_.where});
    for (const auto& [name, edge] : replacements) top_.arguments.push_back({edge});
    // The file's names are set aside, so that no helper node takes one.
    for (const std::size_t node : named_nodes(plan.graph)) graph_.unique_name(full_name(top_, node));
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
    const Operand& found = operand(top_, ref);
    if (!found.is_tensor())
      fail("'", plan_.graph.wiring[ref.node].def->name, "' gives a list or a handle, not a tensor");
    return found.edge;
  }

 private:
  struct Built {
    Operands outputs{};
    /// What to wait for so that the effects of the node, and of all before it, have happened.
    const Node* effect = nullptr;
    /// The node that has the file's name, if there is one.
    const Node* named = nullptr;
    bool has_own_effect = false;
  };

  /// One copy of a graph or function.
  struct Instance {
    const Routine& routine;
    Operands arguments;
    std::string prefix;
    /// The positions of the calls that lead to it.
    std::string place;
    std::unordered_map<std::size_t, Built> built{};
  };

  static std::string full_name(const Instance& in, std::size_t node) {
    return in.prefix + in.routine.wiring[node].def->name;
  }

  static const Operand& operand(const Instance& in, TensorRef ref) {
    if (ref.is_argument()) return in.arguments[ref.index];
    const std::string& name = in.routine.wiring[ref.node].def->name;
    const auto found = in.built.find(ref.node);
    if (found == in.built.end()) fail("node '", name, "' depends on itself");
    const Operands& outputs = found->second.outputs;
    if (ref.index < outputs.size()) return outputs[ref.index];
    fail<NotFoundError>("there is no tensor '", name, ":", ref.index, "', since weft gives that node ", outputs.size(),
                        " outputs");
  }

  static Operands operands(const Instance& in, const std::vector<TensorRef>& refs) {
    Operands all;
    all.reserve(refs.size());
    for (const TensorRef ref : refs) all.push_back(operand(in, ref));
    return all;
  }

  static Nodes collect(const Instance& in, const Positions& nodes, const Node* Built::* member) {
    Nodes all;
    for (const std::size_t node : nodes) {
      const auto found = in.built.find(node);
      if (found != in.built.end() && found->second.*member != nullptr) all.push_back(found->second.*member);
    }
    return all;
  }

  Outcome build(Instance& in, const Block& block) {
    for (const Step& step : block.steps) build(in, step, false);
    return {operands(in, block.results), collect(in, block.controls, &Built::effect)};
  }

  void build(Instance& in, const Step& step, bool is_top) {
    const WiredNode& node = in.routine.wiring[step.node];
    if (node.kind == OpKind::merge && step.blocks.empty()) return;  // a loop's variable
    with_place(concat("cannot import ", node.def->op, " '", node.def->name, "'"), [&] {
      const std::string name = full_name(in, step.node);
      const Scoped<NamePrefix> scope(&graph_, {(is_top ? name : graph_.unique_name(name)) + '/'});
      if (const std::optional<Operand> stored = is_top ? options_.stored(step.node) : std::nullopt) {
        in.built[step.node] = {{*stored}};
      } else if (step.blocks.empty()) {
        in.built[step.node] = build_node(in, step.node, is_top);
      } else {
        build_blocks(in, step, is_top);
      }
      take_memory("a node", sizeof(Built) + name.size(), state_.limits);
      take_memory_of_nodes(graph_, std::exchange(counted_, graph_.size()), state_.limits);
    });
  }

  Built build_node(Instance& in, std::size_t position, bool is_top) {
    const Wiring& wiring = in.routine.wiring;
    const WiredNode& node = wiring[position];
    const bool is_switch = node.kind == OpKind::switch_op;
    Operands inputs = operands(in, is_switch ? std::vector{node.inputs[0]} : node.inputs);
    Nodes waits = collect(in, node.controls, &Built::effect);
    if (is_switch && !wiring.is_loop_switch(position)) waits.push_back(operand(in, node.inputs[1]).effect);
    bool follows_effect = false, are_plain = true;
    for (const Operand& input : inputs) {
      if (input.is_handle()) waits.push_back(input.effect);
      follows_effect = follows_effect || input.effect != nullptr;
      are_plain = are_plain && input.is_tensor() && input.variable == nullptr;
    }
    std::erase(waits, nullptr);
    follows_effect = follows_effect || !waits.empty();

    const bool is_identity = node.kind == OpKind::identity;
    const bool is_row =
        node.kind == OpKind::row || (is_top && is_identity && are_plain && plan_.ops.contains(node.def->op));
    ControlInputs scoped = Scoped<ControlInputs>::current(&graph_);
    scoped.rereads_variables = scoped.rereads_variables && !scoped.nodes.empty();
    for (const Nodes& more : {waits, is_top && is_row ? collect(in, node.controls, &Built::named) : Nodes{}})
      scoped.nodes.insert(scoped.nodes.end(), more.begin(), more.end());
    const Scoped<ControlInputs> after_controls(&graph_, std::move(scoped));

    const std::size_t first = graph_.size();
    for (Operand& input : inputs) {
      if (input.is_assigned && !input.is_handle() && !waits.empty()) input.edge = read_variable(input.variable, {});
    }
    Outcome outcome = is_row ? apply_row(node, inputs) : apply(in, position, inputs);
    const bool has_own_effect = is_row && has_effect(*node.def, first);
    if (is_row && (is_top || outcome.results.empty() || has_own_effect)) {
      Built built{std::move(outcome.results), nullptr, nullptr, has_own_effect};
      give_name(built, Scoped<NamePrefix>::current(&graph_).text, follows_effect || has_own_effect);
      return built;
    }
    Built built = settle(std::move(outcome), waits, follows_effect, first);
    if (is_top && (is_identity || (options_.names_all && node.kind < OpKind::switch_op)))
      give_name(built, full_name(in, position) + '/', built.effect != nullptr);
    return built;
  }

  /// Makes the results wait for the effects. Those that are nodes from `first` on already wait for the `waits`.
  static Built settle(Outcome outcome, const Nodes& waits, bool follows_effect, std::size_t first) {
    Nodes all = outcome.effects;
    all.insert(all.end(), waits.begin(), waits.end());
    Nodes effects = outcome.results.empty() ? all : Nodes{};
    for (Operand& result : outcome.results) {
      const bool is_new = !result.is_handle() && result.edge->node->id >= first;
      if (is_new && follows_effect) result.effect = result.edge->node;
      result = after(result, is_new ? outcome.effects : all);
      effects.push_back(result.effect);
    }
    return {std::move(outcome.results), join_effects(std::move(effects))};
  }

  void give_name(Built& built, const std::string& name, bool has_effect) {
    Edges edges;
    for (const Operand& output : built.outputs) edges.push_back(output.edge);
    if (std::count(edges.begin(), edges.end(), nullptr) != 0) return;  // a handle has no node
    built.named = &named_node(graph_, edges, {name, options_.where},
                              built.effect != nullptr && edges.empty() ? Nodes{built.effect} : Nodes{});
    built.effect = has_effect ? built.named : nullptr;
    for (std::size_t i = 0; i < edges.size(); ++i) {
      built.outputs[i].edge = built.named->output(i);
      built.outputs[i].effect = built.effect;
    }
  }

  /// Whether it shows if the nodes that a row added from `first` on do not run.
  bool has_effect(const NodeDef& def, std::size_t first) const {
    for (std::size_t id = first; id < graph_.size(); ++id) {
      const Node& node = graph_.node(id);
      if (node.traits().stateful || writes_variables(node) || (node.outputs.empty() && !node.op->is<NoOp>()))
        return true;
    }
    return def.op.starts_with("CheckNumerics");
  }

  ImportedNode imported(const WiredNode& node, const Operands& inputs) {
    std::vector<AnyTensor> tensors;
    for (const Operand& input : inputs) tensors.push_back(Handles::wrap(input.edge));
    const Name name(Scoped<NamePrefix>::find(&graph_)->text, options_.where);
    return {*node.def, std::move(tensors), name, state_, std::max<std::size_t>(node.outputs_read, 1)};
  }

  Outcome apply_row(const WiredNode& node, const Operands& inputs) {
    if (!std::all_of(inputs.begin(), inputs.end(), std::mem_fn(&Operand::is_tensor)))
      fail<UnimplementedError>("weft has this op only for tensors, not for lists or handles");
    Outcome outcome;
    for (const Edge edge : edges_of(plan_.ops.at(node.def->op)(imported(node, inputs)).tensors, options_.where))
      outcome.results.push_back({edge});
    if (outcome.results.size() > 1 && !is_list_output(node.output_name))
      refuse_output_name(node.def->op, node.output_name);
    if (!inputs.empty()) recover_ranks(*node.def, outcome.results);
    return outcome;
  }

  static Shapes listed_shapes(const NodeDef& node, const char* key) {
    return node.attr.contains(key) ? attribute<Shapes>(node, key) : Shapes{};
  }

  /// Some files note the shapes that TensorFlow knew, also from calls of `set_shape`, which leave no other trace.
  static void recover_ranks(const NodeDef& node, const Operands& results) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (results[i].is_handle() || results[i].edge->shape.has_rank()) continue;
      const Shapes shapes = listed_shapes(node, "_output_shapes");
      if (i < shapes.size()) refine_shape(results[i].edge, shapes[i], {});
      if (shapes.empty()) return;
    }
  }

  Outcome apply(Instance& in, std::size_t position, const Operands& inputs) {
    const WiredNode& node = in.routine.wiring[position];
    require_known_attributes(*node.def);
    const auto callee = [&](std::size_t which, const Operands& arguments) {
      return call(*in.routine.callees.at(position)[which], arguments, concat(in.place, position, ":", which, "/"));
    };
    switch (node.kind) {
      case OpKind::variable: fail<UnimplementedError>("weft imports no variable inside a function, a branch or a loop");
      case OpKind::handle_op: {
        Outcome outcome = handle_ops().at(node.def->op)(HandleNode(imported(node, inputs), inputs));
        recover_ranks(*node.def, outcome.results);
        return outcome;
      }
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
      const Operand selector = operand(in, step.selector);
      return BranchBuilder::build(selector, !selector.is_handle() && selector.edge->dtype != DType::boolean,
                                  step.blocks.size(), side);
    };
    const Outcome outcome = step.is_loop ? build_frame(in, step) : branch();
    const Positions nodes = step.result_nodes();
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const Operand result = after(outcome.results[step.is_loop ? step.exits.at(nodes[i]) : i], outcome.effects);
      Built& built = in.built[nodes[i]] = {{result}, result.effect};
      if (is_top) give_name(built, full_name(in, nodes[i]) + '/', result.effect != nullptr);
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
    for (const std::size_t merge : step.merges) loop.initial.push_back(operand(in, in.routine.wiring[merge].inputs[0]));
    return LoopBuilder(loop, loop_types_[concat(in.place, step.node)]).build();
  }

  /// A replaced tensor is known only if its node was needed all the same.
  void require_fitting_replacements() const {
    for (const auto& [original, argument] : plan_.graph.wiring.replaced()) {
      if (!top_.built.contains(original.node) || !operand(top_, original).is_tensor()) continue;
      const std::string name = concat(plan_.graph.wiring[original.node].def->name, ":", original.index);
      require_fit(tensor(argument), name, tensor(original)->dtype, tensor(original)->shape);
    }
  }

  const ImportPlan& plan_;
  LoopTypes& loop_types_;
  Options options_;
  GraphStore& graph_ = default_store();
  ImportState state_;
  Instance top_;
  /// The nodes before this one have had their memory taken from the limits.
  std::size_t counted_ = graph_.size();
};

}  // namespace weft::detail::tensorflow
