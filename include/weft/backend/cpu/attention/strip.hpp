#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>

#include "weft/backend/cpu/attention/problem.hpp"
#include "weft/backend/cpu/elementwise/finite.hpp"
#include "weft/backend/cpu/gemm/gemm_packed.hpp"
#include "weft/backend/cpu/scratch.hpp"
#include "weft/backend/cpu/transpose.hpp"
#include "weft/formula/vector_math.hpp"

namespace weft::detail::inline WEFT_ISA {

/// The scores of one block of queries, which are all that a thread holds at a time. A strip has a row for each key and
/// a lane for each query, so the softmax never sums across the lanes of a vector, and keys and values are left operands
/// of products, which need no packing.
template <class T> class ScoreStrip {
 public:
  using V = Batch<T>;

  static constexpr std::size_t most_queries = std::min(2 * tile_columns<T>, 256 / sizeof(T));
  /// So many rows are worked on at once, since they fit the first cache beside a product's other operand.
  static constexpr std::size_t key_block = 16 * tile_rows;

  /// A number for each query of a block.
  using PerQuery = std::array<T, most_queries>;

  /// The copies of the head of the keys and of the values that a thread is working on.
  struct Head {
    Matrix<const T> keys{}, values{};
    std::size_t group = std::numeric_limits<std::size_t>::max();
  };

  /// For each query, its largest score so far, and 1 if it has seen a key or else 0. The largest score starts finite,
  /// so that the power of a hidden key is 0 and never NaN.
  struct alignas(alignment) Peaks {
    PerQuery largest, sees;
  };

  ScoreStrip(const AttentionProblem& problem, ScratchLayout& layout)
      : problem_(problem),
        blocks_(ceil_div(problem.queries, most_queries)),
        stride_(std::min(round_up(problem.queries, lanes<T>), most_queries)),
        queries_(layout.add<T>(problem.features * stride_)),
        keys_(layout.add<T>(problem.keys * padded_stride<T>(problem.features))),
        values_(layout.add<T>(problem.keys * padded_stride<T>(problem.value_features))),
        penalties_(layout.add<T>(problem.has_penalties() ? 2 * key_block * stride_ : 0)) {}

  std::size_t stride() const { return stride_; }
  static std::size_t columns_of(const QueryBlock& block) { return round_up(block.queries.size(), lanes<T>); }

  /// The number of blocks of queries in all heads and examples.
  std::size_t block_count() const { return problem_.batch * problem_.heads * blocks_; }

  /// A head's blocks come from both ends in turn, so that under a causal mask all threads get equal work.
  QueryBlock block_at(std::size_t index, bool skips) const {
    const std::size_t head = index / blocks_, turn = index % blocks_;
    const Range queries =
        share_of(problem_.queries, blocks_, turn % 2 == 0 ? turn / 2 : blocks_ - 1 - turn / 2, lanes<T>);
    return {head / problem_.heads, head % problem_.heads, queries,
            skips ? problem_.keys_until(queries.end - 1) : problem_.keys};
  }

  /// Whether the keys that a causal mask hides from a whole block may be skipped. Their weights are 0, but 0 times a
  /// value that is not finite is NaN, and that must not depend on the size of a block.
  bool may_skip(const AttentionInputs<T>& in, ThreadPool& pool) const {
    return problem_.causal && blocks_ > 1 &&
           all_finite(in.values, problem_.batch * problem_.groups * problem_.keys * problem_.value_features, pool);
  }

  template <class Visit> static void for_key_blocks(const QueryBlock& block, const Visit& visit) {
    for (std::size_t first = 0; first < block.keys; first += key_block)
      visit(Range{first, std::min(first + key_block, block.keys)});
  }

  /// The rows of one head lie far apart among those of the others, where they would share few sets of the caches.
  void load(const AttentionInputs<T>& in, const QueryBlock& block, Head& head, std::byte* scratch) const {
    if (head.group == problem_.group_of(block)) return;
    const auto copy = [&](const T* tensor, std::size_t width, T* to) {
      copy_scaled(problem_.key_rows(tensor, block, width), T{1}, to, padded_stride<T>(width));
      return Matrix<const T>{to, problem_.keys, width, padded_stride<T>(width), 1};
    };
    head = {copy(in.keys, problem_.features, keys_.in(scratch)),
            copy(in.values, problem_.value_features, values_.in(scratch)), problem_.group_of(block)};
  }

  /// Gives each of some rows a lane, as the right operand of a product. The spare lanes are zero.
  void to_lanes(const Matrix<const T>& rows, T* out) const {
    const std::size_t whole = rows.rows / lanes<T> * lanes<T>;
    for (std::size_t i = 0; whole < rows.rows && i < rows.columns; ++i)
      V(T{0}).store_unaligned(out + i * stride_ + whole);
    copy_transposed(rows.data, rows.row_stride, rows.rows, rows.columns, out, stride_);
  }

  /// Takes up a block's queries.
  Peaks start(const AttentionInputs<T>& in, const QueryBlock& block, std::byte* scratch) const {
    T* const queries = queries_.in(scratch);
    to_lanes(problem_.query_rows(in.queries, block, problem_.features), queries);
    copy_scaled<T>({queries, problem_.features, columns_of(block), stride_, 1}, static_cast<T>(problem_.scale), queries,
                   stride_);
    Peaks peaks;
    peaks.largest.fill(std::numeric_limits<T>::lowest());
    peaks.sees.fill(problem_.hides ? 0 : 1);
    return peaks;
  }

  /// Writes the `rows` of some keys: the scaled and penalized scores, which are minus infinity where a key is hidden.
  void score(const AttentionInputs<T>& in, const QueryBlock& block, const Head& head, Range keys, T* rows, Peaks& peaks,
             std::byte* scratch) const {
    const std::size_t columns = columns_of(block);
    Panels<T>::of_rows(queries_.in(scratch), stride_)
        .multiply(head.keys.block(keys.begin, 0, keys.size(), problem_.features),
                  {rows, keys.size(), columns, stride_, 1}, false);
    hide(in, block, keys, false, rows, peaks.sees, scratch);
    raise_to_largest(rows, keys.size(), columns, peaks.largest.data());
  }

  /// Adds the penalties to the `rows` of some keys and makes hidden scores minus infinity, or for a gradient only makes
  /// hidden ones 0. It notes which queries see one of the keys.
  void hide(const AttentionInputs<T>& in, const QueryBlock& block, Range keys, bool is_gradient, T* rows,
            PerQuery& sees, std::byte* scratch) const {
    const bool has_penalties = problem_.has_penalties();
    if (!has_penalties && problem_.keys_until(block.queries.begin) >= keys.end) return sees.fill(1);
    const T* const penalties = has_penalties ? gather_penalties(in, block, keys, scratch) : nullptr;
    const bool vary = problem_.penalties_vary_by_query();
    // No penalty equals NaN.
    const V hiding(problem_.penalties_hide() ? -infinity : std::numeric_limits<T>::quiet_NaN());
    const V zero(T{0}), one(T{1}), filler(is_gradient ? 0 : -infinity);
    PerQuery visible;
    for (std::size_t i = 0; i < columns_of(block); ++i)
      visible[i] = static_cast<T>(std::max(problem_.keys_until(block.queries.begin + i), keys.begin) - keys.begin);
    for (std::size_t i = 0, stride = stride_; i < columns_of(block); i += lanes<T>) {
      V remaining = V::load_unaligned(&visible[i]);
      auto sees_one = V::load_unaligned(&sees[i]) != zero;
      for (std::size_t j = 0; j < keys.size(); ++j, remaining -= one) {
        T* const at = rows + j * stride + i;
        const V penalty = !has_penalties ? zero
                          : vary         ? V::load_unaligned(penalties + j * stride + i)
                                         : V(penalties[j]);
        const auto is_seen = remaining > zero && !(penalty == hiding);
        xsimd::select(is_seen, V::load_unaligned(at) + (is_gradient ? zero : penalty), filler).store_unaligned(at);
        sees_one = sees_one || is_seen;
      }
      xsimd::select(sees_one, one, zero).store_unaligned(&sees[i]);
    }
  }

  /// Calls `visit(lanes, at)` for each vector of `count` rows, where `at` is the offset of its row.
  template <class Visit>
  WEFT_ALWAYS_INLINE void for_vectors(std::size_t count, std::size_t columns, const Visit& visit) const {
    for (std::size_t at = 0, stride = stride_; at < count * stride; at += stride) {
      for (std::size_t i = 0; i < columns; i += lanes<T>) visit(Channels<V>{i}, at);
    }
  }

  /// Turns `count` rows of scores into `exp(score - largest)`, and adds those powers to the `sums`.
  void exponentiate(T* rows, std::size_t count, std::size_t columns, const Peaks& peaks, T* sums) const {
    alignas(alignment) PerQuery own{};
    for_vectors(count, columns, [rows, largest = peaks.largest.data(), &own](Channels<V> some, std::size_t at) {
      const V power = simd::exp_nonpositive(some.load(rows + at) - some.load(largest));
      some.store(rows + at, power);
      some.add(own.data(), power);
    });
    for_vectors(1, columns, [&](Channels<V> some, std::size_t /*at*/) { some.add(sums, some.load(own.data())); });
  }

 private:
  static constexpr T infinity = std::numeric_limits<T>::infinity();

  /// The penalties of some keys: laid out as the strip, or one for each key if all queries share them.
  const T* gather_penalties(const AttentionInputs<T>& in, const QueryBlock& block, Range keys,
                            std::byte* scratch) const {
    T* const by_query = penalties_.in(scratch);
    const std::size_t count = problem_.penalties_vary_by_query() ? block.queries.size() : 1;
    for (std::size_t i = 0; i < count; ++i)
      problem_.penalties(in, block, block.queries.begin + i, keys, by_query + i * key_block);
    if (!problem_.penalties_vary_by_query()) return by_query;
    T* const by_key = by_query + key_block * stride_;
    to_lanes({by_query, count, keys.size(), key_block, 1}, by_key);
    return by_key;
  }

  // A NaN need not win here, since it reaches the sum of the powers anyway.
  void raise_to_largest(const T* rows, std::size_t count, std::size_t columns, T* largest) const {
    for (std::size_t i = 0, stride = stride_; i < columns; i += lanes<T>) {
      const auto row = [=](std::size_t j) { return V::load_unaligned(rows + j * stride + i); };
      V so_far = V::load_unaligned(largest + i);
      std::size_t j = 0;
      for (; j + 4 <= count; j += 4)
        so_far = xsimd::max(so_far, xsimd::max(xsimd::max(row(j), row(j + 1)), xsimd::max(row(j + 2), row(j + 3))));
      for (; j < count; ++j) so_far = xsimd::max(so_far, row(j));
      so_far.store_unaligned(largest + i);
    }
  }

  AttentionProblem problem_;
  std::size_t blocks_, stride_;
  ScratchArray<T> queries_, keys_, values_, penalties_;
};

}  // namespace weft::detail::inline WEFT_ISA
