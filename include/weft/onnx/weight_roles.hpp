#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "weft/model/builder.hpp"
#include "weft/onnx/message.hpp"

namespace weft::detail::onnx {

/// ONNX does not say which stored tensors are weights, so this tells from how they are read.
class WeightRoles {
 public:
  explicit WeightRoles(const ModelProto& model) : model_(model) {
    add_graph(model.graph, roles_);
    for (const auto* list : {&model.graph.inputs, &model.graph.values}) {
      for (const ValueInfo& value : *list) {
        if (list == &model.graph.values || !value.torch_kind.empty()) torch_kinds_[value.name] = value.torch_kind;
      }
    }
    add_folded_tensors(model.graph);
  }

  Role of(const std::string& name, const Shape& shape) const {
    const Role as_read = role_in(roles_, name);
    const auto described = torch_kinds_.find(name);
    if (described != torch_kinds_.end() && !described->second.empty())
      return described->second == "PARAMETER" ? as_read : std::min(as_read, Role::statistic);
    if (was_constant_node(name)) return Role::fixed;
    // Most exporters store epsilons and factors as they do weights, and training those would wreck the model.
    // PyTorch's older one describes no initializer, and names only its parameters as a module does.
    const bool is_parameter =
        described == torch_kinds_.end() &&
        (model_.producer == "pytorch" ? is_attribute_path(name)
                                      : model_.producer == "weft" && name.find("::") == std::string::npos);
    // tf2onnx gives an epsilon axes of size 1 when it moves a transpose past it.
    const bool is_number = shape.rank() == 0 || (shape.num_elements() == 1 && under_roots_.contains(name));
    return !is_number || is_parameter ? as_read : Role::fixed;
  }

 private:
  using Roles = std::map<std::string_view, Role>;

  /// Simplifiers turn PyTorch's Constant nodes into initializers, named like "/head/Constant_9_output_0".
  static bool was_constant_node(std::string_view name) {
    if (!name.starts_with('/') || !name.ends_with("_output_0")) return false;
    return name.substr(name.rfind('/')).starts_with("/Constant");
  }

  /// Whether it could be a name such as "head.scale", and is none of those that PyTorch gives a node's result.
  static bool is_attribute_path(std::string_view name) {
    return name.find_first_of("/:") == std::string_view::npos &&
           name.find_first_not_of("0123456789") != std::string_view::npos;
  }

  /// The texts that stand between `opening` and the next quote.
  static std::set<std::string_view> quoted_in(std::string_view rest, std::string_view opening) {
    std::set<std::string_view> found;
    for (std::size_t at = rest.find(opening); at != std::string_view::npos; at = rest.find(opening)) {
      rest.remove_prefix(at + opening.size());
      const std::string_view text = rest.substr(0, rest.find('\''));
      found.insert(text);
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    }
    return found;
  }

  /// What PyTorch's optimizer computed from no parameter, such as the frequencies of rotary positions, is no weight.
  void add_folded_tensors(const GraphProto& graph) {
    const std::set<std::string_view> parameters = quoted_in(graph.torch_signature, ": PARAMETER target='");
    if (parameters.empty()) return;
    for (const ValueInfo& value : graph.values) {
      if (value.folded_from.empty() || !value.torch_kind.empty()) continue;
      const auto is_parameter = [&](std::string_view source) { return parameters.contains(source); };
      const bool is_weight = std::ranges::any_of(quoted_in(value.folded_from, "'"), is_parameter);
      if (!is_weight) torch_kinds_[value.name] = "BUFFER";
    }
  }

  static Role role_in(const Roles& roles, std::string_view name) {
    const auto found = roles.find(name);
    return found == roles.end() ? Role::fixed : found->second;
  }

  /// The role that the position among the inputs of a standard op gives.
  static Role role_at(const std::string& op, std::size_t position) {
    static const std::map<std::string_view, std::size_t> first_setting{{"Clip", 1},
                                                                       {"DequantizeLinear", 1},
                                                                       {"Dropout", 1},
                                                                       {"NonMaxSuppression", 2},
                                                                       {"OneHot", 0},
                                                                       {"Pad", 1},
                                                                       {"Pow", 1},
                                                                       {"Range", 0},
                                                                       {"QuantizeLinear", 1},
                                                                       {"Resize", 1},
                                                                       {"Upsample", 1},
                                                                       {"RotaryEmbedding", 1},
                                                                       {"STFT", 1},
                                                                       {"NegativeLogLikelihoodLoss", 2},
                                                                       {"SoftmaxCrossEntropyLoss", 2},
                                                                       {"Shape", 0},
                                                                       {"Size", 0}};
    if (op == "BatchNormalization" && position >= 3) return Role::statistic;
    if ((op == "Attention" && position == 3) || (op == "CastLike" && position == 1)) return Role::fixed;
    const auto found = first_setting.find(op);
    return found != first_setting.end() && position >= found->second ? Role::fixed : Role::trained;
  }

  /// Readers come later in a file than what they read, so going backwards finds their roles first.
  void add_graph(const GraphProto& graph, Roles& roles) {
    const auto note = [&](std::string_view name, Role role) { roles[name] = std::max(role_in(roles, name), role); };
    for (const ValueInfo& output : graph.outputs) note(output.name, Role::trained);
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
      for (const auto& [key, attribute] : node->attributes) {
        if (attribute.g != nullptr) add_graph(*attribute.g, roles);
      }
      const std::string key = node->op.key();
      if (key == "Sqrt" || (key == "Add" && !node->outputs.empty() && under_roots_.contains(node->outputs[0])))
        under_roots_.insert(node->inputs.begin(), node->inputs.end());
      const auto function = model_.functions.find(key);
      for (std::size_t i = 0; i < node->inputs.size(); ++i) {
        const bool passes_on = i == 0 && (key == "Identity" || key == "Cast" || key == "CastLike");
        note(node->inputs[i], function != model_.functions.end()    ? role_of_parameter(function->second, i)
                              : passes_on && !node->outputs.empty() ? role_in(roles, node->outputs[0])
                                                                    : role_at(key, i));
      }
    }
  }

  Role role_of_parameter(const FunctionProto& function, std::size_t position) {
    const auto [entry, is_new] = functions_.try_emplace(&function);
    // Only the functions that the outputs need have been checked for their depth.
    constexpr int most_depth = 100;
    if (is_new && ++depth_ <= most_depth) add_graph(function.body, entry->second);
    if (is_new) --depth_;
    return position < function.body.inputs.size() ? role_in(entry->second, function.body.inputs[position].name)
                                                  : Role::fixed;
  }

  const ModelProto& model_;
  Roles roles_;
  std::map<const FunctionProto*, Roles> functions_;
  std::map<std::string_view, std::string_view> torch_kinds_;
  /// What a square root is taken of, and the terms of such a sum.
  std::set<std::string_view> under_roots_;
  int depth_ = 0;
};

}  // namespace weft::detail::onnx
