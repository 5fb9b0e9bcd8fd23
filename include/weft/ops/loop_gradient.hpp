#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/graph/loop_spec.hpp"
#include "weft/graph/replay.hpp"
#include "weft/graph/variant.hpp"
#include "weft/ops/array_access.hpp"
#include "weft/ops/row_gradient.hpp"

namespace weft::detail {

WEFT_NO_DANGLING const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name);

/// `sum + gradient`. If some terms of the gradient are scatters, it adds term by term, each scatter built anew right
/// before its addition, so that the compiler can add it to the sum in place.
inline Edge add_terms(Edge sum, Edge gradient) {
  Edges terms;
  Set<Edge> expanded;
  for (Edges pending{gradient}; !pending.empty();) {
    const Edge term = pending.back();
    pending.pop_back();
    const Node& node = *term->node;
    if (node.op->type == "AddV2" && node.body == sum->node->body && expanded.add(term)) {
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    } else {
      terms.push_back(term);
    }
  }
  const auto scatters = [](Edge term) { return term->node->traits().scatters; };
  if (std::none_of(terms.begin(), terms.end(), scatters)) terms = {gradient};
  for (const Edge term : terms)
    sum =
        add_gradients(sum, scatters(term) ? copy_node(*term->node, term->node->op, term->node->inputs).output() : term);
  return sum;
}

/// Builds the gradient of a loop, which is a loop in the other direction. That carries the gradients of the carries,
/// and stacks those of the sequences. It sums the gradient of a capture, or, if each step gives only some rows of it,
/// joins those rows.
class LoopGradient {
 public:
  LoopGradient(const LoopSpec& forward, const Captures& captures, Backward& backward)
      : forward_(forward),
        captures_(captures),
        backward_(backward),
        node_(backward.node()),
        parameters_(forward.body.parameters.size()),
        results_(forward.body.results.size()) {
    for (std::size_t i = 0; i < parameters_ + captures.edges.size(); ++i) {
      if (forward.is_sum(i)) continue;
      if (i < forward.carries ? carries_gradient(node_.inputs[i]->dtype) : backward.wants(i)) inputs_.push_back(i);
    }
  }

  void give() {
    // Each step of a sum gets the same gradient, whatever the sum holds. So it needs neither a carry nor a stack.
    for (const std::size_t sum : forward_.sums) backward_.give(sum, backward_.upstream_edge(sum));
    build_body();
    Edges inputs;
    for (const Result& carry : carries_) inputs.push_back(initial_value(carry));
    inputs.insert(inputs.end(), sequences_.begin(), sequences_.end());
    const Node& loop = add_loop(std::move(reverse_), std::move(inputs), {});
    std::size_t at = 0;
    for (const List<Result>* outputs : {&carries_, &stacks_}) {
      for (const Result& output : *outputs) {
        const Edge value = loop.output(at++);
        if (output.role == Role::rows) {
          backward_.give(output.input, gradient_from_rows(value, loop.output(at), node_.inputs[output.input]));
        } else if (output.role != Role::row_count && output.role != Role::indices) {
          backward_.give(output.input, value);
        }
      }
    }
  }

 private:
  enum class Role : std::uint8_t { carry, sum, row_count, slice, rows, indices };

  /// An output of the reverse loop: what it is for one input of the forward loop, and its value after a step.
  struct Result {
    Role role;
    std::size_t input;
    Edge value;
  };

  Edge initial_value(const Result& carry) const {
    if (carry.role == Role::row_count) return add_scalar(*node_.graph, DType::int64, 0);
    const Edge upstream = carry.role == Role::carry ? backward_.upstream_edge(carry.input) : nullptr;
    if (upstream != nullptr) return upstream;
    return zero_gradient(forward_.varies(carry.input) ? node_.output(carry.input) : node_.inputs[carry.input]);
  }

  /// Lets the reverse loop go over a sequence, which may be null, and gives one step's slice.
  Edge slice_of(Edge sequence, BodyBuilder& builder) {
    return sequence == nullptr ? nullptr : slice_parameter(builder, sequences_.emplace_back(sequence));
  }

  /// The forward body's parameters in the step that is being reversed.
  Edges forward_arguments(BodyBuilder& builder) {
    Edges arguments;
    for (std::size_t i = 0; i < parameters_; ++i) {
      if (forward_.is_sum(i)) {
        arguments.push_back(node_.inputs[i]);
        continue;
      }
      arguments.push_back(slice_of(i < forward_.carries ? node_.output(results_ + i) : node_.inputs[i], builder));
      const Edge parameter = forward_.body.parameters[i];
      if (forward_.varies(i)) arguments.back() = unbox(arguments.back(), parameter->dtype, parameter->shape);
      refine_shape(arguments.back(), parameter->shape, node_.location);
    }
    return arguments;
  }

  /// The forward body's unrepeatable values in that step.
  Edges saved_values(BodyBuilder& builder) {
    Edges saved;
    for (std::size_t i = results_ + forward_.carries; i < node_.outputs.size(); ++i) {
      const Edge value = forward_.body.unrepeatable[saved.size()];
      saved.push_back(slice_of(node_.output(i), builder));
      if (forward_.is_boxed(i - forward_.carries)) saved.back() = unbox(saved.back(), value->dtype, value->shape);
    }
    return saved;
  }

  void build_body() {
    BodyBuilder builder(*node_.graph);
    Edges upstream(results_);
    for (const std::size_t i : inputs_) {
      if (i >= forward_.carries) continue;
      const Edge like = forward_.varies(i) ? forward_.body.parameters[i] : node_.inputs[i];
      upstream[i] = builder.parameter(like->dtype, like->shape);
    }
    for (const std::size_t sum : forward_.sums) upstream[sum] = backward_.upstream_edge(sum);
    const Edges arguments = forward_arguments(builder);
    const Edges saved = saved_values(builder);
    const auto first_capture = node_.inputs.begin() + static_cast<std::ptrdiff_t>(parameters_);
    const BodyCopy copy(builder, forward_.body, captures_, {first_capture, first_capture + std::ssize(captures_.edges)},
                        arguments, saved);
    for (std::size_t i = forward_.carries; i < results_; ++i) {
      if (!forward_.is_joined(i)) upstream[i] = slice_of(backward_.upstream_edge(i), builder);
    }
    for (const auto& [result, positions] : forward_.joined) {
      if (const Edge whole = backward_.upstream_edge(result))
        upstream[result] = add_gather(whole, check_indices(copy.copy_of(positions), whole, {}), {});
    }

    Edges sources;
    for (const std::size_t i : inputs_)
      sources.push_back(i < parameters_ ? arguments[i] : copy.inner_captures[i - parameters_]);
    const Edges gradients = copy.differentiate(upstream, sources);
    for (std::size_t k = 0; k < inputs_.size(); ++k) add_outputs(inputs_[k], sources[k], gradients[k], builder);
    finish_body(builder);
  }

  /// `source` stands for the forward loop's input in the body, and its `gradient` there may be null.
  void add_outputs(std::size_t input, Edge source, Edge gradient, BodyBuilder& builder) {
    if (input < forward_.carries) {
      // In a higher order, gradient also reaches the stack of carries that the first order read.
      if (Edge more = slice_of(backward_.upstream_edge(results_ + input), builder)) {
        if (forward_.varies(input)) more = unbox_gradient(more, source);
        gradient = gradient == nullptr ? more : add_gradients(gradient, more);
      }
      return carries_.push_back({Role::carry, input, gradient != nullptr ? gradient : zero_gradient(source)});
    }
    if (gradient == nullptr) return;
    if (input < parameters_) return stacks_.push_back({Role::slice, input, gradient});
    const std::optional<RowGradient> rows = row_gradient_of(source, gradient);
    if (!rows) {
      const Edge sum = builder.first_parameter(source->dtype, source->shape);
      carries_.insert(carries_.begin(), {Role::sum, input, add_terms(sum, gradient)});
      return;
    }
    const Node& numbers = add_node(op_for(RowNumbers{}), {builder.first_parameter(DType::int64, {}), rows->values}, {});
    carries_.insert(carries_.begin(), {Role::row_count, input, numbers.output(1)});
    stacks_.insert(stacks_.end(), {{Role::rows, input, rows->values}, {Role::indices, input, rows->indices}});
    row_positions_.add(input, numbers.output(0));
  }

  void finish_body(const BodyBuilder& builder) {
    Edges results;
    for (const List<Result>* outputs : {&carries_, &stacks_}) {
      for (const Result& output : *outputs) {
        if (output.role == Role::sum) reverse_.sums.push_back(results.size());
        if (output.role == Role::carry && forward_.varies(output.input)) reverse_.varying.push_back(results.size());
        if (output.role == Role::rows || output.role == Role::indices)
          reverse_.joined.push_back({results.size(), row_positions_.at(output.input)});
        results.push_back(output.value);
      }
    }
    reverse_.body = builder.finish(std::move(results));
    reverse_.carries = carries_.size();
    reverse_.reverse = !forward_.reverse;
  }

  const LoopSpec& forward_;
  const Captures& captures_;
  Backward& backward_;
  const Node& node_;
  std::size_t parameters_, results_;
  /// The forward loop's inputs that may get a gradient, by position.
  List<std::size_t> inputs_;
  LoopSpec reverse_{.body = {}};
  List<Result> carries_, stacks_;
  Edges sequences_;
  Table<std::size_t, Edge> row_positions_;
};

}  // namespace weft::detail
