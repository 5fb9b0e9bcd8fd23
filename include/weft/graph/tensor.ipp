#pragma once

#include "weft/graph/tensor.hpp"

namespace weft {

WEFT_INLINE void AnyTensor::narrow(DType dtype, const Shape& shape, Location where) {
  location_ = where;
  if (!bool(*this)) return;
  if (output_->dtype != dtype) {
    detail::fail("tensor '", name(), "' is ", to_string(output_->dtype), ", not ", to_string(dtype),
                 "; use cast to convert it (at ", where, ")");
  }
  if (shape.has_rank()) set_shape(shape, where);
}

WEFT_INLINE detail::Edge AnyTensor::edge(Location where) const {
  if (!output_) detail::fail("an empty tensor was used (at ", where, ")");
  if (is_missing_gradient_) {
    detail::fail("there is no gradient for '", output_->node->name,
                 "', because the differentiated tensor does not depend on it (at ", where, ")");
  }
  return output_.get();
}

namespace detail {

WEFT_INLINE Location Handles::location(const AnyTensor& tensor) {
  return tensor.location_.is_in_library() && tensor.output_ ? tensor.output_->node->location : tensor.location_;
}

WEFT_INLINE void Handles::point(AnyTensor& handle, Edge edge, bool is_missing_gradient) {
  handle.output_ = {edge->node->graph->shared_from_this(), edge};
  handle.location_ = edge->node->location;
  handle.is_missing_gradient_ = is_missing_gradient;
}

}  // namespace detail

}  // namespace weft
