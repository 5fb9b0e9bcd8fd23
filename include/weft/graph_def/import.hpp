#pragma once

#include <cstddef>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/core/subset.hpp"
#include "weft/graph/control.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph_def/import_order.hpp"
#include "weft/graph_def/op_table.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/sources.hpp"

namespace weft {

/// The keyword arguments of `import_graph_def`.
struct ImportOptions {
  /// The scope of the new nodes; with none, they have the names that they have in the file.
  std::string name = "import";
  /// Tensors of the graph that take the place of the file's tensors of these names.
  std::map<std::string, AnyTensor> input_map{};
  /// The names of the tensors to return. If they are given, only what they need is imported.
  Subset<std::vector<std::string>> outputs = Subset<std::vector<std::string>>::all();
  io::Limits limits{};
};

namespace detail {

/// Gives one name to several tensors.
struct IdentityN {
  std::vector<DType> dtypes;
  WEFT_ATTRIBUTES(dtypes)
};

class IdentityNOp final : public OpWith<IdentityN> {
 public:
  explicit IdentityNOp(const IdentityN& given) : OpWith(given, "IdentityN", given.dtypes) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shapes = binding.inputs](const Frame& frame) {
      for (std::size_t i = 0; i < shapes.size(); ++i)
        copy_bytes(frame.output<void>(i), frame.input<void>(i), count_of(shapes[i]) * size_of(dtypes[i]));
    }};
  }
  void gradient(Backward& backward) const override {
    for (std::size_t i = 0; i < dtypes.size(); ++i) backward.give(i, backward.upstream_edge(i));
  }
};

class Importer {
 public:
  /// Checks all that needs no graph.
  Importer(const GraphDef& def, const OpTable& ops, const ImportOptions& options, Location where)
      : def_(def), ops_(ops), options_(options), where_(where), names_(def) {
    std::set<InputRef> replaced;
    for (const auto& [name, tensor] : options.input_map) {
      const InputRef mapped = find_tensor(name, "input_map");
      require_usable(*edge_of(tensor, where)->node, default_store());
      replacements_[mapped] = edge_of(tensor, where);
      replaced.insert(mapped);
    }
    if (options.outputs.empty() && !options.outputs.is_all())
      fail("`outputs` is empty; leave it out to import all (at ", where, ")");
    std::vector<std::size_t> roots(options.outputs.empty() ? def.node.size() : 0);
    std::iota(roots.begin(), roots.end(), 0);
    for (const std::string& name : options.outputs) roots.push_back(find_tensor(name, "outputs").node);
    order_ = names_.sorted(roots, replaced);
    require_known_ops();
    if (names_.in_cycle != nullptr) fail("node '", names_.in_cycle->name, "' depends on itself");
  }

  /// Nodes cannot be removed, so whatever can fail fails in a scratch graph first.
  std::vector<AnyTensor> run() const {
    const Graph scratch;
    std::map<InputRef, Edge> stand_ins;
    for (const auto& [ref, edge] : replacements_) {
      OpPtr op = as_constant(*edge->node) != nullptr ? edge->node->op : op_for(Placeholder{edge->dtype, edge->shape});
      stand_ins[ref] = add_node(store_of(scratch), std::move(op), {}, {"weft.mapped_input", where_}).output();
    }
    build(scratch, options_.name.empty() ? "" : scoped_name(store_of(scratch), options_.name, where_) + '/', stand_ins);

    GraphStore& graph = default_store();
    graph.require_not_finalized();
    const NamePrefix prefix =
        options_.name.empty() ? Scoped<NamePrefix>::current(&graph) : open_scope(graph, {options_.name, where_});
    for (const std::size_t at : order_) {
      if (const Node* taken = graph.find(prefix.text + def_.node[at].name))
        fail<AlreadyExistsError>("the graph already has a node '", taken->name, "'; import under another name");
    }
    return build(Graph(graph), prefix.text, replacements_);
  }

 private:
  InputRef find_tensor(const std::string& name, const char* option) const {
    if (name.starts_with('^')) fail("'", option, "' takes tensors, not '", name, "'");
    return names_.find(name, option);
  }

  void require_known_ops() const {
    std::map<std::string_view, std::string_view> unknown;
    for (const std::size_t at : order_) {
      if (!ops_.contains(def_.node[at].op)) unknown.emplace(def_.node[at].op, def_.node[at].name);
    }
    if (unknown.empty()) return;
    std::vector<std::string> listed;
    for (const auto& [op, node] : unknown) listed.push_back(concat("'", op, "' (node '", node, "')"));
    const bool has_variables = unknown.contains("VariableV2") || unknown.contains("VarHandleOp");
    const bool has_images = unknown.contains("DecodeJpeg") || unknown.contains("DecodePng");
    fail<NotFoundError>("the op table has no ", comma_separated(listed),
                        has_variables ? "; freeze the graph first" : "",
                        has_images ? "; image_ops() has the decoders" : "");
  }

  std::vector<AnyTensor> build(const Graph& graph, const std::string& prefix,
                               const std::map<InputRef, Edge>& mapped) const {
    GraphStore& store = store_of(graph);
    const auto as_default = graph.as_default();
    const Scoped<Site> site(&store, {where_});
    // The file's names are set aside, so that no helper node takes one.
    for (const std::size_t at : order_) store.unique_name(prefix + def_.node[at].name);

    ImportState state{options_.limits, def_.producer};
    Nodes built(def_.node.size());
    const auto tensor = [&](InputRef ref) {
      if (ref.index >= built[ref.node]->outputs.size()) {
        fail<NotFoundError>("there is no tensor '", def_.node[ref.node].name, ":", ref.index,
                            "', since weft gives that node ", built[ref.node]->outputs.size(), " outputs");
      }
      return Handles::wrap(built[ref.node]->output(ref.index));
    };
    for (const std::size_t at : order_) {
      const NodeDef& node = def_.node[at];
      with_place(concat("cannot import ", node.op, " '", node.name, "'"), [&] {
        std::vector<AnyTensor> inputs;
        ControlInputs waits = Scoped<ControlInputs>::current(&store);
        for (const std::string& name : node.input) {
          const InputRef ref = names_.find(name, node.name);
          if (ref.index == InputRef::control) waits.nodes.push_back(built[ref.node]);
          if (ref.index != InputRef::control)
            inputs.push_back(mapped.contains(ref) ? Handles::wrap(mapped.at(ref)) : tensor(ref));
        }
        const Scoped<ControlInputs> after(&store, std::move(waits));
        const Scoped<NamePrefix> scope(&store, {concat(prefix, node.name, "/")});
        const ImportedNode imported(node, std::move(inputs), {scope->text, where_}, state);
        const std::size_t first = store.size();
        built[at] = &named(store, edges_of(ops_.at(node.op)(imported).tensors, where_), imported.name());
        for (std::size_t id = first; id < store.size(); ++id)
          take_memory("a node", memory_of(store.node(id)), state.limits);
      });
    }
    for (const auto& [ref, edge] : mapped) {
      if (built[ref.node] != nullptr) require_fit(tensor(ref), edge);
    }
    std::vector<AnyTensor> outputs;
    for (const std::string& name : options_.outputs) outputs.push_back(tensor(names_.find(name, "outputs")));
    return outputs;
  }

  /// A bound on what a node needs while it is imported, in the scratch graph and in the real one.
  static std::uint64_t memory_of(const Node& node) {
    return 4 * (sizeof(Node) + node.name.size() + node.outputs.size() * sizeof node.outputs[0] +
                node.inputs.size() * sizeof(Edge));
  }

  static void require_fit(const AnyTensor& original, Edge replacement) {
    if (original.dtype() == replacement->dtype && original.shape().is_compatible_with(replacement->shape)) return;
    fail("input_map gives ", to_string(replacement->dtype), " of shape ", replacement->shape, " for '", original.name(),
         "', which is ", to_string(original.dtype()), " of shape ", original.shape());
  }

  /// The node whose outputs are the `results`, and whose name is the file's.
  static const Node& named(GraphStore& graph, const Edges& results, Name name) {
    const std::string_view wanted = name.text().substr(0, name.text().size() - 1);
    if (const Node* node = graph.find(wanted)) {
      bool gives_results = node->outputs.size() == results.size();
      for (std::size_t i = 0; gives_results && i < results.size(); ++i) gives_results = results[i] == node->output(i);
      if (!gives_results) fail("its name went to an op that is not its result");
      return *node;
    }
    std::vector<DType> dtypes;
    for (const Edge result : results) dtypes.push_back(result->dtype);
    OpPtr op = results.empty()       ? op_for(NoOp{})
               : results.size() == 1 ? op_for(Identity{dtypes[0]})
                                     : make_op<IdentityNOp>(IdentityN{dtypes});
    return add_node(graph, std::move(op), results, name);
  }

  const GraphDef& def_;
  const OpTable& ops_;
  const ImportOptions& options_;
  Location where_;
  ImportOrder names_;
  std::vector<std::size_t> order_;
  std::map<InputRef, Edge> replacements_;
};

}  // namespace detail

/// Adds a GraphDef's nodes to the default graph, and gives `options.outputs`. If it throws, it has added none.
inline std::vector<AnyTensor> import_graph_def(const GraphDef& graph_def, const OpTable& ops,
                                               const ImportOptions& options = {}, Location where = {}) {
  return detail::Importer(graph_def, ops, options, where).run();
}

}  // namespace weft
