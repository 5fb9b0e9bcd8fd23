#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "weft/backend/cpu/recurrent/chunks.hpp"
#include "weft/backend/cpu/recurrent/step_weights.hpp"

// What the kernels of a GRU layer are given. Sequences are `[time, batch, width]`.
namespace weft::detail::inline WEFT_ISA {

/// The two kernels and the two biases of a layer, or their gradients. If the reset gate comes before the state's
/// product, the first are the gates' and the second the candidate's, and a kernel has the input's rows first. If it
/// comes after, the first are the input's and the second the state's, and the candidate's columns come last.
template <class T> struct GruVariables {
  std::array<T*, 2> kernels, biases;
};

/// `live` is null, or `[time, batch]` flags of which each sequence's true ones come first.
template <class T> struct GruInputs {
  bool is_live(std::size_t row) const { return live == nullptr || live[row]; }

  const T *xs, *first_h;
  GruVariables<const T> variables;
  const bool* live;
};

/// The variables by their use, whichever way they are stored. The state's biases may be null.
template <class T> struct GruWeights {
  Matrix<T> x_gates, x_candidate, h_gates, h_candidate;
  T *x_gates_bias, *x_candidate_bias, *h_gates_bias, *h_candidate_bias;
};

struct GruLayer {
  /// The four matrices of `GruWeights` in their order, and the kernel that holds each.
  std::array<WeightBlock, 4> blocks() const {
    const std::size_t n = units;
    if (!reset_after)
      return {{{0, inputs, 2 * n, 2 * n}, {0, inputs, n, n}, {inputs * 2 * n, n, 2 * n, 2 * n}, {inputs * n, n, n, n}}};
    // An empty kernel may have no address to count from.
    return {{{0, inputs, 2 * n, 3 * n},
             {inputs == 0 ? 0 : 2 * n, inputs, n, 3 * n},
             {0, n, 2 * n, 3 * n},
             {2 * n, n, n, 3 * n}}};
  }
  std::size_t kernel_of(std::size_t block) const { return reset_after ? block / 2 : block % 2; }

  template <class T> GruWeights<T> by_use(const GruVariables<T>& stored) const {
    const auto matrix = [&](std::size_t block) { return blocks()[block].in(stored.kernels[kernel_of(block)]); };
    const auto [first, second] = stored.biases;
    if (!reset_after) return {matrix(0), matrix(1), matrix(2), matrix(3), first, second, nullptr, nullptr};
    return {matrix(0), matrix(1), matrix(2), matrix(3), first, first + 2 * units, second, second + 2 * units};
  }

  // Where each gate starts among the columns of both.
  std::size_t reset_at() const { return reset_after ? units : 0; }
  std::size_t update_at() const { return reset_after ? 0 : units; }

  // A row of sums has the gates' and then the candidate's, each padded to whole vectors.
  template <class T> std::size_t candidate_at() const { return round_up(2 * units, lanes<T>); }
  template <class T> std::size_t sum_columns() const { return candidate_at<T>() + round_up(units, lanes<T>); }

  std::size_t chunk_rows() const { return std::min(steps * batch, most_chunk_rows); }
  std::size_t group_rows() const { return std::min(batch, most_group_rows); }

  double flops() const {
    return 6 * static_cast<double>(steps * batch) * static_cast<double>((inputs + units) * units);
  }
  template <class T> std::size_t parts(std::size_t threads) const {
    return parts_for(flops() / (4 * lanes<T>), std::clamp<std::size_t>(batch / 2, 1, threads));
  }
  /// Too few sequences to share out leave only the weights' columns. That takes handing over in each step.
  template <class T> std::size_t column_parts(std::size_t threads) const {
    constexpr std::size_t least_bytes_per_part = 128 * std::size_t{1024};
    return std::clamp<std::size_t>(3 * units * units * sizeof(T) / least_bytes_per_part, 1, threads);
  }

  std::size_t steps, batch, inputs, units;
  bool reset_after;
};

/// What a step saves for the gradient, `units` of each: the two gates as a `Gate` keeps them, the candidate's sum, and
/// the state's part of that sum before the reset gate, or else the state after the reset gate.
enum GruSaved : std::uint8_t { saved_reset, saved_update, saved_candidate, saved_state, gru_saved };

}  // namespace weft::detail::inline WEFT_ISA
