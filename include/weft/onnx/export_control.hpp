#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/graph/replay.hpp"
#include "weft/onnx/export_translation.hpp"
#include "weft/ops/loop_op.hpp"

// Branches and loops. An ONNX body may use any value around it, so captures need no arguments.
namespace weft::detail::to_onnx {

inline Views branches(const Source& n) {
  if (const Subgraph* taken = n.translation.frozen.taken_branch(n.node)) return n.translation.translate(*taken, {});
  const auto side = [&](std::size_t i) { return n.translation.translate(*n.node.op->bodies()[i], {}).values(); };
  return if_else(n[0], [&] { return side(0); }, [&] { return side(1); });
}

inline Value as_sequence(Value value) {
  value->is_sequence = true;
  return value;
}

inline Value empty_sequence(OnnxGraph& graph, DType dtype) {
  return as_sequence(graph.add("SequenceEmpty", {}, {dtype}, {{"dtype", dtype}})[0]);
}

inline Value appended(Value sequence, Value element) {
  return as_sequence(call("SequenceInsert", {sequence, element}));
}

inline Value sequence_length(Value sequence) { return call_as(DType::int64, "SequenceLength", {sequence}); }

/// The elements of a sequence joined along their first axis. If there are none, sizes that `shape` lacks count as 0.
inline Value joined_rows(Value sequence, const Shape& shape) {
  Dims no_rows{0};
  for (int axis = 1; axis < shape.rank(); ++axis) no_rows.push_back(std::max<Dim>(shape[axis], 0));
  return if_else(
      sequence_length(sequence) > 0, [&] { return Values{call("ConcatFromSequence", {sequence}, {{"axis", 0}})}; },
      [&] { return Values{filled(sequence->dtype, sequence->graph->integers(no_rows), 0)}; })[0];
}

/// Writes a loop with those of its stacks that something reads. Rows that are joined are carried as a sequence.
class LoopWriter {
 public:
  explicit LoopWriter(const Source& source) : n_(source), spec_(*loop_of(*source.node.op)), stacks_(spec_.stacked()) {
    for (std::size_t i = 0; i < stacks_.size(); ++i) {
      if (!n_.translation.is_read(n_.node.output(spec_.carries + i))) continue;
      if (spec_.is_boxed(i) || stacks_[i]->dtype == DType::variant)
        refuse_export("its gradient needs a stack of values whose shapes differ");
      (spec_.is_joined(spec_.carries + i) ? joined_ : stacked_).push_back(i);
    }
  }

  Views write() {
    Values initial, sequences;
    for (std::size_t i = 0; i < spec_.body.parameters.size(); ++i)
      (i < spec_.carries ? initial : sequences).push_back(n_[i]);
    for (const std::size_t i : joined_) initial.push_back(empty_sequence(n_.graph, stacks_[i]->dtype));
    const Values results =
        spec_.condition ? write_while(initial)
                        : scan_over(n_.size(n_.edge(spec_.carries), 0), sequences, spec_.reverse, initial,
                                    [&](const Values& carries, const Values& slices) { return step(carries, slices); });

    Values outputs = own_carries(results);
    for (const Edge unread : stacks_) outputs.push_back(n_.graph.fresh(unread->dtype));
    auto next = results.begin() + static_cast<std::ptrdiff_t>(spec_.carries);
    for (const std::size_t i : joined_) outputs[spec_.carries + i] = joined_rows(*next++, stacks_[i]->shape);
    for (const std::size_t i : stacked_) outputs[spec_.carries + i] = *next++;
    return outputs;
  }

 private:
  Values own_carries(const Values& all) const {
    return {all.begin(), all.begin() + static_cast<std::ptrdiff_t>(spec_.carries)};
  }

  Values write_while(const Values& initial) {
    const auto holds = [&](const Values& carries) {
      return n_.translation.translate(spec_.condition.value(), own_carries(carries))[0].value();
    };
    return repeat({}, holds(initial), initial, [&](Value /*step*/, const Values& carries, Value& goes_on) {
      Values results = step(carries, {});
      goes_on = holds(results);
      return results;
    });
  }

  Values step(const Values& carries, const Values& slices) {
    Values arguments = own_carries(carries);
    arguments.insert(arguments.end(), slices.begin(), slices.end());
    Views next = n_.translation.translate(spec_.body, arguments);
    next.resize(spec_.carries);
    Values results = next.values();
    for (const std::size_t i : joined_)
      results.push_back(appended(carries[results.size()], n_.translation.view(stacks_[i]).value()));
    for (const std::size_t i : stacked_) {
      // A loop that runs no step takes the shape of its stacks from what the body declares.
      results.push_back(n_.graph.local_copy(n_.translation.view(stacks_[i]).value()));
      results.back()->shape = stacks_[i]->shape;
    }
    return results;
  }

  const Source& n_;
  const LoopSpec& spec_;
  Edges stacks_;
  std::vector<std::size_t> joined_, stacked_;
};

/// In a gradient's copy of a body, this stands for values that the first run saved, which are its last inputs.
inline Views saved_values(const Source& n) {
  const Views inputs = n.views();
  return {inputs.end() - std::ssize(n.node.outputs), inputs.end()};
}

inline void add_control_rules(Rules& rules) {
  rules.add<Replay>({"Replay"}, saved_values);
  rules.add(is_cond, {"If"}, branches);
  rules.add([](const Node& node) { return loop_of(*node.op) != nullptr; }, {"Scan", "While"},
            [](const Source& n) { return LoopWriter(n).write(); });
}

}  // namespace weft::detail::to_onnx
