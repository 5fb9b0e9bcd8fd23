#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/describe.hpp"

namespace weft::detail {

using Attrs = decltype(NodeDef::attr);

/// A tensor of the GraphDef that is being written.
struct Exported {
  std::string name;
  DType dtype;
};

inline std::vector<DType> dtypes_of(const std::vector<Exported>& tensors) {
  std::vector<DType> dtypes;
  dtypes.reserve(tensors.size());
  for (const Exported& tensor : tensors) dtypes.push_back(tensor.dtype);
  return dtypes;
}

class ExportedNode;

/// What the main graph and the functions of one GraphDef share.
struct ExportContext {
  using Rule = void (*)(ExportedNode&);

  FrozenGraph& frozen;
  /// The rule for a node, or null.
  Rule (*rule_for)(const Node&);
  std::vector<FunctionDef> library{};
};

/// One node on its way into a GraphDef, where it becomes a node of the same name and perhaps some helpers.
class ExportedNode {
 public:
  /// `use` names a tensor of the graph in the GraphDef, and sees that it gets there.
  ExportedNode(const Node& original, ExportContext& its_context, std::function<std::string(Edge)> use)
      : node(original), context(its_context), use_(std::move(use)) {}

  template <class... Parts> [[noreturn]] static void refuse(const Parts&... why) { refuse_export(why...); }

  Exported use(Edge edge) const { return {use_(edge), edge->dtype}; }
  std::vector<Exported> use_all(const Edges& edges) const {
    std::vector<Exported> tensors;
    tensors.reserve(edges.size());
    for (const Edge edge : edges) tensors.push_back(use(edge));
    return tensors;
  }
  Exported input(std::size_t i) const { return use(node.inputs.at(i)); }
  DType dtype() const { return node.op->dtypes.at(0); }

  /// The inputs whose values the op reads.
  std::vector<Exported> inputs() const {
    std::vector<Exported> all;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->use(i) != Use::shape) all.push_back(input(i));
    }
    return all;
  }

  /// The rank of an input, for an op that cannot be written without it.
  int rank(std::size_t i) const { return exported_rank(node.inputs[i]); }

  /// The op's attributes, which must be of this kind.
  template <class Attributes> const Attributes& attrs() const {
    const auto* attributes = node.op->as<Attributes>();
    if (attributes == nullptr) refuse("this form of it has no counterpart in TensorFlow");
    return *attributes;
  }

  Exported helper(const char* type, DType result, const std::vector<Exported>& operands, Attrs written_attrs) {
    std::string name;
    do name = names_.take(concat(node.name, "/", type));
    while (node.graph->find(name) != nullptr);
    add(name, type, operands, std::move(written_attrs));
    return {name, result};
  }

  /// A helper whose one attribute is the dtype of its last operand, which is also its own.
  Exported apply(const char* type, const std::vector<Exported>& operands) {
    return helper(type, operands.back().dtype, operands, {{"T", operands.back().dtype}});
  }

  Exported constant(const io::AnyArray& value) {
    return helper("Const", value.dtype(), {}, {{"dtype", value.dtype()}, {"value", value}});
  }

  /// A number in any dtype.
  Exported scalar(DType type, double number) {
    return visit_dtype(type, [&]<class T>(T /*zero*/) { return constant(convert<T>(number)); });
  }

  /// A helper that compares two tensors.
  Exported compare(const char* type, const Exported& a, const Exported& b) {
    return helper(type, DType::boolean, {a, b}, {{"T", a.dtype}});
  }

  Exported cast(const Exported& x, DType to) {
    return x.dtype == to ? x : helper("Cast", to, {x}, {{"SrcT", x.dtype}, {"DstT", to}});
  }

  /// Sizes, axes or positions. They are int32, which every op takes, unless one needs more or `wide` asks for it.
  Exported integers(const std::vector<Dim>& values, const Shape& shape, bool wide = false) {
    io::AnyArray array =
        wide || !fit_int32(values) ? io::AnyArray(values) : std::vector<std::int32_t>(values.begin(), values.end());
    array.reshape(shape);
    return constant(array);
  }
  Exported integers(const std::vector<Dim>& values) { return integers(values, {values.size()}); }
  Exported integer(Dim value) { return integers({value}, {}); }

  static bool fit_int32(const std::vector<Dim>& values) {
    return std::all_of(values.begin(), values.end(), [](Dim value) { return std::in_range<std::int32_t>(value); });
  }

  /// Adds the node that has the original's name.
  void finish(std::string_view type, const std::vector<Exported>& operands, Attrs written_attrs) {
    add(node.name, type, operands, std::move(written_attrs));
  }
  void finish_as_identity(const Exported& value) { finish("Identity", {value}, {{"T", value.dtype}}); }

  /// The same for any number of results.
  void finish_as_identities(const std::vector<Exported>& results) {
    if (results.size() == 1) return finish_as_identity(results[0]);
    results.empty() ? finish("NoOp", {}, {}) : finish("IdentityN", results, {{"T", dtypes_of(results)}});
  }

  const Node& node;
  ExportContext& context;
  /// Each after its inputs.
  std::vector<NodeDef> written;

 private:
  void add(const std::string& name, std::string_view type, const std::vector<Exported>& operands, Attrs written_attrs) {
    NodeDef& def = written.emplace_back(NodeDef{name, std::string(type), {}, std::move(written_attrs)});
    for (const Exported& operand : operands) def.input.push_back(operand.name);
  }

  std::function<std::string(Edge)> use_;
  UniqueNames names_;
};

}  // namespace weft::detail
