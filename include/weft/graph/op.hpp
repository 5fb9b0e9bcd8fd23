#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/core/dtype.hpp"
#include "weft/core/table.hpp"

namespace weft::detail {

struct Node;
struct Output;
class Backward;

/// A tensor as the graph refers to it. It does not keep the graph alive, as the public handles do.
using Edge = const Output*;
using Edges = std::vector<Edge>;

/// What an op needs of an input.
enum class Use : std::uint8_t {
  value,
  shape,
  // The rest name a variable itself, as it is when the op runs.
  read,
  peek,       ///< reads it if it is initialized
  update,     ///< reads and writes it
  overwrite,  ///< writes all of it, which initializes it
  borrow,     ///< may read or write it, and checks for itself
};

constexpr bool names_variable(Use use) { return use >= Use::read; }
constexpr bool writes_variable(Use use) { return use >= Use::update; }

struct OpTraits {
  /// For the leading inputs; the rest are used by value.
  std::vector<Use> uses{};
  bool elementwise = false;
  /// The kernel can throw.
  bool fallible = false;
  /// Output shapes depend on data, so the kernel allocates the outputs.
  bool dynamic = false;
  /// Equal inputs may give different outputs.
  bool stateful = false;
  /// The kernel may wait for another thread, as those of iterators and queues do.
  bool waits = false;
  /// The output is the variable that the first input names.
  bool yields_variable = false;
  bool is_variable = false;
  bool must_be_fed = false;
  /// The output is zero but for the elements that the first input gives, and the kernel may have `Call::accumulate`.
  bool scatters = false;
};

/// Owns an object. Unlike `make_shared`, it adds no code for counting references to each type.
template <class T> std::shared_ptr<void> share_untyped(T* object) {
  return {static_cast<void*>(object), +[](void* owned) { delete static_cast<T*>(owned); }};
}

/// What a session holds for its ops: threads, and a state for each node that wants one.
class Resources {
 public:
  Resources(std::size_t threads, bool may_fuse) : pool(threads), fuses(may_fuse) {}

  /// The node's state, which `arguments` construct on first use.
  template <class State, class... Arguments> State& state(const Node& node, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& state = states_[&node];
    if (!state) state = share_untyped(new State(arguments...));
    return *static_cast<State*>(state.get());
  }

  ThreadPool pool;
  /// Otherwise each node is a kernel of its own, and every value reaches memory.
  const bool fuses;

 private:
  std::mutex mutex_;
  Table<const Node*, std::shared_ptr<void>> states_;
};

/// A node with the shapes that it has in one run.
struct Binding {
  std::size_t threads() const { return resources.pool.threads(); }

  const Node& node;
  const Shapes& inputs;
  const Shapes& outputs;
  Resources& resources;
  /// For each output, whether anything reads it.
  const std::vector<bool>& needed;
  /// The nodes of the run, or of the body that this one is in, with their places in it.
  const Table<const Node*, std::size_t>& planned;
  /// For each input, the variable whose present value it is, or null.
  const std::vector<const Node*>& variables;
};

/// A kind of node with its attributes: name, shape rule, kernel and gradient in one place.
class Op {
 public:
  Op(std::string op_type, std::vector<DType> output_dtypes, OpTraits op_traits = {})
      : type(std::move(op_type)), dtypes(std::move(output_dtypes)), traits(std::move(op_traits)) {}
  virtual ~Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  /// The shape rule. It sees partial shapes when the node is built, and full ones before a run.
  virtual Shapes infer(const Shapes& inputs) const = 0;

  virtual Kernel lower(const Binding& binding) const = 0;

  /// Gives `backward` the gradients of the inputs. An input that gets none is not differentiable.
  virtual void gradient(Backward& /*backward*/) const {}

  Use use(std::size_t input) const { return input < traits.uses.size() ? traits.uses[input] : Use::value; }

  const std::string type;
  const std::vector<DType> dtypes;
  const OpTraits traits;
};

/// A second base for an op that remembers something between runs, such as its place in a stream. A checkpoint holds
/// that, so that a resumed run goes on where the saved one stopped.
class Resumable {
 public:
  Resumable() = default;
  Resumable(const Resumable&) = delete;
  Resumable& operator=(const Resumable&) = delete;
  virtual ~Resumable() = default;

  /// The node's state in a session, as bytes that later releases must still read.
  virtual std::string save(const Node& node, Resources& resources) const = 0;
  /// Checks saved bytes, and gives the action that puts them in force, which must not fail.
  virtual std::function<void()> prepare_restore(const Node& node, Resources& resources,
                                                std::string_view saved) const = 0;
};

using OpPtr = std::shared_ptr<const Op>;

}  // namespace weft::detail
