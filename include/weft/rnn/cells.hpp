#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/fuse.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/split.hpp"
#include "weft/rnn/cell.hpp"

// The cells whose state is their output.
namespace weft {
namespace rnn {

/// The keyword arguments of a BasicRNNCell.
struct BasicRNNCellOptions {
  /// By default tanh.
  Activation activation{};
  Reuse reuse = Reuse::no;
  std::string name{};
};

/// The keyword arguments of a GRUCell.
struct GRUCellOptions {
  /// By default tanh.
  Activation activation{};
  Reuse reuse = Reuse::no;
  Initializer kernel_initializer{};
  Initializer bias_initializer{};
  std::string name{};
  /// Whether the reset gate comes after the state's product, as in PyTorch and Keras. The variables are then Keras's:
  /// "kernel", "recurrent_kernel" and a "bias" of two rows, with the gates update, reset and candidate.
  bool reset_after = false;
  /// If not, the cell has no bias variables, as with PyTorch's `bias=False`.
  bool use_bias = true;
};

}  // namespace rnn

namespace detail {

inline Dim positive_units(Dim units, Location where, const char* what = "num_units") {
  if (units < 1) fail("a cell's ", what, " must be positive, not ", units, " (at ", where, ")");
  // Cells add and multiply their widths before a shape checks them.
  if (units > std::numeric_limits<std::int32_t>::max())
    fail("a cell's ", what, " must be below 2^31, not ", units, " (at ", where, ")");
  return units;
}

template <class T> Tensor<T> activate_or_tanh(const Activation& activation, const Tensor<T>& x) {
  return activation ? activation(x) : Tensor<T>(weft::tanh(x));
}

/// The product of an input and a state, side by side, with the variable "kernel", plus the variable "bias" if there
/// is an initializer for that.
template <class T>
Tensor<T> joint_product(const std::string& prefix, const Tensor<T>& input, const Tensor<T>& state, Dim width,
                        const Initializer& of_kernel, const Initializer& of_bias) {
  const Tensor<T> both = weft::concat({input, state}, 1);
  const Tensor<T> kernel = weft::get_variable<T>(prefix + "kernel", {both.shape()[1], width}, of_kernel);
  if (!of_bias) return matmul(both, kernel);
  return nn::bias_add(matmul(both, kernel), weft::get_variable<T>(prefix + "bias", {width}, of_bias));
}

struct GruBlend : BuiltInFormula<3> {
  constexpr auto operator()(auto kept, auto old, auto fresh) const { return kept * old + (1_k - kept) * fresh; }
};

}  // namespace detail

namespace rnn {

/// `activation(matmul([input, state], kernel) + bias)`.
class BasicRNNCell : public RNNCell<BasicRNNCell> {
 public:
  /// A cell whose state and output have `num_units` columns.
  explicit BasicRNNCell(Dim num_units, const BasicRNNCellOptions& options = {}, Location where = {})
      : RNNCell("basic_rnn_cell", options.name, options.reuse),
        units_(detail::positive_units(num_units, where)),
        activation_(options.activation) {}

  /// The width of the state.
  Dim state_size() const { return units_; }
  /// The width of the output.
  Dim output_size() const { return units_; }

 private:
  friend detail::Cells;

  template <Floating T> Step<T, Tensor<T>> call(const Tensor<T>& input, const Tensor<T>& state) const {
    const Tensor<T> next =
        detail::activate_or_tanh(activation_, detail::joint_product("", input, state, units_, {}, zeros_initializer()));
    return {next, next};
  }

  Dim units_;
  Activation activation_;
};

/// Cho's gated recurrent unit.
class GRUCell : public RNNCell<GRUCell> {
 public:
  /// A cell whose state and output have `num_units` columns.
  explicit GRUCell(Dim num_units, const GRUCellOptions& options = {}, Location where = {})
      : RNNCell("gru_cell", options.name, options.reuse),
        units_(detail::positive_units(num_units, where)),
        options_(options) {}

  /// The width of the state.
  Dim state_size() const { return units_; }
  /// The width of the output.
  Dim output_size() const { return units_; }

 private:
  friend detail::Cells;

  template <Floating T> Step<T, Tensor<T>> call(const Tensor<T>& input, const Tensor<T>& state) const {
    const auto [update, candidate] = options_.reset_after ? reset_after(input, state) : reset_before(input, state);
    const Tensor<T> next =
        fuse(detail::GruBlend{}, update, state, detail::activate_or_tanh(options_.activation, candidate));
    return {next, next};
  }

  // These give the update gate, and the candidate before its activation.

  template <class T>
  std::pair<Tensor<T>, Tensor<T>> reset_before(const Tensor<T>& input, const Tensor<T>& state) const {
    const Initializer& of_kernel = options_.kernel_initializer;
    const auto gates = split(
        Tensor<T>(weft::sigmoid(detail::joint_product("gates/", input, state, 2 * units_, of_kernel, of_bias(1)))), 2,
        1);
    return {gates[1], detail::joint_product<T>("candidate/", input, gates[0] * state, units_, of_kernel, of_bias(0))};
  }

  template <class T> std::pair<Tensor<T>, Tensor<T>> reset_after(const Tensor<T>& input, const Tensor<T>& state) const {
    const Tensor<T> kernel = get_variable<T>("kernel", {input.shape()[1], 3 * units_}, options_.kernel_initializer);
    const Tensor<T> recurrent = get_variable<T>("recurrent_kernel", {units_, 3 * units_}, options_.kernel_initializer);
    std::vector<Tensor<T>> bias(2);
    if (options_.use_bias) bias = unstack(get_variable<T>("bias", {2, 3 * units_}, of_bias(0)));
    const auto gates = [](const Tensor<T>& product, const Tensor<T>& its_bias) {
      return split(its_bias ? nn::bias_add(product, its_bias) : product, 3, 1);
    };
    const auto x = gates(matmul(input, kernel), bias[0]), h = gates(matmul(state, recurrent), bias[1]);
    return {weft::sigmoid(x[0] + h[0]), x[2] + weft::sigmoid(x[1] + h[1]) * h[2]};
  }

  Initializer of_bias(double otherwise) const {
    if (!options_.use_bias) return {};
    return options_.bias_initializer ? options_.bias_initializer : constant_initializer(otherwise);
  }

  Dim units_;
  GRUCellOptions options_;
};

}  // namespace rnn
}  // namespace weft
