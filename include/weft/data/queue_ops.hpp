#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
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

struct Enqueue {
  void check(const Shapes& shapes) const {
    const Structure& expected = QueueOp::of(*queue).structure;
    const Structure wanted = many ? expected.batched(common_length(shapes)) : expected;
    const Structure given{expected.dtypes, to_vector(shapes)};
    if (!wanted.is_compatible_with(given)) fail("the queue takes ", wanted, ", not ", given);
  }
  Components operator()(Resources& resources, Components inputs) const {
    std::vector<Components> elements(many ? static_cast<std::size_t>(inputs[0].shape()[0]) : 1);
    for (std::size_t row = 0; row < elements.size(); ++row) {
      for (io::AnyArray& input : inputs) elements[row].push_back(many ? row_of(input, row) : std::move(input));
    }
    QueueOp::state(*queue, resources).enqueue(std::move(elements));
    return {};
  }

  const Node* queue;
  bool many;
  WEFT_ATTRIBUTES(queue, many)
};

struct Dequeue {
  Components operator()(Resources& resources, const Components& /*inputs*/) const {
    return std::move(QueueOp::state(*queue, resources).dequeue(1, 1, QueueOp::of(*queue).runners != 0)[0]);
  }

  const Node* queue;
  WEFT_ATTRIBUTES(queue)
};

struct DequeueMany {
  Components operator()(Resources& resources, const Components& /*inputs*/) const {
    QueueState& state = QueueOp::state(*queue, resources);
    return stack_elements(state.dequeue(count, or_fewer ? 1 : count, QueueOp::of(*queue).runners != 0));
  }

  const Node* queue;
  std::size_t count;
  bool or_fewer;
  WEFT_ATTRIBUTES(queue, count, or_fewer)
};

struct CloseQueue {
  Components operator()(Resources& resources, const Components& /*inputs*/) const {
    QueueOp::state(*queue, resources).close(cancel_pending_enqueues);
    return {};
  }

  const Node* queue;
  bool cancel_pending_enqueues;
  WEFT_ATTRIBUTES(queue, cancel_pending_enqueues)
};

struct QueueSize {
  Components operator()(Resources& resources, const Components& /*inputs*/) const {
    return Components{static_cast<std::int32_t>(QueueOp::state(*queue, resources).size())};
  }

  const Node* queue;
  WEFT_ATTRIBUTES(queue)
};

struct QueueIsClosed {
  Components operator()(Resources& resources, const Components& /*inputs*/) const {
    return Components{QueueOp::state(*queue, resources).is_closed()};
  }

  const Node* queue;
  WEFT_ATTRIBUTES(queue)
};

template <class Action>
Operation add_queue_user(const char* type, const Action& action, const Structure& outputs, Name name,
                         Edges inputs = {}) {
  return add_user(*action.queue, make_op<BlockingOpFor<Action>>(action, type, BlockingOp::Source::queue, outputs),
                  std::move(inputs), name);
}

inline Operation add_enqueue(const Operation& queue, Edges values, bool many, Name name) {
  return add_queue_user(many ? "QueueEnqueueManyV2" : "QueueEnqueueV2", Enqueue{&node_of(queue), many}, {}, name,
                        std::move(values));
}

inline Operation add_dequeue(const Operation& queue, Name name) {
  return add_queue_user("QueueDequeueV2", Dequeue{&node_of(queue)}, QueueOp::of(node_of(queue)).structure, name);
}

inline Operation add_dequeue_many(const Operation& queue, Dim count, bool or_fewer, Name name) {
  if (count < 1) fail("a batch must have at least 1 element, not ", count, " (at ", name.location(), ")");
  const DequeueMany action{&node_of(queue), static_cast<std::size_t>(count), or_fewer};
  return add_queue_user(or_fewer ? "QueueDequeueUpToV2" : "QueueDequeueManyV2", action,
                        QueueOp::of(node_of(queue)).structure.batched(or_fewer ? None : count), name);
}

}  // namespace weft::detail
