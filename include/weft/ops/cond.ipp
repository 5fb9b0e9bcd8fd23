#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/replay.hpp"
#include "weft/graph/variant.hpp"
#include "weft/ops/cond.hpp"
#include "weft/ops/row_gradient.hpp"
#include "weft/session/rehearsal.hpp"
#include "weft/session/run.hpp"
#include "weft/session/subrun.hpp"

namespace weft {

namespace detail {

/// Runs one of two subgraphs. After their results come the unrepeatable values of each, for the gradient.
class Cond final : public Op {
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
    const List<std::size_t> unfed = written_values(binding);
    const std::array runs{share(new BranchRun(*this, 0, binding, unfed)),
                          share(new BranchRun(*this, 1, binding, unfed))};
    const auto run = [runs, node = &binding.node](const Frame& frame) {
      if (frame.run.rehearsal != nullptr) return rehearse(runs, *node, frame);
      for (const Output& output : node->outputs) leave_empty(frame.ports[output.index], output.shape);
      runs[*frame.input<bool>(0) ? 0 : 1]->run(frame);
    };
    return Call{.run = run, .unread_inputs = unfed};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    const Edges captured(node.inputs.begin() + 1, node.inputs.begin() + 1 + std::ssize(captures_.edges));
    List<std::size_t> wanted;
    for (std::size_t i = 0; i < captured.size(); ++i) {
      if (backward.wants(1 + i)) wanted.push_back(i);
    }
    Edges upstream;
    for (std::size_t i = 0; i < result_count(); ++i) upstream.push_back(backward.upstream_edge(i));

    if (wanted.empty()) return;
    // A gradient leaves both branches as rows if it does one, so neither can be finished before the other is built.
    std::array<Reverse, 2> sides{reverse_branch(0, node, captured, wanted, upstream),
                                 reverse_branch(1, node, captured, wanted, upstream)};
    List<Form> forms;
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const bool is_connected = sides[0].gradients[k] != nullptr || sides[1].gradients[k] != nullptr;
      forms.push_back(sides[0].rows[k] || sides[1].rows[k] ? Form::rows : is_connected ? Form::dense : Form::absent);
    }
    const Edges results = add_cond(node.inputs[0], {sides[0].finish(forms), sides[1].finish(forms)}, {});
    auto next = results.begin();
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      if (forms[k] == Form::absent) continue;
      const Edge values = *next++;
      backward.give(1 + wanted[k],
                    forms[k] == Form::rows ? gradient_from_rows(values, *next++, captured[wanted[k]]) : values);
    }
  }

  List<const Subgraph*> bodies() const override { return {&branches_[0], &branches_[1]}; }

 private:
  /// How a capture's gradient leaves the branches: not at all, as one tensor, or as values and indices.
  enum class Form : std::uint8_t { absent, dense, rows };

  /// One branch of the gradient. For each source it has a gradient or null, and its rows if it has that form.
  struct Reverse {
    Subgraph finish(const List<Form>& forms) const {
      const BodyBuilder builder(*sources[0]->node->graph, body);
      Edges results;
      for (std::size_t k = 0; k < sources.size(); ++k) {
        if (forms[k] == Form::dense)
          results.push_back(gradients[k] != nullptr ? gradients[k] : zero_gradient(sources[k]));
        if (forms[k] != Form::rows) continue;
        const RowGradient given = rows[k] ? *rows[k] : all_or_no_rows(gradients[k], sources[k]);
        results.insert(results.end(), {given.values, given.indices});
      }
      return builder.finish(std::move(results));
    }

    Body* body;
    Edges sources{}, gradients{};
    List<std::optional<RowGradient>> rows{};
  };

  Reverse reverse_branch(std::size_t side, const Node& node, const Edges& captured, const List<std::size_t>& wanted,
                         const Edges& upstream) const {
    BodyBuilder builder(*node.graph);
    Edges saved;
    for (std::size_t i = 0; i < branches_[side].unrepeatable.size(); ++i)
      saved.push_back(node.output(first_saved(side) + i));
    const BodyCopy copy(builder, branches_[side], captures_, captured, {}, saved);
    Reverse reverse{builder.body()};
    for (const std::size_t i : wanted) reverse.sources.push_back(copy.inner_captures[i]);
    reverse.gradients = copy.differentiate(upstream, reverse.sources);
    for (std::size_t k = 0; k < wanted.size(); ++k)
      reverse.rows.push_back(row_gradient_of(reverse.sources[k], reverse.gradients[k]));
    return reverse;
  }

  /// The inputs that are the present value of a variable which a branch writes. Passing one would take a copy of the
  /// variable. A branch runs only once, so it can read the variable itself before it writes, as any run does.
  List<std::size_t> written_values(const Binding& binding) const {
    Set<Edge> written;
    for (std::size_t i = 0; i < captures_.edges.size(); ++i) {
      if (writes_variable(captures_.uses[i])) written.add(captures_.edges[i]);
    }
    List<std::size_t> inputs;
    for (std::size_t i = 0; i < captures_.edges.size(); ++i) {
      const Edge captured = captures_.edges[i];
      if (captures_.uses[i] == Use::value && written.contains(captured) && binding.variables[1 + i] == captured->node)
        inputs.push_back(1 + i);
    }
    return inputs;
  }

  class BranchRun {
   public:
    BranchRun(const Cond& cond, std::size_t side, const Binding& binding, const List<std::size_t>& unfed) {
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
      subrun_.emplace(branch, std::move(fetches), cond.captures_, 1, binding, unfed);
      for (std::size_t i = 0; i < values_.size(); ++i) subrun_->set_target(i, values_[i]);
    }

    void run(const Frame& frame) {
      for (std::size_t i = 0; i < values_.size(); ++i) {
        values_[i].port = &frame.ports[outputs_[i]];
        values_[i].arena = &frame.arena;
      }
      subrun_->run(frame);
    }

   private:
    std::optional<Subrun> subrun_;
    List<std::size_t> outputs_;
    List<PortTarget> values_;
  };

  /// Either branch may come, so what follows can be planned only if they agree in their shapes.
  static void rehearse(const std::array<std::shared_ptr<BranchRun>, 2>& runs, const Node& node, const Frame& frame) {
    std::array<Shapes, 2> shapes;
    for (const std::size_t side : {0U, 1U}) {
      for (const Output& output : node.outputs) {
        frame.arena.release(frame.ports[output.index].memory);
        leave_empty(frame.ports[output.index], output.shape);
      }
      runs[side]->run(frame);
      for (const Output& output : node.outputs) shapes[side].push_back(frame.ports[output.index].shape);
    }
    if (shapes[0] != shapes[1]) Rehearsal::refuse("its branches give different shapes");
  }

  static List<DType> output_dtypes(const Branches& branches) {
    List<DType> list;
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

WEFT_INLINE Edges add_cond(Edge predicate, Branches branches, Name name) {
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

}  // namespace weft
