#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/philox.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/random_seed.hpp"
#include "weft/ops/shape_carrier.hpp"
#include "weft/ops/sources.hpp"

namespace weft {

/// The keyword arguments of `random_uniform`.
struct UniformOptions {
  double minval = 0;
  double maxval = 1;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of `random_uniform` for integers, which needs a `maxval`.
struct UniformIntegerOptions {
  std::int64_t minval = 0;
  std::int64_t maxval = 0;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of `random_normal` and `truncated_normal`.
struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of a random op whose distribution is given by position.
struct SamplingOptions {
  Seed seed{};
  std::string name{};
};

namespace detail {

// A distribution fills a group of values, one block's worth, from bits that start `stride` blocks after the last
// group's. A value that must be drawn again takes `spare` bits, so that all others stay TensorFlow's.

template <class T> using RandomGroup = std::array<T, 16 / sizeof(T)>;

template <class T> struct Uniform {
  static constexpr auto name = "RandomUniform";
  static constexpr std::size_t stride = 1;
  void operator()(Philox& bits, const auto& spare, RandomGroup<T>& values) const {
    for (T& value : values) value = draw(bits);
    if (std::none_of(values.begin(), values.end(), [this](T value) { return is_end(value); })) return;
    Philox more = spare();
    for (T& value : values) {
      while (is_end(value)) value = draw(more);
    }
  }

  T draw(Philox& bits) const {
    const T share = bits.uniform<T>();
    return std::isfinite(high - low) ? share * (high - low) + low : share * high + (1 - share) * low;
  }

  /// Rounding can take a value to the open end.
  bool is_end(T value) const { return low < high ? value >= high : low > high && value <= high; }
  T low, high;
  WEFT_ATTRIBUTES(low, high)
};

template <class T> struct UniformInteger {
  static constexpr auto name = "RandomUniformInt";
  static constexpr std::size_t stride = 1;
  void operator()(Philox& bits, const auto& spare, RandomGroup<T>& values) const {
    const auto draw = [](Philox& from) -> std::uint64_t {
      return sizeof(T) == 4 ? from.next_word() : from.next_long();
    };
    // Draws beyond the last whole multiple of the range would favour its start.
    constexpr std::uint64_t highest = std::numeric_limits<std::make_unsigned_t<T>>::max();
    const std::uint64_t last_fair = highest - (highest - range + 1) % range;
    std::optional<Philox> more;
    for (T& value : values) {
      std::uint64_t drawn = draw(bits);
      while (drawn > last_fair) drawn = draw(more ? *more : more.emplace(spare()));
      value = static_cast<T>(low + drawn % range);
    }
  }

  /// `context` says where the bounds were given.
  template <class... Context>
  static UniformInteger between(std::int64_t minval, std::int64_t maxval, const Context&... context) {
    if (minval >= maxval || !std::in_range<T>(minval) || !std::in_range<T>(maxval - 1))
      fail("random_uniform: [", minval, ", ", maxval, ") is empty or does not fit ", to_string(dtype_of<T>),
           context...);
    return {static_cast<std::uint64_t>(minval),
            static_cast<std::uint64_t>(maxval) - static_cast<std::uint64_t>(minval)};
  }

  std::uint64_t low, range;
  WEFT_ATTRIBUTES(low, range)
};

/// `UniformInteger` between the scalars that are the op's second and third inputs.
template <class T> struct UniformIntegerBetweenInputs {
  static constexpr auto name = UniformInteger<T>::name;
  static constexpr std::size_t stride = UniformInteger<T>::stride;
};

template <class T, bool Truncated> struct Normal {
  static constexpr auto name = Truncated ? "TruncatedNormal" : "RandomStandardNormal";
  static constexpr std::size_t stride = Truncated ? 256 : 1;
  void operator()(Philox& bits, const auto& /*spare*/, RandomGroup<T>& values) const {
    for (std::size_t count = 0; count < values.size();) {
      for (const T value : bits.normal_pair<T>()) {
        if (count < values.size() && (!Truncated || std::abs(value) < 2)) values[count++] = value * stddev + mean;
      }
    }
  }
  T mean, stddev;
  WEFT_ATTRIBUTES(mean, stddev)
};

/// Draws a tensor of a given shape. With an input, that lends the sizes that are unknown, and must be what the
/// result broadcasts to.
template <class Distribution> struct Random {
  Shape shape;
  Distribution distribution;
  SeedPair seeds;
  WEFT_ATTRIBUTES(shape, distribution, seeds)
};

Edge add_random_node(OpPtr op, const ShapeArgument& shape, Name name);

template <class T, class Distribution>
Tensor<T> add_random(const ShapeArgument& shape, Distribution distribution, Seed seed, Name name) {
  const Random<Distribution> random{shape.numbers(), distribution, noise_seeds_for(shape.graph(), seed)};
  return Handles::wrap<Tensor<T>>(add_random_node(op_for<T>(random), shape, name));
}

/// The dtype that is asked for, or else that of a parameter that is a tensor, or else float.
template <class Asked, class A, class B>
using DrawnElement = DTypeOr<Asked, std::conditional_t<TensorLike<A> || TensorLike<B>, CommonElement<A, B>, float>>;

/// Opens the scope of a draw with parameters that are tensors, and calls `draw(first, second, name)` in their graph.
template <class T, class A, class B, class Draw>
Tensor<T> draw_with_tensors(const A& first, const B& second, Name name, const Draw& draw) {
  GraphStore& graph = graph_among(name.location(), first, second);
  const auto in_its_graph = Graph(graph).as_default();
  const OpScope scope(graph, name);
  const Tensor<T> a = to_tensor<T>(graph, first), b = to_tensor<T>(graph, second);
  return draw(a, b, scope.result());
}

template <class T, class Lower, class Upper>
Tensor<T> add_uniform_between(const ShapeArgument& shape, const Lower& minval, const Upper& maxval, Seed seed,
                              Name name) {
  return draw_with_tensors<T>(minval, maxval, name, [&](const Tensor<T>& low, const Tensor<T>& high, Name result) {
    if constexpr (Floating<T>) {
      const Tensor<T> value = add_random<T>(shape, Uniform<T>{0, 1}, seed, {}) * (high - low) + low;
      // Rounding can take a value to the open end. It goes round to the other, which rounding gives half a share.
      return Tensor<T>(weft::where(equal(value, high), low, value, result));
    } else {
      GraphStore& graph = default_store();
      const Edge like = shape.has_tensors() ? shape.carrier() : carrier_of(shape.numbers(), graph);
      const Random<UniformIntegerBetweenInputs<T>> draw{Shape::unknown(), {}, noise_seeds_for(graph, seed)};
      return add_op<Tensor<T>>(op_for<T>(draw), {like, edge_of(low), edge_of(high)}, result);
    }
  });
}

template <class T, bool Truncated, class Mean, class Stddev>
Tensor<T> add_normal(const ShapeArgument& shape, const Mean& mean, const Stddev& stddev, Seed seed, Name name) {
  static_assert(Floating<T>, "weft: a normal distribution needs a floating-point dtype");
  name = name.value_or(Truncated ? "truncated_normal" : "random_normal");
  if constexpr (Number<Mean> && Number<Stddev>) {
    return add_random<T>(shape, Normal<T, Truncated>{static_cast<T>(mean), static_cast<T>(stddev)}, seed, name);
  } else {
    return draw_with_tensors<T>(mean, stddev, name, [&](const Tensor<T>& centre, const Tensor<T>& spread, Name result) {
      return Tensor<T>(add(add_random<T>(shape, Normal<T, Truncated>{0, 1}, seed, {}) * spread, centre, result));
    });
  }
}

}  // namespace detail

/// Makes the random ops that are built from now on in the default graph repeat in every session.
void set_random_seed(std::int64_t seed);

/// Values spread evenly over `[minval, maxval)`, drawn anew in each run.
template <Floating T = float>
Tensor<T> random_uniform(const detail::ShapeArgument& shape, const UniformOptions& options = {}, Location where = {}) {
  const detail::Uniform<T> distribution{detail::convert<T>(options.minval), detail::convert<T>(options.maxval)};
  if (!std::isfinite(distribution.low) || !std::isfinite(distribution.high)) {
    detail::fail("random_uniform: [", options.minval, ", ", options.maxval, ") is not finite in ",
                 to_string(dtype_of<T>), " (at ", where, ")");
  }
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_uniform"));
}

/// Whole numbers spread evenly over `[minval, maxval)`, drawn anew in each run.
template <Index T>
Tensor<T> random_uniform(const detail::ShapeArgument& shape, const UniformIntegerOptions& options,
                         Location where = {}) {
  const auto distribution = detail::UniformInteger<T>::between(options.minval, options.maxval, " (at ", where, ")");
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_uniform"));
}

/// `random_uniform` with its bounds by position. They may be tensors, whose dtype is then the default; those of
/// integers must be scalars.
template <class T = void, detail::ScalarOperand Lower, detail::ScalarOperand Upper>
auto random_uniform(const detail::ShapeArgument& shape, const Lower& minval, const Upper& maxval,
                    const SamplingOptions& options = {}, Location where = {}) {
  using U = detail::DrawnElement<T, Lower, Upper>;
  static_assert(Floating<U> || Index<U>, "weft: random_uniform draws float, double, int32 or int64");
  if constexpr (TensorLike<Lower> || TensorLike<Upper>) {
    return detail::add_uniform_between<U>(shape, minval, maxval, options.seed,
                                          Name(options.name, where).value_or("random_uniform"));
  } else {
    using Bound = std::conditional_t<Floating<U>, double, std::int64_t>;
    const auto bound = [where](auto number) { return detail::fitted<Bound>(number, " (at ", where, ")"); };
    return random_uniform<U>(shape, {bound(minval), bound(maxval), options.seed, options.name}, where);
  }
}

/// Normally distributed values, drawn anew in each run.
template <Floating T = float>
Tensor<T> random_normal(const detail::ShapeArgument& shape, const NormalOptions& options = {}, Location where = {}) {
  return detail::add_normal<T, false>(shape, options.mean, options.stddev, options.seed, {options.name, where});
}

/// `random_normal` with a mean and a standard deviation by position. They may be tensors, which broadcast and get
/// gradients.
template <class T = void, detail::ScalarOperand Mean, detail::ScalarOperand Stddev>
auto random_normal(const detail::ShapeArgument& shape, const Mean& mean, const Stddev& stddev,
                   const SamplingOptions& options = {}, Location where = {}) {
  return detail::add_normal<detail::DrawnElement<T, Mean, Stddev>, false>(shape, mean, stddev, options.seed,
                                                                          {options.name, where});
}

/// Normally distributed values, of which those beyond two standard deviations are drawn again.
template <Floating T = float>
Tensor<T> truncated_normal(const detail::ShapeArgument& shape, const NormalOptions& options = {}, Location where = {}) {
  return detail::add_normal<T, true>(shape, options.mean, options.stddev, options.seed, {options.name, where});
}

/// `truncated_normal` with a mean and a standard deviation by position. They may be tensors, which broadcast and get
/// gradients.
template <class T = void, detail::ScalarOperand Mean, detail::ScalarOperand Stddev>
auto truncated_normal(const detail::ShapeArgument& shape, const Mean& mean, const Stddev& stddev,
                      const SamplingOptions& options = {}, Location where = {}) {
  return detail::add_normal<detail::DrawnElement<T, Mean, Stddev>, true>(shape, mean, stddev, options.seed,
                                                                         {options.name, where});
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/random.ipp"
#endif
