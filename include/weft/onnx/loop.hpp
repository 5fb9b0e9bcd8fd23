#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

#include "weft/onnx/node.hpp"
#include "weft/ops/loops.hpp"

namespace weft::detail::onnx {

/// What is known of a sequence; throws for a tensor.
inline SequenceType sequence_type(ImportState& state, const Value& sequence) {
  const auto found = state.sequences.find(sequence.edge());
  if (found == state.sequences.end()) fail("'", sequence.edge()->name(), "' is not a sequence");
  return found->second;
}

/// What is known of a sequence that has the tensors of both.
inline SequenceType either_type(const SequenceType& a, const SequenceType& b) {
  if (a.dtype != b.dtype) fail("a sequence cannot hold both ", to_string(a.dtype), " and ", to_string(b.dtype));
  if (!a.element_shape || !b.element_shape) return a.element_shape ? a : b;
  return {a.dtype, either_shape(*a.element_shape, *b.element_shape)};
}

/// A loop whose carries may change their shapes, as ONNX's may.
struct OpenLoop {
  /// Gives the last carries, and then a stack of each further result of `step`.
  Values add(ImportState& state) const {
    std::vector<Known> known;
    for (const Value& carry : initial) known.push_back(known_of(state, carry));
    // Each trial that finds a carry's shape changing forgets some of it, so few are needed. Their nodes stay unused.
    for (;;) {
      LoopSpec spec{.body = {}, .carries = initial.size(), .reverse = reverse};
      spec.body = build(state, known, step, sequences);
      if (spec.body.results.size() < initial.size()) fail("its body gives too few results");
      if (widen(state, known, spec.body.results)) continue;
      if (condition) spec.condition = build(state, known, condition, {});
      for (std::size_t i = 0; i < known.size(); ++i) {
        if (!known[i].shape.is_fully_defined()) spec.varying.push_back(i);
      }
      Edges inputs = untyped::to_edges(initial);
      for (const Value& sequence : sequences) inputs.push_back(sequence.edge());
      const std::size_t count = spec.body.results.size();
      Values results = untyped::to_values(outputs_from(add_loop(std::move(spec), std::move(inputs), {}), 0));
      results.resize(count);
      for (std::size_t i = 0; i < known.size(); ++i) note(state, results[i], known[i]);
      return results;
    }
  }

  Values initial;
  /// From the carries and a slice of each sequence, to the next carries and the values to stack.
  std::function<Values(const Values&)> step;
  /// It runs while this holds of the carries, or else along the first axis of the `sequences`.
  std::function<Values(const Values&)> condition{};
  Values sequences{};
  bool reverse = false;

 private:
  struct Known {
    Shape shape;
    std::optional<SequenceType> sequence;

    bool operator==(const Known&) const = default;
  };

  static Known known_of(ImportState& state, const Value& value) {
    return {value.shape(), value.dtype() == DType::variant ? std::optional(sequence_type(state, value)) : std::nullopt};
  }

  static void note(ImportState& state, const Value& value, const Known& known) {
    if (known.sequence) state.sequences.insert_or_assign(value.edge(), *known.sequence);
  }

  Subgraph build(ImportState& state, const std::vector<Known>& known, const std::function<Values(const Values&)>& body,
                 const Values& sliced) const {
    BodyBuilder builder(default_store());
    for (std::size_t i = 0; i < known.size(); ++i)
      note(state, builder.parameter(initial[i].dtype(), known[i].shape), known[i]);
    for (const Value& sequence : sliced) slice_parameter(builder, sequence.edge());
    return builder.finish(untyped::to_edges(body(untyped::to_values(builder.parameters()))));
  }

  /// Makes what is known of each carry hold for its next value too, and says whether that changed any.
  bool widen(ImportState& state, std::vector<Known>& known, const Edges& next) const {
    bool changed = false;
    for (std::size_t i = 0; i < known.size(); ++i) {
      untyped::require_same_dtype(initial[i], next[i]);
      Known wider = known_of(state, next[i]);
      wider.shape = either_shape(wider.shape, known[i].shape);
      if (const auto& before = known[i].sequence; wider.sequence && before)
        wider.sequence = either_type(*wider.sequence, *before);
      changed = std::exchange(known[i], wider) != wider || changed;
    }
    return changed;
  }
};

}  // namespace weft::detail::onnx
