#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/backend/cpu/gemm/gemm.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/operand.hpp"
#include "weft/ops/described.hpp"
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

template <class T> Edge add_matmul(Edge a, Edge b, bool transpose_a, bool transpose_b, Name name = {});

template <class T> class MatMul final : public Op, public Described {
 public:
  MatMul(bool transpose_a, bool transpose_b)
      : Op("MatMul", {dtype_of<T>}), transpose_a_(transpose_a), transpose_b_(transpose_b) {}

  Shapes infer(const Shapes& inputs) const override {
    const ProductShape product(inputs[0], inputs[1], transpose_a_, transpose_b_);
    const char* fault = !product.are_matrices        ? "both need at least two axes"
                        : !product.inner_sizes_agree ? "the inner dimensions differ"
                        : !product.batch             ? "the batch axes do not broadcast"
                                                     : nullptr;
    if (fault != nullptr) {
      fail("cannot multiply shapes ", inputs[0], transpose_a_ ? " transposed" : "", " and ", inputs[1],
           transpose_b_ ? " transposed" : "", ": ", fault);
    }
    return {product.result()};
  }

  Kernel lower(const Binding& binding) const override {
    const ProductShape product(binding.inputs[0], binding.inputs[1], transpose_a_, transpose_b_);
    const Shape batch = ProductShape::batch_of(binding.outputs[0]);
    const Shape batch_of_b = ProductShape::batch_of(binding.inputs[1]);
    // Many matrices times one are a single tall product.
    const bool stacks = count_of(batch_of_b) == 1 && !transpose_a_;
    const std::size_t products = stacks ? 1 : count_of(batch);
    const std::size_t m = static_cast<std::size_t>(product.m) * (stacks ? count_of(batch) : 1);
    const auto n = static_cast<std::size_t>(product.n);
    const auto k = static_cast<std::size_t>(product.k);

    // Threads share out the products if there are enough, and otherwise each product.
    const bool splits_batch = products >= 2 * binding.threads();
    const Gemm<Lane> gemm({m, n, k, transpose_a_, transpose_b_}, splits_batch ? 1 : binding.threads());
    const std::size_t parts =
        splits_batch ? parts_for(gemm.cycles() * static_cast<double>(products), binding.threads()) : 1;
    const Broadcast from_a(ProductShape::batch_of(binding.inputs[0]), batch);
    const Broadcast from_b(batch_of_b, batch);
    const auto run = [=](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        const Range range = share_of(products, parts, part);
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gemm.run(frame.input<Lane>(0) + from_a.offset(i) * m * k, frame.input<Lane>(1) + from_b.offset(i) * k * n,
                   frame.output<Lane>() + i * m * n, frame.scratch + part * gemm.scratch_bytes(), frame.pool);
        }
      });
    };
    return Call{run, parts * gemm.scratch_bytes()};
  }

  void gradient([[maybe_unused]] Backward& backward) const override {
    const Edge a = backward.node().inputs[0];
    const Edge b = backward.node().inputs[1];
    const Edge g = backward.upstream_edge();
    const bool is_batched = a->shape.rank() != 2 || b->shape.rank() != 2;
    if (backward.wants(0)) {
      const Edge da =
          transpose_a_ ? add_matmul<T>(b, g, transpose_b_, true) : add_matmul<T>(g, b, false, !transpose_b_);
      backward.give(0, is_batched ? sum_like(da, a) : da);
    }
    if (!backward.wants(1)) return;
    // One matrix that served many gets its gradient from a single deep product.
    const bool is_shared = is_batched && b->shape.rank() == 2 && !transpose_a_;
    const Edge rows = is_shared ? as_matrix(a) : a;
    const Edge slopes = is_shared ? as_matrix(g) : g;
    const Edge db = transpose_b_ ? add_matmul<T>(slopes, rows, true, transpose_a_)
                                 : add_matmul<T>(rows, slopes, !transpose_a_, false);
    backward.give(1, is_batched && !is_shared ? sum_like(db, b) : db);
  }

  Settings settings() const override { return {{"transpose_a", transpose_a_}, {"transpose_b", transpose_b_}}; }

 private:
  // Integers wrap, which only unsigned ones may.
  using Lane = typename std::conditional_t<Index<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

  bool transpose_a_, transpose_b_;
};

template <class T> Edge add_matmul(Edge a, Edge b, bool transpose_a, bool transpose_b, Name name) {
  return add_node(make_op<MatMul<T>>(transpose_a, transpose_b), {a, b}, name).output();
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
