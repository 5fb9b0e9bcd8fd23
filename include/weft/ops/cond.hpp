#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>
#include "weft/ops/touched_rows.hpp"

#include "weft/graph/nest.hpp"
#include "weft/graph/replay.hpp"
#include "weft/ops/described.hpp"
#include "weft/session/subrun.hpp"

namespace weft {
namespace detail {

using Branches = std::array<Subgraph, 2>;

inline Edges add_cond(Edge predicate, Branches branches, Name name);

/// What is known of a tensor that has one of two shapes.
inline Shape either_shape(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.has_rank()) return Shape::unknown();
  Shape shape;
  for (int axis = 0; axis < a.rank(); ++axis) shape.push_back(a[axis] == b[axis] ? a[axis] : None);
  return shape;
}

/// Runs one of two subgraphs. After their results come the unrepeatable values of each, for the gradient.
class Cond final : public Op, public Described {
 public:
  Cond(Branches branches, Captures captures)
      : Op("If", output_dtypes(branches), captures.traits(1)),
        branches_(std::move(branches)),
        captures_(std::move(captures)) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({})) fail("the predicate must be a scalar, but has shape ", inputs[0]);
    Shapes shapes(dtypes.size(), Shape::unknown());
    for (std::size_t i = 0; i < result_count(); ++i)
      shapes[i] = either_shape(branches_[0].results[i]->shape, branches_[1].results[i]->shape);
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    const std::array runs{std::make_shared<BranchRun>(*this, 0, binding),
                          std::make_shared<BranchRun>(*this, 1, binding)};
    return Call{[runs, node = &binding.node](const Frame& frame) {
      for (const Output& output : node->outputs) leave_empty(frame.ports[output.index], output.shape);
      runs[*frame.input<bool>(0) ? 0 : 1]->run(frame);
    }};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    const Edges captured(node.inputs.begin() + 1, node.inputs.begin() + 1 + std::ssize(captures_.edges));
    std::vector<std::size_t> wanted;
    for (std::size_t i = 0; i < captured.size(); ++i) {
      if (backward.wants(1 + i)) wanted.push_back(i);
    }
    Edges upstream;
    for (std::size_t i = 0; i < result_count(); ++i) upstream.push_back(backward.upstream_edge(i));

    if (wanted.empty()) return;
    // A branch cannot be finished before it is known which rows the other one marks.
    std::array<Reverse, 2> sides{reverse_branch(0, node, captured, wanted, upstream),
                                 reverse_branch(1, node, captured, wanted, upstream)};
    std::vector<std::size_t> marked;
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      if (sides[0].marks[k] != nullptr || sides[1].marks[k] != nullptr) marked.push_back(k);
    }
    Edges gradients = add_cond(node.inputs[0], {sides[0].finish(marked), sides[1].finish(marked)}, {});
    for (std::size_t m = 0; m < marked.size(); ++m)
      gradients[marked[m]] =
          by_touched_rows(gradients[marked[m]], gradients[wanted.size() + m], captured[wanted[marked[m]]]);
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      if (sides[0].gradients[k] != nullptr || sides[1].gradients[k] != nullptr)
        backward.give(1 + wanted[k], gradients[k]);
    }
  }

  std::vector<const Subgraph*> bodies() const override { return {&branches_[0], &branches_[1]}; }

 private:
  /// One branch of the gradient. For each source it has a gradient and marks, or nulls.
  struct Reverse {
    /// It gives the gradients, and then the marks of some of them.
    Subgraph finish(const std::vector<std::size_t>& marked) const {
      const BodyBuilder builder(*sources[0]->node->graph, body);
      Edges results;
      for (std::size_t k = 0; k < sources.size(); ++k)
        results.push_back(gradients[k] != nullptr ? gradients[k] : full_like(sources[k], 0));
      for (const std::size_t k : marked)
        results.push_back(marks[k] != nullptr ? marks[k] : uniform_marks(sources[k], gradients[k] != nullptr));
      return builder.finish(std::move(results));
    }

    Body* body;
    Edges sources{}, gradients{}, marks{};
  };

  Reverse reverse_branch(std::size_t side, const Node& node, const Edges& captured,
                         const std::vector<std::size_t>& wanted, const Edges& upstream) const {
    BodyBuilder builder(*node.graph);
    Edges saved;
    for (std::size_t i = 0; i < branches_[side].unrepeatable.size(); ++i)
      saved.push_back(node.output(first_saved(side) + i));
    const BodyCopy copy(builder, branches_[side], captures_, captured, {}, saved);
    Reverse reverse{builder.body()};
    for (const std::size_t i : wanted) reverse.sources.push_back(copy.inner_captures[i]);
    reverse.gradients = copy.differentiate(upstream, reverse.sources);
    for (std::size_t k = 0; k < wanted.size(); ++k)
      reverse.marks.push_back(touched_rows(reverse.gradients[k], reverse.sources[k]));
    return reverse;
  }

  class BranchRun {
   public:
    BranchRun(const Cond& cond, std::size_t side, const Binding& binding) {
      const Subgraph& branch = cond.branches_[side];
      Edges fetches;
      const auto fetch = [&](Edge edge, std::size_t output) {
        fetches.push_back(edge);
        outputs_.push_back(output);
        values_.push_back({edge->dtype});
      };
      for (std::size_t i = 0; i < branch.results.size(); ++i) fetch(branch.results[i], i);
      for (std::size_t i = 0; i < branch.unrepeatable.size(); ++i) {
        if (binding.needed[cond.first_saved(side) + i]) fetch(branch.unrepeatable[i], cond.first_saved(side) + i);
      }
      subrun_.emplace(branch, std::move(fetches), cond.captures_, 1, binding);
      for (std::size_t i = 0; i < values_.size(); ++i) subrun_->set_target(i, values_[i]);
    }

    void run(const Frame& frame) {
      subrun_->run(frame);
      for (std::size_t i = 0; i < values_.size(); ++i) values_[i].publish(frame.ports[outputs_[i]]);
    }

   private:
    std::optional<Subrun> subrun_;
    std::vector<std::size_t> outputs_;
    std::vector<Value> values_;
  };

  static std::vector<DType> output_dtypes(const Branches& branches) {
    std::vector<DType> list;
    for (const Edges* edges : {&branches[0].results, &branches[0].unrepeatable, &branches[1].unrepeatable}) {
      for (const Edge edge : *edges) list.push_back(edge->dtype);
    }
    return list;
  }

  std::size_t result_count() const { return branches_[0].results.size(); }
  std::size_t first_saved(std::size_t side) const { return result_count() + side * branches_[0].unrepeatable.size(); }

  Branches branches_;
  Captures captures_;
};

inline Edges add_cond(Edge predicate, Branches branches, Name name) {
  const std::size_t count = branches[0].results.size();
  if (count != branches[1].results.size()) {
    fail("the branches of cond give ", count, " and ", branches[1].results.size(), " tensors (at ", name.location(),
         ")");
  }
  const Captures captures{&branches[0], &branches[1]};
  Edges inputs{predicate};
  inputs.insert(inputs.end(), captures.edges.begin(), captures.edges.end());
  const Node& node = add_node(*predicate->node->graph, make_op<Cond>(std::move(branches), captures), std::move(inputs),
                              name, captures.control_inputs);
  Edges results;
  for (std::size_t i = 0; i < count; ++i) results.push_back(node.output(i));
  return results;
}

}  // namespace detail

/// What `if_true()` or `if_false()` gives, as `predicate` says: a tensor, an operation, or tuples and vectors of them.
/// Only the ops built inside the chosen function run.
template <std::invocable IfTrue, std::invocable IfFalse>
auto cond(Scalar<bool> predicate, const IfTrue& if_true, const IfFalse& if_false, Name name = {}) {
  using A = std::invoke_result_t<IfTrue>;
  using B = std::invoke_result_t<IfFalse>;
  static_assert(std::same_as<detail::LooseNest<A>, detail::LooseNest<B>>,
                "weft: the branches of cond must give the same structure and dtypes");
  using Result = std::conditional_t<std::same_as<detail::PlainNest<A>, detail::PlainNest<B>>, detail::PlainNest<A>,
                                    detail::LooseNest<A>>;

  const detail::Edge condition = detail::edge_of(predicate);
  detail::GraphStore& graph = *condition->node->graph;
  const detail::Scoped<detail::NamePrefix> scope(&graph, detail::open_scope(graph, name.value_or("cond")));
  detail::Branches branches;
  const auto build = [&](const auto& function, detail::Subgraph& branch) {
    const detail::BodyBuilder builder(graph);
    auto results = function();
    branch = builder.finish(detail::flatten(results, graph, name.location()));
    return results;
  };
  const auto like = build(if_true, branches[0]);
  build(if_false, branches[1]);
  return detail::rebuild<Result>(
      like, detail::add_cond(condition, std::move(branches), {scope->text, name.location()}).data());
}

}  // namespace weft
