#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/all_finite.hpp"
#include "weft/train/row_update.hpp"
#include "weft/train/step.hpp"
#include "weft/variable/statistics.hpp"
#include "weft/variable/variable_ops.hpp"

namespace weft::detail {

template <> class OpFor<Choose> final : public OpWith<Choose> {
 public:
  explicit OpFor(const Choose& given) : OpWith(given, "Choose", {given.dtype}, {.elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[1].merge_with(inputs[2])}; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Map{{size_of(dtypes[0]) == 4 ? &choose<4> : &choose<8>}};
  }

 private:
  template <std::size_t ItemSize> static void choose(std::size_t count, const LoopInput* inputs, void* const* outputs) {
    copy_items<ItemSize>(count, inputs + (*static_cast<const bool*>(inputs[0].data) ? 1 : 2), outputs);
  }
};

template <> class OpFor<CountStep> final : public OpWith<CountStep> {
 public:
  explicit OpFor(const CountStep& given)
      : OpWith(given, "AssignAdd", {given.dtype}, {.uses = {Use::update}, .yields_variable = true}) {}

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

WEFT_INLINE void TrainingStep::take_only_if_finite(const Edges& gradients) {
  Edges values;
  for (const Edge gradient : gradients) {
    const auto rows = row_gradient(gradient);
    values.push_back(rows ? rows->values : gradient);
  }
  OpPtr op = visit_dtype(values[0]->dtype, floating_dtypes, []<class T>(T /*zero*/) { return op_for<T>(AllFinite{}); });
  taken_ = add_node(std::move(op), std::move(values), {}).output();
}

WEFT_INLINE void TrainingStep::assign(Edge variable, Edge value) {
  if (taken_ != nullptr) value = unless_skipped(value, read_variable(variable, {}));
  writes_.push_back(add_assign(variable, value, {})->node);
}

WEFT_INLINE void TrainingStep::update_rows(const FormulaTable& rule, Edges variables, const RowGradient& rows,
                                           const Edges& scalars, bool all_rows) {
  OpPtr op = make_op<UpdateRows>(rule, variables.size(), all_rows);
  Edges inputs = std::move(variables);
  inputs.insert(inputs.end(), {rows.values, rows.indices, is_taken()});
  inputs.insert(inputs.end(), scalars.begin(), scalars.end());
  writes_.push_back(&add_node(default_store(), std::move(op), std::move(inputs), {}, rows.control_inputs));
}

WEFT_INLINE void TrainingStep::update_statistics_behind(const Edges& causes) {
  Set<Edge> seen;
  for (const MovingStatistics& statistics : statistics_behind(causes)) {
    for (const Edge trigger : statistics.triggers) writes_.push_back(trigger->node);
    for (std::size_t i = 0; i < statistics.assignments.size(); ++i) {
      const Node& assignment = *statistics.assignments[i]->node;
      // A gradient may do without the branch or loop that it differentiates, but the loss does not.
      if (!is_visible(assignment)) writes_.push_back(causes[0]->node);
      if (taken_ != nullptr && seen.add(assignment.inputs[0])) take_back_if_skipped(assignment, statistics.earlier[i]);
    }
  }
}

WEFT_INLINE void TrainingStep::count(Edge global_step, Location where) {
  writes_.push_back(&add_node(op_for(CountStep{global_step->dtype}), {global_step, is_taken()}, where));
}

WEFT_INLINE Operation TrainingStep::finish(Name name) {
  return Operation(add_node(default_store(), op_for(NoOp{}), {}, name, std::move(writes_)));
}

WEFT_INLINE void TrainingStep::take_back_if_skipped(const Node& assignment, Edge earlier) {
  const Edge variable = assignment.inputs[0];
  const bool is_in_my_body = assignment.body != nullptr && is_visible(assignment);
  const Scoped<ControlInputs> value_before_the_run(assignment.graph, {});
  writes_.push_back(
      add_assign(variable, unless_skipped(read_variable(variable, {}), is_in_my_body ? earlier : variable), {})->node);
}

WEFT_INLINE Edge TrainingStep::is_taken() const {
  return taken_ != nullptr ? taken_ : add_scalar(default_store(), DType::boolean, 1);
}

WEFT_INLINE Edge TrainingStep::unless_skipped(Edge value, Edge otherwise) const {
  return add_node(op_for(Choose{value->dtype}), {taken_, value, otherwise}, {}).output();
}

}  // namespace weft::detail
