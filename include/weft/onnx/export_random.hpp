#pragma once

#include <cstdint>

#include "weft/onnx/export_reductions.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/sampling.hpp"

// Random ops keep their distributions. The values are those of the runtime's own generator.
namespace weft::detail::to_onnx {

/// Draws a tensor from the standard form of a distribution, anew for each call.
inline Value drawn(const char* type, DType dtype, Value shape) {
  return shape->graph->append({type, {filled(dtype, shape, 0)}}, {dtype})[0];
}

inline Value uniform_shares(DType dtype, Value shape) { return drawn("RandomUniformLike", dtype, shape); }

/// The sizes that a random op's attribute leaves open are those of its first input, counted from the end.
inline Value drawn_shape(const Source& n, const Shape& given) {
  if (!given.has_rank()) return n.shape(n.edge(0));
  Values sizes;
  for (int axis = -given.rank(); axis < 0; ++axis)
    sizes.push_back(given[axis] == None ? n.size(n.edge(0), axis) : n.graph.integers({given[axis]}));
  return listed(n.graph, sizes);
}

template <class Distribution> Views uniform_reals(const Source& n) {
  const auto& draw = n.attrs<Random<Distribution>>();
  const double low = draw.distribution.low, high = draw.distribution.high;
  const Value share = uniform_shares(n.dtype(), drawn_shape(n, draw.shape));
  // Rounding can take a value to the open end.
  const Value value = low == 0 && high == 1 ? share : share * high + (1 - share) * low;
  return choose(low < high ? value >= high : value <= high, low, value);
}

inline Value integers_below(Value range, Value shape) {
  const Value count = cast_to(DType::float64, range);
  return as_index(smaller(call("Floor", {uniform_shares(DType::float64, shape) * count}), count - 1));
}

template <class T> Views uniform_integers(const Source& n) {
  const auto& draw = n.attrs<Random<UniformInteger<T>>>();
  if (draw.distribution.range > std::uint64_t{1} << 53U) refuse_export("ONNX draws no more than 2^53 different values");
  const Value offsets =
      integers_below(n.graph.literal(static_cast<Dim>(draw.distribution.range)), drawn_shape(n, draw.shape));
  return cast_to(n.dtype(), offsets + n.graph.literal(static_cast<Dim>(draw.distribution.low)));
}

inline Views integers_between_inputs(const Source& n) {
  const Value low = as_index(n[1]);
  return cast_to(n.dtype(), integers_below(as_index(n[2]) - low, n.shape(n.edge(0))) + low);
}

template <class T, bool Truncated> Views normal_reals(const Source& n) {
  const auto& draw = n.attrs<Random<Normal<T, Truncated>>>();
  const Value shape = drawn_shape(n, draw.shape);
  Value standard = drawn("RandomNormalLike", n.dtype(), shape);
  if constexpr (Truncated) {
    const auto has_outliers = [](Value x) { return any_along(flattened(magnitude(x) >= 2), {0}, false); };
    standard = repeat({}, has_outliers(standard), {standard}, [&](Value /*step*/, const Values& old, Value& goes_on) {
      const Value next = choose(magnitude(old[0]) < 2, old[0], drawn("RandomNormalLike", n.dtype(), shape));
      goes_on = has_outliers(next);
      return Values{next};
    })[0];
  }
  return standard * draw.distribution.stddev + draw.distribution.mean;
}

/// The class whose logit is largest after Gumbel noise is added has the distribution of the softmax. ONNX's own
/// Multinomial needs the number of samples beforehand.
inline Views sampled_classes(const Source& n) {
  const Edge logits = n.edge(0);
  const Value shape =
      listed(n.graph, {n.size(logits, 0), n.length(n.attrs<Categorical>().samples, 1), n.size(logits, 1)});
  const Value noise = call("Log", {-call("Log", {uniform_shares(DType::float64, shape)})});
  return call_as(DType::int64, "ArgMax", {unsqueezed(cast_to(DType::float64, n[0]), {1}) - noise},
                 {{"axis", 2}, {"keepdims", 0}});
}

inline Views shuffled_rows(const Source& n) {
  if (n.rank(0) == 0) return n[0];
  const Value count = n.size(n.edge(0), 0);
  return gathered(n[0], top_positions(uniform_shares(DType::float64, count), count, 0, true));
}

template <class Real, class Integer> void add_distributions(Rules& rules) {
  rules.add<Random<Uniform<Real>>>({"RandomUniform"}, uniform_reals<Uniform<Real>>);
  rules.add<Random<DropoutNoise<Real>>>({"DropoutNoise"}, uniform_reals<DropoutNoise<Real>>);
  rules.add<Random<Normal<Real, false>>>({"RandomStandardNormal"}, normal_reals<Real, false>);
  rules.add<Random<Normal<Real, true>>>({"TruncatedNormal"}, normal_reals<Real, true>);
  rules.add<Random<UniformInteger<Integer>>>({"RandomUniformInt"}, uniform_integers<Integer>);
  rules.add<Random<UniformIntegerBetweenInputs<Integer>>>({}, integers_between_inputs);
}

inline void add_random_rules(Rules& rules) {
  add_distributions<float, std::int32_t>(rules);
  add_distributions<double, std::int64_t>(rules);
  rules.add<Categorical>({"Multinomial"}, sampled_classes);
  rules.add<RandomShuffle>({"RandomShuffle"}, shuffled_rows);
}

}  // namespace weft::detail::to_onnx
