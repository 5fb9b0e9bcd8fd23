#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "weft/core/warning.hpp"
#include "weft/graph/walk.hpp"
#include "weft/io/torch_layout.hpp"
#include "weft/ops/depth_to_space.hpp"
#include "weft/ops/last_axis.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/window_ops.hpp"
#include "weft/train/named_variables.hpp"

// Some mistakes in a TorchLayout leave every shape right, and only the results wrong. The graph tells of them.
namespace weft::detail {

/// "dense/" of "dense/kernel".
inline std::string scope_prefix_of(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

/// The paired layer that a variable of this name belongs to, or null. The top level is no layer's own.
inline const PairedLayer* layer_of(const PairedLayers& layers, const std::string& name) {
  const auto found = layers.find(scope_prefix_of(name));
  return found == layers.end() || found->first.empty() ? nullptr : &found->second;
}

class LayoutCheck {
 public:
  LayoutCheck(const PairedLayers& layers, const train::NamedVariables& variables) {
    for (const auto& [name, variable] : variables) {
      if (const PairedLayer* layer = layer_of(layers, name)) paired_[edge_of(variable)->node] = {name, layer};
    }
  }

  void check(const Node& node) const {
    if (const auto* blocks = node.op->as<MoveBlocks>(); blocks != nullptr && blocks->to_space && !is_gradient(node))
      check_pixel_shuffle(node, blocks->block);
    const Paired* weights = node.inputs.size() == 2 ? paired(node.inputs[1]) : nullptr;
    if (weights != nullptr && !is_gradient(node)) {
      if (node.op->is<MatMul>()) check_flattening(node, *weights);
      if (node.op->is<Convolution>()) check_convolution(node, *weights);
    }
    if (node.op->is<Add>()) check_forget_bias(node);
  }

 private:
  struct Paired {
    std::string name;
    const PairedLayer* layer;
  };

  /// A gradient has the model's ops in other roles.
  static bool is_gradient(const Node& node) {
    return node.name.starts_with("gradients") || node.name.find("/gradients") != std::string::npos;
  }

  static bool only_passes_on(const Node& node) {
    return node.op->is<Identity>() || node.op->is<ReadVariable>() || node.op->is<ExpandDims>() ||
           node.op->is<Squeeze>();
  }

  /// The variable of a paired layer that a tensor is, or null.
  const Paired* paired(Edge edge) const {
    while (only_passes_on(*edge->node)) edge = edge->node->inputs[0];
    const auto found = paired_.find(edge->node);
    return found == paired_.end() ? nullptr : &found->second;
  }

  /// The nodes whose channels reach `edge` in the same order, and the first ones that mix or move them.
  static Nodes same_channels_as(Edge edge) {
    return ancestors({edge->node}, [](const Node& node, Nodes& next) {
      const auto* convolution = node.op->as<Convolution>();
      // Group normalization splits the channels, and joins them again.
      const bool regroups = node.op->is<SecondShape>() || node.op->is<ChannelGroups>();
      if (node.traits().elementwise) {
        for (std::size_t i = 0; i < node.inputs.size(); ++i) {
          if (node.op->use(i) == Use::value) next.push_back(node.inputs[i]->node);
        }
      } else if (only_passes_on(node) || regroups || node.op->is<Pool>() ||
                 (convolution != nullptr && convolution->is_depthwise)) {
        next.push_back(node.inputs[0]->node);
      }
    });
  }

  void check_pixel_shuffle(const Node& node, Dim block) const {
    if (node.output()->shape[-1] == 1) return;  // Both orders are then the same.
    for (const Node* source : same_channels_as(node.inputs[0])) {
      const Paired* weights = paired(source->op->is<Convolution>() ? source->inputs[1] : source->output());
      if (weights == nullptr || weights->layer->states_pixel_shuffle) continue;
      fail("'", weights->name, "' leads to depth_to_space '", node.name,
           "', whose channels are not in the order of PyTorch's PixelShuffle. Use nn::pixel_shuffle in its place, or "
           "pair a convolution right before it with {.pixel_shuffle = ",
           block, "}; 1 keeps the order");
    }
  }

  static void check_flattening(const Node& node, const Paired& weights) {
    if (weights.layer->states_flattened_channels) return;
    for (const Node* flat : same_channels_as(node.inputs[0])) {
      if (flat->op->type != "Reshape" || flat->output()->shape.rank() != 2) continue;
      const Shape& images = flat->inputs[0]->shape;
      if (images.rank() < 3 || images[-1] <= 1 || flat->output()->shape[1] == images[-1]) continue;
      for (const Node* source : same_channels_as(flat->inputs[0])) {
        if (!source->op->is<Convolution>()) continue;
        fail("'", weights.name, "' follows a flattened image, whose channels PyTorch has first. Pair it with ",
             "{.flattened_channels = ", images[-1], "}; 1 keeps the order");
      }
    }
  }

  static void check_convolution(const Node& node, const Paired& weights) {
    for (const Node* source : same_channels_as(node.inputs[0])) {
      const auto* blocks = source->op->as<MoveBlocks>();
      if (blocks == nullptr || blocks->to_space || source->inputs[0]->shape[-1] == 1) continue;
      warn(concat("'", weights.name, "' follows space_to_depth '", source->name,
                  "', whose channels are not in the order of PyTorch's PixelUnshuffle; nn::pixel_unshuffle has that"));
    }
    const Convolution& convolution = *node.op->as<Convolution>();
    if (convolution.slide.padding != Padding::same) return;
    const Shape& images = (convolution.role == images_role ? node.output() : node.inputs[0])->shape;
    const Shape& filter = node.inputs[1]->shape;
    const int axes = filter.rank() - 2;
    const Shape strides = convolution.slide.strides.per_axis(axes, "strides");
    const Shape dilations = convolution.slide.dilations.per_axis(axes, "dilations");
    for (int axis = 0; axis < axes; ++axis) {
      const Dim size = images[axis + 1], reach = (filter[axis] - 1) * dilations[axis];
      // The total padding, or for an unknown size what it is at a multiple of the stride.
      const Dim total = reach - (size == None ? strides[axis] - 1 : (size - 1) % strides[axis]);
      if (strides[axis] == 1 || total <= 0 || total % 2 == 0) continue;
      return warn(concat("'", weights.name, "' has a stride and `same` padding, which is uneven and shifts the result ",
                         "against PyTorch's; give the module's own, as in `.padding = ", reach / 2, "`"));
    }
  }

  /// An LSTM cell adds its forget bias as a constant of that name, which is zero for the other gates.
  void check_forget_bias(const Node& node) const {
    const Paired* bias = paired(node.inputs[0]);
    const Node& added = *node.inputs[1]->node;
    const auto* constant = dynamic_cast<const Const*>(added.op.get());
    if (bias == nullptr || !bias->layer->forget_bias || constant == nullptr ||
        added.name.find("forget_bias") == std::string::npos)
      return;
    visit_dtype(added.output()->dtype, floating_dtypes, [&]<class T>(T /*zero*/) {
      const T of_cell = constant->data<T>()[count_of(added.output()->shape) / 2];
      if (of_cell == static_cast<T>(*bias->layer->forget_bias)) return;
      fail("the cell of '", bias->name, "' has a forget_bias of ", of_cell, ", but the layout's is ",
           *bias->layer->forget_bias);
    });
  }

  std::map<const Node*, Paired> paired_;
};

/// Throws if the graph shows that a layout would give wrong results, and warns if it probably would.
inline void require_layout_fits(const PairedLayers& layers, const train::NamedVariables& variables,
                                const Graph& graph) {
  if (layers.empty()) return;
  const LayoutCheck layout(layers, variables);
  const GraphStore& store = store_of(graph);
  for (std::size_t id = 0, count = store.size(); id < count; ++id) layout.check(store.node(id));
}

}  // namespace weft::detail
