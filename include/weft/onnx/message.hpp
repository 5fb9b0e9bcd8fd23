#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/shape.hpp"
#include "weft/io/encoding/wire_file.hpp"
#include "weft/onnx/dtypes.hpp"

// The messages of onnx.proto, as far as an import needs them. The elements of tensors stay in the file.
namespace weft::detail::onnx {

struct TensorProto {
  std::string name;
  WireFile message;
  bool is_sparse;
};

/// A declared name and type. For a sequence or an optional, `type` and `shape` are those of its tensors.
struct ValueInfo {
  std::string name{};
  /// "tensor", "sequence" and so on, or empty if the file does not say.
  std::string_view kind{};
  std::int64_t type = 0;
  Shape shape = Shape::unknown();
  /// What PyTorch says an initializer is: "PARAMETER", "BUFFER" or "CONSTANT_TENSOR".
  std::string torch_kind{};
  /// The tensors from which PyTorch's optimizer computed an initializer, as a list in Python's notation.
  std::string folded_from{};
};

struct GraphProto;

struct AttributeProto {
  enum Type : std::uint8_t {
    undefined,
    real,
    integer,
    text,
    tensor,
    graph,
    reals,
    integers,
    texts,
    sparse_tensor = 11,
    type_proto = 13
  };

  std::int64_t type = undefined;
  /// In a function, the caller's attribute that this one stands for.
  std::string reference{};
  /// A single value is a list of one.
  std::vector<float> floats{};
  std::vector<Dim> ints{};
  std::vector<std::string> strings{};
  std::optional<TensorProto> t{};
  std::shared_ptr<const GraphProto> g{};
};

using Attributes = std::map<std::string, AttributeProto, std::less<>>;

/// For each domain its version. The standard domain is "".
using Opsets = std::map<std::string, std::int64_t, std::less<>>;

/// What names an op or a function: "Relu", or "com.example.Gelu" outside the standard domain.
struct OpName {
  std::string key() const {
    return concat(domain, domain.empty() ? "" : ".", type, overload.empty() ? "" : ":", overload);
  }

  std::string domain{}, type{}, overload{};
};

struct NodeProto {
  /// Most files name their nodes, and all name the outputs.
  const std::string& label() const { return name.empty() && !outputs.empty() ? outputs[0] : name; }

  std::string name{};
  OpName op{};
  /// An empty name is an optional input or output that is left out.
  std::vector<std::string> inputs{}, outputs{};
  Attributes attributes{};
};

struct GraphProto {
  std::vector<NodeProto> nodes{};
  std::vector<TensorProto> initializers{};
  std::vector<ValueInfo> inputs{}, outputs{}, values{};
  /// PyTorch's list of a model's inputs, with lines such as "p_w: PARAMETER target='w'".
  std::string torch_signature{};
};

struct FunctionProto {
  OpName op{};
  GraphProto body{};
  Attributes defaults{};
  Opsets opsets{};
};

struct ModelProto {
  std::string producer{};
  Opsets opsets{};
  GraphProto graph{};
  std::map<std::string, FunctionProto, std::less<>> functions{};
};

/// The key and the value of a StringStringEntryProto.
inline std::pair<std::string, std::string> string_entry(const WireFile& message) {
  std::pair<std::string, std::string> entry;
  for (const FileField& field : message) {
    if (field.number == 1) entry.first = field.read().bytes();
    if (field.number == 2) entry.second = field.read().bytes();
  }
  return entry;
}

/// Two bytes of a file can stand for a node, so the memory of each part is taken from the limits.
class ModelParser {
 public:
  explicit ModelParser(io::Limits& left) : left_(left) {}

  ModelProto model(const WireFile& message) {
    ModelProto model;
    bool has_graph = false;
    for (const FileField& field : message) {
      if (field.number == 2) model.producer = text(field);
      if (field.number == 7) model.graph = graph(field.message()), has_graph = true;
      if (field.number == 8) add_opset(model.opsets, field.message());
      if (field.number != 25) continue;
      FunctionProto parsed = function(field.message());
      const std::string key = parsed.op.key();
      if (!model.functions.emplace(key, std::move(parsed)).second) fail("two functions have the name '", key, "'");
    }
    if (!has_graph || model.opsets.empty())
      fail<DataLossError>("the model has no ", has_graph ? "opset" : "graph", "; the file may be cut short");
    return model;
  }

 private:
  /// A vector that grows holds its old elements and room for twice as many.
  template <class Part> void append(std::vector<Part>& parts, Part part) {
    take_memory("a part of the model", 3 * sizeof(Part), left_);
    parts.push_back(std::move(part));
  }

  static std::string text(const FileField& field) { return std::string(field.read().bytes()); }

  static std::string domain(const FileField& field) {
    const std::string name = text(field);
    return name == "ai.onnx" ? "" : name;
  }

  static void add_opset(Opsets& opsets, const WireFile& message) {
    std::string name;
    std::int64_t version = 0;
    for (const FileField& field : message) {
      if (field.number == 1) name = domain(field);
      if (field.number == 2) version = field.read().integer();
    }
    opsets[name] = version;
  }

  static TensorProto tensor(const WireFile& message) {
    TensorProto tensor{"", message, false};
    for (const FileField& field : message) {
      if (field.number == 8) tensor.name = text(field);
    }
    return tensor;
  }

  static TensorProto sparse_tensor(const WireFile& message) {
    TensorProto sparse{"", message, true};
    for (const FileField& field : message) {
      if (field.number == 1) sparse.name = tensor(field.message()).name;
    }
    return sparse;
  }

  /// A size that is named, absent or negative may vary.
  static Shape shape(const WireMessage& message) {
    Shape shape;
    for (const WireField& field : message) {
      if (field.number != 1) continue;
      if (shape.rank() == max_rank) return Shape::unknown();
      Dim size = None;
      for (const WireField& part : field.message()) {
        if (part.number == 1) size = std::max(part.integer(), None);
      }
      shape.push_back(size);
    }
    return shape;
  }

  static void read_type(const WireMessage& message, ValueInfo& value) {
    static const std::map<std::uint32_t, std::string_view> kinds{
        {1, "tensor"}, {4, "sequence"}, {5, "map"}, {7, "opaque value"}, {8, "sparse tensor"}, {9, "optional"}};
    for (const WireField& field : message) {
      if (!kinds.contains(field.number)) continue;
      for (const WireField& part : field.message()) {
        if (field.number == 1 && part.number == 1) value.type = part.integer();
        if (field.number == 1 && part.number == 2) value.shape = shape(part.message());
        if ((field.number == 4 || field.number == 9) && part.number == 1) read_type(part.message(), value);
      }
      value.kind = kinds.at(field.number);
    }
  }

  static ValueInfo value_info(const WireFile& message) {
    ValueInfo value;
    for (const FileField& field : message) {
      if (field.number == 1) value.name = text(field);
      if (field.number == 2) read_type(field.read().message(), value);
      if (field.number != 4) continue;
      const auto [key, entry] = string_entry(field.message());
      if (key == "pkg.torch.export.graph_signature.InputSpec.kind") value.torch_kind = entry;
      if (key == "pkg.onnxscript.optimizer.folded_from") value.folded_from = entry;
    }
    return value;
  }

  void add_attribute(Attributes& attributes, const WireFile& message) {
    take_memory("an attribute", 2 * sizeof(AttributeProto), left_);
    std::string name;
    AttributeProto attribute;
    for (const FileField& field : message) {
      if (field.number == 1) name = text(field);
      if (field.number == 2 || field.number == 7) field.read().append_to(attribute.floats);
      if (field.number == 3 || field.number == 8) field.read().append_to(attribute.ints);
      if (field.number == 4 || field.number == 9) append(attribute.strings, text(field));
      if (field.number == 5) attribute.t = tensor(field.message());
      if (field.number == 6) attribute.g = std::make_shared<GraphProto>(graph(field.message()));
      if (field.number == 20) attribute.type = field.read().integer();
      if (field.number == 21) attribute.reference = text(field);
      if (field.number == 22) attribute.t = sparse_tensor(field.message());
    }
    if (!attributes.emplace(name, std::move(attribute)).second) fail("a node has two attributes '", name, "'");
  }

  NodeProto node(const WireFile& message) {
    NodeProto node;
    for (const FileField& field : message) {
      if (field.number == 1) append(node.inputs, text(field));
      if (field.number == 2) append(node.outputs, text(field));
      if (field.number == 3) node.name = text(field);
      if (field.number == 4) node.op.type = text(field);
      if (field.number == 5) add_attribute(node.attributes, field.message());
      if (field.number == 7) node.op.domain = domain(field);
      if (field.number == 8) node.op.overload = text(field);
    }
    return node;
  }

  GraphProto graph(const WireFile& message) {
    GraphProto graph;
    for (const FileField& field : message) {
      if (field.number == 1) append(graph.nodes, node(field.message()));
      if (field.number == 5) append(graph.initializers, tensor(field.message()));
      if (field.number == 11) append(graph.inputs, value_info(field.message()));
      if (field.number == 12) append(graph.outputs, value_info(field.message()));
      if (field.number == 13) append(graph.values, value_info(field.message()));
      if (field.number == 15) append(graph.initializers, sparse_tensor(field.message()));
      if (field.number != 16) continue;
      const auto [key, entry] = string_entry(field.message());
      if (key == "pkg.torch.export.ExportedProgram.graph_signature") graph.torch_signature = entry;
    }
    return graph;
  }

  FunctionProto function(const WireFile& message) {
    take_memory("a function", 2 * sizeof(FunctionProto), left_);
    FunctionProto function;
    for (const FileField& field : message) {
      if (field.number == 1) function.op.type = text(field);
      if (field.number == 4) append(function.body.inputs, {.name = text(field)});
      if (field.number == 5) append(function.body.outputs, {.name = text(field)});
      if (field.number == 7) append(function.body.nodes, node(field.message()));
      if (field.number == 9) add_opset(function.opsets, field.message());
      if (field.number == 10) function.op.domain = domain(field);
      if (field.number == 11) add_attribute(function.defaults, field.message());
      if (field.number == 13) function.op.overload = text(field);
    }
    return function;
  }

  io::Limits& left_;
};

}  // namespace weft::detail::onnx
