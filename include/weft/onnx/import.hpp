#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/model/builder.hpp"
#include "weft/onnx/input_counts.hpp"
#include "weft/onnx/outline.hpp"
#include "weft/onnx/weight_roles.hpp"

namespace weft::detail::onnx {

/// The opsets of the standard domain whose ops the table follows. Most ops of older ones mean the same, and those that
/// do not have attributes that no row understands.
inline constexpr std::int64_t newest_opset = 29;

/// A file that has been parsed and checked, for the outputs that the options name.
struct OnnxFile {
  OnnxFile(const std::string& path, const ModelOptions& options, const OnnxTable& its_table)
      : table(its_table),
        limits(options.limits),
        model(ModelParser(limits).model(WireFile(path, limits))),
        outputs(output_names(options)),
        replaced(replaced_names(options)),
        outline(model, table, outputs, names_of(replaced), limits),
        roles(model),
        tensors(path, limits) {}

  const OnnxTable& table;
  /// What is left of them.
  io::Limits limits;
  ModelProto model;
  std::vector<std::string> outputs;
  /// For each replaced tensor, how `input_map` spells it.
  std::map<std::string, std::string> replaced;
  Outline outline;
  WeightRoles roles;
  TensorReader tensors;
  /// Whether it cannot be imported unless each declared rank is taken as true.
  bool needs_declared_ranks = false;

 private:
  std::string spelled_in_file(const std::string& name) const {
    const GraphProto& graph = model.graph;
    for (const std::string& spelling : {name, other_spelling(name)}) {
      const auto is_named = [&](const auto& part) { return part.name == spelling; };
      const auto makes = [&](const NodeProto& node) { return std::ranges::count(node.outputs, spelling) != 0; };
      if (!spelling.empty() &&
          (std::ranges::any_of(graph.inputs, is_named) || std::ranges::any_of(graph.initializers, is_named) ||
           std::ranges::any_of(graph.nodes, makes)))
        return spelling;
    }
    std::vector<std::string> known;
    known.reserve(graph.outputs.size());
    for (const ValueInfo& output : graph.outputs) known.push_back(concat("'", output.name, "'"));
    fail<NotFoundError>("the model has no tensor '", name, "'; its outputs are ", comma_separated(known));
  }

  std::vector<std::string> output_names(const ModelOptions& options) const {
    if (!options.signature.empty()) fail("only a SavedModel has signatures");
    std::vector<std::string> names;
    for (const std::string& name : options.outputs) names.push_back(spelled_in_file(name));
    if (!names.empty()) return names;
    for (const ValueInfo& output : model.graph.outputs) names.push_back(output.name);
    return names;
  }

  std::map<std::string, std::string> replaced_names(const ModelOptions& options) const {
    std::map<std::string, std::string> names;
    for (const auto& [name, tensor] : options.input_map) names[spelled_in_file(name)] = name;
    return names;
  }

  static Outline::Names names_of(const std::map<std::string, std::string>& map) {
    Outline::Names names;
    for (const auto& [name, spelling] : map) names.insert(name);
    return names;
  }
};

/// Adds a file's nodes to the default graph.
class Importer {
 public:
  Importer(OnnxFile& file, ModelBuilder& builder)
      : file_(file), builder_(builder), state_{file.tensors, file.model.producer}, limits_(builder.options().limits) {}

  void run() {
    const GraphProto& graph = file_.model.graph;
    Scope scope{.outer = nullptr, .opsets = file_.model.opsets, .arguments = {}};
    for (const auto& [name, spelling] : file_.replaced) scope.values[name] = builder_.replacements().at(spelling);
    for (const auto* list : {&graph.inputs, &graph.values}) {
      for (const ValueInfo& value : *list) {
        if (file_.replaced.contains(value.name) && value.kind == "tensor")
          require_fit(scope.find(value.name).edge(), value.name, dtype_for(value.type), value.shape);
      }
    }
    add_initializers(graph, scope);
    add_inputs(graph, scope);
    add_nodes(graph, scope);
    for (std::size_t i = 0; i < file_.outputs.size(); ++i) {
      const std::string& name = file_.outputs[i];
      const Value output = scope.find(name);
      if (!is_tensor(output)) fail<UnimplementedError>("its output '", name, "' is not a tensor");
      builder_.add_output(builder_.options().outputs.is_all() ? name : builder_.options().outputs[i], output.edge());
    }
    for (const auto& [name, value] : scope.values) {
      if (is_tensor(value)) builder_.add_tensor(std::string(name), value.edge());
    }
  }

  bool has_doubted_rank() const { return has_doubted_rank_; }

 private:
  /// The names of one graph or one call of a function.
  struct Scope {
    Value find(std::string_view name) const {
      for (const Scope* scope = this; scope != nullptr && !name.empty(); scope = scope->outer) {
        if (const auto found = scope->values.find(name); found != scope->values.end()) return found->second;
      }
      return {};
    }

    const Scope* outer;
    const Opsets& opsets;
    /// The attributes that the innermost function was called with.
    OnnxNode::AttributeMap arguments;
    std::map<std::string_view, Value> values{};
  };

  static bool is_tensor(const Value& value) { return value.has_value() && value.dtype() != DType::variant; }

  /// An input that also has an initializer is a weight. One that no output needs may still be fed.
  void add_inputs(const GraphProto& graph, Scope& scope) {
    Outline::Names stored;
    for (const TensorProto& tensor : graph.initializers) stored.insert(tensor.name);
    for (const ValueInfo& input : graph.inputs) {
      if (stored.contains(input.name) || scope.values.contains(input.name)) continue;
      if (input.kind != "tensor" && !file_.outline.of(graph).sources.contains(input.name)) continue;
      const Edge placeholder = with_place(concat("input '", input.name, "'"), [&] {
        if (input.kind != "tensor")
          fail<UnimplementedError>("weft feeds only tensors, and this is of the kind '", input.kind, "'");
        const OpPtr op = op_for(Placeholder{dtype_for(input.type), input.shape});
        return add_node(default_store(), op, {}, node_name_for(input.name)).output();
      });
      scope.values[input.name] = placeholder;
      builder_.add_input(input.name, placeholder);
    }
  }

  Edge weight(const std::string& name, const TensorReader::Loaded& loaded) {
    const Edge edge = builder_.weight(name, loaded.constant, file_.roles.of(name, loaded.constant->infer({})[0]));
    state_.stored_types[edge] = loaded.type;
    stored_[edge] = &loaded;
    return edge;
  }

  void add_initializers(const GraphProto& graph, Scope& scope) {
    for (const TensorProto& tensor : graph.initializers) {
      if (file_.outline.of(graph).sources.contains(tensor.name) && !scope.values.contains(tensor.name))
        scope.values[tensor.name] = weight(tensor.name, file_.tensors.load(tensor));
    }
  }

  void add_nodes(const GraphProto& graph, Scope& scope) {
    std::unordered_map<std::string_view, int> ranks;
    for (const auto* list : {&graph.values, &graph.outputs}) {
      for (const ValueInfo& value : *list) {
        if (value.kind == "tensor" && value.shape.has_rank()) ranks[value.name] = value.shape.rank();
      }
    }
    for (const std::size_t at : file_.outline.of(graph).order) {
      const NodeProto& node = graph.nodes[at];
      with_place(concat("cannot import ", node.op.key(), " '", node.label(), "'"), [&] {
        const Values results = add_node_of(node, scope);
        for (std::size_t i = 0; i < node.outputs.size(); ++i) {
          const std::string& name = node.outputs[i];
          if (name.empty()) continue;
          if (i >= results.size()) fail<UnimplementedError>("weft gives it ", results.size(), " outputs, not ", i + 1);
          if (results[i].has_value() && ranks.contains(name)) declare_rank(results[i], ranks.at(name));
          scope.values.emplace(name, results[i]);
        }
      });
    }
  }

  /// Exporters often declare what their example had. So only a rank that weft does not know is taken, and not even
  /// that once ranks depend on the run.
  void declare_rank(const Value& value, int rank) {
    if (value.has_rank()) return;
    if (state_.has_varying_rank && !file_.needs_declared_ranks) {
      has_doubted_rank_ = true;
    } else {
      value.set_shape(Shape::unknown(rank));
    }
  }

  Values add_node_of(const NodeProto& node, const Scope& scope) {
    GraphStore& graph = default_store();
    take_memory("a node", sizeof(Node), limits_);
    Values inputs;
    for (const std::string& name : node.inputs) inputs.push_back(scope.find(name));
    const std::string key = node.op.key();
    if (counted_.insert(&node).second) builder_.count_op(key);
    if (key == "Identity" && is_merged_weight(node, inputs))
      return weight(node.outputs[0], *stored_.at(inputs[0].edge()));

    const Scoped<NamePrefix> names(&graph, open_scope(graph, node_name_for(node.label())));
    if (const auto function = file_.model.functions.find(key); function != file_.model.functions.end())
      return call(function->second, inputs, attributes_of(node.attributes, scope), scope);

    const auto opset = scope.opsets.find(node.op.domain);
    if (opset == scope.opsets.end()) fail("the file names no opset for its domain");
    if (node.op.domain.empty() && opset->second > newest_opset)
      fail<UnimplementedError>("weft knows opsets up to ", newest_opset, ", not ", opset->second,
                               "; export for one of those");
    require_no_surplus_inputs(node);
    const OnnxNode imported(node, opset->second, std::move(inputs), attributes_of(node.attributes, scope), state_);
    Values results = file_.table.at(key)(imported);
    imported.require_all_understood();
    take_memory_of_nodes(graph, std::exchange(paid_for_, graph.size()), limits_);
    return results;
  }

  /// PyTorch stores equal tensors once, and names the others through an Identity. If they are all zeros or all ones
  /// they are untrained weights that only happen to be equal, and each must become a variable of its own.
  bool is_merged_weight(const NodeProto& node, const Values& inputs) const {
    if (inputs.size() != 1 || node.outputs.size() != 1 || !inputs[0].has_value() || !stored_.contains(inputs[0].edge()))
      return false;
    const auto& constant = static_cast<const Const&>(*stored_.at(inputs[0].edge())->constant);
    const std::size_t item = size_of(inputs[0].dtype()), count = count_of(inputs[0].shape());
    return file_.model.producer == "pytorch" && count > 0 &&
           std::memcmp(constant.data<char>(), constant.data<char>() + item, (count - 1) * item) == 0;
  }

  OnnxNode::AttributeMap attributes_of(const Attributes& attributes, const Scope& scope) {
    OnnxNode::AttributeMap resolved;
    for (const auto& [key, attribute] : attributes) {
      if (attribute.reference.empty()) {
        resolved[key] = {&attribute, [this, &scope, graph = attribute.g.get()](const Values& inputs) {
                           return add_body(*graph, inputs, {&scope, scope.opsets, scope.arguments});
                         }};
      } else if (const auto argument = scope.arguments.find(attribute.reference); argument != scope.arguments.end()) {
        resolved[key] = argument->second;
      }
    }
    return resolved;
  }

  Values call(const FunctionProto& function, Values inputs, OnnxNode::AttributeMap arguments, const Scope& caller) {
    arguments.merge(attributes_of(function.defaults, caller));
    inputs.resize(std::max(inputs.size(), function.body.inputs.size()));
    const Opsets& opsets = function.opsets.empty() ? caller.opsets : function.opsets;
    return add_body(function.body, inputs, {nullptr, opsets, std::move(arguments)});
  }

  Values add_body(const GraphProto& graph, const Values& inputs, Scope scope) {
    if (inputs.size() != graph.inputs.size())
      fail("its body takes ", graph.inputs.size(), " inputs, not ", inputs.size());
    // A graph that is handed to a function can be nested deeper there than where it is written.
    check_limit("the depth of graphs and functions", ++depth_, limits_.nesting, "nesting");
    for (std::size_t i = 0; i < inputs.size(); ++i) scope.values[graph.inputs[i].name] = inputs[i];
    add_initializers(graph, scope);
    add_nodes(graph, scope);
    Values results;
    for (const ValueInfo& output : graph.outputs) results.push_back(scope.find(output.name));
    --depth_;
    return results;
  }

  OnnxFile& file_;
  ModelBuilder& builder_;
  ImportState state_;
  io::Limits limits_;
  std::map<Edge, const TensorReader::Loaded*> stored_;
  std::set<const NodeProto*> counted_;
  /// The graph's nodes before this one have been taken from the limits.
  std::size_t paid_for_ = default_store().size();
  int depth_ = 0;
  bool has_doubted_rank_ = false;
};

/// Parses and checks a file, and gives what builds it.
inline ModelBuilder::Format onnx_model(const std::string& path, const ModelOptions& options, const OnnxTable& table) {
  return [file = std::make_shared<OnnxFile>(path, options, table)](ModelBuilder& builder) {
    Importer importer(*file, builder);
    try {
      importer.run();
    } catch (const Error&) {
      if (!importer.has_doubted_rank()) throw;
      // The op may need a rank. This is the dry run, so the nodes of the first attempt do no harm.
      file->needs_declared_ranks = true;
      Importer(*file, builder).run();
    }
  };
}

}  // namespace weft::detail::onnx
