#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>

#include "weft/backend/cpu/reduction/row_sums.hpp"
#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/operand.hpp"
#include "weft/ops/index_input.hpp"

// Looking slices up by index, and adding them back: each is the other's gradient.
namespace weft {

/// The keyword arguments of `gather`.
struct GatherOptions {
  /// The axis that is indexed; by default, the first after the batch axes.
  std::optional<Dim> axis{};
  /// How many leading axes the indices share with the params; counted from the indices' rank if negative.
  Dim batch_dims = 0;
  std::string name{};
};

namespace detail {

/// Which axes of the params a look-up shares with its indices, and which it indexes.
struct Lookup {
  int batch_rank(const Shape& indices) const {
    if (batch_dims < -indices.rank() || batch_dims > indices.rank()) {
      fail("batch_dims ", batch_dims, " is out of range for indices of shape ", indices);
    }
    return static_cast<int>(batch_dims < 0 ? batch_dims + indices.rank() : batch_dims);
  }
  int axis_of(const Shape& params, const Shape& indices) const {
    return normalize_axis(axis.value_or(batch_rank(indices)), params);
  }

  Shape result(const Shape& params, const Shape& indices) const {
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

  std::optional<Dim> axis;
  Dim batch_dims = 0;
  WEFT_ATTRIBUTES(axis, batch_dims)
};

/// The params as (batches, tables, length, width), and the indices as (batches, count).
struct LookupSizes {
  LookupSizes(const Lookup& lookup, const Shape& params, const Shape& indices) {
    const int batch = lookup.batch_rank(indices);
    const int at = lookup.axis_of(params, indices);
    batches = count_of(sub_shape(params, 0, batch));
    tables = count_of(sub_shape(params, batch, at));
    length = static_cast<std::size_t>(params[at]);
    width = count_of(sub_shape(params, at + 1, params.rank()));
    count = count_of(sub_shape(indices, batch, indices.rank()));
  }
  std::size_t batches, tables, length, width, count;
};

/// Its first input as int64, once each index is known to lie in the second. The ops that use them then cannot fail.
class CheckIndices final : public Op {
 public:
  explicit CheckIndices(Lookup lookup)
      : Op("CheckIndices", {DType::int64}, {.uses = {Use::value, Use::shape}, .fallible = true}), lookup_(lookup) {}

  Shapes infer(const Shapes& inputs) const override {
    lookup_.result(inputs[1], inputs[0]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const Dim length = binding.inputs[1][lookup_.axis_of(binding.inputs[1], binding.inputs[0])];
    return Call{[length, indices = IndexInput(binding, 0), count = count_of(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t index = indices.at(frame, i);
        if (index < 0 || index >= length) fail("indices[", i, "] = ", index, " is not in [0, ", length, ")");
        frame.output<std::int64_t>()[i] = index;
      }
    }};
  }

 private:
  Lookup lookup_;
};

inline Edge check_indices(Edge indices, Edge params, Lookup lookup) {
  const Edge checked = add_node(make_op<CheckIndices>(lookup), {indices, params}, {}).output();
  checked->feedable = false;
  return checked;
}

inline Edge add_gather(Edge params, Edge checked, Lookup lookup, Name name = {});

/// Zeros in the shape of the third input, to which the first is added at the checked indices in the second. An
/// optimizer reads those inputs in place of the result, which is then never computed.
class ScatterSum final : public Op {
 public:
  ScatterSum(DType dtype, Lookup its_lookup)
      : Op("GatherGrad", {dtype}, {.uses = {Use::value, Use::value, Use::shape}, .scatters = true}),
        lookup(its_lookup) {}

  Shapes infer(const Shapes& inputs) const override {
    lookup.result(inputs[2], inputs[1]).merge_with(inputs[0]);
    return {inputs[2]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes(lookup, binding.inputs[2], binding.inputs[1]);
    const auto accumulate = [sizes, add = dtypes[0] == DType::float32 ? &add_rows<float> : &add_rows<double>](
                                const Frame& frame) { add(sizes, frame); };
    const auto run = [accumulate, bytes = count_of(binding.outputs[0]) * size_of(dtypes[0])](const Frame& frame) {
      std::fill_n(frame.output<std::byte>(), bytes, std::byte{0});
      accumulate(frame);
    };
    return Call{.run = run, .scratch_bytes = RowSums::scratch_bytes(sizes.count), .accumulate = accumulate};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, add_gather(backward.upstream_edge(), backward.node().inputs[1], lookup));
  }

  const Lookup lookup;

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

inline Edge add_scatter_sum(Edge values, Edge checked, Edge like, Lookup lookup) {
  return add_node(make_op<ScatterSum>(values->dtype, lookup), {values, checked, like}, {}).output();
}

struct Gather {
  DType dtype;
  Lookup lookup;
  WEFT_ATTRIBUTES(dtype, lookup)
};

class GatherOp final : public OpWith<Gather> {
 public:
  GatherOp(DType dtype, Lookup lookup) : OpWith({dtype, lookup}, "GatherV2", {dtype}) {}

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

inline Edge add_gather(Edge params, Edge checked, Lookup lookup, Name name) {
  return add_node(make_op<GatherOp>(params->dtype, lookup), {params, checked}, name).output();
}

/// A tensor, a number or an array of int32 or int64.
template <class X>
concept IndexOperand = TensorOrValue<X> && Index<ElementOf<X>>;

}  // namespace detail

/// The slices of `params` at `indices` along an axis, which the axes of the indices replace.
template <Storable T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>>
Tensor<T> gather(Tensor<T, Dims...> params, const Indices& indices, const GatherOptions& options = {},
                 Location where = {}) {
  const detail::Edge table = detail::edge_of(params, where);
  const detail::OpScope scope(table, Name(options.name, where).value_or("GatherV2"));
  const detail::Lookup lookup{options.axis, options.batch_dims};
  const detail::Edge given =
      detail::to_edge<detail::ElementOf<Indices>>(*table->node->graph, indices, {"indices", where});
  return detail::Handles::wrap<Tensor<T>>(
      detail::add_gather(table, detail::check_indices(given, table, lookup), lookup, scope.result()));
}

}  // namespace weft
