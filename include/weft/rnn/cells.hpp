#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <utility>

#include "weft/ops/concat.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/split.hpp"
#include "weft/rnn/block_gru.hpp"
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
    const Tensor<T> both = weft::concat({input, state}, 1);
    const Tensor<T> kernel = get_variable<T>("kernel", {both.shape()[1], units_}, Initializer{});
    const Tensor<T> bias = get_variable<T>("bias", {units_}, zeros_initializer());
    const Tensor<T> next = detail::activate_or_tanh<T>(activation_, nn::bias_add(matmul(both, kernel), bias));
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

  template <class T> detail::FlatCell<T> flat() const {
    detail::FlatCell<T> cell{[this](const Tensor<T>& input, const detail::Tensors<T>& state) {
      return with_variables<T>(input.shape()[1])(input, state);
    }};
    if (!options_.activation) cell.all_steps = std::bind_front(&GRUCell::all_steps<T>, this);
    return cell;
  }

  template <class T> detail::GruStep<T> with_variables(Dim depth) const {
    detail::GruStep<T> step{.reset_after = options_.reset_after, .activation = options_.activation};
    const Initializer& of_kernel = options_.kernel_initializer;
    if (options_.reset_after) {
      step.kernels = {get_variable<T>("kernel", {depth, 3 * units_}, of_kernel),
                      get_variable<T>("recurrent_kernel", {units_, 3 * units_}, of_kernel)};
      if (!options_.use_bias) return step;
      const detail::Tensors<T> biases = unstack(get_variable<T>("bias", {2, 3 * units_}, of_bias(0)));
      step.biases = {biases[0], biases[1]};
      return step;
    }
    step.kernels[0] = get_variable<T>("gates/kernel", {depth + units_, 2 * units_}, of_kernel);
    if (options_.use_bias) step.biases[0] = get_variable<T>("gates/bias", {2 * units_}, of_bias(1));
    step.kernels[1] = get_variable<T>("candidate/kernel", {depth + units_, units_}, of_kernel);
    if (options_.use_bias) step.biases[1] = get_variable<T>("candidate/bias", {units_}, of_bias(0));
    return step;
  }

  template <class T>
  detail::FlatStep<T> all_steps(const Tensor<T>& inputs, const detail::Tensors<T>& state, const AnyTensor& live) const {
    const detail::GruStep<T> step = with_variables<T>(inputs.shape()[2]);
    const auto bias = [&](std::size_t i) -> Tensor<T> {
      return step.biases[i] ? step.biases[i] : zeros<T>({step.kernels[i].shape()[1]});
    };
    detail::Edges operands =
        detail::edges_of(detail::Tensors<T>{inputs, state[0], step.kernels[0], step.kernels[1], bias(0), bias(1)}, {});
    if (live) operands.push_back(detail::edge_of(live));
    const detail::Node& block =
        detail::add_node(detail::op_for<T>(detail::BlockGru{options_.reset_after}), std::move(operands), {});
    return {detail::Handles::wrap<Tensor<T>>(block.output(0)), detail::wrap_all<Tensor<T>>({block.output(1)})};
  }

  Initializer of_bias(double otherwise) const {
    return options_.bias_initializer ? options_.bias_initializer : constant_initializer(otherwise);
  }

  Dim units_;
  GRUCellOptions options_;
};

}  // namespace rnn
}  // namespace weft
