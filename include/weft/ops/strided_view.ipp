#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/strided_view.hpp"

namespace weft::detail {

WEFT_INLINE ReadView::ReadView(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits)
    : Op(op_type, std::move(output_dtypes), std::move(op_traits)) {}

WEFT_INLINE Shapes ReadView::infer(const Shapes& inputs) const { return {view_of(inputs[0]).shape}; }

/// Whether a view lists all elements as they lie in memory, as a transpose does that moves only axes of size 1.
inline bool is_whole_and_in_order(const StridedView& view, const Shape& source) {
  const ItemLayout dense = ItemLayout::dense(view.shape);
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.layout.stride(axis) != dense.stride(axis)) return false;
  }
  return count_of(view.shape) == count_of(source);
}

WEFT_INLINE Kernel ReadView::lower(const Binding& binding) const {
  const StridedView view = view_of(binding.inputs[0]);
  if (is_whole_and_in_order(view, binding.inputs[0])) return Alias{};
  const StridedCopy copy(view.shape, view.layout, ItemLayout::dense(view.shape), size_of(dtypes[0]), binding.threads());
  return Call{
      [copy](const Frame& frame) { copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool); }};
}

WEFT_INLINE void ReadView::gradient(Backward& backward) const {
  const Node& node = backward.node();
  const WriteView write{std::static_pointer_cast<const ReadView>(node.op)};
  backward.give(0, add_node(op_for(write), {backward.upstream_edge(), node.inputs[0]}, {}).output());
}

WEFT_INLINE void add_first_input_to_scratch(const Frame& frame, DType dtype, std::size_t count) {
  visit_dtype(dtype, floating_dtypes, [&]<class T>(T /*zero*/) {
    for (std::size_t i = 0; i < count; ++i) reinterpret_cast<T*>(frame.scratch)[i] += frame.input<T>(0)[i];
  });
}

template <> class OpFor<WriteView> final : public OpWith<WriteView> {
 public:
  explicit OpFor(const WriteView& given)
      : OpWith(given, given.read->type + "Grad", given.read->dtypes,
               {.uses = {Use::value, Use::shape}, .scatters = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    attrs.read->view_of(inputs[1]).shape.merge_with(inputs[0]);
    return {inputs[1]};
  }

  Kernel lower(const Binding& binding) const override {
    const StridedView view = attrs.read->view_of(binding.inputs[1]);
    const std::size_t item = size_of(dtypes[0]);
    const std::size_t count = count_of(binding.inputs[1]);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    const auto run = [copy, cleared = count == count_of(view.shape) ? 0 : count * item](const Frame& frame) {
      if (cleared != 0) std::memset(frame.output<std::byte>(), 0, cleared);
      copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool);
    };
    // A vectorized addition of the whole tensor is faster than three passes over a large part of it.
    if (4 * count_of(view.shape) > count) return Call{run};

    const StridedCopy read(view.shape, view.layout, ItemLayout::dense(view.shape), item, binding.threads());
    const auto accumulate = [read, copy, dtype = dtypes[0], size = count_of(view.shape)](const Frame& frame) {
      read.run(frame.output<std::byte>(), frame.scratch, frame.pool);
      add_first_input_to_scratch(frame, dtype, size);
      copy.run(frame.scratch, frame.output<std::byte>(), frame.pool);
    };
    return Call{.run = run, .scratch_bytes = count_of(view.shape) * item, .accumulate = accumulate};
  }

  void gradient(Backward& backward) const override {
    backward.give(0, add_node(attrs.read, {backward.upstream_edge()}, {}).output());
  }
};

WEFT_INLINE std::string attribute_of(const std::shared_ptr<const ReadView>& read) {
  return concat(read->kind().name(), "(", read->attributes(), ")");
}

}  // namespace weft::detail
