#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/sort_keys.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/unique.hpp"

namespace weft::detail {

template <class T> class OpFor<NumberDistinct, T> final : public OpWith<NumberDistinct> {
 public:
  explicit OpFor(const NumberDistinct& given)
      : OpWith(given, "NumberDistinct", {DType::int64, given.out_type, given.out_type}, {.dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({None})) fail("unique needs a vector, but the shape is ", inputs[0]);
    require_positions_fit(attrs.out_type, inputs[0][0]);
    return {Shape{None}, Shape{inputs[0][0]}, Shape{None}};
  }
  Kernel lower(const Binding& binding) const override {
    const std::size_t count = count_of(binding.inputs[0]), cells = std::bit_ceil(2 * count + 2);
    return Call{
        [this, count, cells, out = IndexOutput(binding, 1)](const Frame& frame) { run(count, cells, out, frame); },
        (cells + 2 * count) * sizeof(std::size_t)};
  }

 private:
  using Item = std::conditional_t<String<T>, Text, T>;

  static auto value_of(const Item& item) {
    if constexpr (String<T>) {
      return item.view();
    } else {
      return item;
    }
  }

  /// Its upper bits are well mixed.
  static std::uint64_t hash_of(const Item& item) {
    constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    if constexpr (String<T>) {
      return std::hash<std::string_view>()(item.view()) * golden_ratio;
    } else {
      const std::uint64_t key = sort_key(item);
      return (key ^ key >> 32U) * golden_ratio;
    }
  }

  /// The scratch holds an open-addressed table of the elements' numbers, then their first positions and their counts.
  void run(std::size_t count, std::size_t cells, IndexOutput out, const Frame& frame) const {
    constexpr std::size_t vacant = ~std::size_t{0};
    auto* const table = reinterpret_cast<std::size_t*>(frame.scratch);
    std::size_t* const firsts = table + cells;
    std::size_t* const counts = firsts + count;
    std::fill_n(table, cells, vacant);
    const Item* const x = frame.input<Item>(0);
    const auto shift = static_cast<unsigned>(64 - std::countr_zero(cells));
    const auto is_same = [x](std::size_t a, std::size_t b) { return value_of(x[a]) == value_of(x[b]); };
    void* const numbers = frame.ports[1].allocate(frame.arena, {count}, size_of(attrs.out_type));
    std::size_t distinct = 0;
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t cell = hash_of(x[i]) >> shift;
      while (table[cell] != vacant && !is_same(firsts[table[cell]], i)) cell = (cell + 1) & (cells - 1);
      const std::size_t number = table[cell] == vacant ? distinct : table[cell];
      if (number == distinct) {
        firsts[number] = i;
        counts[distinct++] = 0;
        // A NaN is never found again, and many would make one long run of cells.
        if (is_same(i, i)) table[cell] = number;
      }
      ++counts[number];
      out.set(numbers, i, number);
    }
    auto* const positions = frame.allocate<std::int64_t>(0, {distinct});
    void* const totals = frame.ports[2].allocate(frame.arena, {distinct}, size_of(attrs.out_type));
    for (std::size_t k = 0; k < distinct; ++k) {
      positions[k] = static_cast<std::int64_t>(firsts[k]);
      out.set(totals, k, counts[k]);
    }
  }
};

WEFT_INLINE Edges add_unique(OpPtr number_distinct, Edge x, Name name) {
  const OpScope scope(x, name);
  const Node& numbers = add_node(std::move(number_distinct), {x}, {});
  numbers.output(0)->feedable = false;
  const Edge y = add_gather(x, numbers.output(0), {}, scope.result());
  refine_shape(y, {None}, name.location());
  return {y, numbers.output(1), numbers.output(2)};
}

}  // namespace weft::detail
