#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/compiler/instruction.hpp"
#include "weft/compiler/live_nodes.hpp"
#include "weft/graph/node_table.hpp"

namespace weft::detail {

/// Turns the live nodes of a stage into instructions. Variables are written in place, so where a later instruction
/// reads a value that a write has replaced, it adds a copy of the old value before that write.
class Lowerer {
 public:
  static Code lower(const Plan& plan, const Plan::Stage& stage, const LiveNodes& live, Resources& resources) {
    return std::move(Lowerer(plan, stage, live, resources).code_);
  }

 private:
  struct Prepared {
    const Op* op;
    Shape shape;
    List<std::size_t> layout;
    SlotRef result;
  };

  Lowerer(const Plan& plan, const Plan::Stage& stage, const LiveNodes& live, Resources& resources)
      : plan_(plan), stage_(stage), live_(live), resources_(resources) {
    for (const Edge edge : stage.imports)
      slot_of_[edge] = add_slot({.storage = Slot::Storage::port, .port = plan.ports.at(edge)});
    for (const Edge source : stage.sources) lower(*source->node, stage.begin);
    code_.instructions.reserve(live.count());
    for_each_node(plan.order, stage.begin, stage.end, [&](const Node& node, std::size_t at) {
      if (live.runs(node)) lower(node, at);
    });
    for (const Node* variable : variables_) {
      const std::size_t* last = plan.last_write.find(variable);
      if (last != nullptr && *last >= stage.end) overwritten_at_.add(current_.at(variable), stage.end);
    }
    for (const Edge edge : plan.results_of(stage)) {
      code_.results.push_back(read(edge));
      code_.slots[code_.results.back().index()].is_result = true;
    }
    insert_copies(stage.end);
  }

  int add_slot(const Slot& slot) {
    code_.slots.push_back(slot);
    return static_cast<int>(code_.slots.size()) - 1;
  }

  Slot& slot_at(int slot) { return code_.slots[static_cast<std::size_t>(slot)]; }

  void define(Edge edge, int slot) {
    if (!plan_.graph.is_fed(edge)) slot_of_[edge] = slot;
  }

  SlotRef produce(Edge edge, const Shape& shape) {
    const int slot = add_slot({.bytes = count_of(shape) * size_of(edge->dtype)});
    define(edge, slot);
    return {slot, edge->dtype, shape};
  }

  /// The slot of a variable after the writes so far.
  int current(const Node& variable) {
    if (!current_.contains(&variable)) {
      const std::size_t bytes = count_of(variable.output()->shape) * size_of(variable.output()->dtype);
      current_.add(&variable, add_slot({.storage = Slot::Storage::variable,
                                        .bytes = bytes,
                                        .variable = &variable,
                                        .is_unchecked = true,
                                        .is_fixed = resources_.fuses && plan_.is_fixed(variable, stage_)}));
      variables_.push_back(&variable);
    }
    return current_.at(&variable);
  }

  void require_initialized(int slot) {
    if (std::exchange(slot_at(slot).is_unchecked, false)) code_.required.push_back(static_cast<std::size_t>(slot));
  }

  /// A tensor's value. If a write has replaced it by now, that is a copy made just before the write.
  SlotRef read(Edge edge) {
    SlotRef value{slot_of_.at(edge), edge->dtype, live_.shape(edge)};
    require_initialized(value.slot);
    const std::size_t* write = overwritten_at_.find(value.slot);
    if (write == nullptr) return value;
    if (!copy_of_.contains(value.slot)) {
      const int copy = add_slot({.bytes = slot_at(value.slot).bytes});
      copy_of_.add(value.slot, copy);
      copies_.push_back({Map::copy(value.dtype), {edge->node}, {value}, {{copy, value.dtype, value.shape}}, *write});
    }
    value.slot = copy_of_.at(value.slot);
    return value;
  }

  /// For each input, the variable whose present value it is, or null.
  Nodes variables_among(const Edges& inputs) {
    Nodes variables(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const int* slot = slot_of_.find(inputs[i]);
      if (slot != nullptr && !overwritten_at_.contains(*slot)) variables[i] = slot_at(*slot).variable;
    }
    return variables;
  }

  /// An input that is used for its shape is fixed if the graph knows that.
  List<bool> fixed_inputs(const Node& node) {
    List<bool> fixed;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const int* slot = node.op->use(i) == Use::value ? slot_of_.find(node.inputs[i]) : nullptr;
      fixed.push_back(slot != nullptr ? slot_at(*slot).is_fixed
                                      : node.op->use(i) == Use::shape && node.inputs[i]->shape.is_fully_defined());
    }
    return fixed;
  }

  /// Whether a node gives the same in each run. Its kernel may leave out outputs that are not needed.
  bool repeats(const Node& node) {
    const auto all = [](const List<bool>& flags) { return !flags.contains(false); };
    const OpTraits& traits = node.traits();
    return traits.pure && !traits.fallible && !traits.dynamic && all(fixed_inputs(node)) &&
           all(live_.needed_outputs(node));
  }

  /// Makes a kernel's preparation an instruction of its own, and gives its result.
  SlotRef prepare(const Preparation& preparation, const Node& node, std::size_t position) {
    const SlotRef source = read(node.inputs[preparation.input]);
    List<Prepared>& earlier = prepared_[source.slot];
    for (const Prepared& other : earlier) {
      if (other.shape == source.shape && other.layout == preparation.layout && other.op->equals(*node.op))
        return other.result;
    }
    const SlotRef prepared{
        add_slot({.bytes = preparation.size * size_of(source.dtype)}), source.dtype, {preparation.size}};
    earlier.push_back({node.op.get(), source.shape, preparation.layout, prepared});
    const Call call{.run = preparation.run, .prepared_layout = preparation.layout};
    code_.add({call, {&node}, {source}, {prepared}, position}, true);
    return prepared;
  }

  WEFT_NO_DEVIRTUALIZE Kernel kernel_of(const Node& node, const Shapes& inputs, const Shapes& outputs) {
    try {
      const auto is_planned = [this](const Node* other) { return plan_.position.contains(other); };
      // A GPU has no use for weights that are packed for the CPU.
      const bool may_prepare = !resources_.accelerator || !resources_.accelerator->asks_for_gpu(node);
      return node.op->lower({node, inputs, outputs, resources_, live_.needed_outputs(node), is_planned,
                             variables_among(node.inputs), may_prepare ? fixed_inputs(node) : List<bool>(inputs.size()),
                             [this](Edge edge) { return slot_of_.contains(edge); }});
    } catch (Error& error) {
      node.blame(error);
      throw;
    }
  }

  void lower(const Node& node, std::size_t position) {
    if (const Node* replacement = live_.replacement_of(node)) return share_outputs(node, *replacement);
    if (const Region* region = live_.region_of(node)) return lower(*region, position);
    if (node.traits().is_variable) return define(node.output(), current(node));

    const Shapes inputs = live_.input_shapes(node);
    const Shapes outputs = infer_shapes(*node.op, inputs);
    Kernel kernel = kernel_of(node, inputs, outputs);
    if (kernel.kind == Kernel::Kind::literal) {
      // A rewrite's own constant is not fixed: its address, by which derived values know it, ends with the plan.
      const bool is_fixed = resources_.fuses && node.op->is<Const>() && &origin_of(node) == &node;
      const std::size_t bytes = is_fixed ? count_of(outputs[0]) * size_of(node.output()->dtype) : 0;
      return define(
          node.output(),
          add_slot(
              {.storage = Slot::Storage::op, .bytes = bytes, .address = kernel.literal.data, .is_fixed = is_fixed}));
    }
    if (kernel.kind == Kernel::Kind::alias) return define(node.output(), slot_of_.at(node.inputs[0]));
    if (kernel.kind == Kernel::Kind::nothing) {
      if (node.traits().yields_variable) define(node.output(), current(*node.inputs[0]->node));
      return;
    }
    Instruction instruction{
        .kernel = std::move(kernel), .nodes = {&node}, .position = position, .fallible = node.traits().fallible};
    // The node's own outputs go before the next slots of the variables that it writes.
    for (std::size_t i = 0; !node.traits().yields_variable && !node.traits().dynamic && i < outputs.size(); ++i)
      instruction.outputs.push_back(produce(node.output(i), outputs[i]));
    connect_inputs(instruction, node);
    if (node.traits().yields_variable) define(node.output(), instruction.outputs[0].slot);
    if (const Edge source = instruction.kernel.call.viewed_source) instruction.inputs.push_back(read(source));
    for (const Preparation& preparation : std::exchange(instruction.kernel.call.preparations, {}))
      instruction.inputs.push_back(prepare(preparation, node, position));
    code_.add(std::move(instruction), repeats(node));
  }

  void share_outputs(const Node& node, const Node& replacement) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (const int* slot = slot_of_.find(replacement.output(i))) define(node.output(i), *slot);
    }
  }

  void connect_inputs(Instruction& instruction, const Node& node) {
    const Call& call = instruction.kernel.call;
    // A loop reads each element before it writes it, so its values may be variables that it writes. Any other kernel
    // would see its own writes there, so for it the writes are noted first, and `read` gives a copy.
    const bool is_loop = instruction.kernel.kind == Kernel::Kind::map;
    List<SlotRef> inputs(node.inputs.size());
    for (const bool variables : {!is_loop, is_loop}) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Use use = node.op->use(i);
        if (variables && names_variable(use)) inputs[i] = access(instruction, *node.inputs[i]->node, use);
        const bool is_unread = call.unread_inputs.contains(i);
        if (!variables && use == Use::value && !is_unread) inputs[i] = read(node.inputs[i]);
        if (use == Use::shape) inputs[i].shape = live_.shape(node.inputs[i]);
      }
    }
    for (UndoSave& save : instruction.undo_saves) {
      if (!call.written_rows) break;
      save.rows_slot = inputs[*call.written_rows].slot;
      save.row_count = count_of(inputs[*call.written_rows].shape);
      save.row_bytes = call.written_row_bytes;
    }
    if (is_loop) inputs.remove_if([](const SlotRef& input) { return !input.is_used(); });
    instruction.inputs = std::move(inputs);
  }

  /// What a kernel reads of a variable; a write also adds the variable's next slot to the outputs.
  SlotRef access(Instruction& instruction, const Node& variable, Use use) {
    const int before = current(variable);
    const Edge edge = variable.output();
    if (use == Use::read || use == Use::update) require_initialized(before);
    if (writes_variable(use)) {
      Slot same_memory = slot_at(before);
      same_memory.is_unchecked = same_memory.is_unchecked && use == Use::borrow;
      const int after = current_[&variable] = add_slot(same_memory);
      if (use == Use::overwrite) instruction.initializes.push_back(static_cast<std::size_t>(after));
      // A branch or loop only borrows the variable: the instructions of its body save what they write.
      if (use != Use::borrow && plan_.needs_undo(instruction.position))
        instruction.undo_saves.push_back({static_cast<std::size_t>(after)});
      overwritten_at_.add(before, instruction.position);
      code_.replaced.add(after, before);
      instruction.writes = true;
      instruction.outputs.push_back({after, edge->dtype, edge->shape});
    }
    return use == Use::overwrite ? SlotRef{} : SlotRef{before, edge->dtype, edge->shape};
  }

  void lower(const Region& region, std::size_t position) {
    if (!lowered_.add(&region)) return;
    const LiveNodes::RegionUse& use = live_.use_of(region);
    Instruction instruction{.kernel = Map{region.table->loop}, .nodes = {}, .position = position, .region = &region};
    instruction.inputs.resize(region.inputs.size());
    instruction.outputs.resize(region.outputs.size());
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      if ((use.inputs >> i & 1U) != 0) instruction.inputs[i] = read(region.inputs[i]);
    }
    for (std::size_t j = 0; j < region.outputs.size(); ++j) {
      if ((use.outputs >> j & 1U) != 0)
        instruction.outputs[j] = produce(region.outputs[j], live_.shape(region.outputs[j]));
    }
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const Edge step = region.steps[i];
      if (step != nullptr && region.table->steps[i].op != nullptr && plan_.position.contains(step->node))
        instruction.nodes.push_back(step->node);
    }
    code_.add(std::move(instruction), true);
  }

  /// Puts each copy of an old value just before the instruction that overwrites it.
  void insert_copies(std::size_t stage_end) {
    if (copies_.empty()) return;
    Table<std::size_t, List<Instruction>> before;
    for (Instruction& copy : copies_) before[copy.position].push_back(std::move(copy));
    List<Instruction> merged;
    const auto take_copies = [&](std::size_t position) {
      if (!before.contains(position)) return;
      for (Instruction& copy : before[position]) merged.push_back(std::move(copy));
    };
    for (Instruction& instruction : code_.instructions) {
      take_copies(instruction.position);
      merged.push_back(std::move(instruction));
    }
    take_copies(stage_end);
    code_.instructions = std::move(merged);
  }

  const Plan& plan_;
  const Plan::Stage& stage_;
  const LiveNodes& live_;
  Resources& resources_;
  /// For each slot, its preparations so far, which all kernels that use the same weights share.
  Table<int, List<Prepared>> prepared_;
  Code code_;
  EdgeTable<int> slot_of_;
  NodeTable<int> current_;
  Nodes variables_;
  /// For a variable's slot, the position of the write that replaces it, and the slot of its copy.
  Table<int, std::size_t> overwritten_at_;
  Table<int, int> copy_of_;
  List<Instruction> copies_;
  Set<const Region*> lowered_;
};

}  // namespace weft::detail
