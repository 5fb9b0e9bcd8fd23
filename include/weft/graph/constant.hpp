#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/array.hpp"
#include "weft/graph/builder.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

class Const final : public Op {
 public:
  Const(DType dtype, const Shape& shape);
  WEFT_INLINE Shapes infer(const Shapes& /*inputs*/) const override;
  WEFT_INLINE Kernel lower(const Binding& /*binding*/) const override;

  template <class T> T* data() const { return data_.as<T>(); }

  /// The strings of a string constant, to be filled in once.
  std::string* make_strings() const;

 private:
  /// Comparing larger constants would cost a new request more than it could save.
  static constexpr std::size_t most_compared_elements = 64;

  WEFT_INLINE void list_attributes(OpAttributes& list) const override;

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
    copy_fitted(value, constant.data<T>(), " (at ", site_of(graph, name.location()), ")");
  }
  return add_node(graph, std::move(op), {}, name).output();
}

template <class T, HostValue A> Edge add_constant(GraphStore& graph, const A& value, Name name) {
  return add_constant<T>(graph, value, shape_of(value), name);
}

Edge add_scalar(GraphStore& graph, DType dtype, double value, Name name = {});

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/constant.ipp"
#endif
