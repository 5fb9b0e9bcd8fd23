#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/arrays/torch_layers.hpp"
#include "weft/io/encoding/bytes.hpp"

namespace weft {
namespace io {

/// The keyword arguments of `TorchLayout::linear`.
struct TorchLinearOptions {
  /// The channels of an image that is flattened into this layer, since PyTorch has them first and weft last.
  std::optional<Dim> flattened_channels{};
};

/// The keyword arguments of `TorchLayout::conv`.
struct TorchConvOptions {
  /// The factor of a `PixelShuffle` after this layer, where weft's model has `subpixel_conv2d` or `depth_to_space`.
  std::optional<Dim> pixel_shuffle{};
};

/// The keyword arguments of `TorchLayout::depthwise_conv`.
struct TorchDepthwiseOptions {
  /// PyTorch's `out_channels` divided by its `in_channels`.
  Dim depth_multiplier = 1;
};

/// The keyword arguments of `TorchLayout::lstm`.
struct TorchLSTMOptions {
  /// The end of PyTorch's names: "_l1" for a second layer, "_l0_reverse" for the other direction, "" for a cell.
  std::string suffix = "_l0";
  /// That of weft's cell.
  double forget_bias = 1;
  /// That of PyTorch's module. If false no biases are written, and it is an error if weft's cell has learned some.
  bool bias = true;
};

/// The keyword arguments of `TorchLayout::gru`.
struct TorchGRUOptions {
  /// As for an LSTM.
  std::string suffix = "_l0";
  /// As for an LSTM.
  bool bias = true;
};

/// A conversion of one tensor.
using ArrayTransform = std::function<AnyArray(const AnyArray&)>;
/// A conversion of some tensors to some others.
using ArraysTransform = std::function<std::vector<AnyArray>(const std::vector<AnyArray>&)>;

}  // namespace io

namespace detail {

/// What a layout assumes of the layer in a variable scope, which a save or a restore checks against the graph.
struct PairedLayer {
  bool states_flattened_channels = false, states_pixel_shuffle = false;
  std::optional<double> forget_bias{};
};

/// By the start of the names of their variables.
using PairedLayers = std::map<std::string, PairedLayer>;

}  // namespace detail

namespace io {

/// Pairs the modules of a PyTorch model with the variable scopes of a weft model, and converts weights both ways.
class TorchLayout {
 public:
  /// One tensor, such as an embedding, that only has another name.
  TorchLayout& rename(const std::string& torch_name, const std::string& name) {
    return add("", "", [=](Layer& layer) {
      layer.put(layer.to_torch ? torch_name : name, layer.take(layer.to_torch ? name : torch_name));
    });
  }

  /// One tensor that functions of your own convert. Without `to_torch`, converting that way is an error.
  TorchLayout& transform(const std::string& torch_name, const std::string& name, const ArrayTransform& from_torch,
                         const ArrayTransform& to_torch = {}) {
    const auto on_lists = [](const ArrayTransform& function) -> ArraysTransform {
      if (!function) return {};
      return [function](const std::vector<AnyArray>& arrays) {
        std::vector<AnyArray> results;
        results.push_back(function(arrays[0]));
        return results;
      };
    };
    return transform_many({torch_name}, {name}, on_lists(from_torch), on_lists(to_torch));
  }

  /// `transform` for tensors that are split or joined. The functions take and give them in the order of their names.
  TorchLayout& transform_many(const std::vector<std::string>& torch_names, const std::vector<std::string>& names,
                              const ArraysTransform& from_torch, const ArraysTransform& to_torch = {}) {
    if (torch_names.empty() || names.empty()) detail::fail("a transform needs at least one name on each side");
    return add("", "", [=](Layer& layer) {
      layer.to_torch ? detail::transfer_by(layer, to_torch, names, torch_names)
                     : detail::transfer_by(layer, from_torch, torch_names, names);
    });
  }

  /// `nn.Linear` and a dense layer.
  TorchLayout& linear(const std::string& module, const std::string& scope, const TorchLinearOptions& options = {}) {
    return add(module, scope, {.states_flattened_channels = options.flattened_channels.has_value()},
               [=](Layer& layer) { detail::transfer_linear(layer, options.flattened_channels.value_or(1)); });
  }

  /// `nn.Conv1d`, `nn.Conv2d`, `nn.Conv3d` or a transposed one, and the like layer.
  TorchLayout& conv(const std::string& module, const std::string& scope, const TorchConvOptions& options = {}) {
    return add(module, scope, {.states_pixel_shuffle = options.pixel_shuffle.has_value()},
               [=](Layer& layer) { detail::transfer_convolution(layer, options.pixel_shuffle.value_or(1)); });
  }

  /// `nn.Conv1d` or `nn.Conv2d` with as many `groups` as input channels, and the like depthwise layer.
  TorchLayout& depthwise_conv(const std::string& module, const std::string& scope,
                              const TorchDepthwiseOptions& options = {}) {
    return add(module, scope, {}, [=](Layer& layer) { detail::transfer_depthwise(layer, options.depth_multiplier); });
  }

  /// `nn.MultiheadAttention` and `layers::multi_head_attention`.
  TorchLayout& attention(const std::string& module, const std::string& scope) {
    add(module, scope, &detail::transfer_attention_inputs);
    const Prefixes prefixes(module, scope);
    for (const char* part : detail::attention_inputs) layers_[prefixes.scope + part] = {};
    return linear(prefixes.module + "out_proj", prefixes.scope + "output");
  }

  /// `nn.BatchNorm*`, `nn.LayerNorm`, `nn.GroupNorm` or `nn.RMSNorm`, and the like layer.
  TorchLayout& norm(const std::string& module, const std::string& scope) {
    return add(module, scope, {}, &detail::transfer_normalization);
  }

  /// One layer and direction of `nn.LSTM`, and an LSTM cell with no peepholes or projection.
  TorchLayout& lstm(const std::string& module, const std::string& scope, const TorchLSTMOptions& options = {}) {
    return add(module, scope, {.forget_bias = options.forget_bias},
               [=](Layer& layer) { detail::transfer_lstm(layer, options.suffix, options.forget_bias, options.bias); });
  }

  /// One layer and direction of `nn.GRU`, and a GRU cell with `reset_after`.
  TorchLayout& gru(const std::string& module, const std::string& scope, const TorchGRUOptions& options = {}) {
    return add(module, scope, {}, [=](Layer& layer) { detail::transfer_gru(layer, options.suffix, options.bias); });
  }

  /// All pairs of the layout of a block, whose names start from this module and this scope. Either may be empty.
  TorchLayout& include(const std::string& module, const std::string& scope, TorchLayout block) {
    const Prefixes prefixes(module, scope);
    for (const auto& [prefix, layer] : block.layers_) layers_[prefixes.scope + prefix] = layer;
    return add(
        [prefixes, block = std::move(block)](detail::ArraySource& from, detail::ArraySource& to, bool is_to_torch) {
          const std::string& prefix = prefixes.of_source(is_to_torch);
          detail::ArraySource inner =
              from.extract_if([&](const std::string& name) { return name.starts_with(prefix); }, prefix.size());
          to.merge(detail::with_place(detail::concat("in '", prefix, "'"),
                                      [&] { return block.convert_paired(inner, is_to_torch); }),
                   prefixes.of_source(!is_to_torch));
          from.merge(std::move(inner), prefix);
        });
  }

  /// A further layout that converts the results of this one: what this calls weft's names, `next` calls PyTorch's.
  /// Pairs that are added afterwards stand beside `next`.
  TorchLayout& then(TorchLayout next) {
    stages_.emplace_back();
    return include("", "", std::move(next));
  }

  /// Whether nothing is paired.
  bool empty() const { return stages_.empty(); }

  /// A `state_dict` in weft's names and layouts. Tensors that are not paired stay as they are.
  NamedArrays from_torch(NamedArrays tensors) const {
    return converted(*this, detail::ArraySource(std::move(tensors)), false).take_all();
  }

  /// weft's weights as a `state_dict`. Tensors that are not paired stay as they are.
  NamedArrays to_torch(NamedArrays tensors) const {
    return converted(*this, detail::ArraySource(std::move(tensors)), true).take_all();
  }

 private:
  using Layer = detail::LayerTransfer;
  using Prefixes = detail::LayerPrefixes;

  /// Takes its arrays from one set, and puts what becomes of them into another.
  using Pair = std::function<void(detail::ArraySource& from, detail::ArraySource& to, bool is_to_torch)>;

  TorchLayout& add(Pair pair) {
    if (stages_.empty()) stages_.emplace_back();
    stages_.back().push_back(std::move(pair));
    return *this;
  }

  TorchLayout& add(const std::string& module, const std::string& scope, std::function<void(Layer&)> transfer) {
    return add(
        [prefixes = Prefixes(module, scope), transfer = std::move(transfer)](auto& from, auto& to, bool is_to_torch) {
          Layer layer(from, to, prefixes, is_to_torch);
          transfer(layer);
        });
  }

  TorchLayout& add(const std::string& module, const std::string& scope, const detail::PairedLayer& assumed,
                   std::function<void(Layer&)> transfer) {
    layers_[Prefixes(module, scope).scope] = assumed;
    return add(module, scope, std::move(transfer));
  }

  /// Takes the arrays that are paired out of `from`, and gives what becomes of them.
  detail::ArraySource convert_paired(detail::ArraySource& from, bool is_to_torch) const {
    detail::ArraySource results;
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      // A later stage sees the earlier results among the arrays that are left.
      const std::set<std::string> earlier = results.names();
      from.merge(std::exchange(results, {}));
      for (const Pair& pair : stages_[is_to_torch ? stages_.size() - 1 - i : i]) pair(from, results, is_to_torch);
      results.merge(from.extract_if([&](const std::string& name) { return earlier.contains(name); }));
    }
    return results;
  }

  /// All arrays, of which those that are paired are converted.
  friend detail::ArraySource converted(const TorchLayout& layout, detail::ArraySource arrays, bool is_to_torch) {
    arrays.merge(layout.convert_paired(arrays, is_to_torch));
    return arrays;
  }

  friend const detail::PairedLayers& paired_layers(const TorchLayout& layout) { return layout.layers_; }

  /// The pairs of one stage all read what the stages before it left.
  std::vector<std::vector<Pair>> stages_;
  detail::PairedLayers layers_;
};

}  // namespace io
}  // namespace weft

#include "weft/system/restore_macros.hpp"
