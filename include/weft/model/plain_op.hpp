#pragma once

#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/model/value.hpp"
#include "weft/ops/loops.hpp"

namespace weft::detail::untyped {

/// An op that no composition of weft's ops gives, and that has no gradient. Its `Rule` is a struct of attributes with a
/// `type`, a shape rule `infer`, and `run(frame, input shapes)`, which allocates the outputs.
template <class Rule> class PlainOp final : public OpWith<Rule> {
 public:
  PlainOp(const Rule& rule, List<DType> output_dtypes)
      : OpWith<Rule>(rule, Rule::type, std::move(output_dtypes), {.fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override { return this->attrs.infer(inputs); }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shapes = binding.inputs](const Frame& frame) { this->attrs.run(frame, shapes); }};
  }
};

template <class Rule>
std::vector<Value> add_plain(const Rule& rule, const List<DType>& dtypes, const std::vector<Value>& inputs) {
  const Node& node = add_node(make_op<PlainOp<Rule>>(rule, dtypes), to_edges(inputs), {});
  return to_values(outputs_from(node, 0));
}

}  // namespace weft::detail::untyped
