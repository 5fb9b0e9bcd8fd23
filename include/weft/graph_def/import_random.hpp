#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/import_search.hpp"
#include "weft/graph_def/random_algorithm.hpp"
#include "weft/graph_def/row.hpp"
#include "weft/ops/assertion.hpp"
#include "weft/ops/candidate_sampler.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/random_draw.hpp"

// The random ops, which with seeds give TensorFlow's values in every run.
namespace weft::detail::imports {

inline SeedPair seeds_of(const TfNode& n) {
  const auto seed = n.attr<Dim>("seed", 0), seed2 = n.attr<Dim>("seed2", 0);
  if (seed == 0 && seed2 == 0) return noise_seeds_for(default_store(), std::nullopt);
  return std::array{static_cast<std::uint64_t>(seed), static_cast<std::uint64_t>(seed2)};
}

/// weft's own op, for a distribution that it draws as TensorFlow does. `distribution_for` takes a zero of the dtype.
template <class DistributionFor> Value standard_random(const TfNode& n, const DistributionFor& distribution_for) {
  const Shape known = n.listed_shape(0);
  const auto op = [&]<class T>(T zero) {
    return op_for<T>(Random<decltype(distribution_for(zero))>{known, distribution_for(zero), seeds_of(n)});
  };
  return add_value(dispatch("random op", n.attr<DType>("dtype"), floating_dtypes, op),
                   known.is_fully_defined() ? Results() : Results(n.shaped_like(0)));
}

inline Value reserved_state(const TfNode& n, const Value& blocks) {
  return add_value(make_op<ReserveBitsOp>(ReserveBits{seeds_of(n)}), {blocks});
}

inline Value state_for_values(const TfNode& n, const Value& count) {
  return reserved_state(n, count * DrawOp::blocks_per_value);
}

inline Value state_of_seed(const Value& seed) { return add_value(make_op<StateOfSeedOp>(), {index_edge(seed)}); }

/// The state of a stateless op, and the position of the input after those that give it. A key and a counter are uint64
/// in TensorFlow, and int64 of the same bits here.
inline std::pair<Value, std::size_t> stateless_state(const TfNode& n) {
  if (!n.type().ends_with("V2")) return {state_of_seed(n[1]), 2};
  require_philox(n.integer(3));
  return {untyped::concat({n.input(1, DType::int64), n.input(2, DType::int64)}, 0), 4};
}

inline Value draw(Draw::Law law, DType dtype, const std::vector<Value>& inputs) {
  const bool draws_integers = law == Draw::Law::integers || law == Draw::Law::permutation;
  if (draws_integers ? !is_index(dtype) : !is_floating(dtype))
    fail<UnimplementedError>("weft cannot draw these values in ", to_string(dtype));
  return add_value(make_op<DrawOp>(Draw{law, dtype}), inputs);
}

/// Integers between the inputs `first` and `first + 1`.
inline Value draw_between(const TfNode& n, const Value& state, const Value& like, std::size_t first) {
  require_same_dtype(n[first], n[first + 1]);
  return draw(Draw::Law::integers, n[first].dtype(), {state, like, n.scalar(first), n.scalar(first + 1)});
}

/// Finds uniform numbers among the running sums of the classes' weights.
inline Results multinomial(const TfNode& n) {
  const Value logits = cast(n[0].set_shape({None, None}), DType::float64), rows = size_along(logits, 0);
  const Value samples = n.wide(1);
  // TensorFlow reserves bits for a multiple of four samples, each of which takes two words.
  const Value padded = floordiv(samples + 3, 4) * 8;
  const Value state = n.type() == "Multinomial" ? state_for_values(n, rows * padded) : state_of_seed(n[2]);
  const Value top = reduce_max(logits, 1, true);
  const Value totals = provided_that(reduce_all(top > -std::numeric_limits<double>::infinity()).edge(),
                                     "a row of the logits has a NaN, or is all -inf",
                                     cumsum(where(logits == top, 1, exp(logits - top)), 1).edge());
  const Value shares = draw(Draw::Law::uniform, DType::float64, {state, zeros({rows, samples}, DType::uint8)});
  return search_sorted(slice_along(totals, 1, 0, -1), shares * slice_along(totals, 1, -1, past_last), Side::right,
                       n.index_dtype("output_dtype", DType::int64));
}

inline Results shuffle(const TfNode& n) {
  if (n[0].rank() == 0) {
    n.ignore({"seed", "seed2"});
    return n[0];
  }
  // All rows but the last take a word of bits, of which a block has four.
  const Value rows = size_along(n[0], 0), state = reserved_state(n, floordiv(rows + 2, 4));
  return gather(n[0], draw(Draw::Law::permutation, DType::int64, {state, zeros({rows}, DType::uint8)}));
}

inline Results sample_candidates(const TfNode& n) {
  const CandidateSampler sampler{n.type().starts_with("Log"), n.attr<Dim>("num_true"),  n.attr<Dim>("num_sampled"),
                                 n.attr<bool>("unique"),      n.attr<Dim>("range_max"), seeds_of(n)};
  const Node& node = add_node(op_for(sampler), {index_edge(n[0])}, {});
  return {node.output(0), node.output(1), node.output(2)};
}

inline Results accidental_hits(const TfNode& n) {
  n.ignore({"seed", "seed2"});
  const Value classes = n[0].set_shape({None, n.attr<Dim>("num_true")});
  const Value hits = true_positions(expand_dims(classes, -1) == n[1].set_shape({None}));
  const std::vector<Value> coordinates = unstack(hits, 1);
  const Value lowest = untyped::scalar(DType::float32, std::numeric_limits<float>::lowest());
  return {cast(coordinates[0], DType::int32), coordinates[2], broadcast_like(lowest, coordinates[0])};
}

inline void add_stateless_ops(const Rows& rows) {
  using Node = const TfNode&;
  using enum Draw::Law;
  rows.add({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"}, [](Node n) {
    Results parts = split_sized(state_of_seed(n[0]), {1, 2}, 0);
    if (n.type().ends_with("Alg")) parts.push_back(untyped::scalar(DType::int32, philox_algorithm));
    return parts;
  });
  rows.add("StatelessRandomGetAlg", [](Node /*n*/) { return untyped::scalar(DType::int32, philox_algorithm); });
  for (const auto& [type, law] : {std::pair{"StatelessRandomUniform", uniform},
                                  {"StatelessRandomNormal", normal},
                                  {"StatelessTruncatedNormal", truncated_normal},
                                  {"StatelessRandomUniformFullInt", integers}}) {
    const auto row = [law = law](Node n) {
      return draw(law, n.attr("dtype", DType::float32), {stateless_state(n).first, n.shaped_like(0)});
    };
    rows.add(type, row);
    rows.add(type + std::string("V2"), row);
  }
  rows.add({"StatelessRandomUniformInt", "StatelessRandomUniformIntV2"}, [](Node n) {
    n.ignore({"dtype"});
    const auto [state, bounds] = stateless_state(n);
    return draw_between(n, state, n.shaped_like(0), bounds);
  });
}

inline void add_random_ops(const Rows& rows) {
  using Node = const TfNode&;
  add_stateless_ops(rows);
  rows.add("RandomUniform",
           [](Node n) { return standard_random(n, []<class T>(T /*zero*/) { return DropoutNoise<T>{{0, 1}}; }); });
  rows.add("RandomStandardNormal",
           [](Node n) { return standard_random(n, []<class T>(T /*zero*/) { return Normal<T, false>{0, 1}; }); });
  rows.add("TruncatedNormal", [](Node n) {
    const Value like = n.shaped_like(0);
    return draw(Draw::Law::truncated_normal, n.attr<DType>("dtype"), {state_for_values(n, element_count(like)), like});
  });
  rows.add("RandomUniformInt", [](Node n) {
    n.ignore({"Tout"});
    const Value like = n.shaped_like(0);
    return draw_between(n, state_for_values(n, element_count(like)), like, 1);
  });
  rows.add("RandomGamma", [](Node n) {
    const Value like = n.shaped_like(0), state = state_for_values(n, element_count(like) * element_count(n[1]));
    return draw(Draw::Law::gamma, n[1].dtype(), {state, like, n[1]});
  });
  rows.add({"Multinomial", "StatelessMultinomial"}, &multinomial);
  rows.add("RandomShuffle", &shuffle);
  rows.add({"UniformCandidateSampler", "LogUniformCandidateSampler"}, &sample_candidates);
  rows.add("ComputeAccidentalHits", &accidental_hits);
}

}  // namespace weft::detail::imports
