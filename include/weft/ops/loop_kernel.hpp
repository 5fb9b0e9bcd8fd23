#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>
#include "weft/ops/packed_value.hpp"

#include "weft/session/subrun.hpp"

namespace weft::detail {

/// A loop. Its body takes the carries and one slice of each sequence, and gives the next carries and values to stack.
/// It ends with the sequences, or else when `condition` of the carries is false.
struct LoopSpec {
  /// What can be stacked over the steps: the body's further results, then, for the gradient, the carries that went
  /// in and the unrepeatable values.
  Edges stacked() const {
    Edges edges(body.results.begin() + static_cast<std::ptrdiff_t>(carries), body.results.end());
    edges.insert(edges.end(), body.parameters.begin(), body.parameters.begin() + static_cast<std::ptrdiff_t>(carries));
    edges.insert(edges.end(), body.unrepeatable.begin(), body.unrepeatable.end());
    return edges;
  }

  /// Whether one of those is packed. A shape may vary once it can follow from data, as that of a branch's value does.
  bool is_packed(std::size_t stack) const {
    if (stack < body.results.size()) return false;
    const Edge saved = body.unrepeatable[stack - body.results.size()];
    const auto may_vary = [&](const Node* node) { return node->traits().dynamic && node->id <= saved->node->id; };
    return !saved->shape.is_fully_defined() && std::any_of(body.nodes.begin(), body.nodes.end(), may_vary);
  }

  std::size_t sequences() const { return body.parameters.size() - carries; }

  Subgraph body;
  std::size_t carries = 0;
  std::optional<Subgraph> condition{};
  /// Whether it starts at the end of the sequences. Stacks are in the order of the sequences either way.
  bool reverse = false;
  bool differentiable = true;
};

/// The values that one tensor takes over a loop's steps.
class Stack {
 public:
  Stack(Edge tensor, std::size_t output, bool is_packed) : tensor_(tensor), output_(output), is_packed_(is_packed) {}

  void start(std::size_t steps) { steps_ = steps, filled_ = 0, packed_.clear(); }
  void aim_at(std::size_t step) { step_ = step; }

  void* prepare(const Shape& shape) {
    if (is_packed_) return packed_.prepare(step_, shape, tensor_->dtype);
    if (filled_++ == 0) shape_ = shape;
    if (shape != shape_) fail("'", tensor_->name(), "' has shape ", shape_, " in one step and ", shape, " in another");
    const std::size_t bytes = count_of(shape) * size_of(tensor_->dtype);
    const std::size_t needed = count_of(join_shapes({std::max(steps_, step_ + 1)}, shape)) * size_of(tensor_->dtype);
    if (needed > capacity_) {
      capacity_ = steps_ > 0 ? needed : 2 * needed;
      Buffer larger(capacity_);
      if (steps_ == 0) copy_bytes(larger.data(), memory_.data(), step_ * bytes);
      memory_ = std::move(larger);
    }
    return memory_.data() + step_ * bytes;
  }

  void publish(Port* ports, Subrun& body, std::size_t fetch) const {
    if (is_packed_) return packed_.publish(ports[output_]);
    ports[output_].data = memory_.data();
    ports[output_].shape = join_shapes({filled_}, filled_ == 0 ? body.expected_shape(fetch) : shape_);
  }

 private:
  Edge tensor_;
  std::size_t output_;
  bool is_packed_;
  PackedValues packed_;
  Shape shape_;
  Buffer memory_;
  std::size_t capacity_ = 0, steps_ = 0, step_ = 0, filled_ = 0;
};

/// Runs a loop for one set of input shapes. It stacks only what the run needs.
class LoopRun {
 public:
  LoopRun(const LoopSpec& spec, const Captures& captures, const Binding& binding)
      : spec_(spec), node_(binding.node), shapes_(binding.inputs) {
    Edges fetches(spec.body.results.begin(), spec.body.results.begin() + static_cast<std::ptrdiff_t>(spec.carries));
    for (const Edge carry : fetches) {
      now_.push_back({carry->dtype});
      next_.push_back({carry->dtype});
    }
    const Edges stacked = spec.stacked();
    for (std::size_t i = 0; i < stacked.size(); ++i) {
      if (!binding.needed[spec.carries + i] && spec.carries + i >= spec.body.results.size()) continue;
      stacks_.emplace_back(stacked[i], spec.carries + i, spec.is_packed(i));
      fetches.push_back(stacked[i]);
    }
    body_.emplace(spec.body, std::move(fetches), captures, spec.body.parameters.size(), binding);
    for (std::size_t i = 0; i < spec.carries; ++i) body_->set_target(i, next_[i]);
    for (std::size_t i = 0; i < stacks_.size(); ++i) body_->set_target(spec.carries + i, stacks_[i]);
    if (!spec.condition) return;
    condition_.emplace(*spec.condition, spec.condition->results, captures, spec.body.parameters.size(), binding);
    condition_->set_target(0, verdict_);
  }

  void run(const Frame& frame) {
    const std::size_t steps = spec_.sequences() == 0 ? 0 : static_cast<std::size_t>(shapes_[spec_.carries][0]);
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      copy_bytes(now_[i].prepare(shapes_[i]), frame.input<std::byte>(i), count_of(shapes_[i]) * size_of(now_[i].dtype));
    }
    for (Stack& stack : stacks_) stack.start(steps);
    set_parameters(frame, 0);
    for (std::size_t done = 0; condition_ ? goes_on(frame) : done < steps; ++done)
      step(frame, spec_.reverse ? steps - 1 - done : done);

    for (const Output& output : node_.outputs) leave_empty(frame.ports[output.index], output.shape);
    for (std::size_t i = 0; i < spec_.carries; ++i) now_[i].publish(frame.ports[i]);
    for (std::size_t i = 0; i < stacks_.size(); ++i) stacks_[i].publish(frame.ports, *body_, spec_.carries + i);
  }

 private:
  void set_parameters(const Frame& frame, std::size_t position) {
    for (std::size_t i = 0; i < spec_.carries; ++i) body_->set_parameter(i, now_[i].memory.data(), shapes_[i]);
    for (std::size_t i = spec_.carries; i < spec_.body.parameters.size(); ++i) {
      const Shape slice = without_axis(shapes_[i], 0);
      const std::size_t bytes = count_of(slice) * size_of(spec_.body.parameters[i]->dtype);
      body_->set_parameter(i, frame.input<std::byte>(i) + position * bytes, slice);
    }
  }

  bool goes_on(const Frame& frame) {
    for (std::size_t i = 0; i < spec_.carries; ++i) condition_->set_parameter(i, now_[i].memory.data(), shapes_[i]);
    condition_->run(frame);
    return *verdict_.memory.as<bool>();
  }

  void step(const Frame& frame, std::size_t position) {
    set_parameters(frame, position);
    for (Stack& stack : stacks_) stack.aim_at(position);
    body_->run(frame);
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      if (next_[i].shape != shapes_[i])
        fail("loop variable ", i, " changes its shape from ", shapes_[i], " to ", next_[i].shape);
      std::swap(now_[i], next_[i]);
    }
  }

  const LoopSpec& spec_;
  const Node& node_;
  Shapes shapes_;
  std::optional<Subrun> body_, condition_;
  std::vector<Value> now_, next_;
  std::vector<Stack> stacks_;
  Value verdict_{DType::boolean};
};

}  // namespace weft::detail
