#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "weft/backend/cpu/attention/strip.hpp"
#include "weft/backend/cpu/gemm/gemm_thin.hpp"
#include "weft/backend/cpu/long_sum.hpp"
#include "weft/backend/cpu/reduction/softmax.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Attention for a block of queries and a block of keys at a time, with an online softmax: the weighted sums are kept
/// relative to the largest score so far, and shrink when a larger one comes.
template <class T> class AttentionByBlocks {
 public:
  AttentionByBlocks(const AttentionProblem& problem, std::size_t threads)
      : problem_(problem),
        strip_(problem, layout_),
        mixed_size_((problem.value_features + 1) * strip_.stride()),
        scores_(layout_.add<T>(Scores::key_block * strip_.stride())),
        mixed_(layout_.add<T>(mixed_size_)),
        long_sum_(
            layout_.add<std::byte>(LongSum<T>::bytes_for(mixed_size_, ceil_div(problem.keys, Scores::key_block)))),
        parts_(parts_for(problem.cycles<T>(), std::min(threads, strip_.block_count()))) {}

  std::size_t scratch_bytes() const { return parts_ * layout_.bytes(); }

  void run(const AttentionInputs<T>& in, T* out, std::byte* scratch, ThreadPool& pool) const {
    const bool skips = strip_.may_skip(in, pool);
    pool.run(parts_, [&](std::size_t part) {
      std::byte* const mine = scratch + part * layout_.bytes();
      const Range share = share_of(strip_.block_count(), parts_, part);
      typename Scores::Head head;
      for (std::size_t index = share.begin; index < share.end; ++index) {
        const QueryBlock block = strip_.block_at(index, skips);
        strip_.load(in, block, head, mine);
        attend(in, block, head, out, mine);
      }
    });
  }

 private:
  using Scores = ScoreStrip<T>;
  using V = Batch<T>;

  void attend(const AttentionInputs<T>& in, const QueryBlock& block, const typename Scores::Head& head, T* out,
              std::byte* scratch) const {
    const std::size_t stride = strip_.stride(), columns = Scores::columns_of(block), width = problem_.value_features;
    auto peaks = strip_.start(in, block, scratch);
    // A row for each feature of the result, and a last one for the sums of the powers.
    T* const mixed = mixed_.in(scratch);
    T* const sums = mixed + width * stride;
    std::fill_n(mixed, mixed_size_, T{0});
    LongSum<T> total(mixed, mixed_size_, long_sum_.in(scratch));
    T* const powers = scores_.in(scratch);
    Scores::for_key_blocks(block, [&](Range keys) {
      const auto before = peaks.largest;
      strip_.score(in, block, head, keys, powers, peaks, scratch);
      if (keys.begin > 0 && before != peaks.largest) {
        total.finish();
        total = LongSum<T>(mixed, mixed_size_, long_sum_.in(scratch));
        shrink(mixed, columns, before.data(), peaks.largest.data());
      }
      total.before_block();
      strip_.exponentiate(powers, keys.size(), columns, peaks, sums);
      Panels<T>::of_rows(powers, stride)
          .multiply(head.values.block(keys.begin, 0, keys.size(), width).transposed(),
                    {mixed, width, columns, stride, 1}, true);
    });
    total.finish();
    for (std::size_t i = 0; i < columns; i += lanes<T>) {
      const V factor = simd::divide(V(T{1}), V::load_unaligned(sums + i));
      const auto sees = V::load_unaligned(&peaks.sees[i]) != T{0};
      for (std::size_t at = i; at < width * stride; at += stride)
        xsimd::select(sees, V::load_unaligned(mixed + at) * factor, V(T{0})).store_unaligned(mixed + at);
    }
    const Matrix<T> result = problem_.query_rows(out, block, width);
    copy_transposed(mixed, stride, width, result.rows, result.data, result.row_stride);
  }

  void shrink(T* mixed, std::size_t columns, const T* before, const T* largest) const {
    for (std::size_t i = 0, stride = strip_.stride(), end = mixed_size_; i < columns; i += lanes<T>) {
      const V factor = simd::exp_nonpositive(V::load_unaligned(before + i) - V::load_unaligned(largest + i));
      for (std::size_t at = i; at < end; at += stride)
        (V::load_unaligned(mixed + at) * factor).store_unaligned(mixed + at);
    }
  }

  AttentionProblem problem_;
  ScratchLayout layout_;
  Scores strip_;
  std::size_t mixed_size_;
  ScratchArray<T> scores_, mixed_;
  ScratchArray<std::byte> long_sum_;
  std::size_t parts_;
};

/// Attention for one query at a time, which reads the keys and values where they are, as decoding with a cache wants.
template <class T> class AttentionByRows {
 public:
  /// Whether the queries would leave most lanes of a block empty.
  static bool suits(const AttentionProblem& problem) { return problem.queries <= ceil_div(lanes<T>, 4); }

  AttentionByRows(const AttentionProblem& problem, std::size_t threads)
      : problem_(problem),
        softmax_(1, problem.keys, 1),
        query_(layout_.add<T>(problem.features)),
        scores_(layout_.add<T>(problem.keys)),
        penalties_(layout_.add<T>(problem.has_penalties() ? problem.keys : 0)),
        long_sum_(layout_.add<std::byte>(LongSum<T>::bytes_for(problem.value_features, problem.keys / row_group))),
        rows_(problem.batch * problem.heads * problem.queries),
        // It waits for memory, not for arithmetic.
        parts_(parts_for(4 * problem.cycles<T>(), std::min(threads, rows_))) {}

  std::size_t scratch_bytes() const { return parts_ * layout_.bytes(); }

  void run(const AttentionInputs<T>& in, T* out, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range share = share_of(rows_, parts_, part);
      for (std::size_t row = share.begin; row < share.end; ++row) {
        const std::size_t head = row / problem_.queries, query = row % problem_.queries;
        attend(in, {head / problem_.heads, head % problem_.heads, {query, query + 1}, problem_.keys_until(query)}, out,
               scratch + part * layout_.bytes(), pool);
      }
    });
  }

 private:
  using In = Matrix<const T>;

  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  void attend(const AttentionInputs<T>& in, const QueryBlock& one, T* out, std::byte* scratch, ThreadPool& pool) const {
    const std::size_t features = problem_.features, keys = problem_.keys;
    T* const query = query_.in(scratch);
    T* const scores = scores_.in(scratch);
    T* const result = problem_.query_rows(out, one, problem_.value_features).data;
    copy_scaled(problem_.query_rows(in.queries, one, features), static_cast<T>(problem_.scale), query, features);
    multiply_by_dots(problem_.key_rows(in.keys, one, features), In::row_major(query, 1, features),
                     Matrix<T>::row_major(scores, keys, 1));
    std::fill(scores + one.keys, scores + keys, hidden);
    const bool sees = problem_.has_penalties() ? penalize(in, one, scores, penalties_.in(scratch)) : one.keys > 0;
    if (!sees && problem_.hides) return void(std::fill_n(result, problem_.value_features, T{0}));
    softmax_.run(scores, scores, pool, [](std::size_t /*row*/, RowScale<T> /*scale*/) {});
    multiply_row(In::row_major(scores, 1, keys), problem_.key_rows(in.values, one, problem_.value_features), result,
                 long_sum_.in(scratch));
  }

  /// Tells whether the query sees a key.
  bool penalize(const AttentionInputs<T>& in, const QueryBlock& one, T* scores, T* penalties) const {
    problem_.penalties(in, one, one.queries.begin, {0, one.keys}, penalties);
    for_whole_vectors<T>(one.keys, [=, hide = problem_.penalties_hide()](auto some) {
      const auto penalty = some.load(penalties), sum = some.load(scores) + penalty;
      some.store(scores, hide ? simd::select(penalty == some.splat(hidden), penalty, sum) : sum);
    });
    return std::any_of(penalties, penalties + one.keys, [](T penalty) { return penalty != hidden; });
  }

  AttentionProblem problem_;
  Softmax<T> softmax_;
  ScratchLayout layout_;
  ScratchArray<T> query_, scores_, penalties_;
  ScratchArray<std::byte> long_sum_;
  std::size_t rows_, parts_;
};

}  // namespace weft::detail::inline WEFT_ISA
