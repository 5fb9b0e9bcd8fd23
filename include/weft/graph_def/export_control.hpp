#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "weft/graph_def/export_functions.hpp"
#include "weft/graph_def/export_lists.hpp"
#include "weft/ops/loop_op.hpp"

// Branches and loops as TensorFlow's If and While.
namespace weft::detail::exports {

inline void branches(ExportedNode& n) {
  if (const Subgraph* taken = n.context.frozen.taken_branch(n.node))
    return n.finish_as_identities(n.use_all(taken->results));
  const auto bodies = n.node.op->bodies();
  Functions functions(n, {});
  const auto add = [&](const char* role, const Subgraph& branch) {
    return functions.add(role, branch.body, false,
                         [&](ExportedNode& inner, ExportScope& /*scope*/, const Tensors& /*arguments*/) {
                           return inner.use_all(branch.results);
                         });
  };
  Attrs attrs{{"then_branch", add("if_true", *bodies[0])}, {"else_branch", add("if_false", *bodies[1])}};
  Tensors operands = functions.finish();
  std::vector<DType> dtypes;
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < bodies[0]->results.size(); ++i) {
    dtypes.push_back(n.node.output(i)->dtype);
    shapes.push_back(n.node.output(i)->shape);
  }
  attrs.insert({{"Tcond", DType::boolean}, {"Tin", dtypes_of(operands)}, {"Tout", dtypes}, {"output_shapes", shapes}});
  operands.insert(operands.begin(), n.input(0));
  n.finish("If", operands, attrs);
}

/// A While over the `initial` carries, which may have these shapes. It gives the last ones.
inline Tensors repeat_while(ExportedNode& n, const Tensors& initial, std::vector<Shape> shapes,
                            const Body* condition_body, const Functions::Build& condition, const Body* body,
                            const Functions::Build& step) {
  Functions functions(n, initial);
  Attrs attrs{{"cond", functions.add("loop_condition", condition_body, false, condition)},
              {"body", functions.add("loop_body", body, true, step)}};
  const Tensors operands = functions.finish();
  for (const Edge captured : functions.captures()) shapes.push_back(captured->shape);
  attrs.insert({{"T", dtypes_of(operands)}, {"output_shapes", shapes}});
  return outputs_of(n.helper("While", initial[0].dtype, operands, attrs), dtypes_of(initial));
}

/// A loop over the first axis of some sequences. `step` takes the carries and the slices, and gives the next carries
/// and the values to stack. The op's own outputs tell the dtypes and shapes of the last carries and the stacks.
inline Tensors scan_over(ExportedNode& n, const Edges& carries, const Edges& sequences, const Edges& stacks,
                         bool reverse, const Body* body, const Functions::Build& step) {
  // Before the carries, the loop has the number of its step and their count. After them it has a list for each stack.
  constexpr std::size_t counters = 2;
  const std::size_t first_list = counters + carries.size();
  const Exported count = export_size(n, sequences[0], 0);
  Tensors initial{n.integer(0), count};
  std::vector<Shape> shapes(counters);
  for (const Edge carry : carries) initial.push_back(n.use(carry)), shapes.push_back(carry->shape);
  for (const Edge stack : stacks)
    initial.push_back(reserved_list(n, stack->dtype, without_axis(stack->shape, 0), count)), shapes.emplace_back();

  const auto goes_on = [](ExportedNode& inner, ExportScope& /*scope*/, const Tensors& given) {
    return Tensors{inner.compare("Less", given[0], given[1])};
  };
  const auto advance = [&](ExportedNode& inner, ExportScope& scope, const Tensors& given) {
    const Exported done = inner.apply("AddV2", {given[0], inner.integer(1)});
    const Exported index = reverse ? inner.apply("Sub", {given[1], done}) : given[0];
    Tensors arguments(given.begin() + counters, given.begin() + static_cast<std::ptrdiff_t>(first_list));
    for (const Edge sequence : sequences) {
      arguments.push_back(
          inner.helper("GatherV2", sequence->dtype, {inner.use(sequence), index, inner.integer(0)},
                       {{"Tparams", sequence->dtype}, {"Tindices", DType::int32}, {"Taxis", DType::int32}}));
    }
    Tensors next = step(inner, scope, arguments);
    next.insert(next.begin(), {done, given[1]});
    for (std::size_t i = first_list; i < next.size(); ++i) next[i] = with_item(inner, given[i], index, next[i]);
    return next;
  };
  Tensors last = repeat_while(n, initial, shapes, nullptr, goes_on, body, advance);
  for (std::size_t i = 0; i < stacks.size(); ++i)
    last[first_list + i] = stacked_list(n, last[first_list + i], stacks[i]->dtype, without_axis(stacks[i]->shape, 0));
  return {last.begin() + counters, last.end()};
}

/// Gives a subgraph's results for these arguments, of which the first are its parameters.
inline Functions::Build call_of(const Subgraph& subgraph) {
  return [&subgraph](ExportedNode& inner, ExportScope& scope, const Tensors& arguments) {
    for (std::size_t i = 0; i < subgraph.parameters.size(); ++i) scope.bind(subgraph.parameters[i], arguments[i].name);
    return inner.use_all(subgraph.results);
  };
}

/// The further results of a `while_loop`'s body are rows to join.
inline Tensors repeat_as_asked(ExportedNode& n, const LoopSpec& spec, const Subgraph& condition) {
  const Edges& results = spec.body.results;
  Tensors initial;
  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool is_carry = i < spec.carries;
    if (!is_carry && !spec.is_joined(i)) n.refuse("it stacks values for a gradient");
    shapes.push_back(is_carry ? spec.body.parameters[i]->shape : Shape{});
    initial.push_back(is_carry ? n.input(i)
                               : reserved_list(n, results[i]->dtype, results[i]->shape.with(0, None), n.integer(0)));
  }
  Tensors last = repeat_while(n, initial, shapes, condition.body, call_of(condition), spec.body.body,
                              [&](ExportedNode& inner, ExportScope& scope, const Tensors& given) {
                                Tensors next = call_of(spec.body)(inner, scope, given);
                                for (std::size_t i = spec.carries; i < next.size(); ++i)
                                  next[i] = inner.helper("TensorListPushBack", DType::variant, {given[i], next[i]},
                                                         {{"element_dtype", next[i].dtype}});
                                return next;
                              });
  for (std::size_t i = spec.carries; i < last.size(); ++i)
    last[i] = joined_list(n, last[i], results[i]->dtype, results[i]->shape.with(0, None));
  return last;
}

inline void loop(ExportedNode& n) {
  const LoopSpec* const spec = loop_of(*n.node.op);
  if (spec == nullptr) n.refuse("this form of it has no counterpart in TensorFlow");
  if (spec->condition) return n.finish_as_identities(repeat_as_asked(n, *spec, *spec->condition));
  if (!spec->joined.empty() || !spec->varying.empty()) n.refuse("it is the gradient of a loop");
  const auto inputs = n.node.inputs.begin(), sequences = inputs + static_cast<std::ptrdiff_t>(spec->carries);
  Edges stacks;
  for (std::size_t i = spec->carries; i < spec->body.results.size(); ++i) stacks.push_back(n.node.output(i));
  n.finish_as_identities(scan_over(n, {inputs, sequences}, {sequences, inputs + std::ssize(spec->body.parameters)},
                                   stacks, spec->reverse, spec->body.body, call_of(spec->body)));
}

inline void live_steps(ExportedNode& n) {
  const Exported steps =
      n.helper("Range", DType::int32, {n.integer(0), export_size(n, n.node.inputs[1], 0), n.integer(1)}, {});
  const auto with_axis = [&](const Exported& x) {
    return n.helper("ExpandDims", x.dtype, {x, n.integer(-1)}, {{"T", x.dtype}});
  };
  const Exported lengths = n.input(0);
  n.finish_as_identity(with_axis(n.compare("Less", with_axis(n.cast(steps, lengths.dtype)), lengths)));
}

}  // namespace weft::detail::exports
