#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/layers/layer.hpp"
#include "weft/rnn/flat_cell.hpp"

namespace weft {
namespace detail {

/// The variable scope of a cell: a new one at its first use in a graph, and the same one from then on.
class CellScope {
 public:
  CellScope(std::string kind, std::string name, Reuse reuse)
      : kind_(std::move(kind)), name_(std::move(name)), reuse_(reuse) {}

  template <class Action> auto within(const Action& action) const {
    if (kind_.empty()) return action();
    if (graph_.lock().get() == &default_store()) {
      const VariableScope again(first_, Reuse::automatic);
      return action();
    }
    const VariableScope scope = layer_variable_scope(kind_, name_, reuse_);
    auto result = action();
    first_ = scope.state();
    graph_ = default_store().weak_from_this();
    return result;
  }

 private:
  std::string kind_, name_;
  Reuse reuse_;
  mutable VariableScopeState first_;
  mutable std::weak_ptr<GraphStore> graph_;
};

struct CellBase {
  explicit CellBase(CellScope scope) : scope_(std::move(scope)) {}
  friend const CellScope& scope_of(const CellBase& cell) { return cell.scope_; }

 private:
  CellScope scope_;
};

/// The library's way into cells, whose `call` and `flat` may be private.
struct Cells {
  /// A cell as functions that refer to it. One of weft's own may have a member `flat` that says how.
  template <class T, class Cell> static FlatCell<T> flatten(const Cell& cell) {
    FlatCell<T> flat;
    if constexpr (requires { cell.template flat<T>(); }) {
      flat = cell.template flat<T>();
    } else {
      flat.step = [&cell](const Tensor<T>& input, const Tensors<T>& state) {
        const auto [output, next] = cell.call(input, structured_as(cell.state_size(), state));
        return FlatStep<T>{output, leaves_of<Tensor<T>>(next)};
      };
    }
    flat.sizes = leaves_of<Dim>(cell.state_size());
    if (flat.is_memory.empty()) mark_memories(cell.state_size(), flat.is_memory);
    flat.step = in_scope(scope_of(cell), std::move(flat.step));
    if (flat.all_steps) flat.all_steps = in_scope(scope_of(cell), std::move(flat.all_steps));
    return flat;
  }

  template <class Function> static Function in_scope(const CellScope& scope, Function function) {
    return [&scope, function = std::move(function)](const auto&... arguments) {
      return scope.within([&] { return function(arguments...); });
    };
  }
};

inline void require_depth(const AnyTensor& inputs, int rank, const char* axes, Location where) {
  const Shape shape = inputs.shape();
  if (shape.rank() != rank || shape[-1] == None)
    fail("a recurrent input must be ", axes, " with a known depth, but '", inputs.name(), "' has shape ", shape,
         " (at ", where, ")");
}

}  // namespace detail

namespace rnn {

/// The base of cells. `Derived` has `state_size()`, and `call(input, state)`, which makes its variables with
/// `get_variable` and gives a Step. A cell keeps the variables of its first use; a copy made before that gets its own.
template <class Derived> class RNNCell : public detail::CellBase {
 public:
  /// One step on a `[batch, depth]` input.
  template <Floating T, Dim... Dims>
  auto operator()(Tensor<T, Dims...> input, const typename detail::StateType<Derived, T>::type& state,
                  Location where = {}) const {
    const detail::CallSite site(input, where);
    detail::require_depth(input, 2, "[batch, depth]", where);
    const auto cell = detail::Cells::flatten<T>(self());
    const auto [output, next] =
        cell.step(input, cell.initial_state(detail::leaves_of<Tensor<T>>(state), input, 0, where));
    return Step<T, StateOf<Derived, T>>{output, detail::structured_as(self().state_size(), next)};
  }

  /// A state of zeros.
  template <Floating T = float> auto zero_state(Dim batch_size, Location where = {}) const {
    return detail::map_leaves([&](Dim size) { return zeros<T>({batch_size, size}, where); }, self().state_size());
  }

  /// A state of zeros for as many sequences as `inputs` has along its first axis.
  template <Floating T, Dim... Dims> auto zero_state(Tensor<T, Dims...> inputs, Location where = {}) const {
    const auto zeros = [&](Dim size) {
      return detail::add_op<Tensor<T>>(detail::make_op<detail::ZeroState>(dtype_of<T>, 0, size),
                                       {detail::edge_of(inputs)}, where);
    };
    return detail::map_leaves(zeros, self().state_size());
  }

 protected:
  /// `kind` names the cell's variable scope unless `name` does; a cell with no kind has no scope of its own.
  explicit RNNCell(std::string kind, std::string name = {}, Reuse reuse = Reuse::no)
      : CellBase({std::move(kind), std::move(name), reuse}) {}

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

/// A class derived from RNNCell.
template <class C>
concept Cell = std::derived_from<C, detail::CellBase> && requires(const C& cell) { cell.state_size(); };

}  // namespace rnn
}  // namespace weft
