#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "weft/model/dry_run.hpp"
#include "weft/model/model.hpp"

namespace weft::detail {

/// What a value that a file stores is to its model. One that has several roles has the last of them.
enum class Role : std::uint8_t {
  fixed,      ///< a part of a formula, such as an epsilon or a shape: always a constant
  statistic,  ///< a running mean or variance: in a trainable model, a variable that optimizers leave alone
  trained,    ///< a weight: a variable if the model is trainable
  state,      ///< a value that the graph itself assigns: always a variable
};

/// A file's name as that of a node, which has only some characters.
inline std::string node_name_for(std::string_view name) {
  const auto may_start = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
  };
  std::string valid(std::find_if(name.begin(), name.end(), may_start), name.end());
  for (char& c : valid) {
    if (!may_start(c) && c != '-' && c != '/') c = '_';
  }
  if (valid.ends_with('/')) valid.back() = '_';
  return valid.empty() ? "unnamed" : valid;
}

/// What a format adds its nodes through. They go to the default graph.
class ModelBuilder {
 public:
  using Format = std::function<void(ModelBuilder&)>;

  /// Has `format` build its model, first in a scratch graph. If that throws, the default graph has no new node.
  static Model build(const Format& format, const ModelOptions& options, Location where) {
    if (options.outputs.empty() && !options.outputs.is_all())
      fail("`outputs` is empty; leave it out to import the model's own (at ", where, ")");
    GraphStore& graph = default_store();
    const std::string prefix =
        options.name.empty() ? Scoped<NamePrefix>::current(&graph).text : scoped_name(graph, options.name, where) + '/';
    const Replacements replacements = replacements_of(options.input_map, where);
    dry_run(replacements, where, [&](const Replacements& stand_ins) {
      const Model trial = ModelBuilder(options, stand_ins, prefix, where).run(format);
      for (const auto& [name, variable] : trial.variables()) {
        if (const Node* taken = graph.find(edge_of(variable)->node->name))
          fail<AlreadyExistsError>("the graph already has a node '", taken->name, "'; give the model a `name`");
      }
    });
    return ModelBuilder(options, replacements, prefix, where).run(format);
  }

  const ModelOptions& options() const { return options_; }
  /// `options().input_map`, for the graph that is being built.
  const Replacements& replacements() const { return replacements_; }
  Location location() const { return where_; }

  /// A stored value as a constant, or as a variable of this name. Asking again gives the same tensor, in any body.
  Edge weight(const std::string& name, const OpPtr& constant, Role role) {
    Edge& weight = weights_[{name, constant.get()}];
    if (weight != nullptr) return weight;
    GraphStore& graph = default_store();
    const Scoped<CurrentBody> top_level(&graph, {});
    const Scoped<ControlInputs> independent(&graph, {});
    const auto add_value = [&](Name as) { return add_node(graph, constant, {}, as).output(); };
    if (!is_variable(static_cast<const Const&>(*constant), role)) {
      const Scoped<NamePrefix> scope(&graph, nodes_prefix_);
      return weight = add_value({node_name_for(name), where_});
    }
    std::string exact = variables_prefix_ + node_name_for(name);
    if (graph.find(exact) != nullptr) exact = graph.unique_name(exact);
    weight = add_variable(graph, [&] { return add_value({"initial_value", where_}); },
                          {.trainable = role == Role::trained}, {exact + '/', where_});
    model_.variables_.push_back({name, Handles::wrap<AnyVariable>(weight)});
    return weight;
  }

  void add_input(std::string name, Edge edge) { model_.inputs_.push_back({std::move(name), Handles::wrap(edge)}); }
  void add_output(std::string name, Edge edge) { model_.outputs_.push_back({std::move(name), Handles::wrap(edge)}); }
  void add_tensor(std::string name, Edge edge) { model_.tensors_.push_back({std::move(name), Handles::wrap(edge)}); }
  void add_signature(const std::string& name, Signature signature) { model_.signatures_[name] = std::move(signature); }
  void count_op(const std::string& type) { ++model_.op_counts_[type]; }

 private:
  ModelBuilder(const ModelOptions& options, const Replacements& replacements, std::string prefix, Location where)
      : options_(options), replacements_(replacements), variables_prefix_(std::move(prefix)), where_(where) {}

  Model run(const Format& format) {
    GraphStore& graph = default_store();
    const Scoped<Site> site(&graph, {where_});
    // The other nodes have a scope to themselves, so that none takes the name of a variable.
    nodes_prefix_ = {graph.unique_name(variables_prefix_ + "imported") + '/'};
    const Scoped<NamePrefix> scope(&graph, nodes_prefix_);
    format(*this);
    std::sort(model_.tensors_.begin(), model_.tensors_.end(), [](const auto& a, const auto& b) {
      return std::tie(edge_of(a.tensor)->node->id, a.name) < std::tie(edge_of(b.tensor)->node->id, b.name);
    });
    return std::move(model_);
  }

  bool is_variable(const Const& value, Role role) const {
    if (role == Role::state) return true;
    if (role == Role::fixed || !options_.trainable || !is_floating(value.dtypes[0])) return false;
    return role == Role::statistic || !is_mask(value);
  }

  /// Exporters fold an attention mask into a tensor like any weight, but no weight has its huge negative elements.
  static bool is_mask(const Const& value) {
    constexpr double most_masked = -1e9;
    return visit_dtype(value.dtypes[0], floating_dtypes, [&]<class T>(T /*zero*/) {
      const T* const first = value.data<T>();
      return std::any_of(first, first + count_of(value.infer({})[0]), [](T x) { return x <= most_masked; });
    });
  }

  const ModelOptions& options_;
  const Replacements& replacements_;
  std::string variables_prefix_;
  NamePrefix nodes_prefix_;
  Location where_;
  std::map<std::pair<std::string, const Op*>, Edge> weights_;
  Model model_;
};

}  // namespace weft::detail
