#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "weft/graph/fuse.hpp"
#include "weft/layers/activation.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/split.hpp"
#include "weft/rnn/flat_cell.hpp"

// A step of a GRU in plain ops, and a layer of such steps as one op.
namespace weft::detail {

struct GruBlend : BuiltInFormula<3> {
  constexpr auto operator()(auto kept, auto old, auto fresh) const { return kept * old + (1_k - kept) * fresh; }
};

template <class T> Tensor<T> activate_or_tanh(const Activation& activation, const Tensor<T>& x) {
  return activation ? activation(x) : Tensor<T>(weft::tanh(x));
}

/// A GRU with its variables, whose biases may be empty. The first kernel and bias are the gates' and the second the
/// candidate's, or with `reset_after` the input's and the state's.
template <class T> struct GruStep {
  FlatStep<T> operator()(const Tensor<T>& input, const Tensors<T>& states) const {
    const Tensor<T>& state = states[0];
    const auto product = [&](const Tensor<T>& x, std::size_t i) -> Tensor<T> {
      const Tensor<T> plain = matmul(x, kernels[i]);
      return biases[i] ? nn::bias_add(plain, biases[i]) : plain;
    };
    Tensor<T> update, candidate;
    if (reset_after) {
      const Tensors<T> x = split(product(input, 0), 3, 1), h = split(product(state, 1), 3, 1);
      update = weft::sigmoid(x[0] + h[0]);
      candidate = x[2] + weft::sigmoid(x[1] + h[1]) * h[2];
    } else {
      const Tensors<T> gates = split(Tensor<T>(weft::sigmoid(product(weft::concat({input, state}, 1), 0))), 2, 1);
      const Tensor<T> after_reset = gates[0] * state;
      update = gates[1];
      candidate = product(weft::concat({input, after_reset}, 1), 1);
    }
    const Tensor<T> next = fuse(GruBlend{}, update, state, activate_or_tanh(activation, candidate));
    return {next, {next}};
  }

  bool reset_after;
  std::array<Tensor<T>, 2> kernels{}, biases{};
  Activation activation{};
};

/// The inputs of both ops start with these, and the flags of the live steps follow if there are any.
enum GruInput : std::uint8_t { gru_xs, gru_h, gru_kernels, gru_biases = gru_kernels + 2, gru_inputs = gru_biases + 2 };

/// It gives each step's output and the last state, and saves each step's gates for the gradient.
struct BlockGru {
  bool reset_after;
  WEFT_ATTRIBUTES(reset_after)
};

struct BlockGruGrad {
  BlockGru forward;
  WEFT_ATTRIBUTES(forward)
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/rnn/block_gru.ipp"
#endif
