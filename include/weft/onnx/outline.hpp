#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weft/model/missing_ops.hpp"
#include "weft/model/order.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

/// What can be checked of a model before any weight is read: that each name has one source, that nothing depends on
/// itself, that every op is known, and that functions expand to a bounded size. It also orders each graph's nodes.
class Outline {
 public:
  using Names = std::set<std::string_view>;

  struct OfGraph {
    /// Only the nodes that the outputs need.
    BuildOrder::Positions order{};
    /// What it takes from the graphs around it.
    Names captured{};
    /// The initializers and inputs that it reads.
    Names sources{};
    /// With those of its nested graphs and of each call of a function.
    std::uint64_t nodes = 0;
    int depth = 0;
  };

  static constexpr std::uint64_t most_nodes = std::uint64_t{1} << 20;

  /// The model is needed from the tensors that are `replaced` to its `outputs`.
  Outline(const ModelProto& model, const OnnxTable& table, const std::vector<std::string>& outputs,
          const Names& replaced, const io::Limits& limits)
      : model_(model), table_(table), most_depth_(limits.nesting) {
    require_closed(add_graph(model.graph, Names(outputs.begin(), outputs.end()), replaced), "the model");
    missing_.require_none();
  }

  const OfGraph& of(const GraphProto& graph) const { return graphs_.at(&graph); }

 private:
  static void require_closed(const OfGraph& graph, std::string_view what) {
    if (!graph.captured.empty()) fail<NotFoundError>(what, " has no tensor '", *graph.captured.begin(), "'");
  }

  const OfGraph& nested(const GraphProto& graph) {
    if (graphs_.contains(&graph)) return of(graph);
    check_limit("the depth of graphs and functions", ++depth_, most_depth_, "nesting");
    Names outputs;
    for (const ValueInfo& output : graph.outputs) outputs.insert(output.name);
    const OfGraph& outline = add_graph(graph, outputs, {});
    --depth_;
    return outline;
  }

  const OfGraph& called(const FunctionProto& function) {
    const std::string name = concat("function '", function.op.key(), "'");
    if (!open_functions_.insert(&function).second) fail(name, " calls itself");
    const OfGraph& body = nested(function.body);
    require_closed(body, name);
    open_functions_.erase(&function);
    return body;
  }

  const OfGraph& add_graph(const GraphProto& graph, const Names& outputs, const Names& replaced) {
    Names sources = replaced;
    for (const ValueInfo& input : graph.inputs) sources.insert(input.name);
    for (const TensorProto& tensor : graph.initializers) sources.insert(tensor.name);
    std::unordered_map<std::string_view, std::size_t> makers;
    for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
      for (const std::string& name : graph.nodes[at].outputs) {
        if (name.empty() || replaced.contains(name)) continue;
        if (sources.contains(name) || !makers.emplace(name, at).second) fail("two tensors have the name '", name, "'");
      }
    }

    OfGraph outline;
    const auto makers_of = [&](const Names& names) {
      BuildOrder::Positions positions;
      for (const std::string_view name : names) {
        if (const auto maker = makers.find(name); maker != makers.end()) {
          positions.push_back(maker->second);
        } else if (!name.empty()) {
          (sources.contains(name) ? outline.sources : outline.captured).insert(name);
        }
      }
      std::sort(positions.begin(), positions.end());
      return positions;
    };
    const BuildOrder order(graph.nodes.size(), makers_of(outputs),
                           [&](std::size_t at) { return makers_of(reads_of(graph.nodes[at], outline)); });
    if (order.in_cycle) fail("node '", graph.nodes[*order.in_cycle].label(), "' depends on itself");
    outline.order = order.nodes;
    return graphs_[&graph] = std::move(outline);
  }

  /// The names that a node reads, also in its nested graphs. Its size is added to that of its `graph`.
  Names reads_of(const NodeProto& node, OfGraph& graph) {
    Names names(node.inputs.begin(), node.inputs.end());
    const auto contain = [&](const OfGraph& inner) {
      names.insert(inner.captured.begin(), inner.captured.end());
      graph.nodes += inner.nodes;
      graph.depth = std::max(graph.depth, inner.depth + 1);
    };
    const auto contain_graphs = [&](const Attributes& attributes) {
      for (const auto& [key, attribute] : attributes) {
        if (attribute.g != nullptr) contain(nested(*attribute.g));
      }
    };
    contain_graphs(node.attributes);
    const std::string key = node.op.key();
    if (const auto function = model_.functions.find(key); function != model_.functions.end()) {
      contain(called(function->second));
      contain_graphs(function->second.defaults);
    } else if (!table_.contains(key)) {
      missing_.add(key, node.label());
    }
    check_limit("the depth of graphs and functions", graph.depth, most_depth_, "nesting");
    if (++graph.nodes > most_nodes)
      fail<ResourceExhaustedError>("with its functions expanded, the model has over ", most_nodes, " nodes");
    return names;
  }

  const ModelProto& model_;
  const OnnxTable& table_;
  int most_depth_, depth_ = 0;
  MissingOps missing_;
  std::map<const GraphProto*, OfGraph> graphs_;
  std::set<const FunctionProto*> open_functions_;
};

}  // namespace weft::detail::onnx
