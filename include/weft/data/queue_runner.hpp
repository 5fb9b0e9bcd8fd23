#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/data/coordinator.hpp"
#include "weft/data/queue.hpp"
#include "weft/graph/collections.hpp"
#include "weft/graph/control.hpp"
#include "weft/session/session.hpp"
#include "weft/session/session_state.hpp"

namespace weft::train {

/// Keeps a queue filled: a thread for each operation runs it until its input ends, and the last one closes the queue.
class QueueRunner {
 public:
  /// A runner that fills `queue`, with a thread for each of `enqueue_ops`.
  QueueRunner(const AnyQueue& queue, const std::vector<Operation>& enqueue_ops, Location where = {})
      : graph_(node_of(queue.op()).graph->weak_from_this()),
        queue_(&node_of(queue.op())),
        enqueue_ops_(detail::control_nodes(enqueue_ops)) {
    if (enqueue_ops.empty()) detail::fail("a QueueRunner needs an operation to run (at ", where, ")");
    for (const detail::Node* op : enqueue_ops_) detail::require_usable(*op, *queue_->graph);
    id_ = detail::QueueOp::of(*queue_).runners++;
  }

  /// The queue that it fills.
  AnyQueue queue() const {
    const auto graph = graph_.lock();
    if (!graph) detail::fail<FailedPreconditionError>("the graph of this QueueRunner is gone");
    return AnyQueue(Operation(*queue_));
  }

  /// Starts the threads under a coordinator and gives their number, which is 0 if the session has them already.
  std::size_t create_threads(Session& session, Coordinator& coordinator, Location where = {}) const {
    const std::shared_ptr<detail::SessionState> state = state_of(session);
    state->require_open();
    if (queue().op().graph() != state->graph)
      detail::fail("queue '", queue_->name, "' belongs to another graph than the session's (at ", where, ")");
    std::vector<Callable<Done>> steps;
    for (const detail::Node* op : enqueue_ops_) steps.push_back(session.make_callable(Operation(*op), where));

    const std::shared_ptr<detail::QueueState> filled(state, &detail::QueueOp::state(*queue_, state->resources));
    if (!filled->admit_runner(id_)) return 0;
    coordinator.on_stop([filled](const std::string& cause) { filled->close(true, cause); });
    const auto running = std::make_shared<std::atomic<std::size_t>>(steps.size());
    for (const Callable<Done>& step : steps) {
      coordinator.start_thread([=, &coordinator] {
        repeat_until_end(step, coordinator, *state);
        if (--*running == 0 && !coordinator.should_stop()) filled->close(false);
      });
    }
    return steps.size();
  }

 private:
  static void repeat_until_end(const Callable<Done>& step, const Coordinator& coordinator,
                               const detail::SessionState& session) {
    try {
      while (!coordinator.should_stop()) step();
    } catch (const OutOfRangeError&) {  // the input has ended
      return;
    } catch (const CancelledError&) {  // the queue was closed
      return;
    } catch (const FailedPreconditionError&) {
      if (!session.closed) throw;
    }
  }

  // A collection holds runners, and handles would keep their own graph alive for ever.
  std::weak_ptr<detail::GraphStore> graph_;
  const detail::Node* queue_;
  detail::Nodes enqueue_ops_;
  std::size_t id_ = 0;
};

/// Adds a runner to a collection of its queue's graph.
inline void add_queue_runner(const QueueRunner& runner, std::string_view collection = GraphKeys::queue_runners) {
  runner.queue().op().graph().add_to_collection(collection, runner);
}

/// Starts the threads of the runners in a collection of the session's graph, and gives their number.
inline std::size_t start_queue_runners(Session& session, Coordinator& coordinator,
                                       std::string_view collection = GraphKeys::queue_runners, Location where = {}) {
  std::size_t threads = 0;
  for (const QueueRunner& runner : session.graph().get_collection<QueueRunner>(collection))
    threads += runner.create_threads(session, coordinator, where);
  return threads;
}

}  // namespace weft::train
