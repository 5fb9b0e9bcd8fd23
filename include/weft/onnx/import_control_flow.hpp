#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "weft/onnx/loop.hpp"
#include "weft/ops/cond.hpp"

// If, Loop and Scan.
namespace weft::detail::onnx {

/// ONNX takes any tensor of one element for a condition or a count.
inline Value as_scalar(const Value& x, DType dtype) {
  if (x.dtype() != dtype)
    fail("'", x.edge()->name(), "' must be ", to_string(dtype), ", but is ", to_string(x.dtype()));
  return x.shape() == Shape{} ? x : untyped::reshape(x, Shape{});
}

inline Values branch(const OnnxNode& n) {
  const std::array graphs{n.attr<NestedGraph>("then_branch"), n.attr<NestedGraph>("else_branch")};
  const Value predicate = as_scalar(n[0], DType::boolean);
  // Exporters ask about static shapes this way, and the other branch may not even fit them.
  if (const std::optional<bool> truth = n.state().known.truth_of(predicate.edge())) return graphs[*truth ? 0 : 1]({});

  Branches branches;
  for (const std::size_t side : {0U, 1U}) {
    const BodyBuilder builder(default_store());
    branches[side] = builder.finish(untyped::to_edges(graphs[side]({})));
  }
  const Edges yes = branches[0].results, no = branches[1].results;
  for (std::size_t i = 0; i < yes.size() && i < no.size(); ++i) {
    untyped::require_same_dtype(yes[i], no[i]);
    const Shape &a = yes[i]->shape, &b = no[i]->shape;
    if (a.has_rank() && b.has_rank() && a.rank() != b.rank()) n.state().has_varying_rank = true;
  }
  const Edges results = add_cond(predicate.edge(), std::move(branches), {});
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i]->dtype != DType::variant) continue;
    const SequenceType type = either_type(sequence_type(n.state(), yes[i]), sequence_type(n.state(), no[i]));
    n.state().sequences.emplace(results[i], type);
  }
  return untyped::to_values(results);
}

/// The first two carries are the number of the step, and whether to take it.
inline Values loop(const OnnxNode& n) {
  const auto body = n.attr<NestedGraph>("body");
  if (!n.has(0) && !n.has(1)) fail("it has neither a trip count nor a condition, and so would never end");
  if (body.def.inputs.size() < 2 || body.def.outputs.empty()) fail("its body lacks the step's number or the condition");
  const Value count = n.has(0) ? as_scalar(n[0], DType::int64) : Value();
  Values initial{untyped::scalar(DType::int64, 0),
                 n.has(1) ? as_scalar(n[1], DType::boolean) : untyped::scalar(DType::boolean, 1)};
  for (std::size_t i = 2; i < n.inputs().size(); ++i) initial.push_back(n[i]);

  const auto step = [&](const Values& carries) {
    Values given = carries;
    for (const std::size_t i : {0U, 1U}) {
      if (body.def.inputs[i].shape.rank() == 1) given[i] = untyped::expand_dims(given[i], 0);
    }
    Values next = body(given);
    next[0] = as_scalar(next[0], DType::boolean);
    next.insert(next.begin(), carries[0] + 1);
    return next;
  };
  const auto goes_on = [&](const Values& carries) -> Values {
    if (!n.has(0)) return carries[1];
    return n.has(1) ? carries[1] && carries[0] < count : carries[0] < count;
  };
  const Values results = OpenLoop{initial, step, goes_on}.add(n.state());
  return std::vector(results.begin() + 2, results.end());
}

inline Values scan(const OnnxNode& n) {
  if (n.opset() < 9) fail<UnimplementedError>("weft has Scan from opset 9 on");
  const auto body = n.attr<NestedGraph>("body");
  const Dim scanned = n.attr<Dim>("num_scan_inputs");
  if (scanned < 1 || scanned > std::ssize(n.inputs())) fail("it cannot scan ", scanned, " of its inputs");
  const std::size_t carries = n.inputs().size() - static_cast<std::size_t>(scanned);
  if (body.def.outputs.size() < carries) fail("its body gives too few results");
  const auto one_for_each = [&](const char* key, std::size_t count) {
    auto list = n.attr(key, std::vector<Dim>(count, 0));
    if (list.size() != count) fail("its attribute '", key, "' must have ", count, " entries, not ", list.size());
    return list;
  };
  const auto oriented = [](const Value& x, Dim direction) { return direction == 0 ? x : untyped::reverse(x, {0}); };

  OpenLoop spec{.initial = {}, .step = body};
  const std::vector<Dim> axes = one_for_each("scan_input_axes", n.inputs().size() - carries);
  const std::vector<Dim> directions = one_for_each("scan_input_directions", axes.size());
  for (std::size_t i = 0; i < carries; ++i) spec.initial.push_back(n[i]);
  for (std::size_t k = 0; k < axes.size(); ++k) {
    const Value& x = n[carries + k];
    spec.sequences.push_back(oriented(axes[k] == 0 ? x : untyped::move_axis(x, axes[k], 0), directions[k]));
  }

  Values results = spec.add(n.state());
  const std::vector<Dim> result_axes = one_for_each("scan_output_axes", results.size() - carries);
  const std::vector<Dim> result_directions = one_for_each("scan_output_directions", result_axes.size());
  for (std::size_t k = 0; k < result_axes.size(); ++k) {
    const Value stack = oriented(results[carries + k], result_directions[k]);
    results[carries + k] = result_axes[k] == 0 ? stack : untyped::move_axis(stack, 0, result_axes[k]);
  }
  return results;
}

inline void add_control_flow_ops(OnnxTable& table) {
  table["If"] = &branch;
  table["Loop"] = &loop;
  table["Scan"] = &scan;
}

}  // namespace weft::detail::onnx
