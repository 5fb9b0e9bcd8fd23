#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "weft/compiler/selection.hpp"
#include "weft/compiler/unit.hpp"
#include "weft/core/table.hpp"

namespace weft::detail {

/// The selected nodes of a stage as kernels on slots. It keeps every reader's value intact while variables are
/// written in place.
class Lowering {
 public:
  Lowering(const Plan& plan, const Plan::Stage& stage, const Selection& selection, Resources& resources)
      : plan_(plan), selection_(selection), resources_(resources) {
    for (const Edge edge : stage.imports) {
      views_[edge] = view_of(edge, add_slot({.home = Slot::Home::port, .port = plan.ports.at(edge)}));
    }
    for (const Edge variable : stage.variables) define(variable, current(*variable->node));
    for (std::size_t at = stage.begin; at < stage.end; ++at) {
      if (selection.runs(*plan.order[at])) lower(*plan.order[at], at);
    }
    for (const Node* variable : variables_) {
      const std::size_t* last = plan.last_write.find(variable);
      if (last != nullptr && *last >= stage.end) overwritten_.add(current_.at(variable), stage.end);
    }
    for (const Edge edge : &stage == &plan.stages.back() ? plan.request.fetches : stage.exports) {
      results.push_back(read(edge));
      slots[results.back().index()].outlives_stage = true;
    }
    merge_saves(stage.end);
  }

  std::vector<Slot> slots;
  std::vector<Unit> units;
  /// The stage's exports, or the fetches if it is the last.
  std::vector<View> results;
  /// The slots of the variables that must hold a value when the stage starts.
  std::vector<std::size_t> required;
  /// For each slot of a variable that a write made, the slot that it replaced.
  Table<int, int> replaced;

 private:
  int add_slot(const Slot& slot) {
    slots.push_back(slot);
    return static_cast<int>(slots.size()) - 1;
  }

  View view_of(Edge edge, int slot) const { return {slot, edge->dtype, selection_.shape(edge)}; }

  void define(Edge edge, int slot) {
    if (!plan_.is_fed(edge)) views_[edge] = view_of(edge, slot);
  }

  View produce(Edge edge, const Shape& shape) {
    const int slot = add_slot({.bytes = count_of(shape) * size_of(edge->dtype)});
    define(edge, slot);
    return {slot, edge->dtype, shape};
  }

  int current(const Node& variable) {
    if (!current_.contains(&variable)) {
      const std::size_t bytes = count_of(variable.output()->shape) * size_of(variable.output()->dtype);
      current_.add(&variable,
                   add_slot({.home = Slot::Home::variable, .bytes = bytes, .variable = &variable, .unchecked = true}));
      variables_.push_back(&variable);
    }
    return current_.at(&variable);
  }

  void require_value(int slot) {
    Slot& value = slots[static_cast<std::size_t>(slot)];
    if (std::exchange(value.unchecked, false)) required.push_back(static_cast<std::size_t>(slot));
  }

  /// A tensor's value. If a write has replaced it by now, that is a copy made just before the write.
  View read(Edge edge) {
    View view = views_.at(edge);
    require_value(view.slot);
    const std::size_t* write = overwritten_.find(view.slot);
    if (write == nullptr) return view;
    if (!saved_.contains(view.slot)) {
      const int copy = add_slot({.bytes = slots[view.index()].bytes});
      saved_.add(view.slot, copy);
      saves_.push_back({Map{copy_loop(view.dtype)}, {edge->node}, {view}, {{copy, view.dtype, view.shape}}, *write});
    }
    view.slot = saved_.at(view.slot);
    return view;
  }

  static Kernel kernel_of(const Binding& binding) {
    try {
      return binding.node.op->lower(binding);
    } catch (Error& error) {
      binding.node.blame(error);
      throw;
    }
  }

  void lower(const Node& node, std::size_t position) {
    if (const Region* region = selection_.region_of(node)) return lower(*region, position);
    if (node.traits().is_variable) return define(node.output(), current(node));

    const Shapes inputs = selection_.input_shapes(node);
    const Shapes outputs = node.op->infer(inputs);
    Unit unit{kernel_of({node, inputs, outputs, resources_, selection_.needed_outputs(node), plan_.position}), {&node}};
    unit.position = position;
    unit.fallible = node.traits().fallible;
    if (unit.kernel.kind == Kernel::Kind::literal) {
      return define(node.output(), add_slot({.home = Slot::Home::op, .address = unit.kernel.literal.data}));
    }
    if (unit.kernel.kind == Kernel::Kind::alias) return define(node.output(), views_.at(node.inputs[0]).slot);
    if (unit.kernel.kind == Kernel::Kind::nothing) {
      if (node.traits().yields_variable) define(node.output(), current(*node.inputs[0]->node));
      return;
    }
    connect_inputs(unit, node);
    if (node.traits().yields_variable) {
      define(node.output(), unit.outputs[0].slot);
    } else if (!node.traits().dynamic) {
      // The node's own outputs go before the next slots of the variables that it writes.
      for (std::size_t i = outputs.size(); i-- > 0;) {
        unit.outputs.insert(unit.outputs.begin(), produce(node.output(i), outputs[i]));
      }
    }
    units.push_back(std::move(unit));
  }

  void connect_inputs(Unit& unit, const Node& node) {
    // A loop reads each element before it writes it. Any other kernel must not see its own writes in a value.
    const bool is_loop = unit.kernel.kind == Kernel::Kind::map;
    std::vector<View> inputs(node.inputs.size());
    for (const bool variables : {!is_loop, is_loop}) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Use use = node.op->use(i);
        if (variables && names_variable(use)) inputs[i] = access(unit, *node.inputs[i]->node, use);
        if (!variables && use == Use::value) inputs[i] = read(node.inputs[i]);
      }
    }
    if (is_loop) std::erase_if(inputs, [](const View& view) { return !view.is_used(); });
    unit.inputs = std::move(inputs);
  }

  /// What a kernel reads of a variable; a write also adds the variable's next slot to the outputs.
  View access(Unit& unit, const Node& variable, Use use) {
    const int before = current(variable);
    const Edge edge = variable.output();
    if (use == Use::read || use == Use::update) require_value(before);
    if (writes_variable(use)) {
      Slot same_memory = slots[static_cast<std::size_t>(before)];
      same_memory.unchecked = same_memory.unchecked && use == Use::borrow;
      const int after = current_[&variable] = add_slot(same_memory);
      if (use == Use::overwrite) unit.initializes.push_back(static_cast<std::size_t>(after));
      overwritten_.add(before, unit.position);
      replaced.add(after, before);
      unit.writes = true;
      unit.outputs.push_back({after, edge->dtype, edge->shape});
    }
    return use == Use::overwrite ? View{} : View{before, edge->dtype, edge->shape};
  }

  void lower(const Region& region, std::size_t position) {
    if (!lowered_.add(&region)) return;
    const Selection::RegionUse& use = selection_.use_of(region);
    Unit unit{Map{region.table->loop}, {}};
    unit.position = position;
    unit.region = &region;
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      unit.inputs.push_back((use.inputs >> i & 1U) != 0 ? read(region.inputs[i]) : View{});
    }
    for (std::size_t j = 0; j < region.outputs.size(); ++j) {
      const Edge output = region.outputs[j];
      unit.outputs.push_back((use.outputs >> j & 1U) != 0 ? produce(output, selection_.shape(output)) : View{});
    }
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const Edge step = region.steps[i];
      if (step != nullptr && region.table->steps[i].op != nullptr && plan_.position.contains(step->node)) {
        unit.nodes.push_back(step->node);
      }
    }
    units.push_back(std::move(unit));
  }

  /// Puts each copy of an old value just before the kernel that overwrites it.
  void merge_saves(std::size_t stage_end) {
    if (saves_.empty()) return;
    Table<std::size_t, std::vector<Unit>> before;
    for (Unit& save : saves_) before[save.position].push_back(std::move(save));
    std::vector<Unit> merged;
    const auto take_saves = [&](std::size_t position) {
      for (Unit& save : before[position]) merged.push_back(std::move(save));
    };
    for (Unit& unit : units) {
      take_saves(unit.position);
      merged.push_back(std::move(unit));
    }
    take_saves(stage_end);
    units = std::move(merged);
  }

  const Plan& plan_;
  const Selection& selection_;
  Resources& resources_;
  Table<Edge, View> views_;
  Table<const Node*, int> current_;
  Nodes variables_;
  Table<int, std::size_t> overwritten_;
  Table<int, int> saved_;
  std::vector<Unit> saves_;
  Set<const Region*> lowered_;
};

}  // namespace weft::detail
