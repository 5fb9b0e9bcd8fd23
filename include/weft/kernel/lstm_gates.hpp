#pragma once

#include <cstddef>

#include "weft/formula/vector_math.hpp"
#include "weft/kernel/channels.hpp"

// The element-wise part of one step of one sequence through an LSTM of `n` units, whose gates are i, j, f, o.
namespace weft::detail::inline WEFT_ISA {

/// From the gates' `sums`, it gives the `gates` and moves `c` and `h` on, of which `kept_c` and `output` get copies.
template <class T>
void lstm_gates(std::size_t n, const T* sums, const T* bias, T* gates, T* c, T* h, T* kept_c, T* output) {
  // Two short loops overlap their passes better than one long one.
  for_channels<T>(n, [=](auto some) __attribute__((flatten)) {
    const auto sum = [&](std::size_t gate) { return some.load(sums + gate * n) + some.load(bias + gate * n); };
    const auto in = simd::sigmoid(sum(0));
    const auto fresh = simd::tanh(sum(1));
    const auto forget = simd::sigmoid(sum(2));
    some.store(gates, in);
    some.store(gates + n, fresh);
    some.store(gates + 2 * n, forget);
    some.store(c, forget * some.load(c) + in * fresh);
  });
  for_channels<T>(n, [=](auto some) __attribute__((flatten)) {
    const auto out = simd::sigmoid(some.load(sums + 3 * n) + some.load(bias + 3 * n));
    const auto next = out * simd::tanh(some.load(c));
    some.store(gates + 3 * n, out);
    some.store(kept_c, some.load(c));
    some.store(h, next);
    some.store(output, next);
  });
}

/// It gives the gradient of the gates' sums and moves that of `c` back. That of `h` is used up, and left zero.
template <class T>
void lstm_gate_gradients(std::size_t n, const T* gates, const T* c, const T* c_before, const T* of_output, T* of_c,
                         T* of_h, T* of_sums) {
  for_channels<T>(n, [=](auto some) __attribute__((flatten)) {
    const auto one = some.splat(1);
    const auto in = some.load(gates), fresh = some.load(gates + n);
    const auto forget = some.load(gates + 2 * n), out = some.load(gates + 3 * n);
    const auto squashed = simd::tanh(some.load(c));
    const auto dh = some.load(of_h) + some.load(of_output);
    const auto dc = some.load(of_c) + dh * out * (one - squashed * squashed);
    some.store(of_sums, dc * fresh * in * (one - in));
    some.store(of_sums + n, dc * in * (one - fresh * fresh));
    some.store(of_sums + 2 * n, dc * some.load(c_before) * forget * (one - forget));
    some.store(of_sums + 3 * n, dh * squashed * out * (one - out));
    some.store(of_c, dc * forget);
    some.store(of_h, some.splat(0));
  });
}

}  // namespace weft::detail::inline WEFT_ISA
