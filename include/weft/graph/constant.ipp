#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/core/attributes.hpp"
#include "weft/graph/constant.hpp"

namespace weft::detail {

WEFT_INLINE Const::Const(DType dtype, const Shape& shape)
    : Op("Const", {dtype}, {.pure = dtype != DType::string && count_of(shape) <= most_compared_elements}),
      shape_(shape),
      data_(count_of(shape) * size_of(dtype)) {}

WEFT_INLINE Shapes Const::infer(const Shapes& /*inputs*/) const { return {shape_}; }

WEFT_INLINE Kernel Const::lower(const Binding& /*binding*/) const { return Literal{data_.data()}; }

WEFT_INLINE std::string* Const::make_strings() const {
  strings_.resize(count_of(shape_));
  for (std::size_t i = 0; i < strings_.size(); ++i) data<Text>()[i] = {&strings_[i]};
  return strings_.data();
}

WEFT_INLINE void Const::list_attributes(OpAttributes& list) const {
  list.add("shape", shape_);
  if (traits.pure) list.add("value", std::string_view(data<char>(), count_of(shape_) * size_of(dtypes[0])));
}

WEFT_INLINE Edge add_scalar(GraphStore& graph, DType dtype, double value, Name name) {
  OpPtr op = make_op<Const>(dtype, Shape{});
  visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    *static_cast<const Const&>(*op).data<T>() = fitted<T>(value, " (at ", site_of(graph, name.location()), ")");
  });
  return add_node(graph, std::move(op), {}, name).output();
}

}  // namespace weft::detail
