#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/clip.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/rnn/block_lstm.hpp"
#include "weft/rnn/cells.hpp"

namespace weft::rnn {

/// The keyword arguments of a BasicLSTMCell.
struct BasicLSTMCellOptions {
  /// Is added to the forget gate in each step, and is not part of the variable "bias".
  double forget_bias = 1;
  /// By default tanh.
  Activation activation{};
  Reuse reuse = Reuse::no;
  std::string name{};
  /// If not, there is no variable "bias" and no `forget_bias`, as with PyTorch's `bias=False`.
  bool use_bias = true;
};

/// The keyword arguments of an LSTMCell.
struct LSTMCellOptions {
  /// Whether the gates also see the memory.
  bool use_peepholes = false;
  /// A bound on the magnitude of the memory.
  std::optional<double> cell_clip{};
  /// For all variables but the bias.
  Initializer initializer{};
  /// If given, the output is projected to this width.
  std::optional<Dim> num_proj{};
  /// A bound on the magnitude of the projected output.
  std::optional<double> proj_clip{};
  /// Is added to the forget gate in each step, and is not part of the variable "bias".
  double forget_bias = 1;
  /// By default tanh.
  Activation activation{};
  Reuse reuse = Reuse::no;
  std::string name{};
  /// If not, there is no variable "bias" and no `forget_bias`, as with PyTorch's `bias=False`.
  bool use_bias = true;
};

/// Long short-term memory, with the peepholes, projection and clipping of Sak's form. Its "kernel" has the input's rows
/// first, and the gates input, candidate, forget and output.
class LSTMCell : public RNNCell<LSTMCell> {
 public:
  /// A cell with `num_units` columns of memory.
  explicit LSTMCell(Dim num_units, const LSTMCellOptions& options = {}, Location where = {})
      : LSTMCell("lstm_cell", num_units, options, where) {}

  /// The widths of the state.
  LSTMStateTuple<Dim> state_size() const { return {units_, output_size()}; }
  /// The width of the output.
  Dim output_size() const { return options_.num_proj.value_or(units_); }

 private:
  friend detail::Cells;
  friend class BasicLSTMCell;

  LSTMCell(const char* kind, Dim num_units, const LSTMCellOptions& options, Location where)
      : RNNCell(kind, options.name, options.reuse),
        units_(detail::positive_units(num_units, where)),
        options_(options) {
    detail::positive_units(output_size(), where, "num_proj");
    detail::require_in(detail::not_negative, "cell_clip", options.cell_clip.value_or(0), where);
    detail::require_in(detail::not_negative, "proj_clip", options.proj_clip.value_or(0), where);
  }

  template <class T> detail::FlatCell<T> flat() const {
    detail::FlatCell<T> cell{std::bind_front(&LSTMCell::step<T>, this)};
    if (!options_.use_peepholes && !options_.cell_clip && !options_.num_proj && !options_.activation)
      cell.all_steps = std::bind_front(&LSTMCell::all_steps<T>, this);
    return cell;
  }

  /// The kernel, and the bias with the forget bias in it.
  template <class T> std::pair<Tensor<T>, Tensor<T>> weights(Dim depth) const {
    const Tensor<T> kernel = get_variable<T>("kernel", {depth + output_size(), 4 * units_}, options_.initializer);
    if (!options_.use_bias) return {kernel, zeros<T>({4 * units_})};
    const Tensor<T> bias = get_variable<T>("bias", {4 * units_}, zeros_initializer());
    std::vector<T> shift(static_cast<std::size_t>(4 * units_));
    std::fill_n(shift.begin() + 2 * units_, units_, static_cast<T>(options_.forget_bias));
    return {kernel, bias + constant(shift, "forget_bias")};
  }

  template <class T> detail::FlatStep<T> step(const Tensor<T>& input, const detail::Tensors<T>& state) const {
    const auto [kernel, bias] = weights<T>(input.shape()[1]);
    detail::Tensors<T> gates = split(nn::bias_add(matmul(concat({input, state[1]}, 1), kernel), bias), 4, 1);
    const auto peep = [&](std::size_t gate, const char* name, const Tensor<T>& memory) {
      if (!options_.use_peepholes) return;
      const Tensor<T> seen = get_variable<T>(name, {units_}, options_.initializer) * memory;
      gates[gate] = gates[gate] + seen;
    };
    const auto clipped = [](const Tensor<T>& x, std::optional<double> bound) -> Tensor<T> {
      return bound ? Tensor<T>(clip_by_value(x, -*bound, *bound)) : x;
    };
    peep(2, "w_f_diag", state[0]);
    peep(0, "w_i_diag", state[0]);
    const Tensor<T> fresh = detail::activate_or_tanh(options_.activation, gates[1]);
    const Tensor<T> c = clipped(sigmoid(gates[2]) * state[0] + sigmoid(gates[0]) * fresh, options_.cell_clip);
    peep(3, "w_o_diag", c);
    Tensor<T> h = sigmoid(gates[3]) * detail::activate_or_tanh(options_.activation, c);
    if (options_.num_proj) {
      const Tensor<T> projection = get_variable<T>("projection/kernel", {units_, output_size()}, options_.initializer);
      h = clipped(matmul(h, projection), options_.proj_clip);
    }
    return {h, {c, h}};
  }

  template <class T>
  detail::FlatStep<T> all_steps(const Tensor<T>& inputs, const detail::Tensors<T>& state, const AnyTensor& live) const {
    const Dim depth = inputs.shape()[2];
    const auto [kernel, bias] = weights<T>(depth);
    detail::Edges operands = detail::edges_of(detail::Tensors<T>{inputs, kernel, bias, state[0], state[1]}, {});
    if (live) operands.push_back(detail::edge_of(live));
    const detail::Node& block = detail::add_node(detail::op_for<T>(detail::BlockLstm{}), std::move(operands), {});
    return {detail::Handles::wrap<Tensor<T>>(block.output(0)),
            detail::wrap_all<Tensor<T>>({block.output(1), block.output(2)})};
  }

  Dim units_;
  LSTMCellOptions options_;
};

/// An LSTMCell with no extras, whose variable scope is "basic_lstm_cell".
class BasicLSTMCell : public LSTMCell {
 public:
  /// A cell with `num_units` columns of memory and of output.
  explicit BasicLSTMCell(Dim num_units, const BasicLSTMCellOptions& options = {}, Location where = {})
      : LSTMCell("basic_lstm_cell", num_units,
                 {.forget_bias = options.forget_bias,
                  .activation = options.activation,
                  .reuse = options.reuse,
                  .name = options.name,
                  .use_bias = options.use_bias},
                 where) {}
};

}  // namespace weft::rnn
