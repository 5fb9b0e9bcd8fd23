#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/graph_builder.hpp"
#include "weft/graph_def/import.hpp"
#include "weft/model/dry_run.hpp"

namespace weft {

namespace detail::tensorflow {

/// A GraphDef has no values for its variables. As in TensorFlow they join no collection, and the file's ops set them.
inline Operand unset_variable(const NodeDef& node, const std::string& name, Location where) {
  require_known_attributes(node);
  const Placeholder value{attribute<DType>(node, "dtype"), attribute<Shape>(node, "shape")};
  if (value.dtype == DType::string) fail<UnimplementedError>("weft has no variables of strings");
  const auto initial_value = [&] { return add_node(default_store(), op_for(value), {}, {"unset", where}).output(); };
  const Edge variable =
      add_variable(default_store(), initial_value, {.trainable = false, .collections = {}}, {name + '/', where});
  return variable_operand(node, variable, true);
}

class GraphImporter {
 public:
  /// Checks all that needs no graph.
  GraphImporter(const GraphDef& def, const OpTable& ops, const ImportOptions& options, Location where)
      : options_(options), where_(where), plan_(def, ops, options.limits) {
    for (const auto& [name, tensor] : options.input_map) plan_.replace(name);
    if (options.outputs.empty() && !options.outputs.is_all())
      fail("`outputs` is empty; leave it out to import all (at ", where, ")");
    std::vector<TensorRef> outputs;
    for (const std::string& name : options.outputs) outputs.push_back(plan_.graph.wiring.find_tensor(name, "outputs"));
    Positions all;
    for (std::size_t node = 0; outputs.empty() && node < def.node.size(); ++node) {
      if (!is_unused_input(def.node[node])) all.push_back(node);
    }
    plan_.make(std::move(outputs), std::move(all));
  }

  std::vector<AnyTensor> run() {
    const Replacements replacements = replacements_of(options_.input_map, where_);
    dry_run(replacements, where_, [&](const Replacements& stand_ins) {
      build(options_.name.empty() ? "" : scoped_name(default_store(), options_.name, where_) + '/', stand_ins);
    });
    GraphStore& graph = default_store();
    const NamePrefix prefix =
        options_.name.empty() ? Scoped<NamePrefix>::current(&graph) : open_scope(graph, {options_.name, where_});
    for (const std::size_t node : GraphBuilder::named_nodes(plan_.graph)) {
      if (const Node* taken = graph.find(prefix.text + plan_.graph.wiring[node].def->name))
        fail<AlreadyExistsError>("the graph already has a node '", taken->name, "'; import under another name");
    }
    return build(prefix.text, replacements);
  }

 private:
  std::vector<AnyTensor> build(const std::string& prefix, const Replacements& replacements) {
    const auto stored = [&](std::size_t position) -> std::optional<Operand> {
      const WiredNode& node = plan_.graph.wiring[position];
      if (node.kind != OpKind::variable) return std::nullopt;
      return unset_variable(*node.def, prefix + node.def->name, where_);
    };
    const GraphBuilder built(plan_, loop_types_, replacements, {prefix, stored, true, where_});
    std::vector<AnyTensor> outputs;
    for (const TensorRef output : plan_.graph.body.results) outputs.push_back(Handles::wrap(built.tensor(output)));
    return outputs;
  }

  const ImportOptions& options_;
  Location where_;
  ImportPlan plan_;
  LoopTypes loop_types_;
};

}  // namespace detail::tensorflow

WEFT_MODELS_INLINE std::vector<AnyTensor> import_graph_def(const GraphDef& graph_def, const OpTable& ops,
                                                           const ImportOptions& options, Location where) {
  return detail::tensorflow::GraphImporter(graph_def, ops, options, where).run();
}

}  // namespace weft
