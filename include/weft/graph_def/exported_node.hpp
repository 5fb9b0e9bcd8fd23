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

/// One node on its way into a GraphDef, where it becomes a node of the same name and perhaps some helpers.
class ExportedNode {
 public:
  /// `use` names a tensor of the graph in the GraphDef, and sees that it gets there.
  ExportedNode(const Node& original, std::function<std::string(Edge)> use) : node(original), use_(std::move(use)) {}

  template <class... Parts> [[noreturn]] static void refuse(const Parts&... why) {
    fail<UnimplementedError>("cannot be exported, since ", why...);
  }

  Exported use(Edge edge) const { return {use_(edge), edge->dtype}; }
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
  int rank(std::size_t i) const {
    if (!node.inputs[i]->shape.has_rank())
      refuse("the rank of '", node.inputs[i]->name(), "' is unknown; use set_shape");
    return node.inputs[i]->shape.rank();
  }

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

  const Node& node;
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
