#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/combine_rows.hpp"
#include "weft/variable/variable_scatter.hpp"

namespace weft::detail {

template <class T> class OpFor<ScatterVariable, T> final : public OpWith<ScatterVariable> {
 public:
  explicit OpFor(const ScatterVariable& given)
      : OpWith(given, (given.has_coordinates ? "ScatterNd" : "Scatter") + suffix_of(given.how), {dtype_of<T>},
               {.uses = {Use::update, Use::value, Use::value, Use::shape}, .yields_variable = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[2].rank() != 0) require_row_per_index(inputs[2], inputs[1], table_of(inputs));
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, table_of(binding.inputs), binding.inputs[1]);
    const RowScatter<T> scatter{attrs.how, sizes.count, sizes.width};
    // A scalar is first repeated, behind the scatter's own scratch.
    const std::size_t repeats = binding.inputs[2].rank() == 0 ? count_of({sizes.count, sizes.width}) : 0;
    const auto run = [scatter, repeats](const Frame& frame) {
      const T* updates = frame.input<T>(2);
      if (repeats != 0) {
        T* const repeated = reinterpret_cast<T*>(frame.scratch + scatter.scratch_bytes());
        std::fill_n(repeated, repeats, *updates);
        updates = repeated;
      }
      scatter.run(frame.variable<T>(0), frame.input<std::int64_t>(1), updates, frame.scratch);
    };
    return Call{.run = run,
                .scratch_bytes = scatter.scratch_bytes() + repeats * sizeof(T),
                .written_rows = 1,
                .written_row_bytes = sizes.width * sizeof(T)};
  }

 private:
  Shape table_of(const Shapes& inputs) const {
    return attrs.has_coordinates ? MergedIndexedAxes{}({inputs[0], inputs[3]}) : inputs[0];
  }
};

WEFT_INLINE Edge add_variable_scatter(OpPtr scatter, Edge variable, Edge indices, Edge updates, Name name) {
  if (!scatter->as<ScatterVariable>()->has_coordinates)
    return add_node(std::move(scatter), {variable, check_indices(indices, variable, {}), updates}, name).output();
  return add_node(std::move(scatter), {variable, add_nd_rows(indices, variable), updates, indices}, name).output();
}

}  // namespace weft::detail
