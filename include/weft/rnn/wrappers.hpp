#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/ops/dropout.hpp"
#include "weft/rnn/cell.hpp"

// Cells that are made of other cells.
namespace weft {
namespace rnn {

/// The keyword arguments of a DropoutWrapper. Each probability is a number or a scalar tensor.
struct DropoutWrapperOptions {
  Hyperparameter input_keep_prob = 1;
  Hyperparameter output_keep_prob = 1;
  /// For all of the state but an LSTM's `c`.
  Hyperparameter state_keep_prob = 1;
  Seed seed{};
};

}  // namespace rnn

namespace detail {

/// Feeds each layer's output to the next. `advance(layer, input, state)` takes one layer through a step or all steps.
template <class T, class Advance>
FlatStep<T> through_layers(const std::vector<FlatCell<T>>& layers, const Tensor<T>& input, const Tensors<T>& state,
                           const Advance& advance) {
  FlatStep<T> result{input, {}};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const VariableScope scope(concat("cell_", i));
    const auto first = state.begin() + std::ssize(result.state);
    const FlatStep<T> next = advance(layers[i], result.output, Tensors<T>(first, first + std::ssize(layers[i].sizes)));
    result.output = next.output;
    result.state.insert(result.state.end(), next.state.begin(), next.state.end());
  }
  return result;
}

template <class T> FlatCell<T> stacked(const std::vector<FlatCell<T>>& layers) {
  const auto step = [layers](const Tensor<T>& input, const Tensors<T>& state) {
    return through_layers(layers, input, state,
                          [](const FlatCell<T>& layer, const auto&... rest) { return layer.step(rest...); });
  };
  // A layer at a time, so that each takes its fastest way.
  const auto all_steps = [layers](const Tensor<T>& inputs, const Tensors<T>& state, const AnyTensor& live) {
    return through_layers(layers, inputs, state,
                          [&](const FlatCell<T>& layer, const auto&... rest) { return layer.run(rest..., live); });
  };
  FlatCell<T> cell{step, all_steps};
  for (const FlatCell<T>& layer : layers)
    cell.is_memory.insert(cell.is_memory.end(), layer.is_memory.begin(), layer.is_memory.end());
  return cell;
}

/// Gives each dropout op of a cell its own seed, and starts over in each graph. With one seed for all, the input, the
/// output and each unrolled step would lose the same elements.
class DropoutSeeds {
 public:
  Seed next(Seed seed) {
    if (!seed) return seed;
    if (graph_.lock().get() != &default_store()) used_ = 0;
    graph_ = default_store().weak_from_this();
    return *seed % 1'000'000'007 * 1'000'003 + used_++;
  }

 private:
  std::weak_ptr<GraphStore> graph_;
  std::int64_t used_ = 0;
};

template <class T>
FlatCell<T> with_dropout(const FlatCell<T>& inner, const rnn::DropoutWrapperOptions& options, DropoutSeeds& seeds) {
  const auto drop = [&seeds, seed = options.seed](const Tensor<T>& x, const Hyperparameter& keep) {
    if (keep.number() == 1) return x;
    return nn::dropout(x, keep, {.seed = seeds.next(seed)});
  };
  FlatCell<T> cell{.is_memory = inner.is_memory};
  cell.step = [=](const Tensor<T>& input, const Tensors<T>& state) {
    FlatStep<T> next = inner.step(drop(input, options.input_keep_prob), state);
    next.output = drop(next.output, options.output_keep_prob);
    for (std::size_t i = 0; i < next.state.size(); ++i) {
      if (!inner.is_memory[i]) next.state[i] = drop(next.state[i], options.state_keep_prob);
    }
    return next;
  };
  if (options.state_keep_prob.number() != 1) return cell;
  cell.all_steps = [=](const Tensor<T>& inputs, const Tensors<T>& state, const AnyTensor& live) {
    const FlatStep<T> all = inner.run(drop(inputs, options.input_keep_prob), state, live);
    return FlatStep<T>{drop(all.output, options.output_keep_prob), all.state};
  };
  return cell;
}

}  // namespace detail

namespace rnn {

/// Cells on top of each other. `Layers` is a vector of one kind, whose state is a vector, or a tuple of several, whose
/// state is a tuple.
template <class Layers> class MultiRNNCell : public RNNCell<MultiRNNCell<Layers>> {
 public:
  /// Stacks the cells of a vector or a tuple, the lowest first.
  explicit MultiRNNCell(Layers cells) : RNNCell<MultiRNNCell>("multi_rnn_cell"), cells_(std::move(cells)) {
    if constexpr (!is_tuple) {
      if (cells_.empty()) detail::fail("a MultiRNNCell needs at least one cell");
    }
  }
  /// Stacks cells of one kind, the lowest first.
  template <Cell C> explicit MultiRNNCell(std::initializer_list<C> cells) : MultiRNNCell(Layers(cells)) {}
  /// Stacks cells of any kinds, the lowest first.
  template <Cell... Cs>
    requires(sizeof...(Cs) > 1)
  explicit MultiRNNCell(Cs... cells) : MultiRNNCell(Layers{std::move(cells)...}) {}

  /// The widths of each layer's state.
  auto state_size() const {
    return for_each_layer([](const auto& cell) { return cell.state_size(); });
  }
  /// The width of the top layer's output.
  Dim output_size() const {
    return detail::leaves_of<Dim>(for_each_layer([](const auto& cell) { return cell.output_size(); })).back();
  }

 private:
  friend detail::Cells;
  static constexpr bool is_tuple = requires { std::tuple_size<Layers>::value; };

  template <class Function> auto for_each_layer(const Function& function) const {
    if constexpr (is_tuple) {
      return std::apply([&](const auto&... cell) { return std::tuple<decltype(function(cell))...>{function(cell)...}; },
                        cells_);
    } else {
      std::vector<decltype(function(cells_[0]))> results;
      for (const auto& cell : cells_) results.push_back(function(cell));
      return results;
    }
  }

  template <class T> detail::FlatCell<T> flat() const {
    std::vector<detail::FlatCell<T>> layers;
    for_each_layer([&](const auto& cell) { return layers.push_back(detail::Cells::flatten<T>(cell)), 0; });
    return detail::stacked(layers);
  }

  Layers cells_;
};

template <Cell C> MultiRNNCell(std::initializer_list<C>) -> MultiRNNCell<std::vector<C>>;
template <Cell First, Cell Second, Cell... Rest>
MultiRNNCell(First, Second, Rest...) -> MultiRNNCell<std::tuple<First, Second, Rest...>>;

/// A cell with dropout on its input, output or state, with new noise in each step.
template <Cell Inner> class DropoutWrapper : public RNNCell<DropoutWrapper<Inner>> {
 public:
  /// Wraps `cell` in the dropout that `options` ask for.
  explicit DropoutWrapper(Inner cell, DropoutWrapperOptions options = {})
      : RNNCell<DropoutWrapper>(""), cell_(std::move(cell)), options_(std::move(options)) {}

  /// The widths of the inner cell's state.
  auto state_size() const { return cell_.state_size(); }
  /// The width of the inner cell's output.
  Dim output_size() const { return cell_.output_size(); }

 private:
  friend detail::Cells;

  template <class T> detail::FlatCell<T> flat() const {
    return detail::with_dropout(detail::Cells::flatten<T>(cell_), options_, seeds_);
  }

  Inner cell_;
  DropoutWrapperOptions options_;
  mutable detail::DropoutSeeds seeds_;
};

/// A cell whose kind is chosen at run time, for one dtype. Its state is a vector of all the tensors of that cell's.
template <Floating T> class AnyCell : public RNNCell<AnyCell<T>> {
 public:
  /// Holds a copy of `cell`.
  template <Cell C>
    requires(!std::same_as<C, AnyCell>)
  AnyCell(C cell)
      : RNNCell<AnyCell>(""), flatten_([cell = std::move(cell)] { return detail::Cells::flatten<T>(cell); }) {}

  /// The widths of the state.
  std::vector<Dim> state_size() const { return flatten_().sizes; }

 private:
  friend detail::Cells;

  template <std::same_as<T>> detail::FlatCell<T> flat() const { return flatten_(); }

  std::function<detail::FlatCell<T>()> flatten_;
};

}  // namespace rnn
}  // namespace weft
