#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/ops/loop_gradient.hpp"
#include "weft/ops/loop_op.hpp"
#include "weft/session/loop_run.hpp"

namespace weft::detail {

/// The one op behind `while_loop`, `scan` and `map_fn`. It takes carries, sequences and captures, and gives the last
/// carries and the stacks.
class LoopOp final : public Op {
 public:
  LoopOp(LoopSpec spec, Captures captures)
      : Op(spec.condition ? "While" : "Scan", output_dtypes(spec), captures.traits(spec.body.parameters.size())),
        spec_(std::move(spec)),
        captures_(std::move(captures)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes shapes;
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      const Shape& next = spec_.body.results[i]->shape;
      shapes.push_back(spec_.varies(i) ? spec_.body.parameters[i]->shape : inputs[i]);
      if (!shapes.back().is_compatible_with(next)) refuse_shape_change(i, shapes.back(), next);
    }
    Shape steps{None};
    for (std::size_t i = spec_.carries; i < spec_.body.parameters.size(); ++i) {
      if (inputs[i].rank() == 0) fail("a sequence needs a first axis, but has shape ", inputs[i]);
      if (!steps.is_compatible_with({inputs[i][0]}))
        fail("the sequences have ", steps[0], " and ", inputs[i][0], " steps");
      steps = steps.merge_with({inputs[i][0]});
    }
    for (const Edge stacked : spec_.stacked()) {
      const bool is_result = shapes.size() < spec_.body.results.size();
      if (spec_.is_joined(shapes.size())) {
        shapes.push_back(stacked->shape.with(0, None));
      } else {
        shapes.push_back(is_result ? join_shapes(steps, stacked->shape) : Shape::unknown());
      }
    }
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[loop = share(new LoopRun(spec_, captures_, binding))](const Frame& frame) { loop->run(frame); }};
  }

  void gradient(Backward& backward) const override {
    if (spec_.differentiable) LoopGradient(spec_, captures_, backward).give();
  }

  List<const Subgraph*> bodies() const override {
    if (spec_.condition) return {&spec_.body, &*spec_.condition};
    return {&spec_.body};
  }

  const LoopSpec& spec() const { return spec_; }

 private:
  static List<DType> output_dtypes(const LoopSpec& spec) {
    List<DType> list;
    for (std::size_t i = 0; i < spec.carries; ++i) list.push_back(spec.body.parameters[i]->dtype);
    for (const Edge stacked : spec.stacked())
      list.push_back(spec.is_boxed(list.size() - spec.carries) ? DType::variant : stacked->dtype);
    return list;
  }

  LoopSpec spec_;
  Captures captures_;
};

WEFT_INLINE const LoopSpec* loop_of(const Op& op) {
  return op.is<LoopOp>() ? &static_cast<const LoopOp&>(op).spec() : nullptr;
}

WEFT_INLINE const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name) {
  const Captures captures = spec.condition ? Captures{&spec.body, &*spec.condition} : Captures{&spec.body};
  Edges inputs = std::move(carries_and_sequences);
  inputs.insert(inputs.end(), captures.edges.begin(), captures.edges.end());
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, make_op<LoopOp>(std::move(spec), captures), std::move(inputs), name, captures.control_inputs);
}

}  // namespace weft::detail
