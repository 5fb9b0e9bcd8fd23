#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/philox.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/random_op.hpp"

// Random numbers as TensorFlow's CPU kernels draw them, for imported graphs. A *state* is a vector of three int64: the
// key, position and stream of a `Philox`. A stateless op computes its state from a seed, and any other reserves one.
namespace weft::detail {

/// Gives a state, and sets aside as many blocks from there on as its int64 input says.
struct ReserveBits {
  SeedPair seeds;
  WEFT_ATTRIBUTES(seeds)
};

class ReserveBitsOp final : public OpWith<ReserveBits, RandomOp> {
 public:
  explicit ReserveBitsOp(const ReserveBits& given)
      : OpWith(given, "ReserveBits", {DType::int64}, {.stateful = true}, given.seeds) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{3}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[stream = stream_for(binding)](const Frame& frame) {
      const std::array<std::uint64_t, 3> state{stream->key, stream->used.fetch_add(*frame.input<std::uint64_t>(0)),
                                               stream->stream};
      std::ranges::copy(state, frame.output<std::uint64_t>());
    }};
  }
};

/// The state for a seed of two integers, which are scrambled so that neighbouring seeds are unrelated.
struct StateOfSeed {};

class StateOfSeedOp final : public OpWith<StateOfSeed> {
 public:
  StateOfSeedOp() : OpWith({}, "StateOfSeed", {DType::int64}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({2})) fail("a seed must be two integers, but has shape ", inputs[0]);
    return {Shape{3}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[seed = IndexInput(binding, 0)](const Frame& frame) {
      constexpr std::uint64_t scrambling_key = 0x02461E293EC8F720;
      Philox bits(scrambling_key, static_cast<std::uint64_t>(seed.at(frame, 1)),
                  static_cast<std::uint64_t>(seed.at(frame, 0)));
      const std::array<std::uint64_t, 3> state{bits.next_long(), 0, bits.next_long()};
      std::ranges::copy(state, frame.output<std::uint64_t>());
    }};
  }
};

/// Draws from the state in its first input a tensor in the shape of its second.
struct Draw {
  enum class Law : std::uint8_t {
    uniform,
    normal,
    truncated_normal,
    /// A third input has the concentrations, whose axes come last in the result.
    gamma,
    /// Between the scalars that are the third and fourth input, or without those over all of the dtype.
    integers,
    /// The int64 positions of a vector, shuffled.
    permutation,
  };

  Law law;
  DType dtype;
  WEFT_ATTRIBUTES(law, dtype)
};

class DrawOp final : public OpWith<Draw> {
 public:
  /// How many blocks of bits are set aside for each value, since one may be drawn again.
  static constexpr std::size_t blocks_per_value = 256;

  explicit DrawOp(const Draw& given)
      : OpWith(given, "Draw", {given.dtype},
               {.uses = {Use::value, Use::shape}, .fallible = given.law == Draw::Law::integers}) {}

  Shapes infer(const Shapes& inputs) const override {
    inputs[0].merge_with({3});
    return {attrs.law == Draw::Law::gamma ? join_shapes(inputs[1], inputs[2]) : inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    const std::size_t count = count_of(binding.outputs[0]);
    if (attrs.law == Draw::Law::permutation) return Call{[count](const Frame& frame) { shuffle(frame, count); }};
    if (attrs.law == Draw::Law::integers) {
      return visit_dtype(attrs.dtype, index_dtypes, [&]<class T>(T /*zero*/) {
        return Call{[count, is_bounded = binding.inputs.size() > 2](const Frame& frame) {
          draw_integers<T>(frame, count, is_bounded);
        }};
      });
    }
    const std::size_t alphas = attrs.law == Draw::Law::gamma ? count_of(binding.inputs[2]) : 0;
    return visit_dtype(attrs.dtype, floating_dtypes, [&]<class T>(T /*zero*/) {
      return Call{[count, alphas, law = attrs.law](const Frame& frame) {
        law == Draw::Law::gamma ? draw_gammas<T>(frame, count, alphas) : draw_floats<T>(frame, count, law);
      }};
    });
  }
  void gradient(Backward& backward) const override {
    if (attrs.law == Draw::Law::gamma && backward.wants(2))
      fail<UnimplementedError>("this op defines no gradient; put stop_gradient around its input");
  }

 private:
  static Philox bits_of(const Frame& frame) {
    const auto* state = frame.input<std::uint64_t>(0);
    return {state[0], state[2], state[1]};
  }

  static void shuffle(const Frame& frame, std::size_t count) {
    Philox bits = bits_of(frame);
    auto* order = frame.output<std::int64_t>();
    std::iota(order, order + count, 0);
    for (std::size_t i = 0; i + 1 < count; ++i) std::swap(order[i], order[i + bits.next_word() % (count - i)]);
  }

  /// Unlike weft's own op, this keeps the draws that favour the start of the range.
  template <class T> static void draw_integers(const Frame& frame, std::size_t count, bool is_bounded) {
    if (count == 0) return;
    const auto bounds =
        is_bounded ? UniformInteger<T>::between(*frame.input<T>(2), *frame.input<T>(3)) : UniformInteger<T>{0, 0};
    Philox bits = bits_of(frame);
    std::generate_n(frame.output<T>(), count, [&] {
      const std::uint64_t drawn = sizeof(T) == 4 ? bits.next_word() : bits.next_long();
      return static_cast<T>(is_bounded ? bounds.low + drawn % bounds.range : drawn);
    });
  }

  template <class T> static void draw_floats(const Frame& frame, std::size_t count, Draw::Law law) {
    const Philox first = bits_of(frame);
    RandomGroup<T> group{};
    for (std::size_t i = 0; i < count; i += group.size()) {
      const bool is_truncated = law == Draw::Law::truncated_normal;
      Philox bits = first.skipped(is_truncated ? i * (blocks_per_value / 4) : i / group.size());
      if (law == Draw::Law::uniform) std::ranges::generate(group, [&] { return bits.uniform<T>(); });
      if (law == Draw::Law::normal) Normal<T, false>{0, 1}(bits, nullptr, group);
      if (is_truncated) Normal<T, true>{0, 1}(bits, nullptr, group);
      std::copy_n(group.begin(), std::min(group.size(), count - i), frame.output<T>() + i);
    }
  }

  /// The draws for one concentration have neighbouring places in the stream.
  template <class T> static void draw_gammas(const Frame& frame, std::size_t count, std::size_t alphas) {
    const Philox first = bits_of(frame);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t place = i % alphas * (count / alphas) + i / alphas;
      frame.output<T>()[i] =
          static_cast<T>(gamma(first.skipped(blocks_per_value * place), frame.input<T>(2)[i % alphas]));
    }
  }

  /// Marsaglia and Tsang's method, as in `Philox::gamma`. Here uniform and normal numbers each take whole blocks, and
  /// use the second number of a block first.
  static double gamma(Philox bits, double alpha) {
    if (!(alpha > 0)) return std::numeric_limits<double>::quiet_NaN();
    if (std::isinf(alpha)) return alpha;
    std::array<double, 2> pair{};
    auto next = [&, is_spent = true]() mutable {
      if (is_spent) pair = {bits.uniform<double>(), bits.uniform<double>()};
      is_spent = !is_spent;
      return pair[is_spent ? 0 : 1];
    };
    if (std::abs(alpha - 1) < std::numeric_limits<double>::epsilon()) return -std::log(1 - next());
    const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1 / (3 * std::sqrt(d));
    while (true) {
      const auto [second, first] = bits.normal_pair<double>();
      for (const double x : {first, second}) {
        const double root = 1 + c * x, v = root * root * root;
        if (root <= 0) continue;
        const double u = next();
        if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v)))
          return alpha < 1 ? d * v * std::pow(next(), 1 / alpha) : d * v;
      }
    }
  }
};

}  // namespace weft::detail
