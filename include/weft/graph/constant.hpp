#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/core/array.hpp"
#include "weft/graph/builder.hpp"

namespace weft::detail {

class Const final : public Op {
 public:
  Const(DType dtype, const Shape& shape)
      : Op("Const", {dtype}), shape_(shape), data_(count_of(shape) * size_of(dtype)) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& /*binding*/) const override { return Literal{data_.data()}; }

  template <class T> T* data() const { return data_.as<T>(); }

  /// The strings of a string constant, to be filled in once.
  std::string* make_strings() const {
    strings_.resize(count_of(shape_));
    for (std::size_t i = 0; i < strings_.size(); ++i) data<Text>()[i] = {&strings_[i]};
    return strings_.data();
  }

 private:
  Shape shape_;
  Buffer data_;
  mutable std::vector<std::string> strings_;
};

/// The dtype that holds a C++ number: its own, or the nearest that tensors have.
template <class U>
using ElementFor =
    std::conditional_t<Storable<U>, U,
                       std::conditional_t<std::floating_point<U>, double,
                                          std::conditional_t<(sizeof(U) < 4), std::int32_t, std::int64_t>>>;

/// Adds a copy of a number or an array to a graph, with `shape`'s arrangement of its elements.
template <class T, HostValue A> Edge add_constant(GraphStore& graph, const A& value, const Shape& shape, Name name) {
  OpPtr op = make_op<Const>(dtype_of<T>, shape);
  const auto& constant = static_cast<const Const&>(*op);
  if constexpr (String<T>) {
    copy_elements(value, constant.make_strings());
  } else {
    const std::string misfit = copy_elements(value, constant.data<T>());
    if (!misfit.empty()) refuse_value(misfit, dtype_of<T>, " (at ", site_of(graph, name.location()), ")");
  }
  return add_node(graph, std::move(op), {}, name).output();
}

template <class T, HostValue A> Edge add_constant(GraphStore& graph, const A& value, Name name) {
  return add_constant<T>(graph, value, shape_of(value), name);
}

inline Edge add_scalar(GraphStore& graph, DType dtype, double value, Name name = {}) {
  OpPtr op = make_op<Const>(dtype, Shape{});
  visit_dtype(dtype, [&]<class T>(T /*zero*/) {
    *static_cast<const Const&>(*op).data<T>() = fitted<T>(value, " (at ", site_of(graph, name.location()), ")");
  });
  return add_node(graph, std::move(op), {}, name).output();
}

}  // namespace weft::detail
