#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "weft/graph/broadcasting.hpp"
#include "weft/graph/operand.hpp"
#include "weft/ops/reshape.hpp"

namespace weft {

/// The keyword arguments of `matmul`.
struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  std::string name{};
};

namespace detail {

/// The sizes of a product, as far as its operands' shapes tell.
struct ProductShape {
  constexpr ProductShape(const Shape& a, const Shape& b, bool transpose_a, bool transpose_b)
      : are_matrices(is_matrix(a) && is_matrix(b)) {
    if (!are_matrices) return;
    m = a[transpose_a ? -1 : -2];
    n = b[transpose_b ? -2 : -1];
    const Dim k_of_a = a[transpose_a ? -2 : -1];
    const Dim k_of_b = b[transpose_b ? -1 : -2];
    k = std::max(k_of_a, k_of_b);
    inner_sizes_agree = k_of_a == k_of_b || k_of_a == None || k_of_b == None;
    batch = try_broadcast(batch_of(a), batch_of(b));
  }

  static constexpr bool is_matrix(const Shape& shape) { return !shape.has_rank() || shape.rank() >= 2; }
  static constexpr Shape batch_of(const Shape& shape) { return sub_shape(shape, 0, shape.rank() - 2); }
  constexpr Shape result() const { return join_shapes(batch.value_or(Shape::unknown()), {m, n}); }

  bool are_matrices, inner_sizes_agree = true;
  Dim m = None, n = None, k = None;
  std::optional<Shape> batch = Shape::unknown();
};

template <class A, class B>
inline constexpr Shape product_shape = ProductShape(A::static_shape, B::static_shape, false, false).result();

struct MatMul {
  bool transpose_a, transpose_b;
  WEFT_ATTRIBUTES(transpose_a, transpose_b)
};

template <class T> Edge add_matmul(Edge a, Edge b, bool transpose_a, bool transpose_b, Name name = {}) {
  return add_node(op_for<T>(MatMul{transpose_a, transpose_b}), {a, b}, name).output();
}

template <class T, class U> constexpr bool check_matmul_dtypes() {
  static_assert(std::same_as<T, U>, "weft: the operands have different dtypes; convert one with weft::cast");
  static_assert(!std::same_as<T, U> || Floating<T> || Index<T>,
                "weft: matmul takes float, double, int32 or int64; use weft::cast");
  return std::same_as<T, U> && (Floating<T> || Index<T>);
}

}  // namespace detail

/// The matrix product over the last two axes, with either side transposed first; the axes before those broadcast.
template <Element T, Dim... A, Element U, Dim... B>
Tensor<T> matmul(Tensor<T, A...> a, Tensor<U, B...> b, const MatmulOptions& options, Location where = {}) {
  if constexpr (detail::check_matmul_dtypes<T, U>()) {
    return detail::Handles::wrap<Tensor<T>>(detail::add_matmul<T>(detail::edge_of(a, where), detail::edge_of(b, where),
                                                                  options.transpose_a, options.transpose_b,
                                                                  {options.name, where}));
  } else {
    return {};
  }
}

/// The matrix product under a name, whose static shape the compiler checks and derives.
template <Element T, Dim... A, Element U, Dim... B, std::convertible_to<std::string_view> Text>
auto matmul(Tensor<T, A...> a, Tensor<U, B...> b, const Text& name, Location where = {}) {
  constexpr detail::ProductShape product(detail::static_shape<A...>, detail::static_shape<B...>, false, false);
  static_assert(product.are_matrices, "weft: matmul needs operands with at least two axes");
  static_assert(product.inner_sizes_agree, "weft: the inner dimensions of matmul's operands differ");
  static_assert(product.batch.has_value(), "weft: the batch axes of matmul's operands do not broadcast");
  return detail::TensorOf<T, detail::product_shape<Tensor<T, A...>, Tensor<U, B...>>>(
      matmul(a, b, MatmulOptions{.name = std::string(std::string_view(name))}, where), where);
}

/// The matrix product, whose static shape the compiler checks and derives.
template <Element T, Dim... A, Element U, Dim... B>
auto matmul(Tensor<T, A...> a, Tensor<U, B...> b, Location where = {}) {
  return matmul(a, b, std::string_view(), where);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/matmul.ipp"
#endif
