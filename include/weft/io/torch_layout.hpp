#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/arrays/torch_layers.hpp"

namespace weft::io {

/// The keyword arguments of `TorchLayout::linear`.
struct TorchLinearOptions {
  /// The channels of an image that is flattened into this layer, since PyTorch has them first and weft last.
  Dim flattened_channels = 1;
};

/// The keyword arguments of `TorchLayout::lstm`.
struct TorchLSTMOptions {
  /// The end of PyTorch's names: "_l1" for a second layer, "_l0_reverse" for the other direction, "" for a cell.
  std::string suffix = "_l0";
  /// That of weft's cell.
  double forget_bias = 1;
};

/// The keyword arguments of `TorchLayout::gru`.
struct TorchGRUOptions {
  /// As for an LSTM.
  std::string suffix = "_l0";
};

/// Pairs the modules of a PyTorch model with the variable scopes of a weft model, and converts weights both ways.
class TorchLayout {
 public:
  /// One tensor, such as an embedding, that only has another name.
  TorchLayout& rename(const std::string& torch_name, const std::string& name) {
    return add("", "", [=](Layer& layer) {
      layer.put(layer.to_torch ? torch_name : name, layer.take(layer.to_torch ? name : torch_name));
    });
  }

  /// `nn.Linear` and a dense layer.
  TorchLayout& linear(std::string module, std::string scope, const TorchLinearOptions& options = {}) {
    return add(std::move(module), std::move(scope),
               [=](Layer& layer) { detail::transfer_linear(layer, options.flattened_channels); });
  }

  /// `nn.Conv1d`, `nn.Conv2d` or `nn.ConvTranspose2d`, and the like layer.
  TorchLayout& conv(std::string module, std::string scope) {
    return add(std::move(module), std::move(scope), &detail::transfer_convolution);
  }

  /// `nn.BatchNorm*` or `nn.LayerNorm`, and the like layer.
  TorchLayout& norm(std::string module, std::string scope) {
    return add(std::move(module), std::move(scope), [](Layer& layer) {
      // Statistics or a scale must be there, so that a wrong name is found out.
      if (!layer.has(layer.to_torch ? "moving_mean" : "running_mean")) {
        layer.put(layer.to_torch ? "weight" : "gamma", layer.take(layer.to_torch ? "gamma" : "weight"));
      }
      layer.pass("weight", "gamma");
      layer.pass("bias", "beta");
      layer.pass("running_mean", "moving_mean");
      layer.pass("running_var", "moving_variance");
    });
  }

  /// One layer and direction of `nn.LSTM`, and an LSTM cell with no peepholes or projection.
  TorchLayout& lstm(std::string module, std::string scope, const TorchLSTMOptions& options = {}) {
    return add(std::move(module), std::move(scope),
               [=](Layer& layer) { detail::transfer_lstm(layer, options.suffix, options.forget_bias); });
  }

  /// One layer and direction of `nn.GRU`, and a GRU cell with `reset_after`.
  TorchLayout& gru(std::string module, std::string scope, const TorchGRUOptions& options = {}) {
    return add(std::move(module), std::move(scope), [=](Layer& layer) { detail::transfer_gru(layer, options.suffix); });
  }

  /// Whether nothing is paired.
  bool empty() const { return pairs_.empty(); }

  /// A `state_dict` in weft's names and layouts. Tensors that are not paired stay as they are.
  NamedArrays from_torch(NamedArrays tensors) const { return converted(std::move(tensors), false); }

  /// weft's weights as a `state_dict`. Tensors that are not paired stay as they are.
  NamedArrays to_torch(NamedArrays tensors) const { return converted(std::move(tensors), true); }

 private:
  using Layer = detail::LayerTransfer;

  struct Pair {
    std::string module, scope;
    std::function<void(Layer&)> transfer;
  };

  TorchLayout& add(std::string module, std::string scope, std::function<void(Layer&)> transfer) {
    pairs_.push_back({std::move(module), std::move(scope), std::move(transfer)});
    return *this;
  }

  /// Converts the arrays that are paired, and leaves the others in `from`.
  friend NamedArrays convert_paired(const TorchLayout& layout, detail::ArraySource& from, bool is_to_torch) {
    NamedArrays to;
    for (const auto& [module, scope, transfer] : layout.pairs_) {
      Layer layer(from, to, module, scope, is_to_torch);
      transfer(layer);
    }
    for (const std::string& name : from.names) {
      if (to.contains(name)) detail::fail("two tensors become '", name, "'");
    }
    return to;
  }

  NamedArrays converted(NamedArrays all, bool is_to_torch) const {
    detail::ArraySource from{{}, [&](const std::string& name) { return std::move(all.extract(name).mapped()); }};
    for (const auto& entry : all) from.names.insert(entry.first);
    NamedArrays to = convert_paired(*this, from, is_to_torch);
    to.merge(all);
    return to;
  }

  std::vector<Pair> pairs_;
};

}  // namespace weft::io
