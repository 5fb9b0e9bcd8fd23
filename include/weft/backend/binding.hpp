#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <typeinfo>

#include "weft/backend/accelerator.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/closure.hpp"
#include "weft/core/ownership.hpp"
#include "weft/core/shape_rules.hpp"
#include "weft/core/table.hpp"

// What an op is told when it makes its kernel.
namespace weft::detail {

struct Node;
struct Output;

/// Numbers the changes to a session's variables. The lock that guards the variables guards it too.
struct VariableVersions {
  std::uint64_t latest = 0;
  /// The last change from outside a run, such as a restore, which counts for every variable.
  std::uint64_t of_all = 0;
};

/// What a session holds for its ops: threads, and a state for each node that wants one.
class Resources {
 public:
  Resources(std::size_t threads, bool may_fuse) : pool(threads), fuses(may_fuse) {}

  /// The node's state, which `arguments` construct on first use.
  template <class State, class... Arguments> State& state(const Node& node, const Arguments&... arguments) {
    return state_at<State>(&node, arguments...);
  }
  /// The session's one object of a type.
  template <class State> State& state() { return state_at<State>(&typeid(State)); }

  ThreadPool pool;
  /// Otherwise each node is a kernel of its own, and every value reaches memory.
  const bool fuses;
  VariableVersions versions;
  /// Null in a session without GPUs.
  std::unique_ptr<Accelerator> accelerator;

 private:
  template <class State, class... Arguments> State& state_at(const void* key, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& state = states_[key];
    if (!state) state = share_untyped(new State(arguments...));
    return *static_cast<State*>(state.get());
  }

  std::mutex mutex_;
  Table<const void*, std::shared_ptr<void>> states_;
};

/// A node with the shapes that it has in one run.
struct Binding {
  std::size_t threads() const { return resources.pool.threads(); }

  const Node& node;
  const Shapes& inputs;
  const Shapes& outputs;
  Resources& resources;
  /// For each output, whether anything reads it.
  const List<bool>& needed;
  /// Whether a node is in the run, or in the body that this one is in.
  Closure<bool(const Node*)> is_planned;
  /// For each input, the variable whose present value it is, or null.
  const List<const Node*>& variables;
  /// For each input, whether it stays the same from run to run, so that a `Preparation` of it would be kept.
  const List<bool>& is_fixed;
  /// Whether the run has the value of another tensor by now, so that it can be a `viewed_source`.
  Closure<bool(const Output*)> has_value;
};

}  // namespace weft::detail
