#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "weft/graph_def/operand.hpp"
#include "weft/model/value_math.hpp"
#include "weft/ops/cond.hpp"
#include "weft/ops/loops.hpp"

// weft's branches and loops on operands. Handles stay outside them, and effects inside them become part of their
// results.
namespace weft::detail::tensorflow {

/// What is known of an operand that a branch or loop passes on.
struct CarryType {
  static CarryType of(const Operand& operand) { return {operand.edge->dtype, operand.edge->shape, operand.list}; }

  CarryType common_with(const CarryType& other) const {
    if (dtype != other.dtype) fail("a result is both ", to_string(dtype), " and ", to_string(other.dtype));
    return {dtype, either_shape(shape, other.shape), list && other.list ? list->common_with(*other.list) : list};
  }

  bool operator==(const CarryType&) const = default;

  DType dtype;
  Shape shape;
  std::optional<ListType> list;
};

inline void require_same_handle(const Operand& a, const Operand& b) {
  if (a.is_handle() != b.is_handle() || (a.is_handle() && (a.variable != b.variable || a.table != b.table)))
    fail<UnimplementedError>("which variable a handle stands for must not depend on a branch or a loop's step");
}

/// The condition of an If or a While, which may also be a number.
inline Edge predicate_of(const Operand& operand) {
  if (!operand.is_tensor()) fail("a condition must be a tensor, not a list or a handle");
  if (operand.edge->shape.rank() > 0)
    fail<UnimplementedError>("a condition must be a scalar, but has shape ", operand.edge->shape);
  return untyped::cast(operand.edge, DType::boolean).edge();
}

/// The tensors that a body gives, at least one. A body runs only what they need, so they wait for its effects.
class BodyResults {
 public:
  /// Takes the results at `carried`. The others are known outside the body.
  Edges of(const Outcome& outcome, const std::vector<bool>& carried) {
    Nodes effects = outcome.effects;
    for (std::size_t i = 0; i < carried.size(); ++i) {
      const Node* const effect = outcome.results[i].effect;
      has_effects = has_effects || effect != nullptr;
      if (!carried[i] && effect != nullptr) effects.push_back(effect);
    }
    has_effects = has_effects || !effects.empty();
    Edges edges;
    for (std::size_t i = 0; i < carried.size(); ++i) {
      if (carried[i]) edges.push_back(after(outcome.results[i], effects).edge);
    }
    if (edges.empty()) edges.push_back(after({filler()}, effects).edge);
    return edges;
  }

  static Edge filler() { return add_scalar(default_store(), DType::int32, 0); }

  /// Whether any body so far had one.
  bool has_effects = false;
};

/// Runs one of several sides. An integer selector that is out of range chooses the last.
class BranchBuilder {
 public:
  using Side = std::function<Outcome(std::size_t)>;

  static Outcome build(const Operand& selector, bool is_index, std::size_t sides, const Side& side) {
    if (is_index && !selector.is_tensor()) fail("a branch's index must be a tensor, not a list or a handle");
    BranchBuilder builder(is_index ? untyped::index_edge(selector.edge) : predicate_of(selector), side);
    const Edges edges = builder.choose(0, sides);
    Outcome outcome;
    for (std::size_t i = 0, next = 0; i < builder.first_.size(); ++i) {
      const Operand& first = builder.first_[i];
      outcome.results.push_back(
          first.is_handle()
              ? Operand{.variable = first.variable, .is_assigned = first.is_assigned, .table = first.table}
              : Operand{edges[next], builder.types_[next].list});
      next += first.is_handle() ? 0 : 1;
    }
    if (builder.results_.has_effects) outcome.effects.push_back(edges[0]->node);
    return outcome;
  }

 private:
  BranchBuilder(Edge selector, const Side& side) : selector_(selector), side_(side) {}

  /// Halves the sides from `first` up to `last`, so that many of them nest only a little.
  Edges choose(std::size_t first, std::size_t last) {
    if (last - first == 1) return edges_of_side(first);
    const std::size_t middle = (first + last) / 2;
    const untyped::Value index = selector_;
    const Edge is_upper = selector_->dtype == DType::boolean ? selector_ : (index >= middle || index < 0).edge();
    const auto half = [&](std::size_t from, std::size_t to) {
      const BodyBuilder builder(default_store());
      return builder.finish(choose(from, to));
    };
    Subgraph lower = half(first, middle);
    return add_cond(is_upper, {half(middle, last), std::move(lower)}, {});
  }

  Edges edges_of_side(std::size_t side) {
    const Outcome outcome = side_(side);
    if (side == 0) first_ = outcome.results;
    if (outcome.results.size() != first_.size())
      fail("its branches give ", first_.size(), " and ", outcome.results.size(), " results");
    std::vector<bool> carried;
    for (std::size_t i = 0, next = 0; i < first_.size(); ++i) {
      require_same_handle(first_[i], outcome.results[i]);
      carried.push_back(!first_[i].is_handle());
      if (!carried.back()) continue;
      const CarryType type = CarryType::of(outcome.results[i]);
      if (side == 0) types_.push_back(type);
      types_[next] = types_[next].common_with(type);
      ++next;
    }
    return results_.of(outcome, carried);
  }

  Edge selector_;
  const Side& side_;
  Operands first_;
  std::vector<CarryType> types_;
  BodyResults results_;
};

/// A loop as a file describes it.
struct LoopParts {
  Operands initial;
  /// The variables that the body gives back as they are. They are used directly, so they need no stack in a gradient.
  std::vector<bool> is_invariant;
  /// What the file says of each variable's shape, if anything.
  Shapes declared;
  std::function<Outcome(const Operands&)> condition, body;
};

/// A file need not say how its loop variables change their shapes. So the loop is built on what is known of the initial
/// ones, and again with wider types for as long as the body gives something else.
class LoopBuilder {
 public:
  /// `types` keeps what was learned, so that the same loop is built at the first attempt the next time.
  LoopBuilder(const LoopParts& loop, std::vector<CarryType>& types) : loop_(loop), types_(types) {
    std::vector<CarryType> first;
    for (std::size_t i = 0; i < loop.initial.size(); ++i) {
      carried_.push_back(!loop.is_invariant[i] && !loop.initial[i].is_handle());
      if (!carried_[i]) continue;
      initial_.push_back(declare(i, loop.initial[i]).edge);
      first.push_back(CarryType::of(loop.initial[i]));
      results_.has_effects = results_.has_effects || loop.initial[i].effect != nullptr;
    }
    if (types_.size() != first.size()) types_ = first;
    widen(first);
    if (initial_.empty()) initial_.push_back(BodyResults::filler());
  }

  Outcome build() {
    constexpr int most_attempts = 32;
    for (int attempt = 0; attempt < most_attempts; ++attempt) {
      WhileOptions options;
      for (const CarryType& type : types_) options.shape_invariants.push_back(type.shape);
      is_settled_ = true;
      const Edges last =
          add_while([&](const Edges& carries) { return condition(carries); },
                    [&](const Edges& carries) { return body(carries); }, initial_, initial_.size(), options, {});
      if (is_settled_) return {variables(last), results_.has_effects ? Nodes{last.back()->node} : Nodes{}};
    }
    fail<ResourceExhaustedError>("the shapes of its variables have not settled after ", most_attempts, " steps");
  }

 private:
  Operand declare(std::size_t i, const Operand& variable) const {
    if (i < loop_.declared.size() && variable.is_tensor()) refine_shape(variable.edge, loop_.declared[i], {});
    return variable;
  }

  Operands variables(const Edges& carries) const {
    Operands all = loop_.initial;
    for (std::size_t i = 0, next = 0; i < all.size(); ++i) {
      if (!carried_[i]) continue;
      all[i] = {carries[next], types_[next].list};
      ++next;
    }
    return all;
  }

  Edges condition(const Edges& carries) {
    Outcome outcome = loop_.condition(variables(carries));
    if (outcome.results.size() != 1) fail("its condition gives ", outcome.results.size(), " results");
    outcome.results[0].edge = predicate_of(outcome.results[0]);
    return results_.of(outcome, {true});
  }

  Edges body(const Edges& carries) {
    const Outcome outcome = loop_.body(variables(carries));
    if (outcome.results.size() != carried_.size())
      fail("it has ", carried_.size(), " variables, but its body gives ", outcome.results.size());
    std::vector<CarryType> next;
    for (std::size_t i = 0; i < carried_.size(); ++i) {
      require_same_handle(loop_.initial[i], outcome.results[i]);
      if (carried_[i]) next.push_back(CarryType::of(declare(i, outcome.results[i])));
    }
    is_settled_ = !widen(next);
    return is_settled_ ? results_.of(outcome, carried_) : carries;
  }

  /// Makes the types fit `others` too, and says whether that changed any.
  bool widen(const std::vector<CarryType>& others) {
    const std::vector<CarryType> before = types_;
    for (std::size_t i = 0; i < types_.size(); ++i) types_[i] = types_[i].common_with(others[i]);
    return types_ != before;
  }

  const LoopParts& loop_;
  std::vector<CarryType>& types_;
  std::vector<bool> carried_;
  Edges initial_;
  BodyResults results_;
  bool is_settled_ = false;
};

}  // namespace weft::detail::tensorflow
