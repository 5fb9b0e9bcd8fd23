#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <tuple>
#include <utility>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/cpu/reduction/row_sums.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/region.hpp"
#include "weft/ops/row_gradient.hpp"

namespace weft::detail {

/// Runs an optimizer's loop over rows of a variable and its slots, in place. It takes those variables, the values and
/// indices of a gradient by rows, whether to act at all, and the loop's scalars. It cannot throw.
class UpdateRows final : public Op {
 public:
  UpdateRows(const FormulaTable& its_rule, std::size_t count, bool moves_all_rows)
      : Op("SparseApply", {}, {.uses = List(count, Use::update)}),
        rule(its_rule),
        variables(count),
        all_rows(moves_all_rows) {}

  Shapes infer(const Shapes& inputs) const override {
    Lookup{}.result(inputs[0], inputs[variables + 1]).merge_with(inputs[variables]);
    for (std::size_t i = variables + 2; i < inputs.size(); ++i) inputs[i].merge_with({});
    return {};
  }

  Kernel lower(const Binding& binding) const override {
    const DType dtype = binding.node.inputs[0]->dtype;
    const LookupSizes sizes({}, binding.inputs[0], binding.inputs[variables + 1]);
    const Sweep sweep{*this, sizes, binding.inputs.size() - variables - 3, size_of(dtype), dtype};
    return Call{.run = [sweep](const Frame& frame) { sweep.run(frame); },
                .scratch_bytes = sweep.entries_at() + RowSums::scratch_bytes(sizes.count),
                .written_rows = all_rows ? std::nullopt : std::optional(variables + 1),
                .written_row_bytes = sizes.width * size_of(dtype)};
  }

  const FormulaTable rule;
  const std::size_t variables;
  /// Whether the rows that have no gradient get one of zero.
  const bool all_rows;

 private:
  /// Its scratch holds a padded row for each variable and for the gradient, a vector for each scalar and for zero, and
  /// the sorted indices.
  struct Sweep {
    std::size_t row_bytes() const { return round_up(round_up(sizes.width, op.rule.loop.lanes) * item, alignment); }
    std::size_t scalars_at() const { return (op.variables + 1) * row_bytes(); }
    std::size_t entries_at() const { return scalars_at() + (scalars + 1) * alignment; }

    void run(const Frame& frame) const {
      const std::size_t count = op.variables;
      if (!*frame.input<bool>(count + 2)) return;
      std::memset(frame.scratch, 0, entries_at());
      std::array<LoopInput, max_loop_operands> inputs{};
      for (std::size_t i = 0; i < scalars; ++i) {
        std::byte* vector = frame.scratch + scalars_at() + i * alignment;
        Broadcast::repeat_item(frame.input<std::byte>(count + 3 + i), item, alignment / item, vector);
        inputs[count + 1 + i] = {vector, 0};
      }
      std::byte* const sum = frame.scratch + count * row_bytes();
      std::size_t next_row = 0;
      const auto idle_until = [&](std::size_t row) {
        inputs[count] = {frame.scratch + scalars_at() + scalars * alignment, 0};
        if (op.all_rows) update({next_row * sizes.width, row * sizes.width}, inputs.data(), frame);
        next_row = row + 1;
      };
      const auto visit = [&](std::size_t row) {
        idle_until(row);
        inputs[count] = {sum, moving};
        update_copies({row * sizes.width, (row + 1) * sizes.width}, inputs.data(), frame);
      };
      const RowSums sums(frame.input<std::int64_t>(count + 1), sizes.count, frame.scratch + entries_at());
      visit_dtype(dtype, floating_dtypes, [&]<class T>(T /*zero*/) {
        sums.for_each_sum(frame.input<T>(count), sizes.width, reinterpret_cast<T*>(sum), visit);
      });
      idle_until(sizes.length);
    }

    /// Updates whole vectors where they are, and the rest through copies.
    void update(Range elements, LoopInput* inputs, const Frame& frame) const {
      const std::size_t whole = elements.size() / op.rule.loop.lanes * op.rule.loop.lanes;
      run_loop(whole, inputs, [&](std::size_t i) { return frame.variable<std::byte>(i) + elements.begin * item; });
      if (whole < elements.size()) update_copies({elements.begin + whole, elements.end}, inputs, frame);
    }

    void update_copies(Range elements, LoopInput* inputs, const Frame& frame) const {
      const auto home = [&](std::size_t i) { return frame.variable<std::byte>(i) + elements.begin * item; };
      const auto copy = [&](std::size_t i) { return frame.scratch + i * row_bytes(); };
      for (std::size_t i = 0; i < op.variables; ++i) copy_bytes(copy(i), home(i), elements.size() * item);
      run_loop(round_up(elements.size(), op.rule.loop.lanes), inputs, copy);
      for (std::size_t i = 0; i < op.variables; ++i) copy_bytes(home(i), copy(i), elements.size() * item);
    }

    template <class Address> void run_loop(std::size_t elements, LoopInput* inputs, const Address& address_of) const {
      std::array<void*, max_loop_operands> outputs;
      for (std::size_t i = 0; i < op.variables; ++i) inputs[i] = {outputs[i] = address_of(i), moving};
      op.rule.loop.run(elements, inputs, outputs.data());
    }

    static constexpr std::size_t moving = ~std::size_t{0};

    const UpdateRows& op;
    LookupSizes sizes;
    std::size_t scalars, item;
    DType dtype;
  };
};

}  // namespace weft::detail
