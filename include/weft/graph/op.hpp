#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "weft/core/built_in.hpp"
#include "weft/core/closure.hpp"
#include "weft/core/config.hpp"
#include "weft/core/dtype.hpp"
#include "weft/core/ownership.hpp"
#include "weft/core/reflection.hpp"
#include "weft/core/shape_rules.hpp"

namespace weft::detail {

struct Node;
struct Output;
struct Subgraph;
struct Binding;
struct Kernel;
struct PrunedGraph;
class Backward;
class OpAttributes;
class Resources;
class Op;

using OpPtr = std::shared_ptr<const Op>;

/// A tensor as the graph refers to it. It does not keep the graph alive, as the public handles do.
using Edge = const Output*;
using Edges = List<Edge>;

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

/// A pass over a request's nodes; see compiler/rewriter.hpp.
using Rewrite = void (*)(PrunedGraph&);

struct OpTraits {
  /// For the leading inputs; the rest are used by value.
  List<Use> uses{};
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
  /// The outputs follow from the attributes and the inputs' values alone, so equal nodes need be computed only once.
  bool pure = false;
};

/// A kind of node with its attributes: name, shape rule, kernel and gradient in one place.
class Op {
 public:
  Op(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits = {});
  WEFT_NEVER_INLINE virtual ~Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  /// The shape rule. It sees partial shapes when the node is built, and full ones before a run.
  virtual Shapes infer(const Shapes& inputs) const = 0;

  virtual Kernel lower(const Binding& binding) const = 0;

  /// Gives `backward` the gradients of the inputs. An input that gets none is not differentiable.
  virtual void gradient(Backward& /*backward*/) const {}

  /// The branches or loop bodies that it owns.
  virtual List<const Subgraph*> bodies() const { return {}; }

  /// What rewrites and back ends match on: the type of its attribute struct, or the definition of an element-wise op.
  const std::type_info& kind() const { return kind_ != nullptr ? *kind_ : typeid(*this); }
  template <class Kind> bool is() const { return kind() == typeid(Kind); }

  /// Its attribute struct if it is of that kind, and otherwise null.
  template <class Attributes> const Attributes* as() const {
    return is<Attributes>() ? static_cast<const Attributes*>(attribute_struct_) : nullptr;
  }

  OpAttributes attributes() const;

  /// For an op that `op_for` made: the op of the same kind and element types that has these attributes.
  template <class Attributes> OpPtr with(const Attributes& changed) const {
    return reinterpret_cast<OpPtr (*)(const Attributes&)>(definition)(changed);
  }

  /// Whether two ops compute the same function. One that is not pure equals only itself.
  bool equals(const Op& other) const;
  std::size_t hash() const;

  Use use(std::size_t input) const { return input < traits.uses.size() ? traits.uses[input] : Use::value; }

  const std::string type;
  const List<DType> dtypes;
  const OpTraits traits;
  /// The function that made it from its attributes, if any.
  void (*definition)() = nullptr;
  /// Runs once for each request that has this op. So a header-only program compiles only its own ops' rewrites.
  /// It is set before the op joins a graph, mostly from a static member `rewrite` of the attribute struct.
  mutable Rewrite rewrite = nullptr;

 protected:
  const std::type_info* kind_ = nullptr;
  const void* attribute_struct_ = nullptr;

 private:
  virtual void list_attributes(OpAttributes& /*list*/) const {}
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
  virtual Closure<void()> prepare_restore(const Node& node, Resources& resources, std::string_view saved) const = 0;
};

/// Applies an op's shape rule.
Shapes infer_shapes(const Op& op, const Shapes& inputs);

/// Owns a new op. The pointer's type is erased at once, so that each op adds no code for counting references.
OpPtr own_op(const Op* op);

/// Makes an op of a class that is defined here.
template <class SomeOp, class... Arguments> OpPtr make_op(Arguments&&... arguments) {
  return own_op(new SomeOp(std::forward<Arguments>(arguments)...));
}

template <class Attributes, class... Ts> OpPtr define_op(const Attributes& attributes);

/// The op that an .ipp file defines as `OpFor<Attributes, Ts...>`, as in `op_for<float>(MatMul{false, true})`.
template <class... Ts, class Attributes> OpPtr op_for(const Attributes& attributes) {
  return built_in<&define_op<Attributes, Ts...>>(attributes);
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/op.ipp"
#endif
