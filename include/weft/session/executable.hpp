#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "weft/backend/cpu/denormals.hpp"
#include "weft/session/executor.hpp"
#include "weft/session/explain.hpp"
#include "weft/session/fed_sizes.hpp"
#include "weft/session/feed.hpp"
#include "weft/session/numerics.hpp"
#include "weft/session/session_state.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

/// A plan that any number of threads can run at once, each with an executor and an arena of its own.
class Executable {
 public:
  Executable(std::shared_ptr<SessionState> session, Request request)
      : session_(std::move(session)),
        plan_(checked(std::move(request), store_of(session_->graph)),
              {.rewrites = session_->resources.fuses, .can_fail_anywhere = session_->options.check_numerics}) {
    session_->placer.place_new_nodes(store_of(session_->graph));
    for_each_node(plan_.order, [this](const Node& node) {
      if (dynamic_cast<const PreparingOp*>(node.op.get()) != nullptr) preparing_.push_back(&node);
    });
  }

  const Request& request() const { return plan_.request; }

  void run(std::span<const FedValue> feeds, ResultBuffers buffers, Observer* observer = nullptr) {
    const Lease lease(*this);
    lease.workspace->destinations.clear();
    buffers.list(buffers.object, lease.workspace->destinations);
    NumericsCheck check(observer);
    carry_out(feeds, *lease.workspace, session_->options.check_numerics ? &check : observer);
  }

  /// Rehearses the runs whose feeds are no larger than `largest`.
  void reserve(const Shapes& largest) {
    session_->require_open();
    for (std::size_t i = 0; i < largest.size(); ++i) {
      if (!largest[i].is_fully_defined()) fail("reserve needs whole shapes, but one is ", largest[i]);
      require_feedable(plan_.request.feeds[i], largest[i]);
    }
    for (const Edges* tensors : {&plan_.request.feeds, &plan_.request.fetches}) {
      for (const Edge tensor : *tensors) {
        if (tensor->dtype == DType::string)
          fail<FailedPreconditionError>("a callable cannot reserve memory for the strings of '", tensor->name(), "'");
      }
    }
    const Lease lease(*this);
    const Rehearsal rehearsal(plan_);
    rehearse(rehearsal, largest, *lease.workspace);
    FedSizes::try_all(plan_.request.feeds, largest, [&](const Shapes& shapes) {
      try {
        rehearse(rehearsal, shapes, *lease.workspace);
        return true;
      } catch (const InvalidArgumentError&) {
        return false;
      }
    });
  }

  Explanation explain(std::span<const FedValue> feeds) {
    const Lease lease(*this);
    Executor& executor = lease.workspace->executor;
    for (std::size_t i = 0; i < feeds.size(); ++i) executor.ports[i].shape = checked_shape(i, feeds[i]);
    return detail::explain(plan_, executor.program_for(0));
  }

 private:
  /// What one run needs besides its arena. It is kept, so that the next run allocates nothing.
  struct Workspace {
    Workspace(const Plan& plan, SessionState& session) : executor(plan, session.resources) {}

    Executor executor;
    UndoLog undo_log;
    ArenaPool::Entry* last_arena = nullptr;
    List<Destination> destinations;
  };

  /// A workspace for as long as it lives. Runs that do not overlap pass one on through `spare_`, without a lock.
  struct Lease {
    explicit Lease(Executable& from)
        : owner(from), workspace(from.spare_.exchange(nullptr, std::memory_order_acquire)) {
      if (workspace != nullptr) return;
      const std::lock_guard lock(owner.mutex_);
      if (owner.idle_.empty()) {
        owner.idle_.reserve(owner.workspaces_.size() + 1);  // so that giving it back cannot throw
        owner.workspaces_.push_back(std::make_unique<Workspace>(owner.plan_, *owner.session_));
        owner.idle_.push_back(owner.workspaces_.back().get());
      }
      workspace = owner.idle_.back();
      owner.idle_.pop_back();
    }
    ~Lease() {
      Workspace* const displaced = owner.spare_.exchange(workspace, std::memory_order_acq_rel);
      if (displaced == nullptr) return;
      const std::lock_guard lock(owner.mutex_);
      owner.idle_.push_back(displaced);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Executable& owner;
    Workspace* workspace;
  };

  static Request checked(Request request, const GraphStore& graph) {
    for (const Nodes& nodes : {nodes_of(request.fetches), request.targets, nodes_of(request.feeds)}) {
      for (const Node* node : nodes) {
        if (node->graph != &graph) fail("'", node->name, "' belongs to another graph than the session's");
        if (node->body != nullptr)
          fail("'", node->name, "' is inside a branch or loop body, so it cannot be fetched or fed");
      }
    }
    return request;
  }

  static void require_feedable(Edge tensor, const Shape& shape) {
    if (!tensor->feedable) fail("tensor '", tensor->name(), "' may not be fed");
    if (tensor->shape.is_compatible_with(shape)) return;
    fail("cannot feed a value of shape ", shape, " for tensor '", tensor->name(), "' of shape ", tensor->shape,
         " (built at ", tensor->node->location, ")");
  }

  Shape checked_shape(std::size_t feed, const FedValue& value) const {
    const Edge tensor = plan_.request.feeds[feed];
    if ((value.dtype == DType::string) != (tensor->dtype == DType::string))
      fail("cannot feed ", to_string(value.dtype), " for tensor '", tensor->name(), "' of dtype ",
           to_string(tensor->dtype));
    const Shape shape = value.shape_as(tensor);
    require_feedable(tensor, shape);
    return shape;
  }

  static bool overlaps(const void* data, std::size_t bytes, const List<Destination>& destinations) {
    const auto* begin = static_cast<const std::byte*>(data);
    return destinations.any_of([&](const Destination& destination) {
      const std::span<const std::byte> memory = destination.memory;
      return std::less<>{}(begin, memory.data() + memory.size()) && std::less<>{}(memory.data(), begin + bytes);
    });
  }

  static void feed_strings(const FedValue& value, Port& port, Run& run) {
    List<std::string> strings(count_of(port.shape));
    value.copy(value.source, DType::string, strings.data());
    auto* element = static_cast<Text*>(port.allocate(run.arena, port.shape, sizeof(Text)));
    for (std::string& bytes : strings) *element++ = run.keep(std::move(bytes));
  }

  /// Whether kernels can read a fed value where it is. A buffer may be both fed and filled, as a recurrent state is.
  bool is_usable_in_place(std::size_t feed, const FedValue& value, const Workspace& workspace) const {
    const DType dtype = plan_.request.feeds[feed]->dtype;
    return value.dtype == dtype && value.in_place != nullptr &&
           !overlaps(value.in_place, count_of(value.shape) * size_of(dtype), workspace.destinations);
  }

  std::size_t bytes_of_copy(std::size_t feed, const Shape& shape) const {
    return count_of(shape) * size_of(plan_.request.feeds[feed]->dtype) + alignment;
  }

  /// The arena can give up its old memory for a larger one only before the first block is taken.
  static void make_room(std::size_t copied_bytes, Workspace& workspace, Run& run) {
    run.arena.reserve(copied_bytes + workspace.executor.program_for(0).block_bytes);
  }

  void feed(std::span<const FedValue> values, Workspace& workspace, Run& run) const {
    List<Port>& ports = workspace.executor.ports;
    std::size_t copied_bytes = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      ports[i] = {
          is_usable_in_place(i, values[i], workspace) ? values[i].in_place : nullptr, checked_shape(i, values[i]), {}};
      if (ports[i].data == nullptr) copied_bytes += bytes_of_copy(i, ports[i].shape);
    }
    if (copied_bytes == 0) return;
    make_room(copied_bytes, workspace, run);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Edge tensor = plan_.request.feeds[i];
      if (ports[i].data != nullptr) continue;
      if (tensor->dtype == DType::string) {
        feed_strings(values[i], ports[i], run);
        continue;
      }
      void* const copy = ports[i].allocate(run.arena, ports[i].shape, size_of(tensor->dtype));
      const std::string misfit = values[i].copy(values[i].source, tensor->dtype, copy);
      if (!misfit.empty()) refuse_value(misfit, tensor->dtype, ", the dtype of the fed tensor '", tensor->name(), "'");
    }
  }

  void carry_out(std::span<const FedValue> feeds, Workspace& workspace, Observer* observer) {
    session_->require_open();
    if (workspace.destinations.size() != plan_.request.fetches.size()) {
      fail("there are ", workspace.destinations.size(), " buffers for ", plan_.request.fetches.size(), " results");
    }
    for (const Node* node : preparing_) static_cast<const PreparingOp&>(*node->op).before_run(*node, *session_);
    const FlushDenormals flush;
    const ArenaPool::Loan loan(session_->arenas, workspace.last_arena);
    Run run(session_->variables, session_->steps, plan_.footprint, loan.arena(), workspace.undo_log, observer,
            session_->closed);
    feed(feeds, workspace, run);
    workspace.executor.run(run, workspace.destinations);
    run.succeed();
  }

  /// The feeds take their memory from the arena, as those of a real run do if they must be converted.
  void rehearse(const Rehearsal& rehearsal, const Shapes& shapes, Workspace& workspace) {
    const FlushDenormals flush;  // the derived values that it computes are kept
    const ArenaPool::Loan loan(session_->arenas, workspace.last_arena);
    Run run(session_->variables, session_->steps, plan_.footprint, loan.arena(), workspace.undo_log, nullptr,
            session_->closed);
    run.rehearsal = &rehearsal;
    std::size_t copied_bytes = 0;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      workspace.executor.ports[i].shape = shapes[i];
      copied_bytes += bytes_of_copy(i, shapes[i]);
    }
    make_room(copied_bytes, workspace, run);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const std::size_t item = size_of(plan_.request.feeds[i]->dtype);
      void* const zeros = workspace.executor.ports[i].allocate(run.arena, shapes[i], item);
      std::fill_n(static_cast<std::byte*>(zeros), count_of(shapes[i]) * item, std::byte{0});
    }
    List<Buffer> results(plan_.request.fetches.size());
    workspace.destinations.clear();
    for (Buffer& result : results) {
      workspace.destinations.push_back({&result, [](void* buffer, const Shape& shape) -> void* {
                                          return static_cast<Buffer*>(buffer)->reserve(count_of(shape) *
                                                                                       sizeof(double));
                                        }});
    }
    workspace.executor.run(run, workspace.destinations);
  }

  std::shared_ptr<SessionState> session_;
  Plan plan_;
  Nodes preparing_;
  std::mutex mutex_;
  List<std::unique_ptr<Workspace>> workspaces_;
  List<Workspace*> idle_;
  std::atomic<Workspace*> spare_{nullptr};
};

/// Runs `action`, and adds the caller's line to what it throws.
template <class Action> decltype(auto) called_at(Location where, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.add_context("", concat(" (run at ", where, ")"));
    throw;
  } catch (const std::bad_alloc&) {
    fail<ResourceExhaustedError>("out of memory (run at ", where, ")");
  }
}

}  // namespace weft::detail
