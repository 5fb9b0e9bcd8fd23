#pragma once

#include <cstddef>
#include <functional>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/arrays/rearrange.hpp"

// How PyTorch and weft lay out the weights of each kind of layer.
namespace weft::detail {

/// Arrays that are read only when they are taken, so that a file's unused ones take no memory.
struct ArraySource {
  io::AnyArray take(const std::string& name) {
    names.erase(name);
    return read(name);
  }

  /// Those that have not been taken.
  std::set<std::string> names;
  std::function<io::AnyArray(const std::string&)> read;
};

/// Moves one layer's arrays from one set to another.
class LayerTransfer {
 public:
  LayerTransfer(ArraySource& from, io::NamedArrays& to, const std::string& module, const std::string& scope,
                bool is_to_torch)
      : to_torch(is_to_torch), from_(from), to_(to) {
    (to_torch ? to_prefix_ : from_prefix_) = module.empty() ? "" : module + '.';
    (to_torch ? from_prefix_ : to_prefix_) = scope.empty() ? "" : scope + '/';
  }

  bool has(const std::string& name) const { return from_.names.contains(from_prefix_ + name); }

  /// An array that must fit `shape`, and have the dtype of the layer's others.
  io::AnyArray take(const std::string& name, const Shape& shape = Shape::unknown()) {
    last_ = from_prefix_ + name;
    if (!has(name))
      fail<NotFoundError>("there is no tensor '", last_, "' to convert; those left are [", comma_separated(from_.names),
                          "]");
    io::AnyArray array = from_.take(last_);
    require(array.shape().is_compatible_with(shape), concat("of shape ", shape), array);
    require(array.dtype() == dtype_.value_or(array.dtype()) && array.dtype() != DType::string,
            "numbers of the layer's dtype", array);
    dtype_ = array.dtype();
    return array;
  }

  /// PyTorch's recurrent layers may have no biases, but weft's always do.
  io::AnyArray take_or_zeros(const std::string& name, const Shape& shape) {
    return has(name) ? take(name, shape) : io::AnyArray(*dtype_, shape);
  }

  void put(const std::string& name, io::AnyArray array) {
    if (!to_.emplace(to_prefix_ + name, std::move(array)).second) fail("two tensors become '", to_prefix_, name, "'");
  }

  /// Moves an array unchanged, if it is there.
  void pass(const std::string& torch_name, const std::string& name) {
    if (has(to_torch ? name : torch_name)) put(to_torch ? torch_name : name, take(to_torch ? name : torch_name));
  }

  /// Checks the array that was taken last.
  void require(bool condition, const std::string& wanted, const io::AnyArray& array) const {
    if (condition) return;
    fail("tensor '", last_, "' must be ", wanted, ", but is ", to_string(array.dtype()), " of shape ", array.shape());
  }

  const bool to_torch;

 private:
  ArraySource& from_;
  io::NamedArrays& to_;
  std::string from_prefix_, to_prefix_, last_;
  std::optional<DType> dtype_;
};

inline io::AnyArray transposed(const io::AnyArray& matrix) { return with_axes(matrix, {1, 0}); }

/// `[out, channels, pixels]` there, and `[pixels, channels, out]` here.
inline void transfer_linear(LayerTransfer& layer, Dim channels) {
  const io::AnyArray weights = layer.take(layer.to_torch ? "kernel" : "weight", {None, None});
  const Dim rows = weights.shape()[0], columns = weights.shape()[1], inputs = layer.to_torch ? rows : columns;
  layer.require(channels > 0 && inputs % channels == 0, concat("for inputs of ", channels, " channels"), weights);
  const Dim pixels = inputs / channels;
  const Shape split = layer.to_torch ? Shape{pixels, channels, columns} : Shape{rows, channels, pixels};
  layer.put(layer.to_torch ? "weight" : "kernel",
            with_shape(with_axes(with_shape(weights, split), {2, 1, 0}), {columns, rows}));
  layer.pass("bias", "bias");
}

/// `[out, in, window...]` there, and `[window..., in, out]` here. A transposed one swaps `in` and `out` in both.
inline void transfer_convolution(LayerTransfer& layer) {
  const io::AnyArray weights = layer.take(layer.to_torch ? "kernel" : "weight");
  const int rank = weights.shape().rank();
  layer.require(rank >= 3, "of at least 3 axes", weights);
  std::vector<int> order(static_cast<std::size_t>(rank - 2));
  std::iota(order.begin(), order.end(), layer.to_torch ? 0 : 2);
  layer.to_torch ? order.insert(order.begin(), {rank - 1, rank - 2}) : order.insert(order.end(), {1, 0});
  layer.put(layer.to_torch ? "weight" : "kernel", with_axes(weights, order));
  layer.pass("bias", "bias");
}

/// Adds to each element of a vector of floats a function of its position.
template <class Term> io::AnyArray with_added(io::AnyArray vector, const Term& term) {
  const auto add = [&]<class T>(std::span<T> values) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(values[i] + term(i));
  };
  vector.dtype() == DType::float64 ? add(vector.values<double>()) : add(vector.values<float>());
  return vector;
}

/// Two matrices and two biases with the gates i, f, g, o there. Here one of each with i, g, f, o, and the cell adds
/// `forget_bias` when it runs.
inline void transfer_lstm(LayerTransfer& layer, const std::string& suffix, double forget_bias) {
  const auto regated = [](const io::AnyArray& array) { return with_row_blocks(array, {0, 2, 1, 3}); };
  const io::AnyArray first = layer.take(layer.to_torch ? "kernel" : "weight_ih" + suffix, {None, None});
  const Dim gates = first.shape()[layer.to_torch ? 1 : 0], units = gates / 4, inputs = first.shape()[0] - units;
  layer.require(gates % 4 == 0 && inputs >= 0, "the weights of an LSTM", first);
  const auto forget = [&](std::size_t i) { return static_cast<Dim>(i) / units == 1 ? forget_bias : 0; };
  if (layer.to_torch) {
    layer.put("weight_ih" + suffix, regated(transposed(take_rows(first, 0, inputs))));
    layer.put("weight_hh" + suffix, regated(transposed(take_rows(first, inputs, units))));
    layer.put("bias_ih" + suffix, with_added(regated(layer.take("bias", {gates})), forget));
    return layer.put("bias_hh" + suffix, {first.dtype(), {gates}});
  }
  const io::AnyArray recurrent = layer.take("weight_hh" + suffix, {gates, units});
  layer.put("kernel", join_rows({transposed(regated(first)), transposed(regated(recurrent))}));
  const xt::xarray<double> second = layer.take_or_zeros("bias_hh" + suffix, {gates}).as<double>();
  layer.put("bias", regated(with_added(layer.take_or_zeros("bias_ih" + suffix, {gates}),
                                       [&](std::size_t i) { return second.flat(i) - forget(i); })));
}

/// The gates are r, z, n there and z, r, n here, where the two biases are the rows of one.
inline void transfer_gru(LayerTransfer& layer, const std::string& suffix) {
  const auto regated = [](const io::AnyArray& array) { return with_row_blocks(array, {1, 0, 2}); };
  const io::AnyArray first = layer.take(layer.to_torch ? "kernel" : "weight_ih" + suffix, {None, None});
  const Dim gates = first.shape()[layer.to_torch ? 1 : 0], units = gates / 3;
  layer.require(gates % 3 == 0, "the weights of a GRU", first);
  if (layer.to_torch) {
    layer.put("weight_ih" + suffix, regated(transposed(first)));
    layer.put("weight_hh" + suffix, regated(transposed(layer.take("recurrent_kernel", {units, gates}))));
    const io::AnyArray biases = with_shape(layer.take("bias", {2, gates}), {2 * gates});
    layer.put("bias_ih" + suffix, regated(take_rows(biases, 0, gates)));
    return layer.put("bias_hh" + suffix, regated(take_rows(biases, gates, gates)));
  }
  layer.put("kernel", transposed(regated(first)));
  layer.put("recurrent_kernel", transposed(regated(layer.take("weight_hh" + suffix, {gates, units}))));
  const auto bias = [&](const std::string& name) { return regated(layer.take_or_zeros(name + suffix, {gates})); };
  layer.put("bias", with_shape(join_rows({bias("bias_ih"), bias("bias_hh")}), {2, gates}));
}

}  // namespace weft::detail
