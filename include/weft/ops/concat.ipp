#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/concat.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Shape Seam::whole_of(const Shapes& parts) const {
  Shape whole = Shape::unknown();
  Dim length = 0;
  for (const Shape& given : parts) {
    const Shape part = is_stacked ? with_new_axis(given, axis, 1) : given;
    const int at = part.has_rank() ? normalize_axis(axis, part) : 0;
    if (!whole.is_compatible_with(part.with(at, None))) {
      fail("cannot join shapes ", comma_separated(parts), " along axis ", axis);
    }
    whole = whole.merge_with(part.with(at, None));
    length = size_sum(length, is_stacked ? 1 : part[at]);
  }
  return whole.has_rank() ? whole.with(normalize_axis(axis, whole), length) : whole;
}

/// For each part, its copy into the whole or out of it.
inline List<StridedCopy> seam_copies(Seam seam, const Shapes& parts, const Shape& whole, bool joins,
                                     const Binding& binding) {
  const int at = normalize_axis(seam.axis, whole);
  const std::size_t item = size_of(binding.node.outputs[0].dtype);
  List<StridedCopy> all;
  ItemLayout within = ItemLayout::dense(whole);
  for (const Shape& part : parts) {
    const Shape block = seam.is_stacked ? whole.with(at, 1) : part;
    const ItemLayout alone = ItemLayout::dense(block);
    all.emplace_back(block, joins ? alone : within, joins ? within : alone, item, binding.threads());
    within.offset += block[at] * within.stride(at);
  }
  return all;
}

WEFT_INLINE Dim size_along(const Shape& shape, Dim axis) {
  return shape.has_rank() ? shape[normalize_axis(axis, shape)] : None;
}

template <> class OpFor<Split> final : public OpWith<Split> {
 public:
  explicit OpFor(const Split& given)
      : OpWith(given, types[static_cast<std::size_t>(given.cut)], List(count_of_parts(given), given.dtype),
               {.uses = value_then_shapes(given.cut == Split::Cut::like_inputs ? 1 + count_of_parts(given) : 1)}) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes parts = shapes_of_parts(inputs);
    if (!parts.empty() && !attrs.seam.whole_of(parts).is_compatible_with(inputs[0])) {
      fail("cannot cut shape ", inputs[0], " along axis ", attrs.seam.axis, " into ", comma_separated(parts));
    }
    return parts;
  }
  Kernel lower(const Binding& binding) const override {
    if (binding.outputs.empty()) return Nothing{};
    return Call{
        [copies = seam_copies(attrs.seam, binding.outputs, binding.inputs[0], false, binding)](const Frame& frame) {
          for (std::size_t i = 0; i < copies.size(); ++i) {
            copies[i].run(frame.input<std::byte>(0), frame.output<std::byte>(i), frame.pool);
          }
        }};
  }
  void gradient(Backward& backward) const override {
    Edges parts;
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
      const Edge g = backward.upstream_edge(i);
      parts.push_back(g != nullptr ? g : full_like(backward.node().output(i), 0));
    }
    backward.give(0, add_join(std::move(parts), attrs.seam));
  }

 private:
  static constexpr std::array types{"Split", "SplitV", "Unpack", "SplitLike"};

  static std::size_t count_of_parts(const Split& split) {
    return static_cast<std::size_t>(std::max<Dim>(split.parts, 0));
  }

  Shapes shapes_of_parts(const Shapes& inputs) const {
    if (attrs.cut == Split::Cut::like_inputs) return {inputs.begin() + 1, inputs.end()};
    const Shape& whole = inputs[0];
    const Dim axis = attrs.seam.axis, parts = attrs.parts, length = size_along(whole, axis);
    if (attrs.cut == Split::Cut::sized) return sized_parts(whole, length);
    if (attrs.cut == Split::Cut::unstacked) {
      if (parts == None) fail("the size of axis ", axis, " of shape ", whole, " is unknown; give it as num");
      if (length != None && length != parts) fail("axis ", axis, " of shape ", whole, " is not of size ", parts);
      return Shapes(dtypes.size(), without_axis(whole, axis));
    }
    if (parts == 0 || (length != None && length % parts != 0)) {
      fail("axis ", axis, " of shape ", whole, " does not divide into ", parts, " equal parts");
    }
    return Shapes(dtypes.size(), whole.with(static_cast<int>(axis), length == None ? None : length / parts));
  }

  Shapes sized_parts(const Shape& whole, Dim length) const {
    const IntegerList& sizes = attrs.sizes;
    Dim given = 0;
    for (const Dim size : sizes) given = size_sum(given, std::max<Dim>(size, 0));
    if (sizes.empty() || std::count(sizes.begin(), sizes.end(), None) > 1 || (length != None && given > length) ||
        *std::min_element(sizes.begin(), sizes.end()) < None) {
      fail("cannot cut axis ", attrs.seam.axis, " of shape ", whole, " into sizes [", comma_separated(sizes), "]");
    }
    const Dim rest = length == None ? None : length - given;
    Shapes parts;
    for (const Dim size : sizes)
      parts.push_back(whole.with(static_cast<int>(attrs.seam.axis), size == None ? rest : size));
    return parts;
  }
};

WEFT_INLINE Edges add_split(const Split& split, Edges inputs, Name name) {
  constexpr Dim most_parts = Dim{1} << 24U;
  const Dim fewest_parts = split.cut == Split::Cut::unstacked ? None : 0;
  if (split.parts < fewest_parts || split.parts > most_parts)
    fail("cannot cut a tensor into ", split.parts, " parts (at ", name.location(), ")");
  Edges outputs;
  for (const Output& output : add_node(op_for(split), std::move(inputs), name).outputs) outputs.push_back(&output);
  return outputs;
}

template <> class OpFor<Join> final : public OpWith<Join> {
 public:
  explicit OpFor(const Join& given) : OpWith(given, given.seam.is_stacked ? "Pack" : "ConcatV2", {given.dtype}) {}

  Shapes infer(const Shapes& inputs) const override { return {attrs.seam.whole_of(inputs)}; }
  Kernel lower(const Binding& binding) const override {
    return Call{
        [copies = seam_copies(attrs.seam, binding.inputs, binding.outputs[0], true, binding)](const Frame& frame) {
          for (std::size_t i = 0; i < copies.size(); ++i) {
            copies[i].run(frame.input<std::byte>(i), frame.output<std::byte>(), frame.pool);
          }
        }};
  }
  void gradient(Backward& backward) const override {
    const Edges& parts = backward.node().inputs;
    Edges inputs{backward.upstream_edge()};
    inputs.insert(inputs.end(), parts.begin(), parts.end());
    const Edges gradients =
        add_split({dtypes[0], Split::Cut::like_inputs, attrs.seam, std::ssize(parts)}, std::move(inputs));
    for (std::size_t i = 0; i < parts.size(); ++i) backward.give(i, gradients[i]);
  }
};

WEFT_INLINE Edge add_join(Edges parts, Seam seam, Name name) {
  OpPtr op = op_for(Join{parts[0]->dtype, seam});
  return add_node(std::move(op), std::move(parts), name).output();
}

}  // namespace detail

}  // namespace weft
