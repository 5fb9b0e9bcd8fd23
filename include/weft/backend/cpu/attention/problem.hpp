#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <limits>

#include "weft/backend/cpu/gemm/gemm_pack.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"
#include "weft/core/shape.hpp"
#include "weft/formula/masks.hpp"

// What the kernels of attention are given.
namespace weft::detail::inline WEFT_ISA {

/// The strides of a mask or a bias over `[batch, heads, queries, keys]`, which are 0 where it is broadcast.
struct ScoreStrides {
  static ScoreStrides of(const Shape& shape) {
    ScoreStrides strides{.size = 1};
    int axis = shape.rank();
    for (std::size_t* stride : {&strides.key, &strides.query, &strides.head, &strides.example}) {
      const auto length = axis > 0 ? static_cast<std::size_t>(shape[--axis]) : 1;
      *stride = length == 1 ? 0 : strides.size;
      strides.size *= length;
    }
    return strides;
  }

  std::size_t at(std::size_t n, std::size_t h, std::size_t i, std::size_t j) const {
    return n * example + h * head + i * query + j * key;
  }

  std::size_t example = 0, head = 0, query = 0, key = 0;
  /// The elements, of which an absent operand has none.
  std::size_t size = 0;
};

/// The bias and the mask may be null.
template <class T> struct AttentionInputs {
  const T *queries, *keys, *values, *bias;
  const bool* mask;
};

/// Some queries of one head of one example, and the number of keys from the first on that they are compared with.
struct QueryBlock {
  std::size_t example, head;
  Range queries;
  std::size_t keys;
};

/// The sizes and options of attention. No size is 0, except perhaps `features`.
struct AttentionProblem {
  /// A head of the queries, or of a tensor like them whose rows are `width` long.
  template <class U> Matrix<U> query_rows(U* tensor, const QueryBlock& block, std::size_t width) const {
    return head_of(tensor, block.example, block.head, heads, queries, width)
        .block(block.queries.begin, 0, block.queries.size(), width);
  }

  /// The head of the keys, or of a tensor like them, that serves a block.
  template <class U> Matrix<U> key_rows(U* tensor, const QueryBlock& block, std::size_t width) const {
    return head_of(tensor, block.example, block.head / (heads / groups), groups, keys, width);
  }

  /// Numbers that head through the whole batch.
  std::size_t group_of(const QueryBlock& block) const {
    return (block.example * heads + block.head) / (heads / groups);
  }

  /// How many keys are no later than a query, or all of them.
  std::size_t keys_until(std::size_t query) const {
    return causal ? std::max(query + 1 + keys, queries) - queries : keys;
  }

  bool has_penalties() const { return bias.size != 0 || mask.size != 0; }
  bool penalties_vary_by_query() const { return bias.query != 0 || mask.query != 0; }
  bool queries_share_bias() const {
    return (batch > 1 && bias.example == 0) || (heads > 1 && bias.head == 0) || (queries > 1 && bias.query == 0);
  }
  /// Whether a penalty of minus infinity hides its key, even one whose score is NaN.
  bool penalties_hide() const { return hides || mask.size != 0; }

  /// Writes what is added to a query's scores for some keys: the bias, or minus infinity where the mask is false.
  template <class T>
  void penalties(const AttentionInputs<T>& in, const QueryBlock& block, std::size_t query, Range some, T* out) const {
    constexpr T hidden = -std::numeric_limits<T>::infinity();
    const std::size_t count = some.size();
    const T* const added = in.bias ? in.bias + bias.at(block.example, block.head, query, some.begin) : nullptr;
    bias.key != 0 ? std::copy_n(added, count, out) : std::fill_n(out, count, added ? *added : T{0});
    if (!in.mask) return;
    const bool* const allowed = in.mask + mask.at(block.example, block.head, query, some.begin);
    std::size_t j = 0;
    for (; mask.key != 0 && j + lanes<T> <= count; j += lanes<T>)
      xsimd::select(load_mask<T>(allowed + j), Batch<T>::load_unaligned(out + j), Batch<T>(hidden))
          .store_unaligned(out + j);
    for (; j < count; ++j) out[j] = allowed[j * mask.key] ? out[j] : hidden;
  }

  /// Those that a causal mask leaves.
  double scores() const {
    const auto rows = static_cast<double>(causal ? std::min(queries, keys) : queries);
    return static_cast<double>(batch * heads) * rows * (static_cast<double>(keys) - (causal ? (rows - 1) / 2 : 0));
  }
  /// Of the two products.
  double flops() const { return 2 * scores() * static_cast<double>(features + value_features); }
  template <class T> double cycles() const { return (flops() / 4 + 8 * scores()) / lanes<T>; }

  std::size_t batch, queries, keys, heads, groups, features, value_features;
  double scale;
  bool causal, heads_first;
  /// Whether a bias of minus infinity hides a key as the mask does, and a query that sees no key gives zeros.
  bool hides;
  ScoreStrides bias{}, mask{};

 private:
  template <class U>
  Matrix<U> head_of(U* tensor, std::size_t example, std::size_t head, std::size_t count, std::size_t positions,
                    std::size_t width) const {
    U* const first = tensor + (example * count * positions + head * (heads_first ? positions : 1)) * width;
    return {first, positions, width, heads_first ? width : count * width, 1};
  }
};

/// Copies rows to others that are `stride` apart, times a factor.
template <class T> void copy_scaled(const Matrix<const T>& from, T factor, T* to, std::size_t stride) {
  for (std::size_t row = 0; row < from.rows; ++row) {
    for_whole_vectors<T>(from.columns, [in = from.at(row, 0), out = to + row * stride, factor](auto some) {
      some.store(out, some.load(in) * some.splat(factor));
    });
  }
}

}  // namespace weft::detail::inline WEFT_ISA
