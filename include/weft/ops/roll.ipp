#pragma once

#include <cstddef>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/roll.hpp"

namespace weft::detail {

template <> class OpFor<Roll> final : public OpWith<Roll> {
 public:
  explicit OpFor(const Roll& given) : OpWith(given, "Roll", {given.dtype}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& shifts = inputs[1];
    if (!shifts.is_compatible_with({attrs.axes.size()}) && (shifts.rank() != 0 || attrs.axes.size() != 1))
      fail("the shifts have shape ", shifts, ", but there must be one for each of ", attrs.axes.size(), " axes");
    if (inputs[0].has_rank()) normalize_axis(attrs.axes.of_axis(attrs.entry), inputs[0]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == 0) return Alias{};
    const AxisSplit split(binding.inputs[0], attrs.axes.of_axis(attrs.entry));
    return Call{
        [this, split, shifts = IndexInput(binding, 1), slice = split.inner * size_of(dtypes[0])](const Frame& frame) {
          const auto length = static_cast<Dim>(split.length);
          const Dim shift = shifts.of_axis(frame, attrs.entry) % length;
          const std::size_t line = split.length * slice;
          const std::size_t wrapped =
              static_cast<std::size_t>((length + (attrs.backwards ? -shift : shift)) % length) * slice;
          for (std::size_t first = 0; first < split.outer * line; first += line) {
            copy_bytes(frame.output<std::byte>() + first, frame.input<std::byte>(0) + first + line - wrapped, wrapped);
            copy_bytes(frame.output<std::byte>() + first + wrapped, frame.input<std::byte>(0) + first, line - wrapped);
          }
        }};
  }
  void gradient(Backward& backward) const override {
    const Roll back{attrs.dtype, attrs.axes, attrs.entry, !attrs.backwards};
    backward.give(0, add_node(op_for(back), {backward.upstream_edge(), backward.node().inputs[1]}, {}).output());
  }
};

WEFT_INLINE Edge add_roll(Edge x, const IntegerArguments& shifts, const Axes& axes, Name name) {
  const OpScope scope(x, name.value_or("Roll"));
  const auto count = static_cast<int>(axes.list().size());
  if (count == 0) fail_in(*x->node->graph, "roll needs a list of at least one axis");
  const Edge given = shifts.edge(*x->node->graph);
  for (int entry = 0; entry < count; ++entry) {
    const Name result = entry + 1 == count ? scope.result() : Name();
    x = add_node(op_for(Roll{x->dtype, axes.list(), entry}), {x, given}, result).output();
  }
  return x;
}

}  // namespace weft::detail
