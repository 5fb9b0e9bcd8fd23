#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "weft/graph_def/list_ops.hpp"
#include "weft/graph_def/operand.hpp"
#include "weft/model/value_math.hpp"
#include "weft/ops/array_access.hpp"
#include "weft/ops/row_gradient.hpp"

// TensorFlow 2's TensorLists and TensorFlow 1's TensorArrays both become weft's arrays. A TensorArray is a handle and
// a `flow`, a number that each write passes on to order the ops. Here the flow is the array itself.
namespace weft::detail::tensorflow {

/// One state of a list.
class TensorList {
 public:
  explicit TensorList(const Operand& operand) : array_(operand.edge), type_(type_of(operand)) {}

  /// A list whose elements are not yet written.
  TensorList(const NewArray& array, Edge size, Dim known_size)
      : array_(add_node(op_for(array), {untyped::index_edge(size)}, {}).output()),
        type_{array.dtype, array.element_shape, known_size} {
    if (known_size < None) fail("a list cannot have size ", known_size);
  }

  operator Outcome() const { return {{operand()}}; }
  Operand operand() const { return {array_, type_}; }

  Edge size() const { return add_node(op_for(ArraySize{}), {array_}, {}).output(); }

  /// The same list, whose size is known to be another, or is not known.
  TensorList of_size(Dim size) const { return {array_, type_, size}; }

  TensorList resize(Edge size, Dim known_size) const {
    const Edges inputs{array_, untyped::index_edge(size)};
    return {add_node(make_op<ResizeArrayOp>(ResizeArray{}), inputs, {}).output(), type_, std::max(known_size, None)};
  }

  /// `places` has this `rank`.
  TensorList write(Edge places, int rank, Edge value, Places kind = Places::indices) const {
    if (value->dtype != type_.dtype)
      fail("a list of ", to_string(type_.dtype), " cannot hold ", to_string(value->dtype));
    refine_shape(untyped::index_edge(places), Shape::unknown(rank), {});
    TensorList written(add_node(op_for(WriteArray{kind}), {array_, places, value}, {}).output(), type_, type_.size);
    const Shape& whole = value->shape;
    written.type_.note_written(kind == Places::lengths ? whole.with(0, None) : sub_shape(whole, rank, whole.rank()));
    return written;
  }

  TensorList unstack(Edge value) const {
    if (value->shape.rank() == 0) fail("a scalar has no elements for a list");
    return write(add_node(op_for(RowNumbers{}), {add_scalar(default_store(), DType::int64, 0), value}, {}).output(), 1,
                 value);
  }

  /// `hint` is what the reading node says of the elements' shape.
  Edge read(Edge indices, int rank, const Shape& hint) const {
    refine_shape(untyped::index_edge(indices), Shape::unknown(rank), {});
    const Shape element = hint.is_fully_defined() ? hint : type_.element_shape();
    const bool may_lack_shape = rank > 0 && !element.is_fully_defined();
    const Edge array =
        may_lack_shape ? add_node(make_op<FillArrayGapsOp>(FillArrayGaps{}), {array_}, {}).output() : array_;
    const Edge value =
        add_node(op_for(ReadArray{type_.dtype, Places::indices, element}), {array, indices}, {}).output();
    refine_shape(value, join_shapes(indices->shape, hint), {});
    return value;
  }

  Edge stack(const Shape& hint) const { return read(all(Places::indices), 1, hint); }

  /// The elements joined along their first axis, and their lengths.
  Outcome concat() const {
    const Edge lengths = all(Places::lengths);
    const ReadArray join{type_.dtype, Places::lengths, type_.element_shape()};
    return {{Operand{add_node(op_for(join), {array_, lengths}, {}).output()}, Operand{lengths}}};
  }

 private:
  TensorList(Edge array, const ListType& type, Dim size) : array_(array), type_(type) { type_.size = size; }

  static ListType type_of(const Operand& operand) {
    if (!operand.list) fail("it needs a list, but is given a ", operand.is_handle() ? "handle" : "tensor");
    return *operand.list;
  }

  Edge all(Places kind) const {
    const Edge places = add_node(op_for(AllPlaces{kind, type_.size, type_.element_shape()}), {array_}, {}).output();
    places->feedable = false;
    return places;
  }

  Edge array_;
  ListType type_;
};

/// A scalar input's value, or `None` if only a run knows it.
inline Dim known_count(const HandleNode& n, std::size_t i) {
  refine_shape(untyped::index_edge(n.tensor(i)), {}, {});
  return n.partial_integers(i)[0].value_or(None);
}

/// What is known of the shape that an input lists; the scalar -1 stands for any.
inline Shape element_shape(const HandleNode& n, std::size_t i) {
  if (!KnownIntegers::is_small(n.tensor(i)) || n.tensor(i)->shape.rank() != 1) return Shape::unknown();
  Shape shape;
  for (const std::optional<Dim> size : n.partial_integers(i)) shape.push_back(size.value_or(None));
  return shape;
}

/// A TensorList grows when it is written past its end, which serves for pushing and scattering too.
inline TensorList new_list(const HandleNode& n, std::size_t shape, Edge size = nullptr, Dim known_size = None) {
  const NewArray array{n.attr<DType>("element_dtype"), true, false, element_shape(n, shape)};
  return {array, size != nullptr ? size : add_scalar(default_store(), DType::int32, 0), known_size};
}

inline void add_tensor_list_ops(HandleOps& ops) {
  using N = const HandleNode&;
  const auto list = [](N n) { return TensorList(n.operand(0)); };
  ops["EmptyTensorList"] = [](N n) -> Outcome { return new_list(n, 0); };
  ops["TensorListReserve"] = [](N n) -> Outcome { return new_list(n, 0, n.tensor(1), known_count(n, 1)); };
  ops["TensorListFromTensor"] = [](N n) -> Outcome {
    const TensorList elements = new_list(n, 1).unstack(n.tensor(0));
    return elements.of_size(n.tensor(0)->shape[0]);
  };
  ops["TensorListScatter"] = [](N n) -> Outcome { return new_list(n, 2).write(n.tensor(1), 1, n.tensor(0)); };
  ops["TensorListScatterV2"] = [](N n) -> Outcome {
    const Edge least_size = untyped::maximum(untyped::Value(n.tensor(3)), 0).edge();  // -1 leaves it to the indices
    return new_list(n, 2, least_size).write(n.tensor(1), 1, n.tensor(0));
  };
  ops["TensorListSplit"] = [](N n) -> Outcome {
    return new_list(n, 1).write(n.tensor(2), 1, n.tensor(0), Places::lengths);
  };

  ops["TensorListSetItem"] = [list](N n) -> Outcome {
    const TensorList written = list(n).write(n.tensor(1), 0, n.tensor(2));
    return n.attr("resize_if_index_out_of_bounds", false) ? written.of_size(None) : written;
  };
  ops["TensorListScatterIntoExistingList"] = [list](N n) -> Outcome {
    return list(n).write(n.tensor(2), 1, n.tensor(1)).of_size(None);
  };
  ops["TensorListPushBack"] = [list](N n) -> Outcome {
    return list(n).write(list(n).size(), 0, n.tensor(1)).of_size(None);
  };
  ops["TensorListResize"] = [list](N n) -> Outcome { return list(n).resize(n.tensor(1), known_count(n, 1)); };
  ops["TensorListPopBack"] = [list](N n) -> Outcome {
    const Edge last = (untyped::Value(list(n).size()) - 1).edge();
    return {{list(n).resize(last, None).operand(), Operand{list(n).read(last, 0, element_shape(n, 1))}}};
  };

  ops["TensorListLength"] = [list](N n) { return tensor_outcome(list(n).size()); };
  ops["TensorListGetItem"] = [list](N n) { return tensor_outcome(list(n).read(n.tensor(1), 0, element_shape(n, 2))); };
  ops["TensorListGather"] = [list](N n) { return tensor_outcome(list(n).read(n.tensor(1), 1, element_shape(n, 2))); };
  ops["TensorListStack"] = [list](N n) {
    const Dim size = n.attr<Dim>("num_elements", None);
    return tensor_outcome((size < 0 ? list(n) : list(n).of_size(size)).stack(element_shape(n, 1)));
  };
  ops["TensorListConcat"] = ops["TensorListConcatV2"] = [list](N n) { return list(n).concat(); };
}

inline void add_tensor_array_ops(HandleOps& ops) {
  using N = const HandleNode&;
  const auto flow = [](N n) { return TensorList(n.operand(std::max<std::size_t>(n.inputs().size(), 1) - 1)); };
  ops["TensorArrayV3"] = [](N n) -> Outcome {
    const NewArray array{n.attr<DType>("dtype"), n.attr("dynamic_size", false),
                         n.attr("identical_element_shapes", false), n.attr("element_shape", Shape::unknown())};
    return {{Operand{}, TensorList(array, n.tensor(0), array.dynamic_size ? None : known_count(n, 0)).operand()}};
  };
  ops["TensorArrayWriteV3"] = [flow](N n) -> Outcome { return flow(n).write(n.tensor(1), 0, n.tensor(2)); };
  ops["TensorArrayScatterV3"] = [flow](N n) -> Outcome { return flow(n).write(n.tensor(1), 1, n.tensor(2)); };
  ops["TensorArraySplitV3"] = [flow](N n) -> Outcome {
    return flow(n).write(n.tensor(2), 1, n.tensor(1), Places::lengths);
  };
  ops["TensorArraySizeV3"] = [flow](N n) { return tensor_outcome(flow(n).size()); };
  ops["TensorArrayReadV3"] = [flow](N n) { return tensor_outcome(flow(n).read(n.tensor(1), 0, Shape::unknown())); };
  ops["TensorArrayGatherV3"] = [flow](N n) {
    return tensor_outcome(flow(n).read(n.tensor(1), 1, n.attr("element_shape", Shape::unknown())));
  };
  ops["TensorArrayConcatV3"] = [flow](N n) { return flow(n).concat(); };
  ops["TensorArrayCloseV3"] = [](N /*n*/) { return Outcome{}; };  // An array lasts until the run ends.
}

inline void add_list_ops(HandleOps& ops) {
  add_tensor_list_ops(ops);
  add_tensor_array_ops(ops);
}

}  // namespace weft::detail::tensorflow
