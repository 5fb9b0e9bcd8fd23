#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

#include "weft/backend/cpu/attention/problem.hpp"
#include "weft/gpu/kernels/iteration.hpp"
#include "weft/gpu/kernels/product.hpp"
#include "weft/gpu/kernels/softmax.hpp"
#include "weft/ops/attention_op.hpp"

namespace weft::detail::gpu {

/// Attention for a chunk of the queries at a time, whose scores take at most a 64th of the device's memory. A `batch`
/// of the products is one head of the keys, and a `row` is one of the chunk's queries in one of the heads that share
/// it.
class AttentionByChunks {
 public:
  AttentionByChunks(const Task& task, const Attention& attrs)
      : task_(task), commands_(task.commands), attrs_(attrs), source_(task.dtype()) {
    const auto size = [&](std::size_t input, int axis) { return static_cast<std::size_t>(task.shape(input)[axis]); };
    const int head_axis = attrs.heads_first ? 1 : 2;
    examples_ = size(0, 0), heads_ = size(0, head_axis), groups_ = size(1, head_axis);
    queries_ = size(0, 3 - head_axis), keys_ = size(1, 3 - head_axis), features_ = size(0, 3), widths_ = size(2, 3);
    chunk_ = std::clamp<std::size_t>(
        commands_.device.memory_bytes / 64 / size_of(task.dtype()) / (examples_ * heads_ * keys_), 1, queries_);

    source_.reads("q", task.input(0)).reads("key", task.input(1)).reads("v", task.input(2));
    source_.writes("weights", commands_.scratch(task.dtype(), examples_ * heads_ * chunk_ * keys_));
    source_.writes("sees", commands_.scratch(DType::boolean, examples_ * heads_ * chunk_));
    source_.size("heads", heads_).divisor("groups", groups_).size("queries", queries_).size("keys", keys_);
    source_.size("features", features_).size("width", widths_).size("heads_first", attrs.heads_first);
    source_.number("scale", task.dtype(), attrs.scale.value_or(1 / std::sqrt(static_cast<double>(features_))));
  }

  void forward() {
    for_each_chunk([&](Source source, std::size_t rows) {
      multiply(source.writes("y", task_.output()), rows, widths_, keys_,
               {"weights", "offset = SCORE(row, depth);", true}, {"v", "offset = KEY(depth) * width + column;"},
               {"y", "offset = QUERY(row) * width + column;", false, "SEES(row) ? value : (T)0"});
    });
  }

  void backward(bool of_bias) {
    source_.reads("of_y", task_.input(task_.input_count() - 1))
        .writes("slopes", commands_.scratch(task_.dtype(), examples_ * heads_ * chunk_ * keys_));
    for_each_chunk([&](const Source& source, std::size_t rows) {
      const auto giving = [&](std::size_t output) { return Source(source).writes("y", task_.output(output)); };
      multiply(source, rows, keys_, widths_, {"of_y", "if (SEES(row)) offset = QUERY(row) * width + depth;", true},
               {"v", "offset = KEY(column) * width + depth;", true}, {"slopes", "offset = SCORE(row, column);"});
      // The second mean finds what rounding took from the first, which is all there is for a weight of nearly 1.
      for_each_score_row(source, rows, R"(
        wide mean = 0, rest = 0, size = 0;
        FOR_ROW(j) mean += weights[first + j] * slopes[first + j], size += fabs(slopes[first + j]);
        const T centre = (T)ROW_SUM(mean);
        size = ROW_SUM(size);
        FOR_ROW(j) rest += weights[first + j] * (slopes[first + j] - centre);
        rest = ROW_SUM(rest);
        FOR_ROW(j) {
          const T centred = slopes[first + j] - centre - (T)rest;
          slopes[first + j] = size == 0 || !IS_ALLOWED(j) ? (T)0 : weights[first + j] * centred;
        })");
      multiply(giving(0), rows, features_, keys_, {"slopes", "offset = SCORE(row, depth);", true},
               {"key", "offset = KEY(depth) * features + column;"},
               {"y", "offset = QUERY(row) * features + column;", false, "scale * value"});
      multiply(giving(1), keys_, features_, rows, {"slopes", "offset = SCORE(depth, row);"},
               {"q", "offset = QUERY(depth) * features + column;", false, "scale * value"},
               {"y", "offset = KEY(row) * features + column;", false, "ADDED(y[offset], value)"});
      multiply(giving(2), keys_, widths_, rows, {"weights", "offset = SCORE(depth, row);"},
               {"of_y", "if (SEES(depth)) offset = QUERY(depth) * width + column;"},
               {"y", "offset = KEY(row) * width + column;", false, "ADDED(y[offset], value)"});
      if (of_bias) add_bias_gradient(giving(3), rows / (heads_ / groups_));
    });
  }

 private:
  void multiply(const Source& source, std::size_t m, std::size_t n, std::size_t k, const Product::Operand& left,
                const Product::Operand& right, const Product::Operand& result) {
    add_product(commands_, source,
                {examples_ * groups_, m, n, k, left, right, result, are_fours({keys_, features_, widths_})});
  }

  /// Calls `use_weights` for each chunk, once its weights are there.
  template <class Use> void for_each_chunk(const Use& use_weights) {
    for (std::size_t first = 0; first < queries_; first += chunk_) {
      const std::size_t count = std::min(chunk_, queries_ - first), rows = heads_ / groups_ * count;
      const Source source = Source(source_).size("first_query", first).divisor("chunk", count).declares(R"(
        const Index sharers = heads / groups;
        #define KEY_HEAD REMAINDER(batch, groups)
        #define PLACE(head, all_heads, at, length) \
          (heads_first ? (QUOTIENT(batch, groups) * all_heads + (head)) * length + (at) \
                       : (QUOTIENT(batch, groups) * length + (at)) * all_heads + (head))
        #define QUERY(r) \
          PLACE(KEY_HEAD * sharers + QUOTIENT(r, chunk), heads, first_query + REMAINDER(r, chunk), queries)
        #define KEY(j) PLACE(KEY_HEAD, groups, j, keys)
        #define SEES(r) sees[batch * sharers * chunk + (r)]
        #define SCORE(r, j) ((batch * sharers * chunk + (r)) * keys + (j))
        #define ADDED(total, term) (first_query == 0 ? term : total + term)
      )");
      multiply(source, rows, keys_, features_, {"q", "offset = QUERY(row) * features + depth;", true, "scale * value"},
               {"key", "offset = KEY(column) * features + depth;", true}, {"weights", "offset = SCORE(row, column);"});
      for_each_score_row(Source(source).size("clears_nan", attrs_.clears_nan), rows,
                         concat(R"(
        #define LOGIT(j) (IS_ALLOWED(j) ? weights[first + j] + BIAS(j) : (T)-INFINITY)
        wide allowed = 0;
        FOR_ROW(j) allowed += IS_ALLOWED(j);
        const int sees_a_key = ROW_SUM(allowed) > 0 || !hides;
        if (is_leader) sees[row] = sees_a_key;)",
                                measure_softmax, R"(
        FOR_ROW(j) {
          const T weight = exp(LOGIT(j) - top) / sum;
          weights[first + j] = !sees_a_key || (clears_nan && weight != weight) ? (T)0 : weight;
        })"));
      use_weights(source, rows);
    }
  }

  /// The body knows which keys are allowed, and their bias.
  void for_each_score_row(Source source, std::size_t rows, const std::string& body) {
    const auto element_of = [&](const char* name, std::size_t input) {
      const ScoreStrides strides = ScoreStrides::of(task_.shape(input));
      source.reads(name, task_.input(input))
          .size(concat(name, "0"), strides.example)
          .size(concat(name, "1"), strides.head);
      source.size(concat(name, "2"), strides.query).size(concat(name, "3"), strides.key);
      return concat(name, "[row / chunk / heads * ", name, "0 + row / chunk % heads * ", name, "1 + query * ", name,
                    "2 + j * ", name, "3]");
    };
    const std::string bias = attrs_.has_bias ? element_of("bias", 3) : "(T)0",
                      mask = attrs_.has_mask ? element_of("mask", attrs_.has_bias ? 4 : 3) : "1";
    for_each_row(commands_, source.size("causal", attrs_.causal).size("hides", attrs_.hides),
                 examples_ * groups_ * rows, keys_,
                 concat("const Index first = row * keys, query = first_query + row % chunk;\n#define BIAS(j) ", bias,
                        "\n#define IS_ALLOWED(j) ((!causal || j <= query + keys - queries) && ", mask,
                        " && (!hides || BIAS(j) != -INFINITY))\n", body));
  }

  /// Sums the slopes of a chunk's scores along the axes that the bias lacks.
  void add_bias_gradient(Source source, std::size_t count) {
    const ScoreStrides strides = ScoreStrides::of(task_.shape(3));
    const Shape scores{examples_, heads_, count, keys_};
    const Shape kept{strides.example != 0 ? examples_ : 1, strides.head != 0 ? heads_ : 1,
                     strides.query != 0 ? count : 1, strides.key != 0 ? keys_ : 1};
    const Iteration iteration(scores, {kept}, source);
    source.size("kept_queries", kept[2]).size("kept_keys", kept[3]).size("has_queries", strides.query != 0);
    add_reduction(commands_, source,
                  {count_of(kept),
                   count_of(scores) / count_of(kept),
                   !iteration.has_last_axis(kept),
                   {{commands_.wide()}},
                   concat(iteration.coordinates("out", kept), iteration.coordinates("at", kept, false),
                          "const wide term0 = slopes[", iteration.offset_in(scores), "];"),
                   R"(
      const Index block = kept_queries * kept_keys;
      if (has_queries) y[(out / block * queries + first_query) * kept_keys + out % block] = (T)total0;
      else y[out] = ADDED(y[out], (T)total0);)"});
  }

  const Task& task_;
  Commands& commands_;
  const Attention& attrs_;
  Source source_;
  std::size_t examples_, heads_, groups_, queries_, keys_, features_, widths_, chunk_;
};

inline void lower_attention(const Task& task) { AttentionByChunks(task, task.attrs<Attention>()).forward(); }

inline void lower_attention_gradient(const Task& task) {
  const auto& [forward, of_bias] = task.attrs<AttentionGrad>();
  AttentionByChunks(task, forward).backward(of_bias && task.needs(3));
}

}  // namespace weft::detail::gpu
