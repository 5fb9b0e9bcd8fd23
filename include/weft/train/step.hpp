#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include "weft/backend/cpu/elementwise/finite.hpp"

#include "weft/graph/control.hpp"
#include "weft/train/row_update.hpp"
#include "weft/variable/statistics.hpp"
#include "weft/variable/variable_ops.hpp"

namespace weft::detail {

/// Whether every element of its inputs is finite.
class AllFinite final : public Op {
 public:
  AllFinite() : Op("AllFinite", {DType::boolean}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const bool is_float = binding.node.inputs[0]->dtype == DType::float32;
    return Call{[is_float, shapes = binding.inputs](const Frame& frame) {
      bool finite = true;
      for (std::size_t i = 0; finite && i < shapes.size(); ++i) {
        finite = is_float ? all_finite(frame.input<float>(i), count_of(shapes[i]), frame.pool)
                          : all_finite(frame.input<double>(i), count_of(shapes[i]), frame.pool);
      }
      *frame.output<bool>() = finite;
    }};
  }
};

/// The second input or the third, which have one shape, as the first, a scalar, says.
class Choose final : public Op {
 public:
  explicit Choose(DType dtype) : Op("Choose", {dtype}, {.elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[1].merge_with(inputs[2])}; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Map{{size_of(dtypes[0]) == 4 ? &choose<4> : &choose<8>}};
  }

 private:
  template <std::size_t ItemSize> static void choose(std::size_t count, const LoopInput* inputs, void* const* outputs) {
    copy_items<ItemSize>(count, inputs + (*static_cast<const bool*>(inputs[0].data) ? 1 : 2), outputs);
  }
};

/// Adds 1 to an integer variable if its second input says so.
class CountStep final : public Op {
 public:
  explicit CountStep(DType dtype) : Op("AssignAdd", {dtype}, {.uses = {Use::update}, .yields_variable = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (count_of(inputs[0]) != 1 || (dtypes[0] != DType::int32 && dtypes[0] != DType::int64))
      fail("a global step must be one int32 or int64, not ", to_string(dtypes[0]), " ", inputs[0]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[is_wide = dtypes[0] == DType::int64](const Frame& frame) {
      if (!*frame.input<bool>(1)) return;
      if (is_wide) ++*frame.variable<std::uint64_t>(0);
      if (!is_wide) ++*frame.variable<std::uint32_t>(0);
    }};
  }
};

/// The writes of one step of an optimizer, in the default graph. They all happen, or none does.
class TrainingStep {
 public:
  void take_only_if_finite(const Edges& gradients) {
    Edges values;
    for (const Edge gradient : gradients) {
      const auto rows = row_gradient(gradient);
      values.push_back(rows ? rows->values : gradient);
    }
    taken_ = add_node(make_op<AllFinite>(), std::move(values), {}).output();
  }

  void assign(Edge variable, Edge value) {
    if (taken_ != nullptr) value = unless_skipped(value, read_variable(variable, {}));
    writes_.push_back(add_assign(variable, value, {})->node);
  }

  void update_rows(Loop loop, Edges variables, const RowGradient& rows, const Edges& scalars, bool all_rows) {
    OpPtr op = make_op<UpdateRows>(loop, variables.size(), all_rows);
    Edges inputs = std::move(variables);
    inputs.insert(inputs.end(), {rows.values, rows.indices, is_taken()});
    inputs.insert(inputs.end(), scalars.begin(), scalars.end());
    writes_.push_back(&add_node(default_store(), std::move(op), std::move(inputs), {}, rows.control_inputs));
  }

  /// These assignments exist already and users may run them too, so a skipped step takes them back.
  void update_statistics_behind(const Edges& causes) {
    Set<Edge> seen;
    for (const MovingStatistics& statistics : statistics_behind(causes)) {
      for (const Edge trigger : statistics.triggers) writes_.push_back(trigger->node);
      for (std::size_t i = 0; i < statistics.assignments.size(); ++i) {
        const Node& assignment = *statistics.assignments[i]->node;
        // A gradient may do without the branch or loop that it differentiates, but the loss does not.
        if (!is_visible(assignment)) writes_.push_back(causes[0]->node);
        if (taken_ != nullptr && seen.add(assignment.inputs[0]))
          take_back_if_skipped(assignment, statistics.earlier[i]);
      }
    }
  }

  void count(Edge global_step, Location where) {
    writes_.push_back(&add_node(make_op<CountStep>(global_step->dtype), {global_step, is_taken()}, where));
  }

  Operation finish(Name name) {
    return Operation(add_node(default_store(), make_op<NoOp>(), {}, name, std::move(writes_)));
  }

 private:
  /// A step within a loop goes back to the value before this step, and any other to that before the run.
  void take_back_if_skipped(const Node& assignment, Edge earlier) {
    const Edge variable = assignment.inputs[0];
    const bool is_in_my_body = assignment.body != nullptr && is_visible(assignment);
    const Scoped<ControlInputs> value_before_the_run(assignment.graph, {});
    writes_.push_back(
        add_assign(variable, unless_skipped(read_variable(variable, {}), is_in_my_body ? earlier : variable), {})
            ->node);
  }

  Edge is_taken() const { return taken_ != nullptr ? taken_ : add_scalar(default_store(), DType::boolean, 1); }

  Edge unless_skipped(Edge value, Edge otherwise) const {
    return add_node(make_op<Choose>(value->dtype), {taken_, value, otherwise}, {}).output();
  }

  Edge taken_ = nullptr;
  Nodes writes_;
};

}  // namespace weft::detail
