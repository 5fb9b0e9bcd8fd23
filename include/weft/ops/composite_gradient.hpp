#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include "weft/backend/kernel.hpp"
#include "weft/graph/backprop.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/composite.hpp"
#include "weft/ops/reshape.hpp"

// The first gradient of a composite op is a composite op too. Its definition differentiates that of the forward op,
// and higher orders differentiate that.
namespace weft::detail {

/// The gradient of each input of `op`'s definition, or null, given those of its results, of which some may be null.
inline Edges pull_back(const Composite& op, Edges inputs, const Edges& upstream) {
  // Each input gets a node of its own, since one may depend on another.
  for (Edge& input : inputs) input = add_node(op_for(Identity{input->dtype}), {input}, {}).output();
  const Edges results = op.expand(inputs);
  Backprop backprop(results, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) backprop.accumulate(results[i], upstream[i]);
  backprop.sweep();
  for (Edge& input : inputs) input = backprop.gradient(input);
  return inputs;
}

/// Takes the forward op's inputs, then the gradients of its results, then some of its outputs. It gives the gradients
/// of the forward op's first inputs.
class CompositeGradient : public Composite {
 public:
  using Composite::Composite;

  void gradient(Backward& backward) const final {
    Edges upstream;
    for (std::size_t i = 0; i < dtypes.size(); ++i) upstream.push_back(backward.upstream_edge(i));
    const Edges slopes = pull_back(*this, backward.node().inputs, upstream);
    for (std::size_t i = 0; i < slopes.size(); ++i) backward.give(i, slopes[i]);
  }

 protected:
  /// What `infer` gives. The last inputs must have the shapes of these `outputs` of the forward op. A feed may have
  /// replaced that op, which then has checked nothing.
  Shapes checked_shapes(const OpPtr& forward, const Shapes& inputs, std::initializer_list<std::size_t> outputs) const {
    auto given = inputs.end() - std::ssize(outputs);
    const Shapes expected = infer_shapes(*forward, {inputs.begin(), given});
    for (const std::size_t output : outputs) expected[output].merge_with(*given++);
    return {inputs.begin(), inputs.begin() + std::ssize(dtypes)};
  }

  /// What `expand` gives, for a forward op with so many `results`, of whose outputs this op reads `saved`.
  Edges gradient_of(const OpPtr& forward, const Edges& inputs, std::ptrdiff_t results, std::ptrdiff_t saved) const {
    const auto upstream = inputs.end() - saved - results;
    Edges slopes =
        pull_back(static_cast<const Composite&>(*forward), {inputs.begin(), upstream}, {upstream, upstream + results});
    slopes.resize(dtypes.size());
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      if (slopes[i] == nullptr) slopes[i] = full_like(inputs[i], 0);
    }
    return slopes;
  }
};

/// Whether a kernel has to write an output. In a session that fuses nothing, `check_numerics` may read any.
inline bool must_write(const Binding& binding, std::size_t output) {
  return binding.needed[output] || !binding.resources.fuses;
}

/// The kernel of a gradient op whose forward op had nothing to compute.
inline Call all_zeros_kernel(const Shapes& outputs, DType dtype) {
  return {[outputs, dtype](const Frame& frame) {
    for (std::size_t i = 0; i < outputs.size(); ++i)
      std::fill_n(frame.output<std::byte>(i), count_of(outputs[i]) * size_of(dtype), std::byte{0});
  }};
}

/// The gradient rule of a composite op with so many `results`: a node of `gradient`, which also reads `saved`.
inline void add_composite_gradient(Backward& backward, const OpPtr& gradient, std::size_t results, const Edges& saved) {
  const Node& node = backward.node();
  Edges inputs = node.inputs;
  for (std::size_t i = 0; i < results; ++i)
    inputs.push_back(backward.upstream_edge(i) != nullptr ? backward.upstream_edge(i) : full_like(node.output(i), 0));
  inputs.insert(inputs.end(), saved.begin(), saved.end());
  const Node& added = add_node(gradient, inputs, {});
  for (std::size_t i = 0; i < added.outputs.size(); ++i) backward.give(i, added.output(i));
}

}  // namespace weft::detail
