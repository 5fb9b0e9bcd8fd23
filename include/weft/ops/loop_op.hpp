#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>
#include "weft/ops/touched_rows.hpp"

#include "weft/graph/replay.hpp"
#include "weft/ops/described.hpp"
#include "weft/ops/loop_kernel.hpp"

namespace weft::detail {

WEFT_NO_DANGLING inline const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name);

/// Adds a parameter for one step's slice of a sequence.
inline Edge slice_parameter(BodyBuilder& builder, Edge sequence) {
  return builder.parameter(sequence->dtype,
                           sequence->shape.rank() > 0 ? without_axis(sequence->shape, 0) : Shape::unknown());
}

/// The one op behind `while_loop` and `scan`. It takes carries, sequences and captures, and gives the last carries
/// and the stacks.
class LoopOp final : public Op, public Described {
 public:
  LoopOp(LoopSpec spec, Captures captures)
      : Op(spec.condition ? "While" : "Scan", output_dtypes(spec), captures.traits(spec.body.parameters.size())),
        spec_(std::move(spec)),
        captures_(std::move(captures)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes shapes;
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      const Shape& next = spec_.body.results[i]->shape;
      if (!inputs[i].is_compatible_with(next))
        fail("loop variable ", i, " changes its shape from ", inputs[i], " to ", next);
      shapes.push_back(inputs[i]);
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
      shapes.push_back(is_result ? join_shapes(steps, stacked->shape) : Shape::unknown());
    }
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{
        [loop = std::make_shared<LoopRun>(spec_, captures_, binding)](const Frame& frame) { loop->run(frame); }};
  }

  /// A loop in the other direction. It carries the gradients of the carries and the sums of those of the captures,
  /// and stacks those of the sequences.
  void gradient(Backward& backward) const override {
    if (!spec_.differentiable) return;
    const Node& node = backward.node();
    const std::size_t parameters = spec_.body.parameters.size();
    std::vector<std::size_t> carried, summed, sliced;  // positions among the inputs
    for (std::size_t i = 0; i < parameters + captures_.edges.size(); ++i) {
      if (i < spec_.carries ? is_floating(node.inputs[i]->dtype) : backward.wants(i)) {
        (i < spec_.carries ? carried : i < parameters ? sliced : summed).push_back(i);
      }
    }
    Edges inputs;
    for (const std::size_t i : carried)
      inputs.push_back(backward.upstream_edge(i) != nullptr ? backward.upstream_edge(i) : full_like(node.inputs[i], 0));
    for (const std::size_t i : summed) inputs.push_back(full_like(node.inputs[i], 0));

    LoopSpec reverse{.body = {}, .carries = inputs.size(), .reverse = !spec_.reverse};
    std::vector<bool> connected(node.inputs.size());
    std::vector<std::size_t> marked;
    reverse.body = reverse_body(backward, {carried, summed, sliced}, inputs, connected, marked);
    for (const std::size_t i : marked) inputs.insert(inputs.begin(), uniform_marks(node.inputs[i], false));
    reverse.carries += marked.size();

    const Node& loop = add_loop(std::move(reverse), std::move(inputs), {});
    std::size_t output = marked.size();
    for (const auto* positions : {&carried, &summed, &sliced}) {
      for (const std::size_t i : *positions) {
        Edge gradient = loop.output(output++);
        if (const auto found = std::find(marked.rbegin(), marked.rend(), i); found != marked.rend())
          gradient =
              by_touched_rows(gradient, loop.output(static_cast<std::size_t>(found - marked.rbegin())), node.inputs[i]);
        if (i < spec_.carries || connected[i]) backward.give(i, gradient);
      }
    }
  }

  std::vector<const Subgraph*> bodies() const override {
    if (spec_.condition) return {&spec_.body, &*spec_.condition};
    return {&spec_.body};
  }

 private:
  struct Sources {
    const std::vector<std::size_t>&carried, &summed, &sliced;
  };

  /// Builds one step of the reverse loop, and adds the sequences that it reads to `inputs`. For each embedding that it
  /// lists as `marked`, it puts a carry of the touched rows in front of the others.
  Subgraph reverse_body(const Backward& backward, const Sources& of, Edges& inputs, std::vector<bool>& connected,
                        std::vector<std::size_t>& marked) const {
    const Node& node = backward.node();
    const std::size_t parameters = spec_.body.parameters.size();
    const std::size_t results = spec_.body.results.size();
    BodyBuilder builder(*node.graph);
    Edges upstream(results);
    Edges sums;
    for (const std::size_t i : of.carried)
      upstream[i] = builder.parameter(node.inputs[i]->dtype, node.inputs[i]->shape);
    for (const std::size_t i : of.summed)
      sums.push_back(builder.parameter(node.inputs[i]->dtype, node.inputs[i]->shape));
    const auto slice_of = [&](Edge sequence) {
      return sequence == nullptr ? nullptr : slice_parameter(builder, inputs.emplace_back(sequence));
    };

    Edges arguments, saved;
    for (std::size_t i = 0; i < parameters; ++i) {
      arguments.push_back(slice_of(i < spec_.carries ? node.output(results + i) : node.inputs[i]));
      refine_shape(arguments.back(), spec_.body.parameters[i]->shape, node.location);
    }
    for (std::size_t i = results + spec_.carries; i < dtypes.size(); ++i) {
      const DType dtype = spec_.body.unrepeatable[saved.size()]->dtype;
      saved.push_back(slice_of(node.output(i)));
      if (spec_.is_packed(i - spec_.carries))
        saved.back() = add_node(make_op<UnpackValue>(dtype), {saved.back()}, {}).output();
    }
    for (std::size_t i = spec_.carries; i < results; ++i) upstream[i] = slice_of(backward.upstream_edge(i));
    const auto first_capture = node.inputs.begin() + static_cast<std::ptrdiff_t>(parameters);
    const BodyCopy copy(builder, spec_.body, captures_, {first_capture, first_capture + std::ssize(captures_.edges)},
                        arguments, saved);

    std::vector<std::size_t> positions = of.carried;
    positions.insert(positions.end(), of.summed.begin(), of.summed.end());
    positions.insert(positions.end(), of.sliced.begin(), of.sliced.end());
    Edges sources;
    for (const std::size_t i : positions)
      sources.push_back(i < parameters ? arguments[i] : copy.inner_captures[i - parameters]);
    Edges next = copy.differentiate(upstream, sources);
    Edges all_marks;
    for (std::size_t k = 0; k < next.size(); ++k) {
      const std::size_t i = positions[k];
      if (const Edge marks = i >= parameters ? touched_rows(next[k], sources[k]) : nullptr) {
        marked.push_back(i);
        all_marks.push_back(add_floating_op<Add>(builder.first_parameter(marks->dtype, marks->shape), marks));
      }
      connected[i] = next[k] != nullptr;
      // In a higher order, gradient also reaches the stack of carries that the first order read.
      const Edge more = i < spec_.carries ? slice_of(backward.upstream_edge(results + i))
                        : i >= parameters ? sums[k - of.carried.size()]
                                          : nullptr;
      if (next[k] != nullptr && more != nullptr) next[k] = add_floating_op<Add>(next[k], more);
      if (next[k] == nullptr) next[k] = more != nullptr ? more : full_like(sources[k], 0);
    }
    next.insert(next.begin(), all_marks.rbegin(), all_marks.rend());
    return builder.finish(std::move(next));
  }

  static std::vector<DType> output_dtypes(const LoopSpec& spec) {
    std::vector<DType> list;
    for (std::size_t i = 0; i < spec.carries; ++i) list.push_back(spec.body.parameters[i]->dtype);
    for (const Edge stacked : spec.stacked())
      list.push_back(spec.is_packed(list.size() - spec.carries) ? DType::uint8 : stacked->dtype);
    return list;
  }

  LoopSpec spec_;
  Captures captures_;
};

WEFT_NO_DANGLING inline const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name) {
  const Captures captures = spec.condition ? Captures{&spec.body, &*spec.condition} : Captures{&spec.body};
  Edges inputs = std::move(carries_and_sequences);
  inputs.insert(inputs.end(), captures.edges.begin(), captures.edges.end());
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, make_op<LoopOp>(std::move(spec), captures), std::move(inputs), name, captures.control_inputs);
}

}  // namespace weft::detail
