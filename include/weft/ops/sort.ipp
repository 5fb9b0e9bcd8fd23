#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "weft/backend/cpu/sort_keys.hpp"
#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/sort.hpp"

namespace weft::detail {

template <class T> class OpFor<SortOrder, T> final : public OpWith<SortOrder> {
 public:
  explicit OpFor(const SortOrder& given) : OpWith(given, "SortOrder", {DType::int32}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank()) require_positions_fit(DType::int32, inputs[0][normalize_axis(attrs.axis, inputs[0])]);
    return inputs;
  }
  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[0], attrs.axis);
    const std::size_t lines = split.length == 0 ? 0 : split.outer * split.inner;
    const std::size_t parts = parts_for(20 * static_cast<double>(count_of(binding.inputs[0])),
                                        std::clamp<std::size_t>(lines, 1, binding.threads()));
    const Key flip = attrs.direction == Direction::descending ? ~Key{0} : 0;
    const auto run = [split, lines, parts, flip](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        Entry* const entries = reinterpret_cast<Entry*>(frame.scratch) + 2 * part * split.length;
        const Range share = share_of(lines, parts, part);
        for (std::size_t line = share.begin; line < share.end; ++line) {
          const std::size_t first = line / split.inner * split.length * split.inner + line % split.inner;
          const T* const x = frame.input<T>(0) + first;
          std::int32_t* const order = frame.output<std::int32_t>() + first;
          for (std::size_t i = 0; i < split.length; ++i)
            entries[i] = {sort_key(x[i * split.inner]) ^ flip, static_cast<std::int32_t>(i)};
          const Entry* const sorted = sort_entries(entries, entries + split.length, split.length);
          for (std::size_t i = 0; i < split.length; ++i) order[i * split.inner] = sorted[i].position;
        }
      });
    };
    return Call{run, 2 * parts * split.length * sizeof(Entry)};
  }

 private:
  using Key = SortKey<T>;
  using Entry = SortEntry<Key>;
};

template <> class OpFor<Permute> final : public OpWith<Permute> {
 public:
  explicit OpFor(const Permute& given) : OpWith(given, "Permute", {given.dtype}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].merge_with(inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == 0) return Alias{};
    return Call{[this, split = AxisSplit(binding.inputs[0], attrs.axis)](const Frame& frame) {
      with_run_bytes(size_of(dtypes[0]), [&](auto item) { move(split, item, frame); });
    }};
  }
  void gradient(Backward& backward) const override {
    const Permute back{attrs.dtype, attrs.axis, !attrs.inverse};
    backward.give(0, add_node(op_for(back), {backward.upstream_edge(), backward.node().inputs[1]}, {}).output());
  }

 private:
  template <class Bytes> void move(const AxisSplit& split, Bytes item, const Frame& frame) const {
    const auto* const order = frame.input<std::int32_t>(1);
    const auto* const in = frame.input<std::byte>(0);
    auto* const out = frame.output<std::byte>();
    const bool inverse = attrs.inverse;
    for (std::size_t outer = 0, at = 0; outer < split.outer; ++outer) {
      const std::size_t first = at;
      for (std::size_t i = 0; i < split.length; ++i) {
        for (std::size_t inner = 0; inner < split.inner; ++inner, ++at) {
          const std::size_t source = first + static_cast<std::size_t>(order[at]) * split.inner + inner;
          std::memcpy(out + (inverse ? source : at) * item, in + (inverse ? at : source) * item, item);
        }
      }
    }
  }
};

WEFT_INLINE Edge add_sort(OpPtr sort_order, Edge x, Name name) {
  const OpScope scope(x, name.value_or("sort"));
  const Permute permute{x->dtype, sort_order->as<SortOrder>()->axis};
  const Edge order = add_node(std::move(sort_order), {x}, {}).output();
  order->feedable = false;
  return add_node(op_for(permute), {x, order}, scope.result()).output();
}

template <class T> class OpFor<SearchSorted, T> final : public OpWith<SearchSorted> {
 public:
  explicit OpFor(const SearchSorted& given)
      : OpWith(given, given.side == Side::left ? "LowerBound" : "UpperBound", {given.out_type}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape &sorted = inputs[0], &values = inputs[1];
    if (sorted.rank() == 0) fail("a scalar cannot be searched");
    if (sorted.rank() > 1 &&
        (values.rank() == 0 || !without_axis(sorted, -1).is_compatible_with(without_axis(values, -1))))
      fail("sorted rows of shape ", sorted, " and values of shape ", values, " must agree in all axes but the last");
    require_positions_fit(attrs.out_type, sorted[-1]);
    return {values};
  }
  Kernel lower(const Binding& binding) const override {
    const AxisSplit lines(binding.inputs[0], -1);
    const std::size_t count = count_of(binding.inputs[1]), per_line = count / std::max<std::size_t>(lines.outer, 1);
    const std::size_t parts = parts_for(20 * static_cast<double>(count), binding.threads());
    return Call{[=, side = attrs.side, out = IndexOutput(binding, 0)](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        const Range share = share_of(count, parts, part);
        for (std::size_t i = share.begin; i < share.end; ++i) {
          const T* const line = frame.input<T>(0) + i / per_line * lines.length;
          out.set(frame.output<void>(), i, place_of(sort_key(frame.input<T>(1)[i]), line, lines.length, side));
        }
      });
    }};
  }

 private:
  /// A bisection whose steps do not branch on the data.
  static std::size_t place_of(SortKey<T> key, const T* line, std::size_t length, Side side) {
    const auto is_before = [&](T element) {
      return side == Side::left ? sort_key(element) < key : sort_key(element) <= key;
    };
    if (length == 0) return 0;
    std::size_t first = 0;
    for (; length > 1; length -= length / 2) first += is_before(line[first + length / 2]) ? length / 2 : 0;
    return first + (is_before(line[first]) ? 1 : 0);
  }
};

}  // namespace weft::detail
