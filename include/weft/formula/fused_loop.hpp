#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/formula/loop.hpp"
#include "weft/formula/masks.hpp"
#include "weft/formula/simd.hpp"
#include "weft/formula/steps.hpp"

// The only code generated for each formula: one loop over whole vectors that keeps every step in a register.
namespace weft::detail::inline WEFT_ISA {

/// The lanes that compute a dtype; bools travel as masks over bytes.
template <class T> using LaneFor = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// The value of step `F` for the current vector.
template <class T, class F> struct Register {
  std::conditional_t<is_mask<F>, xsimd::batch_bool<T>, Batch<T>> value;
};

/// A local copy of an input's address, which the compiler knows that no store can change.
template <class F> struct Source {
  explicit Source(const LoopInput* /*inputs*/) {}
};
template <int I, InputKind Kind> struct Source<In<I, Kind>> : LoopInput {
  explicit Source(const LoopInput* inputs) : LoopInput(inputs[I]) {}
};

template <class F> inline constexpr bool is_transcendental = false;
template <class Op, class... Args>
inline constexpr bool is_transcendental<Apply<Op, Args...>> = std::is_base_of_v<Transcendental, Op>;

template <class T, class Program, class... Outputs> struct FusedLoop;

template <class T, class... S, class... Outputs> struct FusedLoop<T, Steps<S...>, Outputs...> {
  struct Registers : Register<T, S>... {};
  struct Sources : Source<S>... {};

  // A CPU cannot look far enough ahead to overlap two passes through a long chain, so they are interleaved here.
  static constexpr std::size_t vectors = (is_transcendental<S> || ...) ? 4 : 1;
  static constexpr std::size_t width = vectors * lanes<T>;
  using Pass = std::array<Registers, vectors>;

  template <int I, InputKind Kind>
  static auto evaluate(In<I, Kind> /*step*/, const Registers& /*registers*/, const Sources& sources, std::size_t i) {
    const Source<In<I, Kind>>& source = sources;
    if constexpr (Kind == InputKind::mask) {
      return load_mask<T>(static_cast<const bool*>(source.data) + (i & source.mask));
    } else {
      const T* const elements = static_cast<const T*>(source.data) + (i & source.mask);
      if constexpr (vectors > 1) prefetch_beyond(elements, 1024);  // A CPU cannot look past a long chain.
      return Batch<T>::load_unaligned(elements);
    }
  }

  template <double Value>
  static auto evaluate(Constant<Value> /*step*/, const Registers& /*registers*/, const Sources& /*sources*/,
                       std::size_t /*i*/) {
    return Batch<T>(convert<T>(Value));
  }

  template <class Op, class... Args>
  static auto evaluate(Apply<Op, Args...> /*step*/, const Registers& registers, const Sources& /*sources*/,
                       std::size_t /*i*/) {
    return Op::value(static_cast<const Register<T, Args>&>(registers).value...);
  }

  template <class Step> static void compute(Pass& pass, const Sources& sources, std::size_t i) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < vectors; ++v) {
      static_cast<Register<T, Step>&>(pass[v]).value = evaluate(Step{}, pass[v], sources, i + v * lanes<T>);
    }
  }

  template <class Output> static void store(const Pass& pass, void* output, std::size_t i) {
    if constexpr (!std::is_same_v<Output, NoGradient>) {
      if (sizeof...(Outputs) > 1 && output == nullptr) return;
      auto* out = static_cast<std::conditional_t<is_mask<Output>, bool, T>*>(output) + i;
#pragma GCC unroll 4
      for (std::size_t v = 0; v < vectors; ++v) {
        store_lanes<T>(static_cast<const Register<T, Output>&>(pass[v]).value, out + v * lanes<T>);
      }
    }
  }

  template <std::size_t... K>
  static void sweep(std::size_t count, const Sources sources, const std::array<void*, sizeof...(K)> outputs,
                    std::index_sequence<K...> /*positions*/) {
    for (std::size_t i = 0; i < count; i += width) {
      Pass pass;
      (compute<S>(pass, sources, i), ...);
      (store<Outputs>(pass, outputs[K], i), ...);
    }
  }

  WEFT_FLATTEN static void run(std::size_t count, [[maybe_unused]] const LoopInput* inputs, void* const* outputs) {
    std::array<void*, sizeof...(Outputs)> targets{};
    for (std::size_t position = 0; position < targets.size(); ++position) targets[position] = outputs[position];
    sweep(count, Sources{Source<S>(inputs)...}, targets, std::index_sequence_for<Outputs...>{});
  }
};

/// The loop that computes some formulas together on elements of type `T`.
template <class T, class... Outputs>
inline constexpr Loop fused_loop{&FusedLoop<LaneFor<T>, StepsOf<Outputs...>, Outputs...>::run,
                                 FusedLoop<LaneFor<T>, StepsOf<Outputs...>, Outputs...>::width};

}  // namespace weft::detail::inline WEFT_ISA
