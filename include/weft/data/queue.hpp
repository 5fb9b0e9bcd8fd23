#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/data/queue_ops.hpp"
#include "weft/graph/operand.hpp"

namespace weft {

/// The keyword arguments of a FIFOQueue.
struct FIFOQueueOptions {
  /// The shape of each component, which may be partial. With none, elements may have any shapes.
  std::vector<Shape> shapes{};
  std::string name{};
};

/// The keyword arguments of a RandomShuffleQueue.
struct RandomShuffleQueueOptions {
  std::vector<Shape> shapes{};
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of a queue's `close`.
struct CloseQueueOptions {
  /// Whether enqueues that wait for room fail, and do not finish.
  bool cancel_pending_enqueues = false;
  std::string name{};
};

/// A handle to a queue of any element type. Each session has its own elements.
class AnyQueue {
 public:
  /// The queue that the operation `queue` holds.
  explicit AnyQueue(Operation queue) : queue_(std::move(queue)) {
    if (!node_of(queue_).op->is<detail::QueueOp>()) detail::fail("'", queue_.name(), "' is not a queue");
  }

  /// The operation that stands for the queue in its graph.
  const Operation& op() const { return queue_; }
  /// The name of that operation.
  std::string name() const { return queue_.name(); }

  /// An operation after which enqueues throw CancelledError, and dequeues that lack elements OutOfRangeError.
  Operation close(const CloseQueueOptions& options = {}, Location where = {}) const {
    const detail::CloseQueue action{&node_of(queue_), options.cancel_pending_enqueues};
    return detail::add_queue_user("QueueCloseV2", action, {}, {options.name, where});
  }

  /// The number of elements.
  Scalar<std::int32_t> size(Name name = {}) const {
    return std::get<0>(detail::tensors_of<std::int32_t>(
        detail::add_queue_user("QueueSizeV2", detail::QueueSize{&node_of(queue_)}, {{DType::int32}, {Shape{}}}, name)));
  }

  /// Whether the queue was closed.
  Scalar<bool> is_closed(Name name = {}) const {
    return std::get<0>(detail::tensors_of<bool>(detail::add_queue_user(
        "QueueIsClosedV2", detail::QueueIsClosed{&node_of(queue_)}, {{DType::boolean}, {Shape{}}}, name)));
  }

 private:
  Operation queue_;
};

/// A queue whose elements have components of these dtypes. One component comes out as a tensor, and more as a tuple.
template <Storable... Ts> class QueueBase : public AnyQueue {
  static_assert(sizeof...(Ts) > 0, "weft: a queue needs the dtype of each component, as in FIFOQueue<float, int>");

  /// A tensor, or a value that becomes a constant.
  template <class T> struct Input {
    template <detail::TensorOrValue X>
    Input(const X& value)
        : edge([&value](detail::GraphStore& graph, Location where) {
            return detail::to_edge<T>(graph, value, where);
          }) {}
    std::function<detail::Edge(detail::GraphStore&, Location)> edge;
  };

 public:
  /// An operation that adds one element, and waits while the queue is full.
  Operation enqueue(const Input<Ts>&... values, Name name = {}) const {
    return detail::add_enqueue(op(), {values.edge(*node_of(op()).graph, name.location())...}, false, name);
  }

  /// An operation that adds an element for each slice along the first axis.
  Operation enqueue_many(const Input<Ts>&... values, Name name = {}) const {
    return detail::add_enqueue(op(), {values.edge(*node_of(op()).graph, name.location())...}, true, name);
  }

  /// The next element, for which a run waits.
  auto dequeue(Name name = {}) const { return results(detail::add_dequeue(op(), name)); }

  /// The next `count` elements, stacked along a new first axis.
  auto dequeue_many(Dim count, Name name = {}) const {
    return results(detail::add_dequeue_many(op(), count, false, name));
  }

  /// Like `dequeue_many`, but a closed queue gives the fewer that it has left.
  auto dequeue_up_to(Dim count, Name name = {}) const {
    return results(detail::add_dequeue_many(op(), count, true, name));
  }

 protected:
  /// Adds a queue to the default graph, which is first in, first out unless it has a `shuffling`.
  QueueBase(const std::vector<Shape>& shapes, Dim capacity, std::optional<detail::Shuffling> shuffling, Name name)
      : AnyQueue(detail::add_queue(detail::default_store(), {{dtype_of<Ts>...}, shapes}, capacity, shuffling, name)) {}

 private:
  static auto results(const Operation& dequeue) { return detail::untupled(detail::tensors_of<Ts...>(dequeue)); }
};

/// A queue whose elements leave in the order in which they came.
template <Storable... Ts> class FIFOQueue : public QueueBase<Ts...> {
 public:
  /// Adds a queue that holds up to `capacity` elements.
  explicit FIFOQueue(Dim capacity, const FIFOQueueOptions& options = {}, Location where = {})
      : QueueBase<Ts...>(options.shapes, capacity, std::nullopt, {options.name, where}) {}
};

/// A queue whose elements leave in random order, and which until it closes keeps `min_after_dequeue` to choose from.
template <Storable... Ts> class RandomShuffleQueue : public QueueBase<Ts...> {
 public:
  /// Adds a queue that holds up to `capacity` elements, and keeps `min_after_dequeue` of them while it is open.
  RandomShuffleQueue(Dim capacity, Dim min_after_dequeue, const RandomShuffleQueueOptions& options = {},
                     Location where = {})
      : QueueBase<Ts...>(options.shapes, capacity,
                         detail::Shuffling{min_after_dequeue, detail::seeds_for(detail::default_store(), options.seed)},
                         {options.name, where}) {}
};

}  // namespace weft
