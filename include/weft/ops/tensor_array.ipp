#pragma once

#include <memory>

#include "weft/ops/row_gradient.hpp"
#include "weft/ops/tensor_array.hpp"

namespace weft::detail {

WEFT_INLINE AnyTensorArray::AnyTensorArray(DType dtype, Edge size, Dim known_size, const TensorArrayOptions& options,
                                           Location where)
    : dtype_(dtype),
      size_(options.dynamic_size ? None : known_size),
      infer_shape_(options.infer_shape),
      element_shape_(share(new Shape(options.element_shape))) {
  if (known_size < None) fail("a TensorArray cannot have size ", known_size, " (at ", where, ")");
  const NewArray array{dtype, options.dynamic_size, options.infer_shape, options.element_shape};
  variant_ = add_op<AnyTensor>(op_for(array), {size}, {options.name, where});
}

WEFT_INLINE AnyTensorArray AnyTensorArray::with(Edge variant) const {
  AnyTensorArray other = *this;
  other.variant_ = Handles::wrap(variant);
  return other;
}

WEFT_INLINE AnyTensorArray AnyTensorArray::write(Places kind, Edge places, int rank, Edge value, Name name) const {
  refine_shape(places, Shape::unknown(rank), name.location());
  const Edge written = add_node(op_for(WriteArray{kind}), {edge(), places, value}, name).output();
  const Shape& whole = value->shape;
  const Shape element = kind == Places::lengths ? whole.with(0, None) : sub_shape(whole, rank, whole.rank());
  if (!element.is_compatible_with(*element_shape_))
    fail("cannot write shape ", element, " among elements of shape ", *element_shape_, " (at ", name.location(), ")");
  if (infer_shape_) *element_shape_ = element_shape_->merge_with(element);
  return with(written);
}

WEFT_INLINE AnyTensorArray AnyTensorArray::unstack(Edge value, Name name) const {
  if (value->shape.rank() == 0) fail("unstack needs a tensor with an axis (at ", name.location(), ")");
  const Edge zero = add_scalar(*value->node->graph, DType::int64, 0, name.location());
  return write(Places::indices, add_node(op_for(RowNumbers{}), {zero, value}, name.location()).output(), 1, value,
               name);
}

WEFT_INLINE Edge AnyTensorArray::read(Edge indices, int rank, Name name) const {
  refine_shape(indices, Shape::unknown(rank), name.location());
  return add_node(op_for(ReadArray{dtype_, Places::indices, *element_shape_}), {edge(), indices}, name).output();
}

WEFT_INLINE Edge AnyTensorArray::read_all(Places kind, Name name) const {
  const Edge places = add_node(op_for(AllPlaces{kind, size_, *element_shape_}), {edge()}, name.location()).output();
  places->feedable = false;
  return add_node(op_for(ReadArray{dtype_, kind, *element_shape_}), {edge(), places}, name).output();
}

}  // namespace weft::detail
