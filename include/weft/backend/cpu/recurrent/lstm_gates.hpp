#pragma once

#include <cstddef>

#include "weft/backend/cpu/recurrent/gate.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

// The element-wise part of one step of one sequence through an LSTM of `n` units, whose gates are i, j, f, o.
namespace weft::detail::inline WEFT_ISA {

/// From the gates' `sums`, it gives what the gradient needs of the `gates`, and moves `c` and `h` on, of which `kept_c`
/// and `output` get copies.
template <class T>
void lstm_gates(std::size_t n, const T* sums, const T* bias, T* gates, T* c, T* h, T* kept_c, T* output) {
  using V = Batch<T>;
  // Two short loops overlap their passes better than one long one.
  for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
    const auto sum = [&](std::size_t gate) { return some.load(sums + gate * n) + some.load(bias + gate * n); };
    const auto in = Gate<V>::of(sum(0)), forget = Gate<V>::of(sum(2));
    const V candidate = sum(1);
    some.store(gates, in.kept);
    some.store(gates + n, candidate);
    some.store(gates + 2 * n, forget.kept);
    some.store(c, forget.value() * some.load(c) + in.value() * simd::tanh(candidate));
  });
  for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
    const auto out = Gate<V>::of(some.load(sums + 3 * n) + some.load(bias + 3 * n));
    const V next = out.value() * simd::tanh(some.load(c));
    some.store(gates + 3 * n, out.kept);
    some.store(kept_c, some.load(c));
    some.store(h, next);
    some.store(output, next);
  });
}

/// It gives the gradient of the gates' sums and moves that of `c` back. That of `h` is used up, and left zero.
template <class T>
void lstm_gate_gradients(std::size_t n, const T* gates, const T* c, const T* c_before, const T* of_output, T* of_c,
                         T* of_h, T* of_sums) {
  using V = Batch<T>;
  for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
    const Gate<V> out{some.load(gates + 3 * n)};
    const V dh = some.load(of_h) + some.load(of_output);
    const V squashed = simd::tanh(some.load(c));
    some.add(of_c, dh * out.value() * simd::tanh_slope(some.load(c), squashed));
    some.store(of_sums + 3 * n, dh * squashed * out.slope());
    some.store(of_h, some.splat(0));
  });
  for_whole_vectors<T>(n, [=](auto some) WEFT_FLATTEN {
    const Gate<V> in{some.load(gates)}, forget{some.load(gates + 2 * n)};
    const V candidate = some.load(gates + n), fresh = simd::tanh(candidate), dc = some.load(of_c);
    some.store(of_sums, dc * fresh * in.slope());
    some.store(of_sums + n, dc * in.value() * simd::tanh_slope(candidate, fresh));
    some.store(of_sums + 2 * n, dc * some.load(c_before) * forget.slope());
    some.store(of_c, dc * forget.value());
  });
}

}  // namespace weft::detail::inline WEFT_ISA
