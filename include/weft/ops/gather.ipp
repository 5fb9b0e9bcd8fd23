#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/backend/cpu/reduction/row_sums.hpp"
#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/row_joiner.hpp"

namespace weft {

namespace detail {

WEFT_INLINE int Lookup::batch_rank(const Shape& indices) const {
  if (batch_dims < -indices.rank() || batch_dims > indices.rank()) {
    fail("batch_dims ", batch_dims, " is out of range for indices of shape ", indices);
  }
  return static_cast<int>(batch_dims < 0 ? batch_dims + indices.rank() : batch_dims);
}

WEFT_INLINE int Lookup::axis_of(const Shape& params, const Shape& indices) const {
  return normalize_axis(axis.value_or(batch_rank(indices)), params);
}

WEFT_INLINE Shape Lookup::result(const Shape& params, const Shape& indices) const {
  if (!params.has_rank() || !indices.has_rank()) return Shape::unknown();
  const int batch = batch_rank(indices);
  const int at = axis_of(params, indices);
  if (at < batch || !sub_shape(params, 0, batch).is_compatible_with(sub_shape(indices, 0, batch))) {
    fail("params of shape ", params, " and indices of shape ", indices, " do not share ", batch, " axes before axis ",
         at);
  }
  return join_shapes(join_shapes(sub_shape(params, 0, at), sub_shape(indices, batch, indices.rank())),
                     sub_shape(params, at + 1, params.rank()));
}

WEFT_INLINE LookupSizes::LookupSizes(const Lookup& lookup, const Shape& params, const Shape& indices) {
  const int batch = lookup.batch_rank(indices);
  const int at = lookup.axis_of(params, indices);
  batches = count_of(sub_shape(params, 0, batch));
  tables = count_of(sub_shape(params, batch, at));
  length = static_cast<std::size_t>(params[at]);
  width = count_of(sub_shape(params, at + 1, params.rank()));
  count = count_of(sub_shape(indices, batch, indices.rank()));
}

template <> class OpFor<CheckIndices> final : public OpWith<CheckIndices> {
 public:
  explicit OpFor(const CheckIndices& given)
      : OpWith(given, "CheckIndices", {DType::int64}, {.uses = {Use::value, Use::shape}, .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    attrs.lookup.result(inputs[1], inputs[0]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const Dim length = binding.inputs[1][attrs.lookup.axis_of(binding.inputs[1], binding.inputs[0])];
    return Call{[length, indices = IndexInput(binding, 0), count = count_of(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t index = indices.at(frame, i);
        if (index < 0 || index >= length) fail("indices[", i, "] = ", index, " is not in [0, ", length, ")");
        frame.output<std::int64_t>()[i] = index;
      }
    }};
  }
};

WEFT_INLINE Edge check_indices(Edge indices, Edge params, Lookup lookup) {
  const Edge checked = add_node(op_for(CheckIndices{lookup}), {indices, params}, {}).output();
  checked->feedable = false;
  return checked;
}

template <> class OpFor<ScatterSum> final : public OpWith<ScatterSum>, public RowJoiner {
 public:
  explicit OpFor(const ScatterSum& given)
      : OpWith(given, "GatherGrad", {given.dtype}, {.uses = {Use::value, Use::value, Use::shape}, .scatters = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    attrs.lookup.result(inputs[2], inputs[1]).merge_with(inputs[0]);
    return {inputs[2]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes(attrs.lookup, binding.inputs[2], binding.inputs[1]);
    const auto add = visit_dtype(dtypes[0], floating_dtypes, []<class T>(T /*zero*/) { return &add_rows<T>; });
    const auto accumulate = [sizes, add](const Frame& frame) { add(sizes, frame); };
    const auto run = [accumulate, bytes = count_of(binding.outputs[0]) * size_of(dtypes[0])](const Frame& frame) {
      std::fill_n(frame.output<std::byte>(), bytes, std::byte{0});
      accumulate(frame);
    };
    return Call{.run = run, .scratch_bytes = RowSums::scratch_bytes(sizes.count), .accumulate = accumulate};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, add_gather(backward.upstream_edge(), backward.node().inputs[1], attrs.lookup));
  }

 private:
  template <class T> static void add_rows(const LookupSizes& sizes, const Frame& frame) {
    const std::size_t table_size = sizes.length * sizes.width;
    if (sizes.tables * table_size == 0) return;
    for (std::size_t batch = 0; batch < sizes.batches; ++batch) {
      const RowSums sums(frame.input<std::int64_t>(1) + batch * sizes.count, sizes.count, frame.scratch);
      for (std::size_t table = batch * sizes.tables; table < (batch + 1) * sizes.tables; ++table) {
        sums.merge(frame.input<T>(0) + table * sizes.count * sizes.width, sizes.width,
                   frame.output<T>() + table * table_size, [](T old, T sum) { return old + sum; });
      }
    }
  }
};

WEFT_INLINE Edge add_scatter_sum(Edge values, Edge checked, Edge like, Lookup lookup) {
  return add_node(op_for(ScatterSum{values->dtype, lookup}), {values, checked, like}, {}).output();
}

template <> class OpFor<Gather> final : public OpWith<Gather> {
 public:
  explicit OpFor(const Gather& given) : OpWith(given, "GatherV2", {given.dtype}) {}

  Shapes infer(const Shapes& inputs) const override { return {attrs.lookup.result(inputs[0], inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes(attrs.lookup, binding.inputs[0], binding.inputs[1]);
    const std::size_t parts = parts_for(static_cast<double>(count_of(binding.outputs[0])), binding.threads());
    return Call{[sizes, parts, row_bytes = sizes.width * size_of(dtypes[0])](const Frame& frame) {
      if (row_bytes * sizes.count == 0) return;
      frame.pool.run(parts, [&](std::size_t part) {
        const Range rows = share_of(sizes.batches * sizes.tables * sizes.count, parts, part);
        with_run_bytes(row_bytes, [&](auto bytes) { copy_rows(sizes, rows, bytes, frame); });
      });
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    backward.give(0, add_scatter_sum(backward.upstream_edge(), inputs[1], inputs[0], attrs.lookup));
  }

 private:
  template <class Bytes> static void copy_rows(const LookupSizes& sizes, Range rows, Bytes bytes, const Frame& frame) {
    auto* out = frame.output<std::byte>();
    for (std::size_t row = rows.begin; row < rows.end;) {
      const std::size_t table = row / sizes.count;
      const std::byte* source = frame.input<std::byte>(0) + table * sizes.length * bytes;
      const std::int64_t* index = frame.input<std::int64_t>(1) + table / sizes.tables * sizes.count + row % sizes.count;
      for (const std::size_t last = std::min(rows.end, (table + 1) * sizes.count); row < last; ++row) {
        std::memcpy(out + row * bytes, source + static_cast<std::size_t>(*index++) * bytes, bytes);
      }
    }
  }
};

WEFT_INLINE Edge add_gather(Edge params, Edge checked, Lookup lookup, Name name) {
  return add_node(op_for(Gather{params->dtype, lookup}), {params, checked}, name).output();
}

}  // namespace detail

}  // namespace weft
