#pragma once

#include <cstddef>

#include "weft/backend/array_value.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/elementwise.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/variant.hpp"

namespace weft::detail {

template <> class OpFor<AddVariants> final : public OpWith<AddVariants> {
 public:
  explicit OpFor(const AddVariants& given) : OpWith(given, "AddVariants", {DType::variant}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].merge_with(inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[count = count_of(binding.outputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i)
        frame.output<Variant>()[i] = sum(frame.input<Variant>(0)[i], frame.input<Variant>(1)[i], frame.arena);
    }};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, backward.upstream_edge());
    backward.give(1, backward.upstream_edge());
  }

 private:
  static Variant sum(Variant a, Variant b, Arena& arena) {
    if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
    ArrayEditor editor(*a, arena);
    editor.add(*b);
    return &editor.array();
  }
};

template <> class OpFor<ZeroVariants> final : public OpWith<ZeroVariants> {
 public:
  explicit OpFor(const ZeroVariants& given) : OpWith(given, "ZeroVariants", {DType::variant}, {.uses = {Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override { return zeros_kernel(binding.outputs[0], DType::variant); }
};

WEFT_INLINE Edge add_gradients(Edge a, Edge b) {
  return a->dtype == DType::variant ? add_node(op_for(AddVariants{}), {a, b}, {}).output() : add_floating_op<Add>(a, b);
}

WEFT_INLINE Edge zero_gradient(Edge like) {
  return like->dtype == DType::variant ? add_node(op_for(ZeroVariants{}), {like}, {}).output() : full_like(like, 0);
}

}  // namespace weft::detail
