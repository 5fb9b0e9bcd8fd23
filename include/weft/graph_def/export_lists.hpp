#pragma once

#include <vector>

#include "weft/graph_def/export_shapes.hpp"
#include "weft/ops/array_access.hpp"

// A TensorArray, and what a loop stacks, is one of TensorFlow's tensor lists.
namespace weft::detail::exports {

/// A shape as the list ops take it: -1 for an unknown size, and only that for an unknown rank.
inline Exported element_shape(ExportedNode& n, const Shape& shape) {
  return shape.has_rank() ? n.integers({shape.begin(), shape.end()}) : n.integer(-1);
}

inline Exported reserved_list(ExportedNode& n, DType dtype, const Shape& shape, const Exported& size) {
  return n.helper("TensorListReserve", DType::variant, {element_shape(n, shape), n.cast(size, DType::int32)},
                  {{"element_dtype", dtype}, {"shape_type", DType::int32}});
}

inline Exported list_length(ExportedNode& n, const Exported& list) {
  return n.helper("TensorListLength", DType::int32, {list}, {});
}

inline Exported with_item(ExportedNode& n, const Exported& list, const Exported& index, const Exported& item) {
  return n.helper("TensorListSetItem", DType::variant, {list, index, item}, {{"element_dtype", item.dtype}});
}

inline Exported stacked_list(ExportedNode& n, const Exported& list, DType dtype, const Shape& shape) {
  return n.helper("TensorListStack", dtype, {list, element_shape(n, shape)}, {{"element_dtype", dtype}});
}

/// The elements of a list joined along their first axis.
inline Exported joined_list(ExportedNode& n, const Exported& list, DType dtype, const Shape& shape) {
  return n.helper("TensorListConcatV2", dtype, {list, element_shape(n, shape), n.integers({}, {0}, true)},
                  {{"element_dtype", dtype}, {"shape_type", DType::int32}});
}

inline void new_list(ExportedNode& n) {
  const NewArray& array = n.attrs<NewArray>();
  n.finish_as_identity(reserved_list(n, array.dtype, array.element_shape, n.input(0)));
}

inline void write_list(ExportedNode& n) {
  if (n.attrs<WriteArray>().places == Places::lengths)
    n.refuse("TensorFlow cannot split a tensor into a list that exists");
  const Exported index = n.cast(n.input(1), DType::int32), value = n.input(2);
  Exported list = n.input(0);
  if (n.rank(1) > 0)
    return n.finish("TensorListScatterIntoExistingList", {list, value, index}, {{"element_dtype", value.dtype}});
  if (n.context.frozen.has_growing_arrays()) {
    const Exported size = n.apply("Maximum", {list_length(n, list), n.apply("AddV2", {index, n.integer(1)})});
    list = n.helper("TensorListResize", DType::variant, {list, size}, {});
  }
  n.finish_as_identity(with_item(n, list, index, value));
}

inline void read_list(ExportedNode& n) {
  const auto& [dtype, places, shape] = n.attrs<ReadArray>();
  if (places == Places::lengths) return n.finish_as_identity(joined_list(n, n.input(0), dtype, shape));
  if (n.node.inputs[1]->node->op->is<AllPlaces>())
    return n.finish_as_identity(stacked_list(n, n.input(0), dtype, shape));
  n.finish(n.rank(1) == 0 ? "TensorListGetItem" : "TensorListGather",
           {n.input(0), n.cast(n.input(1), DType::int32), element_shape(n, shape)}, {{"element_dtype", dtype}});
}

inline void row_numbers(ExportedNode& n) {
  const Exported first = n.input(0);
  const Exported end = n.apply("AddV2", {first, n.cast(export_size(n, n.node.inputs[1], 0), DType::int64)});
  n.finish_as_identities(
      {n.helper("Range", DType::int64, {first, end, n.scalar(DType::int64, 1)}, {{"Tidx", DType::int64}}), end});
}

}  // namespace weft::detail::exports
