#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/chosen.hpp"
#include "weft/ops/combine_rows.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/scatter.hpp"

namespace weft::detail {

/// How many leading axes of `params` the batch and the coordinates select, or -1 if the graph does not know.
inline int indexed_axes(const Shape& params, const Shape& indices, Dim batch_dims) {
  if (indices.rank() == 0) fail("the indices need a last axis that holds their coordinates");
  if (batch_dims < 0 || batch_dims >= (indices.has_rank() ? indices.rank() : max_rank))
    fail("batch_dims ", batch_dims, " is out of range for indices of shape ", indices);
  if (!params.has_rank() || indices[-1] == None) return -1;
  const auto batch = static_cast<int>(batch_dims);
  if (indices[-1] > params.rank() - batch)
    fail("indices of shape ", indices, " have more coordinates than shape ", params, " has axes to index");
  if (!sub_shape(params, 0, batch).is_compatible_with(sub_shape(indices, 0, batch)))
    fail("params of shape ", params, " and indices of shape ", indices, " do not share ", batch, " axes");
  return batch + static_cast<int>(indices[-1]);
}

WEFT_INLINE Shape MergedIndexedAxes::operator()(const Shapes& inputs) const {
  const Shape& params = inputs[0];
  const int merged = indexed_axes(params, inputs[1], batch_dims);
  if (merged < 0) return Shape::unknown();
  return join_shapes({sub_shape(params, 0, merged).num_elements()}, sub_shape(params, merged, params.rank()));
}

template <> class OpFor<NdRows> final : public OpWith<NdRows> {
 public:
  explicit OpFor(const NdRows& given)
      : OpWith(given, "NdRows", {DType::int64}, {.uses = {Use::value, Use::shape}, .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    indexed_axes(inputs[1], inputs[0], attrs.batch_dims);
    return {without_axis(inputs[0], -1)};
  }
  Kernel lower(const Binding& binding) const override {
    const Shape& indices = binding.inputs[0];
    const auto batch = static_cast<int>(attrs.batch_dims);
    const Shape sizes = sub_shape(binding.inputs[1], batch, batch + static_cast<int>(indices[-1]));
    return Call{[sizes, params = binding.inputs[1], given = IndexInput(binding, 0),
                 count = count_of(binding.outputs[0]),
                 per_batch = count_of(sub_shape(indices, batch, indices.rank() - 1))](const Frame& frame) {
      for (std::size_t i = 0, next = 0; i < count; ++i) {
        auto row = static_cast<std::int64_t>(i / per_batch);
        for (const Dim size : sizes) {
          const std::int64_t index = given.at(frame, next++);
          if (index < 0 || index >= size)
            fail("a coordinate of index ", i, " into shape ", params, " is ", index, ", which is not in [0, ", size,
                 ")");
          row = row * size + index;
        }
        frame.output<std::int64_t>()[i] = row;
      }
    }};
  }
};

WEFT_INLINE Edge add_nd_rows(Edge indices, Edge params, Dim batch_dims) {
  const Edge rows = add_node(op_for(NdRows{batch_dims}), {indices, params}, {}).output();
  rows->feedable = false;
  return rows;
}

/// `params` as the table whose rows `NdRows` numbers.
inline Edge as_indexed_table(Edge params, Edge indices, Dim batch_dims = 0) {
  const Edge table = add_reshape("Reshape", {params, indices}, MergedIndexedAxes{batch_dims});
  table->feedable = false;  // the rows are checked against `params`
  return table;
}

WEFT_INLINE Edge add_gather_nd(Edge params, Edge indices, Dim batch_dims, Name name) {
  const Edge rows = add_nd_rows(indices, params, batch_dims);
  return add_gather(as_indexed_table(params, indices, batch_dims), rows, {}, name);
}

WEFT_INLINE Edge add_scatter_nd(OpPtr scatter, Edge tensor, Edge indices, Edge updates, Name name) {
  const Edge rows = add_nd_rows(indices, tensor);
  const Edge table = add_node(std::move(scatter), {as_indexed_table(tensor, indices), rows, updates}, {}).output();
  return reshape_like(table, tensor, name);
}

WEFT_INLINE Edge add_scatter_onto_zeros(OpPtr scatter, Edge indices, Edge updates, const IntegerArguments& shape,
                                        Name name) {
  GraphStore& graph = *updates->node->graph;
  const Edge zeros = broadcast_like(add_scalar(graph, updates->dtype, 0), carrier_of(shape, graph), "zeros");
  return add_scatter_nd(std::move(scatter), zeros, indices, updates, name);
}

template <> class OpFor<KeepLastRows> final : public OpWith<KeepLastRows> {
 public:
  explicit OpFor(const KeepLastRows& given)
      : OpWith(given, "KeepLastRows", {given.dtype}, {.uses = {Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_row_per_index(inputs[0], inputs[1], inputs[2]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, binding.inputs[2], binding.inputs[1]);
    const auto run = [sizes, bytes = sizes.width * size_of(dtypes[0])](const Frame& frame) {
      auto* const is_taken = reinterpret_cast<bool*>(frame.scratch);
      std::fill_n(is_taken, sizes.length, false);
      for (std::size_t i = sizes.count; i-- > 0;) {
        std::byte* const row = frame.output<std::byte>() + i * bytes;
        std::exchange(is_taken[frame.input<std::int64_t>(1)[i]], true)
            ? void(std::fill_n(row, bytes, std::byte{0}))
            : copy_bytes(row, frame.input<std::byte>(0) + i * bytes, bytes);
      }
    };
    return Call{run, sizes.length};
  }
  // The op is a mask, and so is its own gradient.
  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    backward.give(0, add_node(node.op, {backward.upstream_edge(), node.inputs[1], node.inputs[2]}, {}).output());
  }
};

template <class T> class OpFor<Scatter, T> final : public OpWith<Scatter> {
 public:
  explicit OpFor(const Scatter& given) : OpWith(given, "TensorScatter" + suffix_of(given.how), {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_row_per_index(inputs[2], inputs[1], inputs[0]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, binding.inputs[0], binding.inputs[1]);
    const RowScatter<T> scatter{attrs.how, sizes.count, sizes.width};
    const auto run = [scatter, bytes = sizes.length * sizes.width * sizeof(T)](const Frame& frame) {
      copy_bytes(frame.output<T>(), frame.input<T>(0), bytes);
      scatter.run(frame.output<T>(), frame.input<std::int64_t>(1), frame.input<T>(2), frame.scratch);
    };
    return Call{run, scatter.scratch_bytes()};
  }
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<T>) {
      if (attrs.how == Combine::min || attrs.how == Combine::max) return share_among_ties(backward);
      const Edges& inputs = backward.node().inputs;
      const Edge g = with_same_shape(backward.upstream_edge(), inputs[0]);
      const Edge taken = add_gather(g, inputs[1], {});
      if (attrs.how == Combine::update) {
        backward.give(0, add_node(backward.node().op, {g, inputs[1], full_like(inputs[2], 0)}, {}).output());
        backward.give(2, add_node(op_for(KeepLastRows{dtype_of<T>}), {taken, inputs[1], inputs[0]}, {}).output());
      } else {
        backward.give(0, g);
        backward.give(2, attrs.how == Combine::add ? taken : edge_of(negative(Handles::wrap<Tensor<T>>(taken))));
      }
    }
  }

 private:
  static void share_among_ties(Backward& backward) {
    const Edge rows = backward.node().inputs[1];
    const auto taken = [rows](const Tensor<T>& table) {
      return Handles::wrap<Tensor<T>>(add_gather(edge_of(table), rows, {}));
    };
    const Tensor<T> y = backward.output<T>();
    const Tensor<bool> stays = is_chosen(backward.input<T>(0), y), wins = is_chosen(backward.input<T>(2), taken(y));
    const auto ties = add_op<Tensor<T>>(op_for<T>(Scatter{Combine::add}),
                                        {edge_of(cast<T>(stays)), rows, edge_of(cast<T>(wins))}, {});
    const Tensor<T> share = divide(backward.upstream<T>(), ties);
    backward.give(0, weft::where(stays, share, 0));
    backward.give(2, weft::where(wins, taken(share), 0));
  }
};

}  // namespace weft::detail
