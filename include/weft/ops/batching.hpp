#pragma once

#include <cstddef>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/reshape.hpp"

// What a batching rule works with. A *batched* tensor stacks one value for each example along a new first axis.
namespace weft::detail {

/// Lends a shape to ops that read only shapes: that of one example of its input, or with a second input, that of as
/// many copies of the first as the second has examples.
struct ExampleShape {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

template <> class OpFor<ExampleShape> final : public OpWith<ExampleShape> {
 public:
  explicit OpFor(const ExampleShape& given)
      : OpWith(given, "ExampleShape", {given.dtype}, {.uses = {Use::shape, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    return {inputs.size() == 1 ? without_axis(inputs[0], 0) : join_shapes({inputs[1][0]}, inputs[0])};
  }
  Kernel lower(const Binding& binding) const override { return zeros_kernel(binding.outputs[0], dtypes[0]); }
};

/// A batched shape whose examples have the rank of the second input, so that they broadcast as single ones do.
struct AlignedExamples {
  Shape operator()(const Shapes& inputs) const {
    if (!inputs[0].has_rank() || !inputs[1].has_rank()) return Shape::unknown();
    Shape aligned{inputs[0][0]};
    for (int rank = inputs[0].rank() - 1; rank < inputs[1].rank(); ++rank) aligned.push_back(1);
    return join_shapes(aligned, without_axis(inputs[0], 0));
  }
};

/// A batched shape whose examples are joined along their own first axis.
struct JoinedExamples {
  Shape operator()(const Shapes& inputs) const {
    return without_axis(inputs[0], 0).with(0, Shape{inputs[0][0], inputs[0][1]}.num_elements());
  }
};

/// A tensor of the mapped function, as the vectorized graph has it.
struct Mapped {
  Edge edge = nullptr;
  /// Otherwise it is the same for all examples.
  bool is_batched = false;
};

/// One node of the mapped function, for which a rule builds the batched outputs.
class Batching {
 public:
  /// `batch` is any batched tensor.
  Batching(const Node& its_node, List<Mapped> inputs, Edge batch)
      : node(its_node), inputs_(std::move(inputs)), batch_(batch) {}

  bool is_batched(std::size_t i) const { return inputs_[i].is_batched; }
  Edge input(std::size_t i) const { return inputs_[i].edge; }

  /// An input as a batched tensor, repeated if need be.
  Edge batched(std::size_t i) const {
    if (is_batched(i)) return input(i);
    const Edge like = batch_like(input(i));
    return node.op->use(i) == Use::shape ? like : broadcast_like(input(i), like);
  }
  Edges all_batched() const {
    return for_inputs([this](std::size_t i) { return batched(i); });
  }

  /// The inputs, ready to broadcast against each other.
  Edges all_aligned() const {
    return for_inputs([this](std::size_t i) { return is_batched(i) ? aligned(input(i), example_output()) : input(i); });
  }

  /// The node itself. This is all that it takes if the batched inputs lend only their shapes.
  const Node& for_one_example() const {
    if (one_example_ == nullptr)
      one_example_ = &copy_node(node, node.op, for_inputs([this](std::size_t i) { return example(i); }));
    return *one_example_;
  }

  // These lend their shapes, and have no values.
  Edge example(std::size_t i) const { return is_batched(i) ? lend_shape({input(i)}) : input(i); }
  Edge example_output() const { return for_one_example().output(); }
  Edge batch_like(Edge example) const { return lend_shape({example, batch_}); }

  static Edge aligned(Edge batched, Edge example) {
    const bool has_its_rank = example->shape.has_rank() && batched->shape.rank() == example->shape.rank() + 1;
    return has_its_rank ? batched : add_reshape("Reshape", {batched, example}, AlignedExamples{});
  }

  /// The outputs of an op, by default the node's own, on other inputs.
  Edges apply(Edges inputs, const OpPtr& op = nullptr) const {
    Edges outputs;
    for (const Output& output : add_node(op ? op : node.op, std::move(inputs), {}).outputs) outputs.push_back(&output);
    return outputs;
  }

  const Node& node;

 private:
  static Edge lend_shape(const Edges& inputs) {
    return add_node(op_for(ExampleShape{inputs[0]->dtype}), inputs, {}).output();
  }

  template <class Function> Edges for_inputs(const Function& function) const {
    Edges edges;
    for (std::size_t i = 0; i < inputs_.size(); ++i) edges.push_back(function(i));
    return edges;
  }

  List<Mapped> inputs_;
  Edge batch_;
  mutable const Node* one_example_ = nullptr;
};

}  // namespace weft::detail
