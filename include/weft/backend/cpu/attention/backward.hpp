#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "weft/backend/cpu/attention/strip.hpp"
#include "weft/backend/cpu/long_sum.hpp"

namespace weft::detail::inline WEFT_ISA {

/// The gradients of attention's inputs. Each block of queries computes its strip of scores again, and a second strip
/// with the gradients of their weights, so the forward pass saves nothing.
template <class T> class AttentionGradient {
 public:
  /// It takes the gradient of the result, and gives the others.
  struct Gradients {
    const T* of_result;
    T *of_queries, *of_keys, *of_values, *of_bias;
  };

  AttentionGradient(const AttentionProblem& problem, bool of_bias, std::size_t threads)
      : problem_(problem),
        strip_(problem, layout_),
        parts_(parts_for(2.5 * problem.cycles<T>(), std::min(threads, strip_.block_count()))),
        group_blocks_(strip_.block_count() / (problem.batch * problem.groups)),
        key_width_(round_up(problem.features, lanes<T>)),
        pair_stride_(padded_stride<T>(key_width_ + problem.value_features)),
        totals_size_(problem.keys * pair_stride_),
        bias_size_(of_bias ? problem.bias.size : 0),
        bias_copies_(problem.queries_share_bias() ? parts_ : 1),
        scores_(layout_.add<T>(problem.keys * strip_.stride())),
        slopes_(layout_.add<T>(problem.keys * strip_.stride())),
        upstream_(layout_.add<T>(problem.value_features * strip_.stride())),
        pairs_(layout_.add<T>(strip_.stride() * pair_stride_)),
        of_queries_(layout_.add<T>(problem.features * strip_.stride())),
        totals_(layout_.add<T>((parts_ > 1 ? 2 : 1) * totals_size_)),
        long_totals_(layout_.add<std::byte>(LongSum<T>::bytes_for(totals_size_, group_blocks_))),
        long_sum_(layout_.add<std::byte>(LongSum<T>::bytes_for((problem.features + 1) * strip_.stride(),
                                                               ceil_div(problem.keys, Scores::key_block)))) {}

  std::size_t scratch_bytes() const { return parts_ * layout_.bytes() + bias_copies_ * bias_size_ * sizeof(double); }

  void run(const AttentionInputs<T>& in, const Gradients& data, std::byte* scratch, ThreadPool& pool) const {
    const bool skips = may_skip(in, data, pool);
    auto* const of_bias = reinterpret_cast<double*>(scratch + parts_ * layout_.bytes());
    std::fill_n(of_bias, bias_copies_ * bias_size_, 0.0);
    // The blocks that share a head of the keys may fall to several threads. That with the first block writes its
    // totals, and the others keep theirs in a second array, to be added at the end.
    pool.run(parts_, [&](std::size_t part) {
      std::byte* const mine = scratch + part * layout_.bytes();
      const Range share = share_of(strip_.block_count(), parts_, part);
      typename Scores::Head head;
      for (std::size_t index = share.begin; index < share.end;) {
        const std::size_t first = index, end = std::min(share.end, round_up(first + 1, group_blocks_));
        T* const totals = totals_.in(mine) + (first % group_blocks_ == 0 ? 0 : totals_size_);
        std::fill_n(totals, totals_size_, T{0});
        LongSum<T> sum(totals, totals_size_, long_totals_.in(mine));
        strip_.load(in, strip_.block_at(first, skips), head, mine);
        for (; index < end; ++index) {
          sum.before_block();
          pass_back({in, data, strip_.block_at(index, skips), head, totals, of_bias + part % bias_copies_ * bias_size_,
                     mine});
        }
        sum.finish();
        if (first % group_blocks_ == 0) deliver(totals, first, data, false);
      }
    });
    for (std::size_t part = 1; part < parts_; ++part) {
      const std::size_t first = share_of(strip_.block_count(), parts_, part).begin;
      if (first % group_blocks_ != 0)
        deliver(totals_.in(scratch + part * layout_.bytes()) + totals_size_, first, data, true);
    }
    for (std::size_t i = 0; i < bias_size_; ++i) {
      for (std::size_t copy = 1; copy < bias_copies_; ++copy) of_bias[i] += of_bias[copy * bias_size_ + i];
      data.of_bias[i] = static_cast<T>(of_bias[i]);
    }
  }

 private:
  using Scores = ScoreStrip<T>;
  using PerQuery = typename Scores::PerQuery;
  using V = Batch<T>;

  /// One block's work. `totals` has the gradients of a key and of its value side by side in each row.
  struct Task {
    const AttentionInputs<T>& in;
    const Gradients& data;
    QueryBlock block;
    const typename Scores::Head& head;
    T* totals;
    double* of_bias;
    std::byte* scratch;
  };

  /// For each query, what turns the powers into weights, and the mean of the weights' gradients as a sum of two parts.
  /// `is_live` is 0 where those gradients all are.
  struct alignas(alignment) Centres {
    PerQuery factor{}, mean{}, rest{}, is_live{};
  };

  /// In a plain softmax, a query that sees no key has NaN for all weights, hidden or not.
  bool may_skip(const AttentionInputs<T>& in, const Gradients& data, ThreadPool& pool) const {
    const std::size_t rows = problem_.batch * problem_.heads * problem_.queries;
    return problem_.hides && strip_.may_skip(in, pool) && all_finite(in.queries, rows * problem_.features, pool) &&
           all_finite(in.keys, problem_.batch * problem_.groups * problem_.keys * problem_.features, pool) &&
           all_finite(data.of_result, rows * problem_.value_features, pool);
  }

  void pass_back(const Task& task) const {
    const QueryBlock& block = task.block;
    std::byte* const scratch = task.scratch;
    const std::size_t stride = strip_.stride(), columns = Scores::columns_of(block), count = block.queries.size();
    const std::size_t features = problem_.features, width = problem_.value_features;
    const auto scale = static_cast<T>(problem_.scale);
    auto peaks = strip_.start(task.in, block, scratch);
    Scores::for_key_blocks(block, [&](Range keys) {
      strip_.score(task.in, block, task.head, keys, scores_.in(scratch) + keys.begin * stride, peaks, scratch);
    });

    // Each scaled query, and beside it the gradient of its result.
    T* const pairs = pairs_.in(scratch);
    copy_scaled(problem_.query_rows(task.in.queries, block, features), scale, pairs, pair_stride_);
    copy_scaled(problem_.query_rows(task.data.of_result, block, width), T{1}, pairs + key_width_, pair_stride_);
    for (std::size_t i = 0; i < count; ++i) {
      if (peaks.sees[i] == 0) std::fill_n(pairs + i * pair_stride_ + key_width_, width, T{0});
    }
    strip_.to_lanes({pairs + key_width_, count, width, pair_stride_, 1}, upstream_.in(scratch));

    const Centres centres = weigh(task, peaks);
    // A weight of 0 gives a hidden key's score no gradient, unless it multiplies NaN.
    const bool must_hide = !std::all_of(centres.rest.begin(), centres.rest.begin() + static_cast<std::ptrdiff_t>(count),
                                        [](T rest) { return std::isfinite(rest); });
    T* const of_queries = of_queries_.in(scratch);
    std::fill_n(of_queries, features * stride, T{0});
    LongSum<T> sum(of_queries, features * stride, long_sum_.in(scratch));
    Scores::for_key_blocks(block, [&](Range keys) {
      T* const weights = scores_.in(scratch) + keys.begin * stride;
      T* const slopes = slopes_.in(scratch) + keys.begin * stride;
      through_softmax(centres, keys.size(), columns, weights, slopes);
      if (must_hide) strip_.hide(task.in, block, keys, true, slopes, peaks.sees, scratch);
      const auto add_to_totals = [&](const T* left, std::size_t first, std::size_t length) {
        Panels<T>::of_rows(pairs + first, pair_stride_)
            .multiply({left, keys.size(), count, stride, 1},
                      {task.totals + keys.begin * pair_stride_ + first, keys.size(), length, pair_stride_, 1}, true);
      };
      add_to_totals(weights, key_width_, round_up(width, lanes<T>));
      add_to_totals(slopes, 0, key_width_);
      sum.before_block();
      Panels<T>::of_rows(slopes, stride)
          .multiply(task.head.keys.block(keys.begin, 0, keys.size(), features).transposed(),
                    {of_queries, features, columns, stride, 1}, true);
      if (bias_size_ != 0) add_to_bias(task, keys, slopes);
    });
    sum.finish();
    copy_scaled<T>({of_queries, features, columns, stride, 1}, scale, of_queries, stride);
    const Matrix<T> result = problem_.query_rows(task.data.of_queries, block, features);
    copy_transposed(of_queries, stride, features, count, result.data, result.row_stride);
  }

  /// Turns the scores into powers, and fills the second strip with the gradients of the weights.
  Centres weigh(const Task& task, const typename Scores::Peaks& peaks) const {
    const std::size_t stride = strip_.stride(), columns = Scores::columns_of(task.block);
    T* const powers = scores_.in(task.scratch);
    T* const slopes = slopes_.in(task.scratch);
    Centres centres;
    LongSum<T> sum(centres.factor.data(), columns, long_sum_.in(task.scratch));
    Scores::for_key_blocks(task.block, [&](Range keys) {
      const std::size_t first = keys.begin * stride;
      sum.before_block();
      strip_.exponentiate(powers + first, keys.size(), columns, peaks, centres.factor.data());
      Panels<T>::of_rows(upstream_.in(task.scratch), stride)
          .multiply(task.head.values.block(keys.begin, 0, keys.size(), problem_.value_features),
                    {slopes + first, keys.size(), columns, stride, 1}, false);
      add_weighted(powers + first, slopes + first, keys.size(), columns, centres.rest, centres.mean, centres.is_live);
    });
    sum.finish();
    for (std::size_t i = 0; i < columns; ++i) {
      centres.factor[i] = peaks.sees[i] != 0 ? 1 / centres.factor[i] : 0;
      centres.mean[i] *= centres.factor[i];
    }
    // A second mean finds what rounding took from the first, which is all there is for a weight of nearly 1.
    Scores::for_key_blocks(task.block, [&](Range keys) {
      const std::size_t first = keys.begin * stride;
      add_weighted(powers + first, slopes + first, keys.size(), columns, centres.mean, centres.rest, centres.is_live);
    });
    for (std::size_t i = 0; i < columns; ++i) centres.rest[i] *= centres.factor[i];
    return centres;
  }

  /// Adds `power * (slope - origin)` of some rows to the `sums`, and gathers the bits of the slopes' magnitudes.
  void add_weighted(const T* powers, const T* slopes, std::size_t count, std::size_t columns, const PerQuery& origins,
                    PerQuery& sums, PerQuery& magnitudes) const {
    strip_.for_vectors(count, columns, [&, powers, slopes](Channels<V> some, std::size_t at) {
      const V slope = some.load(slopes + at);
      some.add(sums.data(), some.load(powers + at) * (slope - some.load(origins.data())));
      some.store(magnitudes.data(), some.load(magnitudes.data()) | xsimd::abs(slope));
    });
  }

  /// Turns some rows of powers into weights, and the gradients of those into the gradients of the scores.
  void through_softmax(const Centres& centres, std::size_t count, std::size_t columns, T* powers, T* slopes) const {
    strip_.for_vectors(count, columns, [&centres, powers, slopes](Channels<V> some, std::size_t at) {
      const V weight = some.load(powers + at) * some.load(centres.factor.data()), zero(T{0});
      const V centred = some.load(slopes + at) - some.load(centres.mean.data()) - some.load(centres.rest.data());
      some.store(powers + at, weight);
      some.store(slopes + at, xsimd::select(some.load(centres.is_live.data()) == zero, zero, weight * centred));
    });
  }

  void add_to_bias(const Task& task, Range keys, const T* slopes) const {
    const QueryBlock& block = task.block;
    const std::size_t stride = strip_.stride(), step = problem_.bias.key;
    for (std::size_t i = 0; i < block.queries.size(); ++i) {
      double* const row =
          task.of_bias + problem_.bias.at(block.example, block.head, block.queries.begin + i, keys.begin);
      for (std::size_t j = 0; j < keys.size(); ++j) row[j * step] += slopes[j * stride + i];
    }
  }

  /// Writes or adds the totals of the head that serves a block to the gradients of the keys and values.
  void deliver(const T* totals, std::size_t index, const Gradients& data, bool add) const {
    const QueryBlock block = strip_.block_at(index, false);
    const auto put = [&](const T* from, const Matrix<T>& to) {
      for (std::size_t j = 0; j < to.rows; ++j) {
        for_whole_vectors<T>(to.columns, [add, in = from + j * pair_stride_, out = to.at(j, 0)](auto some) {
          add ? some.add(out, some.load(in)) : some.store(out, some.load(in));
        });
      }
    };
    put(totals, problem_.key_rows(data.of_keys, block, problem_.features));
    put(totals + key_width_, problem_.key_rows(data.of_values, block, problem_.value_features));
  }

  AttentionProblem problem_;
  ScratchLayout layout_;
  Scores strip_;
  std::size_t parts_, group_blocks_, key_width_, pair_stride_, totals_size_;
  /// The gradient of the bias is summed in doubles, by each thread for itself if queries share a bias.
  std::size_t bias_size_, bias_copies_;
  ScratchArray<T> scores_, slopes_, upstream_, pairs_, of_queries_, totals_;
  ScratchArray<std::byte> long_totals_, long_sum_;
};

}  // namespace weft::detail::inline WEFT_ISA
