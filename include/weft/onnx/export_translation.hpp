#pragma once

#include <cstddef>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <typeindex>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph/composite.hpp"
#include "weft/model/frozen_graph.hpp"
#include "weft/onnx/export_views.hpp"

// Translates a graph node by node. One that has no translation is an error only if an output turns out to need it.
namespace weft::detail::to_onnx {

class Source;

/// How each kind of op is written in ONNX's.
class Rules {
 public:
  using Rule = Views (*)(const Source&);
  using Test = bool (*)(const Node&);

  /// The rule for a kind whose ops have these types.
  template <class Kind> void add(std::initializer_list<std::string_view> types, Rule rule) {
    by_kind_[typeid(Kind)] = rule;
    for (const std::string_view type : types) types_.emplace(type);
  }

  /// The rule for an op of weft's own whose kind is private to its source, or one for each dtype.
  void add_named(const char* type, Rule rule) {
    by_name_[type] = rule;
    types_.emplace(type);
  }

  /// The rule for a family of kinds, whose ops pass a test.
  void add(Test test, std::initializer_list<std::string_view> types, Rule rule) {
    by_test_.emplace_back(test, rule);
    for (const std::string_view type : types) types_.emplace(type);
  }

  Rule find(const Node& node) const {
    if (const auto found = by_kind_.find(node.op->kind()); found != by_kind_.end()) return found->second;
    for (const auto& [test, rule] : by_test_) {
      if (test(node)) return rule;
    }
    const auto named = by_name_.find(node.op->type);
    return named != by_name_.end() && is_own_op(node, named->first) ? named->second : nullptr;
  }

  const std::set<std::string>& types() const { return types_; }

 private:
  std::unordered_map<std::type_index, Rule> by_kind_;
  std::unordered_map<std::string, Rule> by_name_;
  std::vector<std::pair<Test, Rule>> by_test_;
  std::set<std::string> types_;
};

class Translation {
 public:
  Translation(FrozenGraph& its_frozen, const Rules& rules) : frozen(its_frozen), rules_(rules) {
    for (const auto& [edge, value] : frozen.constants()) define(edge, graph.literal(value));
  }

  void add_input(const std::string& name, Edge edge) {
    const Value input = graph.main.inputs.emplace_back(graph.fresh(edge->dtype));
    input->name = name;
    define(edge, input);
    require_rank(input);
  }

  void add_output(const std::string& name, Edge edge) {
    graph.hint = edge->node->name;
    const Value output = graph.main.outputs.emplace_back(graph.local_copy(view(edge).value()));
    output->name = name;
    // The branch that a `cond` always takes may know a rank that the two together do not.
    output->shape =
        edge->shape.has_rank() ? edge->shape : Shape::unknown(view(edge).has_rank() ? view(edge).rank() : -1);
    require_rank(output);
  }

  void translate_ancestors(const Edges& outputs) {
    Nodes roots;
    const auto follow = [&](const Edges& edges, Nodes& next) {
      for (const Edge edge : edges) {
        read_.insert(edge);
        if (!frozen.is_cut(edge)) next.push_back(edge->node);
      }
    };
    follow(outputs, roots);
    const Nodes nodes = ancestors(roots, [&](const Node& node, Nodes& next) {
      follow(node.inputs, next);
      next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
    });
    for (const Node* node : nodes) translate(*node);
  }

  /// Writes a body's nodes into the present block, and gives its results.
  Views translate(const Subgraph& body, const Values& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) define(body.parameters[i], arguments[i]);
    read_.insert(body.results.begin(), body.results.end());
    for (const Node* node : body.nodes) read_.insert(node->inputs.begin(), node->inputs.end());
    for (const Node* node : body.nodes) translate(*node);
    Views results;
    for (const Edge result : body.results) results.push_back(view(result));
    return results;
  }

  /// Writes a composite op as the plain ops that define it.
  Views translate_definition(const Node& node) {
    Expansion expansion = expansion_of(node);
    return translate({node.body, {}, std::move(expansion.results), std::move(expansion.nodes), {}}, {});
  }

  const View& view(Edge edge) const { return views_.at(edge); }
  bool is_read(Edge edge) const { return read_.contains(edge); }

  /// Values for the outputs of a node that cannot be written, and then one that stands for its effect.
  Values refuse(const Node& node, std::string reason) {
    Instruction stand_in{.type = node.op->type, .refused = &node, .reason = std::move(reason)};
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->use(i) == Use::value) stand_in.inputs.push_back(view(node.inputs[i]).stored);
    }
    List<DType> dtypes = node.op->dtypes;
    dtypes.push_back(DType::boolean);
    return graph.append(std::move(stand_in), dtypes);
  }

  FrozenGraph& frozen;
  OnnxGraph graph;
  /// The shapes of carriers, which spare making a tensor only to measure it.
  std::unordered_map<Edge, Value> carried_shapes;

 private:
  static void require_rank(Value port) {
    if (!port->shape.has_rank()) fail("ONNX needs the rank of '", port->name, "', which is unknown; use set_shape");
  }

  void define(Edge edge, View result) {
    if (!result.has_rank()) result = View(result.stored, edge->shape.rank());
    const bool has_its_shape = result.is_plain() && edge->dtype != DType::variant;
    if (has_its_shape && !result.stored->shape.has_rank()) result.stored->shape = edge->shape;
    views_[edge] = std::move(result);
  }

  inline Views results_of(const Node& node);

  /// The stand-in for a write of a variable that runs before a node, if there is one.
  Value write_before(const Nodes& nodes) const {
    for (const Node* node : nodes) {
      if (const auto found = writes_.find(node); found != writes_.end()) return found->second;
    }
    return {};
  }

  void translate(const Node& node) {
    const std::string outer_hint = std::exchange(graph.hint, node.name);
    Views results = results_of(node);
    // ONNX has no control inputs. Checks and prints can be left out, but a write would change the results.
    const Value awaited = write_before(frozen.control_inputs(node));
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      if (i == results.size()) results.emplace_back(refuse(node, "its gradient needs what ONNX's op does not give")[i]);
      if (awaited.is_given()) results[i].stored = call("Identity", {results[i].stored, awaited});
      if (!frozen.is_cut(node.output(i))) define(node.output(i), results[i]);
    }

    Nodes earlier;
    for (const Edge input : node.inputs) {
      if (!frozen.is_cut(input)) earlier.push_back(input->node);
    }
    for (const Subgraph* body : node.op->bodies())
      earlier.insert(earlier.end(), body->nodes.begin(), body->nodes.end());
    const bool writes = writes_variables(node) && node.op->bodies().empty();
    const Value write = writes ? results.back().stored : awaited.is_given() ? awaited : write_before(earlier);
    if (write.is_given()) writes_[&node] = write;
    graph.hint = outer_hint;
  }

  const Rules& rules_;
  std::unordered_map<Edge, View> views_;
  std::unordered_set<Edge> read_;
  std::unordered_map<const Node*, Value> writes_;
};

/// A node as its rule sees it.
class Source {
 public:
  template <class Kind> const Kind& attrs() const { return *node.op->as<Kind>(); }
  DType dtype() const { return node.op->dtypes.at(0); }

  Edge edge(std::size_t input) const { return node.inputs.at(input); }
  int rank(std::size_t input) const { return exported_rank(edge(input)); }

  /// An input, in its own order of axes.
  Value operator[](std::size_t input) const { return translation.view(edge(input)).value(); }

  /// An input in any order of axes, whose rank must be known.
  View view(std::size_t input) const { return view_of(edge(input)); }
  View view_of(Edge tensor) const {
    exported_rank(tensor);
    return translation.view(tensor);
  }

  /// All inputs, whatever is known of their ranks.
  Views views() const {
    Views list;
    for (const Edge input : node.inputs) list.push_back(translation.view(input));
    return list;
  }

  Value size(Edge tensor, Dim axis) const {
    if (!tensor->shape.has_rank()) return gathered(shape(tensor), graph.integers({axis}));
    const int own = normalize_axis(axis, tensor->shape);
    if (tensor->shape[own] != None) return graph.integers({tensor->shape[own]});
    if (const auto carried = translation.carried_shapes.find(tensor); carried != translation.carried_shapes.end())
      return sliced(carried->second, 0, own, own + 1);
    const View its_view = view_of(tensor);
    return its_view.axis(own) == View::inserted ? graph.integers({1})
                                                : size_along_axis(its_view.stored, its_view.axis(own));
  }

  /// The sizes of the axes from `first` up to `last`.
  Values sizes(Edge tensor, int first, int last) const {
    Values list;
    for (int axis = first; axis < last; ++axis) list.push_back(size(tensor, axis));
    return list;
  }
  Values sizes(Edge tensor, int first = 0) const { return sizes(tensor, first, exported_rank(tensor)); }

  Value shape(Edge tensor) const {
    const auto carried = translation.carried_shapes.find(tensor);
    if (carried != translation.carried_shapes.end() && !tensor->shape.is_fully_defined()) return carried->second;
    return tensor->shape.has_rank() ? listed(graph, sizes(tensor)) : shape_vector(translation.view(tensor).value());
  }

  /// The `Length` of an op with so many `other_inputs`, as a size.
  Value length(Dim number, std::size_t other_inputs) const {
    return node.inputs.size() > other_inputs ? size(node.inputs.back(), 0) : graph.integers({number});
  }

  /// The result of a node that is there for its shape.
  Value carrier(Value its_shape) const {
    translation.carried_shapes[node.output()] = its_shape;
    return filled(dtype(), its_shape, 0);
  }

  const Node& node;
  Translation& translation;
  OnnxGraph& graph;
};

Views Translation::results_of(const Node& node) {
  if (const Edge side = frozen.selected_side(node)) return view(side);
  if (writes_variables(node) && node.op->bodies().empty()) return refuse(node, "an ONNX model cannot write variables");
  const Rules::Rule rule = rules_.find(node);
  if (rule == nullptr) return as_composite(node) != nullptr ? translate_definition(node) : Views(refuse(node, ""));
  try {
    return rule({node, *this, graph});
  } catch (const UnimplementedError& error) {
    const std::string_view message = error.what();
    return refuse(node, std::string(message.substr(message.starts_with(export_refusal) ? export_refusal.size() : 0)));
  }
}

}  // namespace weft::detail::to_onnx
