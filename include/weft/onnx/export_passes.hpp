#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/onnx/export_graph.hpp"

// What happens to a translated graph before it is written.
namespace weft::detail::to_onnx {

/// Drops the nodes whose outputs have no uses, and counts the uses by the others.
inline void prune(Block& block) {
  for (const Value output : block.outputs) ++output->uses;
  std::vector<Instruction> kept;
  for (auto node = block.instructions.rbegin(); node != block.instructions.rend(); ++node) {
    const auto is_needed = [](Value output) { return output->uses > 0 && !output->weight; };
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_needed)) continue;
    for (const Value input : node->inputs) {
      if (input.is_given()) ++input->uses;
    }
    for (const auto& [name, body] : node->bodies) prune(*body);
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  block.instructions = std::move(kept);
}

inline void prune(OnnxGraph& graph) {
  for (ValueInfo& value : graph.values) value.uses = 0;
  prune(graph.main);
}

/// Merges a node into the one that computes its first input, where nothing else reads that: the bias of a convolution
/// or a product, and the Identity that names an output.
inline void merge_into_producers(Block& block) {
  std::unordered_map<const ValueInfo*, const Instruction*> producers;
  for (Instruction& node : block.instructions) {
    for (const auto& [name, body] : node.bodies) merge_into_producers(*body);
    const auto found = node.inputs.empty() ? producers.end() : producers.find(node.inputs[0].info);
    if (found != producers.end() && node.inputs[0]->uses == 1 && node.refused == nullptr) {
      Instruction merged = *found->second;
      const bool takes_bias = merged.type == "Conv" || merged.type == "ConvTranspose" || merged.type == "Gemm";
      const bool adds_bias = node.bias.is_given() && takes_bias && merged.inputs.size() == 2;
      if (adds_bias) merged.inputs.push_back(node.bias);
      merged.outputs = node.outputs;
      if (adds_bias || (node.type == "Identity" && node.inputs.size() == 1)) node = std::move(merged);
    }
    if (node.outputs.size() == 1) producers[node.outputs[0].info] = &node;
  }
}

/// Stores a filter in ONNX's order of axes, unless something reads it in its own.
inline void store_rearranged_weights(OnnxGraph& graph) {
  for (const auto& [original, transposed, result, perm] : graph.rearranged) {
    const bool is_only_use = original->uses == 1 && (transposed.info == result.info || transposed->uses == 1);
    if (!is_only_use || result->uses == 0 || !original->weight) continue;
    Weight stored = *original->weight;
    stored.perm = perm;
    result->weight = std::move(stored);
    result->name = original->name;
  }
}

inline void simplify(OnnxGraph& graph) {
  prune(graph);
  store_rearranged_weights(graph);
  prune(graph);
  merge_into_producers(graph.main);
  prune(graph);
}

inline void collect_refused(const Block& block, std::vector<const Instruction*>& refused) {
  for (const Instruction& node : block.instructions) {
    if (node.refused != nullptr) refused.push_back(&node);
    for (const auto& [name, body] : node.bodies) collect_refused(*body, refused);
  }
}

/// Throws one error for all that the outputs need and that has no translation.
inline void require_exportable(const OnnxGraph& graph) {
  std::vector<const Instruction*> refused;
  collect_refused(graph.main, refused);
  std::vector<std::string> placeholders;
  std::map<std::pair<std::string, std::string>, const Node*> first_nodes;
  for (const Instruction* each : refused) {
    if (each->refused->traits().must_be_fed) {
      placeholders.push_back(concat("'", each->refused->name, "'"));
    } else {
      first_nodes.emplace(std::pair(each->type, each->reason), each->refused);
    }
  }
  if (!placeholders.empty())
    fail("the outputs depend on the placeholder ", comma_separated(placeholders),
         "; list it in `inputs` or `constants`");
  std::string list;
  for (const auto& [op, node] : first_nodes) {
    list += concat(list.empty() ? "" : "; ", op.first, " '", node->name, "' (built at ", node->location, ")",
                   op.second.empty() ? "" : ", since ", op.second);
  }
  if (!list.empty()) fail<UnimplementedError>("these ops cannot be written in ONNX's: ", list);
}

}  // namespace weft::detail::to_onnx
