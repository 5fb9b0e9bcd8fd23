#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/cpu/gemm/gemm.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/matmul.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<MatMul, T> final : public OpWith<MatMul> {
 public:
  explicit OpFor(const MatMul& given) : OpWith(given, "MatMul", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    const ProductShape product(inputs[0], inputs[1], attrs.transpose_a, attrs.transpose_b);
    const char* fault = !product.are_matrices        ? "both need at least two axes"
                        : !product.inner_sizes_agree ? "the inner dimensions differ"
                        : !product.batch             ? "the batch axes do not broadcast"
                                                     : nullptr;
    if (fault != nullptr) {
      fail("cannot multiply shapes ", inputs[0], attrs.transpose_a ? " transposed" : "", " and ", inputs[1],
           attrs.transpose_b ? " transposed" : "", ": ", fault);
    }
    return {product.result()};
  }

  Kernel lower(const Binding& binding) const override {
    const ProductShape product(binding.inputs[0], binding.inputs[1], attrs.transpose_a, attrs.transpose_b);
    const Shape batch = ProductShape::batch_of(binding.outputs[0]);
    const Shape batch_of_b = ProductShape::batch_of(binding.inputs[1]);
    // Many matrices times one are a single tall product.
    const bool stacks = count_of(batch_of_b) == 1 && !attrs.transpose_a;
    const std::size_t products = stacks ? 1 : count_of(batch);
    const std::size_t m = static_cast<std::size_t>(product.m) * (stacks ? count_of(batch) : 1);
    const auto n = static_cast<std::size_t>(product.n);
    const auto k = static_cast<std::size_t>(product.k);

    // Threads share out the products if there are enough, and otherwise each product.
    const bool splits_batch = products >= 2 * binding.threads();
    const bool is_b_fixed = binding.is_fixed[1] && !binding.is_fixed[0] && count_of(batch_of_b) == 1;
    const Gemm<Lane> gemm({m, n, k, attrs.transpose_a, attrs.transpose_b}, splits_batch ? 1 : binding.threads(),
                          is_b_fixed);
    const std::size_t parts =
        splits_batch ? parts_for(gemm.cycles() * static_cast<double>(products), binding.threads()) : 1;
    const Broadcast from_a(ProductShape::batch_of(binding.inputs[0]), batch);
    const Broadcast from_b(batch_of_b, batch);
    const bool packs = gemm.takes_packed();
    const auto run = [=](const Frame& frame) {
      const Lane* const b = frame.input<Lane>(packs ? 2 : 1);
      const Epilogue<Lane> epilogue(frame, n);
      frame.pool.run(parts, [&](std::size_t part) {
        const Range range = share_of(products, parts, part);
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gemm.run(frame.input<Lane>(0) + from_a.offset(i) * m * k, b + from_b.offset(i) * k * n,
                   frame.output<Lane>() + i * m * n, frame.scratch + part * gemm.scratch_bytes(), frame.pool, epilogue);
        }
      });
    };
    Call call{.run = run,
              .scratch_bytes = parts * gemm.scratch_bytes(),
              .epilogue_columns = Epilogue<Lane>::offered_for(n),
              .flops = 2 * static_cast<double>(products * m * n) * static_cast<double>(k)};
    if (!packs) return call;
    const auto pack = [gemm](const Frame& frame) { gemm.pack(frame.input<Lane>(0), frame.output<Lane>()); };
    call.preparations.push_back({1, gemm.packed_size(), {n}, pack});
    call.unread_inputs = {1};
    return call;
  }

  void gradient([[maybe_unused]] Backward& backward) const override {
    const Edge a = backward.node().inputs[0];
    const Edge b = backward.node().inputs[1];
    const Edge g = backward.upstream_edge();
    const bool is_batched = a->shape.rank() != 2 || b->shape.rank() != 2;
    if (backward.wants(0)) {
      const Edge da = attrs.transpose_a ? add_matmul<T>(b, g, attrs.transpose_b, true)
                                        : add_matmul<T>(g, b, false, !attrs.transpose_b);
      backward.give(0, is_batched ? sum_like(da, a) : da);
    }
    if (!backward.wants(1)) return;
    // One matrix that served many gets its gradient from a single deep product.
    const bool is_shared = is_batched && b->shape.rank() == 2 && !attrs.transpose_a;
    const Edge rows = is_shared ? as_matrix(a) : a;
    const Edge slopes = is_shared ? as_matrix(g) : g;
    const Edge db = attrs.transpose_b ? add_matmul<T>(slopes, rows, true, attrs.transpose_a)
                                      : add_matmul<T>(rows, slopes, !attrs.transpose_a, false);
    backward.give(1, is_batched && !is_shared ? sum_like(db, b) : db);
  }

 private:
  // Integers wrap, which only unsigned ones may.
  using Lane = typename std::conditional_t<Index<T>, std::make_unsigned<T>, std::type_identity<T>>::type;
};

}  // namespace detail

}  // namespace weft
