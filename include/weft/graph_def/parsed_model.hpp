#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/graph_builder.hpp"
#include "weft/graph_def/saved_variables.hpp"
#include "weft/graph_def/weight_roles.hpp"
#include "weft/model/builder.hpp"

namespace weft::detail::tensorflow {

/// A file that has been parsed and checked, with the weights that the options' outputs or signatures need.
class ParsedModel {
 public:
  /// `meta` is null for a frozen graph. `checkpoint` is the prefix of a SavedModel's variables.
  ParsedModel(GraphFile file, const MetaGraph* meta, const std::string& checkpoint, OpTable ops,
              const ModelOptions& options, io::Limits left)
      : file_(std::move(file)), ops_(std::move(ops)), plan_(file_.def, ops_, options.limits) {
    if (meta != nullptr) choose_signatures(*meta, options);
    if (meta == nullptr && (!options.signature.empty() || !options.tags.empty()))
      fail("only a SavedModel has signatures and tags");
    for (const auto& [name, tensor] : options.input_map) {
      const TensorRef original = plan_.replace(tensor_name(main_.inputs, name));
      require_fitting_input(*wiring()[original.node].def, name, edge_of(tensor));
    }
    for (const std::string& name : options.outputs)
      outputs_.emplace_back(name, find(tensor_name(main_.outputs, name), "outputs"));
    if (!options.outputs.is_all()) signatures_.clear();
    if (options.outputs.is_all() && signatures_.empty()) unread_ = unread_nodes();
    plan_.make(results(), options.outputs.is_all() ? unread_ : own_inputs(meta),
               [&] { return meta != nullptr ? advice_for_signatures(options) : advice_for_variables(); });

    std::optional<SavedVariables> variables;
    if (meta != nullptr) variables.emplace(checkpoint, *meta, file_.def, options.limits);
    load_weights(variables, left);
  }

  void build(ModelBuilder& model) {
    const auto stored = [&](std::size_t node) -> std::optional<Operand> {
      const auto found = weights_.find(node);
      if (found == weights_.end()) return std::nullopt;
      const auto& [name, value, role] = found->second;
      const Edge weight = model.weight(name, value, role);
      if (wiring()[node].kind != OpKind::variable) return Operand{weight};
      return variable_operand(*wiring()[node].def, weight, role == Role::state);
    };
    const std::string prefix = Scoped<NamePrefix>::current(&default_store()).text;
    const GraphBuilder built(plan_, loop_types_, model.replacements(), {prefix, stored, false, model.location()});
    list_tensors(model, built);
    for (const auto& [name, tensor] : outputs_) model.add_output(name, built.tensor(tensor));
    for (const auto& [name, def] : signatures_)
      model.add_signature(name, {named(def.inputs, built), named(def.outputs, built)});
    if (signatures_.empty()) {
      list_placeholders(model, built);
    } else {
      for (const auto& [name, tensor] : named(main_.inputs, built)) {
        if (!find(main_.inputs.at(name), name).is_argument()) model.add_input(name, edge_of(tensor));
      }
      for (const auto& [name, tensor] : named(main_.outputs, built)) model.add_output(name, edge_of(tensor));
    }
    plan_.for_each_node([&](const NodeDef& node) { model.count_op(node.op); });
  }

 private:
  using Names = std::map<std::string, std::string>;

  struct Weight {
    std::string name;
    OpPtr value;
    Role role;
  };

  Wiring& wiring() { return plan_.graph.wiring; }

  /// A tensor, or the argument that replaces it.
  TensorRef find(const std::string& name, const std::string& user) {
    if (name.empty()) fail<UnimplementedError>("'", user, "' is a sparse or ragged tensor, which weft lacks");
    const TensorRef tensor = wiring().find_tensor(name, user);
    return wiring().replaced().contains(tensor) ? wiring().replaced().at(tensor) : tensor;
  }

  /// A signature's name for a tensor goes before the graph's.
  static std::string tensor_name(const Names& signature, const std::string& name) {
    for (const std::string& spelling : {name, other_spelling(name)}) {
      if (signature.contains(spelling)) return signature.at(spelling);
    }
    return name;
  }

  void require_fitting_input(const NodeDef& node, const std::string& name, Edge replacement) const {
    if (node.op != "Placeholder") return;
    const bool has_shape =
        node.attr.contains("shape") && plan_.producer > 21;  // Before, any shape looked like a scalar's.
    require_fit(replacement, name, attribute<DType>(node, "dtype"),
                has_shape ? attribute<Shape>(node, "shape") : Shape::unknown());
  }

  void choose_signatures(const MetaGraph& meta, const ModelOptions& options) {
    if (options.signature.empty()) {
      signatures_ = meta.signatures;
    } else if (meta.signatures.contains(options.signature)) {
      signatures_.insert(*meta.signatures.find(options.signature));
    } else {
      std::vector<std::string> names;
      for (const auto& [name, signature] : meta.signatures) names.push_back(concat("'", name, "'"));
      fail<NotFoundError>("the SavedModel has no signature '", options.signature, "'; it has ",
                          names.empty() ? "none" : comma_separated(names));
    }
    if (signatures_.empty() && options.outputs.is_all())
      fail<NotFoundError>("the SavedModel has no signatures; name its `outputs`");
    if (!signatures_.empty())
      main_ = signatures_.contains("serving_default") ? signatures_.at("serving_default") : signatures_.begin()->second;
  }

  /// The outputs of a frozen graph, and the inputs that it ignores.
  Positions unread_nodes() {
    std::vector<bool> is_read(wiring().size());
    for (const auto& [tensor, argument] : wiring().replaced()) is_read[tensor.node] = true;
    for (std::size_t node = 0; node < is_read.size(); ++node) {
      for (const std::size_t source : wiring().wire(node).sources()) is_read[source] = true;
    }
    static const std::set<std::string> no_outputs{"Assert", "Const", "NoOp"};
    Positions unread;
    for (std::size_t node = 0; node < is_read.size(); ++node) {
      const NodeDef& def = *wiring()[node].def;
      // Lowering an If leaves a Merge that only says that it has run.
      const bool is_leftover = is_unused_input(def) || def.name.find("/branch_executed/") != std::string::npos;
      if (!is_read[node] && !is_leftover && !no_outputs.contains(def.op) && wiring()[node].kind != OpKind::switch_op)
        unread.push_back(node);
    }
    if (unread.empty()) fail("the graph has no outputs");
    return unread;
  }

  std::vector<TensorRef> results() {
    std::vector<TensorRef> all;
    for (const auto& [name, tensor] : outputs_) all.push_back(tensor);
    for (const auto& [name, signature] : signatures_) {
      for (const Names* names : {&signature.inputs, &signature.outputs}) {
        for (const auto& [key, tensor] : *names) all.push_back(find(tensor, key));
      }
    }
    return all;
  }

  /// The inputs that the model has without `outputs`. They may be fed even if those do not need them.
  Positions own_inputs(const MetaGraph* meta) {
    std::set<std::string> listed;
    for (const auto& [key, tensor] : main_.inputs) listed.insert(tensor);
    Positions inputs;
    for (std::size_t node = 0; node < wiring().size(); ++node) {
      const bool is_listed = meta == nullptr || listed.contains(wiring()[node].def->name + ":0");
      if (is_listed && !wiring().replaced().contains({node, 0}) && is_plain_input(node)) inputs.push_back(node);
    }
    return inputs;
  }

  /// Whether a node is an input that can be imported on its own. One that cannot must not hinder the outputs.
  bool is_plain_input(std::size_t node) {
    const NodeDef& def = *wiring()[node].def;
    if ((def.op != "Placeholder" && def.op != "PlaceholderWithDefault") || is_unused_input(def)) return false;
    try {
      attribute<DType>(def, "dtype");
      if (def.attr.contains("shape")) attribute<Shape>(def, "shape");
      return std::ranges::all_of(wiring().wire(node).sources(), [&](std::size_t source) {
        return wiring()[source].def->op == "Const" && wiring()[source].def->input.empty();
      });
    } catch (const Error&) {
      return false;
    }
  }

  /// Names a signature that needs none of the missing ops, if there is one.
  std::string advice_for_signatures(const ModelOptions& options) const {
    constexpr std::size_t most_tried = 16;  // since each is planned anew
    std::size_t tried = 0;
    for (const auto& [name, signature] : signatures_) {
      if (signatures_.size() == 1 || ++tried > most_tried) break;
      try {
        ImportPlan alone(file_.def, ops_, options.limits);
        std::vector<TensorRef> outputs;
        for (const auto& [key, tensor] : signature.outputs)
          outputs.push_back(alone.graph.wiring.find_tensor(tensor, key));
        alone.make(std::move(outputs), {});
        return concat("; the option `signature` imports only one, and '", name, "' needs none of these");
      } catch (const Error&) {
        continue;
      }
    }
    return "";
  }

  std::string advice_for_variables() {
    for (std::size_t node = 0; node < wiring().size(); ++node) {
      if (wiring()[node].kind == OpKind::variable) return "; the graph has variables, so freeze it first";
    }
    return "";
  }

  void load_weights(std::optional<SavedVariables>& variables, io::Limits& left) {
    const WeightRoles roles(plan_.graph);
    const Positions nodes = GraphBuilder::named_nodes(plan_.graph);
    const auto is_variable = [&](std::size_t node) { return wiring()[node].kind == OpKind::variable; };
    const bool is_frozen = std::none_of(nodes.begin(), nodes.end(), is_variable);
    for (const std::size_t node : nodes) {
      const NodeDef& def = *wiring()[node].def;
      with_place(concat("cannot import ", def.op, " '", def.name, "'"), [&] {
        if (is_variable(node)) {
          if (!variables)
            fail<FailedPreconditionError>(
                "a GraphDef has no values for its variables; freeze it, or make a SavedModel");
          const auto [name, value, is_trainable] = variables->load(node, left);
          weights_[node] = {name, value,
                            roles.is_assigned(node) ? Role::state
                            : is_trainable          ? Role::trained
                                                    : Role::statistic};
        } else if (def.op == "Const" && def.input.empty()) {
          const OpPtr value = file_.constant(node, left);
          weights_[node] = {def.name, value,
                            is_frozen ? roles.role_of(node, static_cast<const Const&>(*value)) : Role::fixed};
        }
      });
    }
  }

  std::vector<Named<AnyTensor>> named(const Names& names, const GraphBuilder& built) {
    std::vector<Named<AnyTensor>> tensors;
    for (const auto& [key, tensor] : names) tensors.push_back({key, Handles::wrap(built.tensor(find(tensor, key)))});
    return tensors;
  }

  void list_tensors(ModelBuilder& model, const GraphBuilder& built) {
    const std::set<std::size_t> unread(unread_.begin(), unread_.end());
    Positions nodes = GraphBuilder::named_nodes(plan_.graph);
    std::sort(nodes.begin(), nodes.end());
    for (const std::size_t node : nodes) {
      const NodeDef& def = *wiring()[node].def;
      const Operands& outputs = built.outputs_of(node);
      for (std::size_t i = 0; i < outputs.size() && wiring()[node].kind != OpKind::switch_op; ++i) {
        if (!outputs[i].is_tensor()) continue;
        const std::string name = i == 0 ? def.name : concat(def.name, ":", i);
        model.add_tensor(name, outputs[i].edge);
        if (unread.contains(node) && def.op != "Placeholder") model.add_output(name, outputs[i].edge);
      }
    }
  }

  void list_placeholders(ModelBuilder& model, const GraphBuilder& built) {
    Names keys;
    for (const auto& [key, tensor] : main_.inputs) keys[tensor] = key;
    Positions nodes = GraphBuilder::named_nodes(plan_.graph);
    std::sort(nodes.begin(), nodes.end());
    for (const std::size_t node : nodes) {
      const NodeDef& def = *wiring()[node].def;
      if (def.op != "Placeholder" || wiring().replaced().contains({node, 0})) continue;
      model.add_input(keys.contains(def.name + ":0") ? keys[def.name + ":0"] : def.name, built.tensor({node, 0}));
    }
  }

  GraphFile file_;
  OpTable ops_;
  ImportPlan plan_;
  std::map<std::string, SignatureDef> signatures_;
  /// The signature that names the model's inputs and outputs.
  SignatureDef main_;
  /// Those that the options name.
  std::vector<std::pair<std::string, TensorRef>> outputs_;
  Positions unread_;
  std::map<std::size_t, Weight> weights_;
  LoopTypes loop_types_;
};

}  // namespace weft::detail::tensorflow
