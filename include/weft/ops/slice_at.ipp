#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/slice_at.hpp"

namespace weft::detail {

/// `shape` with the rank that a vector called `what` implies, if the graph knows its length.
inline Shape with_entry_per_axis(const Shape& shape, const Shape& vector, const char* what) {
  if (!vector.is_compatible_with({None})) fail(what, " must be a vector, but has shape ", vector);
  return vector[0] == None ? shape : with_rank_of(shape, count_of(vector), what);
}

template <> class OpFor<SliceShape> final : public OpWith<SliceShape> {
 public:
  explicit OpFor(const SliceShape& given)
      : OpWith(given, "SliceShape", {DType::uint8},
               {.uses = {Use::value, Use::value, Use::shape}, .fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    return {Shape::unknown(
        with_entry_per_axis(with_entry_per_axis(inputs[2], inputs[0], "begin"), inputs[1], "size").rank())};
  }
  Kernel lower(const Binding& binding) const override {
    const IndexInput begin(binding, 0), size(binding, 1);
    return Call{[begin, size, whole = binding.inputs[2]](const Frame& frame) {
      Shape block;
      for (int axis = 0; axis < whole.rank(); ++axis) {
        const Dim first = begin.of_axis(frame, axis), count = size.of_axis(frame, axis);
        require_block_fits(first, count, axis, whole);
        block.push_back(count < 0 ? whole[axis] - first : count);
      }
      frame.allocate<std::uint8_t>(0, block);
    }};
  }
};

template <> class OpFor<CheckBegin> final : public OpWith<CheckBegin> {
 public:
  explicit OpFor(const CheckBegin& given)
      : OpWith(given, "CheckBegin", {DType::int64}, {.uses = value_then_shapes(3), .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape whole = with_entry_per_axis(inputs[1], inputs[0], "begin");
    if (inputs[2].has_rank()) with_rank_of(whole, static_cast<std::size_t>(inputs[2].rank()), "size");
    return {Shape{whole.rank()}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[begin = IndexInput(binding, 0), shapes = binding.inputs](const Frame& frame) {
      for (int axis = 0; axis < shapes[1].rank(); ++axis) {
        require_block_fits(begin.of_axis(frame, axis), shapes[2][axis], axis, shapes[1]);
        frame.output<std::int64_t>()[axis] = begin.of_axis(frame, axis);
      }
    }};
  }
};

WEFT_INLINE Edge check_begin(Edge begin, Edge whole, Edge block) {
  const Edge checked = add_node(op_for(CheckBegin{}), {begin, whole, block}, {}).output();
  checked->feedable = false;
  return checked;
}

/// The copies out of and into a block whose checked begin is a kernel's second input.
class BlockCopies {
 public:
  BlockCopies(const Shape& whole, const Shape& block, DType dtype, std::size_t threads)
      : within_(ItemLayout::dense(whole)),
        rank_(count_of(block) == 0 ? 0 : whole.rank()),
        item_(size_of(dtype)),
        read_(block, within_, ItemLayout::dense(block), item_, threads),
        write_(block, ItemLayout::dense(block), within_, item_, threads) {}

  void read(const std::byte* whole, std::byte* block, const Frame& frame) const {
    read_.run(whole + offset(frame), block, frame.pool);
  }
  void write(const std::byte* block, std::byte* whole, const Frame& frame) const {
    write_.run(block, whole + offset(frame), frame.pool);
  }

 private:
  std::size_t offset(const Frame& frame) const {
    Dim items = 0;
    for (int axis = 0; axis < rank_; ++axis) items += frame.input<std::int64_t>(1)[axis] * within_.stride(axis);
    return static_cast<std::size_t>(items) * item_;
  }

  ItemLayout within_;
  /// 0 for an empty block, which may begin beyond the end of the memory.
  int rank_;
  std::size_t item_;
  StridedCopy read_, write_;
};

inline void give_by_opposite(Backward& backward, OpPtr opposite) {
  const Edges& inputs = backward.node().inputs;
  backward.give(
      0, add_node(std::move(opposite), {backward.upstream_edge(), inputs[1], inputs[2], inputs[3]}, {}).output());
}

template <> class OpFor<WriteBlock> final : public OpWith<WriteBlock> {
 public:
  explicit OpFor(const WriteBlock& given)
      : OpWith(given, "WriteBlock", {given.dtype},
               {.uses = {Use::value, Use::value, Use::shape, Use::shape}, .scatters = !given.has_background}) {}

  Shapes infer(const Shapes& inputs) const override {
    inputs[0].merge_with(inputs[3]);
    return {inputs[2]};
  }
  Kernel lower(const Binding& binding) const override {
    const BlockCopies copies(binding.inputs[2], binding.inputs[3], dtypes[0], binding.threads());
    const std::size_t item = size_of(dtypes[0]), count = count_of(binding.inputs[2]),
                      size = count_of(binding.inputs[0]);
    const auto run = [copies, item, count, has_background = attrs.has_background](const Frame& frame) {
      if (count == 0) return;
      has_background ? Broadcast::repeat_item(frame.input<std::byte>(4), item, count, frame.output<std::byte>())
                     : void(std::fill_n(frame.output<std::byte>(), count * item, std::byte{0}));
      copies.write(frame.input<std::byte>(0), frame.output<std::byte>(), frame);
    };
    // A vectorized addition of the whole tensor is faster than three passes over a large part of it.
    if (attrs.has_background || !is_floating(dtypes[0]) || 4 * size > count) return Call{run};

    const auto accumulate = [copies, size, dtype = dtypes[0]](const Frame& frame) {
      copies.read(frame.output<std::byte>(), frame.scratch, frame);
      add_first_input_to_scratch(frame, dtype, size);
      copies.write(frame.scratch, frame.output<std::byte>(), frame);
    };
    return Call{.run = run, .scratch_bytes = size * item, .accumulate = accumulate};
  }
  WEFT_INLINE void gradient(Backward& backward) const override;
};

template <> class OpFor<ReadBlock> final : public OpWith<ReadBlock> {
 public:
  explicit OpFor(const ReadBlock& given)
      : OpWith(given, "ReadBlock", {given.dtype}, {.uses = {Use::value, Use::value, Use::shape, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    inputs[0].merge_with(inputs[2]);
    return {inputs[3]};
  }
  Kernel lower(const Binding& binding) const override {
    const BlockCopies copies(binding.inputs[2], binding.inputs[3], dtypes[0], binding.threads());
    return Call{
        [copies](const Frame& frame) { copies.read(frame.input<std::byte>(0), frame.output<std::byte>(), frame); }};
  }
  void gradient(Backward& backward) const override { give_by_opposite(backward, op_for(WriteBlock{dtypes[0]})); }
};

WEFT_INLINE void OpFor<WriteBlock>::gradient(Backward& backward) const {
  give_by_opposite(backward, op_for(ReadBlock{dtypes[0]}));
}

/// The carrier of a slice's shape. It ends a stage only if one of its sizes depends on data.
inline Edge carrier_of_slice(Edge x, const IntegerArguments& begin, Edge packed_begin, const IntegerArguments& size) {
  GraphStore& graph = *x->node->graph;
  const std::optional<PartialIntegers> counts = size.known();
  if (!counts) return add_carrier(graph, op_for(SliceShape{}), {packed_begin, size.edge(graph), x});

  const PartialIntegers firsts = begin.known().value_or(PartialIntegers(counts->size()));
  BorrowedShape borrowed;
  Edges lenders;
  Shape known;
  concerning("slice", site_of(graph, {}), [&] {
    const Shape whole = with_rank_of(with_rank_of(x->shape, firsts.size(), "begin"), counts->size(), "size");
    for (int axis = 0; axis < whole.rank(); ++axis) {
      const std::optional<Dim> first = firsts[static_cast<std::size_t>(axis)].value;
      const KnownInteger& count = (*counts)[static_cast<std::size_t>(axis)];
      require_block_fits(first.value_or(0), count.value.value_or(0), axis, whole);
      const bool takes_rest = count.value == -1;
      if (takes_rest && first) borrowed.add({{}, x, axis}, lenders, -*first);
      if (!takes_rest && is_traced(count)) borrowed.add(count, lenders);
      known.push_back(takes_rest && first && whole[axis] != None ? whole[axis] - *first : count.value.value_or(None));
    }
  });
  if (borrowed.numbers.size() == counts->size()) return add_carrier(graph, op_for(borrowed), std::move(lenders));
  return add_carrier(graph, op_for(SliceShape{}), {packed_begin, size.edge(graph), x}, known);
}

WEFT_INLINE Edge add_slice(Edge x, const IntegerArguments& begin, const IntegerArguments& size, Name name) {
  const OpScope scope(x, name.value_or("Slice"));
  const std::optional<IntegerList> firsts = begin.numbers(), counts = size.numbers();
  if (firsts && counts) return read_view(x, BoxSlice{*firsts, *counts}, scope.result());
  const Edge packed = begin.edge(*x->node->graph);
  const Edge block = carrier_of_slice(x, begin, packed, size);
  return add_node(op_for(ReadBlock{x->dtype}), {x, check_begin(packed, x, block), x, block}, scope.result()).output();
}

}  // namespace weft::detail
