#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/backend/array_value.hpp"
#include "weft/graph/loop_spec.hpp"
#include "weft/session/rehearsal.hpp"
#include "weft/session/run.hpp"
#include "weft/session/subrun.hpp"

namespace weft::detail {

/// The values that one tensor takes over a loop's steps.
class Stack {
 public:
  enum class Form : std::uint8_t { stacked, joined, boxed };

  Stack(Edge tensor, std::size_t output, Form form) : tensor_(tensor), output_(output), form_(form) {}

  /// `steps` is 0 if their number is not known.
  void start(std::size_t steps, Arena& arena) {
    arena_ = &arena;
    steps_ = steps;
    filled_ = used_bytes_ = capacity_ = 0;
    rows_ = 0;
    memory_ = {};
  }
  void aim_at(std::size_t step) { step_ = step; }

  void* prepare(const Shape& shape) {
    if (form_ == Form::stacked) return next_slice(shape, tensor_->dtype);
    const std::size_t bytes = count_of(shape) * size_of(tensor_->dtype);
    if (form_ == Form::boxed) {
      ArrayEditor box({.dtype = tensor_->dtype}, *arena_);
      std::byte* const data = box.allocate(bytes);
      box.set(0, box.make(ArrayElement{box.make(shape), data}));
      *static_cast<Variant*>(next_slice({}, DType::variant)) = &box.array();
      return data;
    }
    // Mostly every step gives as many rows as the first, which may however be the only large one.
    if (rows_ == 0 && steps_ != 0 && bytes <= large / steps_) most_bytes_ = std::max(most_bytes_, bytes * steps_);
    note_step(shape.with(0, None));
    rows_ += shape[0];
    return append(bytes);
  }

  /// Hands the memory over to the op's output, which has been left empty.
  void publish(Port* ports, Subrun& body, std::size_t fetch) {
    if (filled_ == 0 && form_ == Form::joined) return;
    if (filled_ == 0) shape_ = form_ == Form::boxed ? Shape{} : body.expected_shape(fetch);
    ports[output_] = {memory_.data, form_ == Form::joined ? shape_.with(0, rows_) : join_shapes({filled_}, shape_),
                      memory_};
    most_bytes_ = std::max(most_bytes_, used_bytes_);
  }

 private:
  static constexpr std::size_t large = std::size_t{32} << 20U;

  void note_step(const Shape& shape) {
    if (filled_++ == 0) shape_ = shape;
    if (shape != shape_) fail("'", tensor_->name(), "' has shape ", shape_, " in one step and ", shape, " in another");
  }

  void* next_slice(const Shape& shape, DType dtype) {
    note_step(shape);
    const std::size_t bytes = count_of(shape) * size_of(dtype);
    if (steps_ == 0) return append(bytes);
    if (filled_ == 1) memory_ = arena_->allocate(count_of(join_shapes({steps_}, shape)) * size_of(dtype));
    return memory_.data + step_ * bytes;
  }

  /// Each move touches new pages, while capacity that stays unused takes none. So a small stack grows eightfold, and
  /// only a large one, whose address space may count, twofold.
  static std::size_t capacity_for(std::size_t bytes) { return std::max(2 * bytes, std::min(8 * bytes, large)); }

  /// It starts from the size of the longest loop so far, so that a repeated run moves nothing.
  void* append(std::size_t bytes) {
    if (used_bytes_ + bytes > capacity_) {
      capacity_ = used_bytes_ + bytes <= most_bytes_ ? most_bytes_ : capacity_for(used_bytes_ + bytes);
      const Arena::Block larger = arena_->allocate(capacity_);
      copy_bytes(larger.data, memory_.data, used_bytes_);
      arena_->release(memory_);
      memory_ = larger;
    }
    return memory_.data + std::exchange(used_bytes_, used_bytes_ + bytes);
  }

  Edge tensor_;
  std::size_t output_;
  Form form_;
  Arena* arena_ = nullptr;
  Shape shape_;
  Arena::Block memory_;
  std::size_t capacity_ = 0, used_bytes_ = 0, most_bytes_ = 0;
  std::size_t steps_ = 0, step_ = 0, filled_ = 0;
  /// How many rows have been joined.
  Dim rows_ = 0;
};

[[noreturn]] inline void refuse_shape_change(std::size_t carry, const Shape& from, const Shape& to) {
  fail("loop variable ", carry, " changes its shape from ", from, " to ", to,
       "; a size may change only if it is None in while_loop's shape_invariants and in the variable's type");
}

/// A loop variable. The body reads it from one buffer and writes its next value to another, unless it is `in_place`.
/// One whose shape varies takes a new buffer in each step.
struct Carry {
  void start(const void* initial, const Shape& initial_shape, Arena& its_arena) {
    arena = &its_arena;
    shape = initial_shape;
    const std::size_t bytes = count_of(shape) * size_of(dtype);
    now = arena->allocate(bytes);
    next = in_place ? arena->share(now) : invariant != nullptr ? Arena::Block() : arena->allocate(bytes);
    copy_bytes(now.data, initial, bytes);
  }

  void* prepare(const Shape& next_shape) {
    if (invariant == nullptr) {
      if (next_shape != shape) refuse_shape_change(index, shape, next_shape);
      return next.data;
    }
    if (!invariant->is_compatible_with(next_shape)) refuse_shape_change(index, *invariant, next_shape);
    shape = next_shape;
    next = arena->allocate(count_of(shape) * size_of(dtype));
    return next.data;
  }

  void advance() {
    std::swap(now, next);
    if (invariant != nullptr) arena->release(next);
  }

  /// Hands the memory over to the op's output.
  void publish(Port* ports) {
    ports[index] = {now.data, shape, now};
    arena->release(next);
  }

  std::size_t index;
  DType dtype;
  bool in_place;
  /// What all its shapes have in common, or null if it has only one.
  const Shape* invariant;
  Shape shape{};
  Arena* arena = nullptr;
  Arena::Block now{}, next{};
};

/// Runs a loop for one set of input shapes. It stacks only what the run needs.
class LoopRun {
 public:
  LoopRun(const LoopSpec& spec, const Captures& captures, const Binding& binding)
      : spec_(spec), node_(binding.node), shapes_(binding.inputs) {
    Edges fetches(spec.body.results.begin(), spec.body.results.begin() + static_cast<std::ptrdiff_t>(spec.carries));
    for (std::size_t i = 0; i < spec.carries; ++i) {
      const bool in_place = spec.is_sum(i) || spec.body.results[i] == spec.body.parameters[i];
      carries_.push_back(
          {i, fetches[i]->dtype, in_place, spec.varies(i) && !in_place ? &spec.body.parameters[i]->shape : nullptr});
    }
    const Edges stacked = spec.stacked();
    for (std::size_t i = 0; i < stacked.size(); ++i) {
      const std::size_t output = spec.carries + i;
      if (!binding.needed[output] && output >= spec.body.results.size()) continue;
      stacks_.emplace_back(stacked[i], output,
                           spec.is_boxed(i)         ? Stack::Form::boxed
                           : spec.is_joined(output) ? Stack::Form::joined
                                                    : Stack::Form::stacked);
      fetches.push_back(stacked[i]);
    }
    body_.emplace(spec.body, std::move(fetches), captures, spec.body.parameters.size(), binding);
    for (std::size_t i = 0; i < spec.carries; ++i) body_->set_target(i, carries_[i]);
    for (std::size_t i = 0; i < stacks_.size(); ++i) body_->set_target(spec.carries + i, stacks_[i]);
    if (!spec.condition) return;
    condition_.emplace(*spec.condition, spec.condition->results, captures, spec.body.parameters.size(), binding);
    condition_->set_target(0, verdict_);
  }

  void run(const Frame& frame) {
    const std::size_t steps = spec_.sequences() == 0 ? 0 : static_cast<std::size_t>(shapes_[spec_.carries][0]);
    for (Carry& carry : carries_) carry.start(frame.input<void>(carry.index), shapes_[carry.index], frame.arena);
    for (Stack& stack : stacks_) stack.start(steps, frame.arena);
    set_parameters(frame, 0);
    if (condition_ && frame.run.rehearsal != nullptr) rehearse_while(frame);
    for (std::size_t done = 0; condition_ ? goes_on(frame) : done < steps; ++done)
      step(frame, spec_.reverse ? steps - 1 - done : done);

    for (const Output& output : node_.outputs) leave_empty(frame.ports[output.index], output.shape);
    for (Carry& carry : carries_) carry.publish(frame.ports);
    for (std::size_t i = 0; i < stacks_.size(); ++i) stacks_[i].publish(frame.ports, *body_, spec_.carries + i);
  }

 private:
  struct Verdict {
    void* prepare(const Shape& shape) {
      if (shape.rank() != 0) fail("the condition must be a scalar, but has shape ", shape);
      return &goes_on;
    }
    bool goes_on = false;
  };

  void set_parameters(const Frame& frame, std::size_t position) {
    for (const Carry& carry : carries_) body_->set_parameter(carry.index, carry.now.data, carry.shape);
    for (std::size_t i = spec_.carries; i < spec_.body.parameters.size(); ++i) {
      const Shape slice = without_axis(shapes_[i], 0);
      const std::size_t bytes = count_of(slice) * size_of(spec_.body.parameters[i]->dtype);
      body_->set_parameter(i, frame.input<std::byte>(i) + position * bytes, slice);
    }
  }

  /// A rehearsal's condition is false. One step shows what any number take, once the undo log has stopped growing.
  void rehearse_while(const Frame& frame) {
    const auto varies = [](const Carry& carry) { return carry.invariant != nullptr; };
    if (!stacks_.empty() || carries_.any_of(varies)) Rehearsal::refuse("its shapes depend on its number of steps");
    for (std::size_t logged = ~std::size_t{0}; logged != frame.run.undo_log.size();) {
      logged = frame.run.undo_log.size();
      step(frame, 0);
    }
  }

  bool goes_on(const Frame& frame) {
    for (const Carry& carry : carries_) condition_->set_parameter(carry.index, carry.now.data, carry.shape);
    condition_->run(frame);
    return verdict_.goes_on;
  }

  void step(const Frame& frame, std::size_t position) {
    set_parameters(frame, position);
    for (Stack& stack : stacks_) stack.aim_at(position);
    body_->run(frame);
    for (Carry& carry : carries_) carry.advance();
  }

  const LoopSpec& spec_;
  const Node& node_;
  Shapes shapes_;
  std::optional<Subrun> body_, condition_;
  List<Carry> carries_;
  List<Stack> stacks_;
  Verdict verdict_;
};

}  // namespace weft::detail
