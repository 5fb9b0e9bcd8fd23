#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/model/value.hpp"
#include "weft/ops/loops.hpp"

namespace weft::detail::onnx {

using namespace untyped;

/// An op that no composition of weft's ops gives, and that has no gradient. Its `Rule` is a struct of attributes with a
/// `type`, a shape rule `infer`, and `run(frame, input shapes)`, which allocates the outputs.
template <class Rule> class PlainOp final : public OpWith<Rule> {
 public:
  PlainOp(const Rule& rule, std::vector<DType> output_dtypes)
      : OpWith<Rule>(rule, Rule::type, std::move(output_dtypes), {.fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override { return this->attrs.infer(inputs); }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shapes = binding.inputs](const Frame& frame) { this->attrs.run(frame, shapes); }};
  }
};

template <class Rule>
std::vector<Value> add_plain(const Rule& rule, const std::vector<DType>& dtypes, const std::vector<Value>& inputs) {
  const Node& node = add_node(make_op<PlainOp<Rule>>(rule, dtypes), to_edges(inputs), {});
  return to_values(outputs_from(node, 0));
}

/// Passes on its first input, of int64, if its second is true.
struct Supported {
  static constexpr auto type = "Supported";

  static Shapes infer(const Shapes& inputs) { return {inputs[0]}; }

  void run(const Frame& frame, const Shapes& shapes) const {
    if (!*frame.input<bool>(1)) fail<UnimplementedError>(refusal);
    std::copy_n(frame.input<std::int64_t>(0), count_of(shapes[0]), frame.allocate<std::int64_t>(0, shapes[0]));
  }

  std::string refusal;
  WEFT_ATTRIBUTES(refusal)
};

/// `sizes`, in a run that fails with `refusal` unless all of `holds` is true.
inline Value only_if(const Value& holds, const Value& sizes, const std::string& refusal) {
  return add_plain(Supported{refusal}, {DType::int64}, {cast(sizes, DType::int64), reduce_all(holds)})[0];
}

}  // namespace weft::detail::onnx
