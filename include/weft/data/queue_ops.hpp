#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "weft/data/queue_state.hpp"
#include "weft/data/resource_op.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/random_op.hpp"

namespace weft::detail {

struct Shuffling {
  Dim min_after_dequeue;
  SeedPair seeds;
};

class QueueOp final : public ResourceOp {
 public:
  QueueOp(Structure elements, Dim capacity, std::optional<Shuffling> shuffling)
      : ResourceOp(shuffling ? "RandomShuffleQueueV2" : "FIFOQueueV2", std::move(elements)),
        capacity_(capacity),
        shuffling_(shuffling) {}

  static const QueueOp& of(const Node& queue) { return static_cast<const QueueOp&>(*queue.op); }
  static QueueState& state(const Node& queue, Resources& resources) { return resources.state<State>(queue, queue); }

  Shapes infer(const Shapes& /*inputs*/) const override {
    if (capacity_ < 1) fail("the capacity must be positive, but is ", capacity_);
    if (min_after_dequeue() < 0 || min_after_dequeue() >= capacity_)
      fail("min_after_dequeue must be from 0 to below the capacity ", capacity_, ", but is ", min_after_dequeue());
    if (structure.shapes.size() != structure.size())
      fail("there are ", structure.shapes.size(), " shapes for ", structure.size(), " components");
    return {};
  }

  /// How many QueueRunners were made for this queue.
  mutable std::atomic<std::size_t> runners{0};

 private:
  struct State : QueueState {
    explicit State(const Node& queue)
        : QueueState(queue.name, static_cast<std::size_t>(of(queue).capacity_),
                     static_cast<std::size_t>(of(queue).min_after_dequeue()), of(queue).random_bits()) {}
  };

  Dim min_after_dequeue() const { return shuffling_ ? shuffling_->min_after_dequeue : 0; }
  std::optional<Philox> random_bits() const {
    return shuffling_ ? std::optional(RandomStream(shuffling_->seeds).reserve(0)) : std::nullopt;
  }

  Dim capacity_;
  std::optional<Shuffling> shuffling_;
};

inline Operation add_queue(GraphStore& graph, Structure elements, Dim capacity, std::optional<Shuffling> shuffling,
                           Name name) {
  if (elements.shapes.empty()) elements.shapes.resize(elements.size(), Shape::unknown());
  return add_resource(graph, make_op<QueueOp>(std::move(elements), capacity, shuffling),
                      name.value_or(shuffling ? "random_shuffle_queue" : "fifo_queue"));
}

/// Adds an op that calls `action` with the queue's state and its own inputs.
template <class Action>
Operation add_queue_user(const Operation& queue, const char* type, const Structure& outputs, Action action, Name name,
                         Edges inputs = {}, BlockingOp::Check check = {}) {
  const auto with_state = [&node = node_of(queue), action](Resources& resources, Components values) -> Components {
    return action(QueueOp::state(node, resources), std::move(values));
  };
  return add_user(queue, make_op<BlockingOp>(type, BlockingOp::Source::queue, outputs, with_state, std::move(check)),
                  std::move(inputs), name);
}

inline Operation add_enqueue(const Operation& queue, Edges values, bool many, Name name) {
  const auto check = [&expected = QueueOp::of(node_of(queue)).structure, many](const Shapes& shapes) {
    const Structure wanted = many ? expected.batched(common_length(shapes)) : expected;
    const Structure given{expected.dtypes, shapes};
    if (!wanted.is_compatible_with(given)) fail("the queue takes ", wanted, ", not ", given);
  };
  const auto action = [many](QueueState& state, Components inputs) {
    std::vector<Components> elements(many ? static_cast<std::size_t>(inputs[0].shape()[0]) : 1);
    for (std::size_t row = 0; row < elements.size(); ++row) {
      for (io::AnyArray& input : inputs) elements[row].push_back(many ? row_of(input, row) : std::move(input));
    }
    state.enqueue(std::move(elements));
    return Components{};
  };
  return add_queue_user(queue, many ? "QueueEnqueueManyV2" : "QueueEnqueueV2", {}, action, name, std::move(values),
                        check);
}

inline Operation add_dequeue(const Operation& queue, Name name) {
  const QueueOp& op = QueueOp::of(node_of(queue));
  const auto action = [&op](QueueState& state, const Components& /*inputs*/) {
    return std::move(state.dequeue(1, 1, op.runners != 0)[0]);
  };
  return add_queue_user(queue, "QueueDequeueV2", op.structure, action, name);
}

inline Operation add_dequeue_many(const Operation& queue, Dim count, bool or_fewer, Name name) {
  if (count < 1) fail("a batch must have at least 1 element, not ", count, " (at ", name.location(), ")");
  const QueueOp& op = QueueOp::of(node_of(queue));
  const auto action = [&op, most = static_cast<std::size_t>(count), or_fewer](QueueState& state, const Components&) {
    return stack_elements(state.dequeue(most, or_fewer ? 1 : most, op.runners != 0));
  };
  return add_queue_user(queue, or_fewer ? "QueueDequeueUpToV2" : "QueueDequeueManyV2",
                        op.structure.batched(or_fewer ? None : count), action, name);
}

}  // namespace weft::detail
