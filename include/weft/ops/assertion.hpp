#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/reshape.hpp"

namespace weft::detail {

/// Has no outputs, and throws unless its first input is true. The error shows the other inputs after the `message`.
struct Assertion {
  std::string message;
  /// The most elements of each input to show, or all if it is negative.
  Dim summarize = 3;
  WEFT_ATTRIBUTES(message, summarize)
};

class AssertionOp final : public OpWith<Assertion> {
 public:
  explicit AssertionOp(Assertion given) : OpWith(std::move(given), "Assert", {}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].is_fully_defined() && count_of(inputs[0]) != 1)
      fail("the condition must be one bool, but has shape ", inputs[0]);
    return {};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, node = &binding.node, shapes = binding.inputs](const Frame& frame) {
      if (*frame.input<bool>(0)) return;
      std::string text = attrs.message;
      for (std::size_t i = 1; i < shapes.size(); ++i)
        text += concat(" [", shown(frame.input<void>(i), node->inputs[i]->dtype, count_of(shapes[i])), "]");
      fail(text);
    }};
  }

 private:
  std::string shown(const void* data, DType dtype, std::size_t count) const {
    // As a size, a negative number is more than any tensor has.
    const std::size_t most = std::min(count, static_cast<std::size_t>(attrs.summarize));
    std::string text;
    for (std::size_t i = 0; i < most; ++i) {
      if (i > 0) text += ' ';
      if (dtype == DType::string) {
        text += static_cast<const Text*>(data)[i].view();
      } else {
        text += visit_dtype(dtype, [&]<class T>(T /*zero*/) { return concat(+static_cast<const T*>(data)[i]); });
      }
    }
    return most < count ? text + "..." : text;
  }
};

/// `x`, once the bool scalar `condition` is known to hold. If it does not, the run throws `message`.
inline Edge provided_that(Edge condition, std::string message, Edge x) {
  const Node& check = add_node(make_op<AssertionOp>(Assertion{std::move(message)}), {condition}, {});
  return add_node(*x->node->graph, op_for(Identity{x->dtype}), {x}, {}, {&check}).output();
}

}  // namespace weft::detail
