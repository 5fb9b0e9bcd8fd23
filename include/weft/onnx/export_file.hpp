#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/io/encoding/unicode.hpp"
#include "weft/io/file.hpp"
#include "weft/model/frozen_graph.hpp"
#include "weft/onnx/export_graph.hpp"

// Writes a graph as a ModelProto. The numbers of the fields are those of onnx.proto.
namespace weft::detail::to_onnx {

inline constexpr int opset = 18, ir_version = 8;

/// Gives each value a name of its own. The model's inputs and outputs have the first choice, and variables the second.
inline void make_names_unique(OnnxGraph& graph) {
  std::unordered_set<const ValueInfo*> ports;
  std::unordered_map<std::string, std::size_t> taken;
  const auto take = [&](ValueInfo& value) {
    const std::string wanted = valid_utf8(value.name);
    for (value.name = wanted; !taken.emplace(value.name, 0).second;) value.name = concat(wanted, "_", ++taken[wanted]);
  };
  for (const Values* list : {&graph.main.inputs, &graph.main.outputs}) {
    for (const Value port : *list) {
      ports.insert(port.info);
      take(*port.info);
    }
  }
  for (const bool of_variables : {true, false}) {
    for (ValueInfo& value : graph.values) {
      const bool is_variable = value.weight && value.weight->is_variable();
      if (value.uses > 0 && is_variable == of_variables && !ports.contains(&value)) take(value);
    }
  }
  // A node or a body may also have values that nothing reads.
  for (ValueInfo& value : graph.values) {
    if (value.uses == 0 && !ports.contains(&value)) take(value);
  }
}

/// A ValueInfoProto. With `names_sizes`, a size that only a run knows gets a symbolic name.
inline WireWriter encode(const ValueInfo& value, bool names_sizes) {
  WireWriter tensor, shape;
  tensor.add(1, onnx::code_of(value.dtype));
  for (int axis = 0; axis < value.shape.rank(); ++axis) {
    WireWriter size;
    if (value.shape[axis] != None) size.add(1, value.shape[axis]);
    if (value.shape[axis] == None && names_sizes) size.add(2, concat(value.name, "_dim", axis));
    shape.add(1, size);
  }
  if (value.shape.has_rank()) tensor.add(2, shape);
  const WireWriter type = WireWriter().add(1, tensor);
  return WireWriter()
      .add(1, value.name)
      .add(2, value.is_sequence ? WireWriter().add(4, WireWriter().add(1, type)) : type);
}

/// A GraphProto without its weights.
inline WireWriter encode(const Block& block, const std::string& name, bool is_main) {
  WireWriter graph;
  for (const Instruction& instruction : block.instructions) {
    WireWriter node;
    for (const Value input : instruction.inputs) node.add(1, input.is_given() ? input->name : std::string());
    for (const Value output : instruction.outputs) node.add(2, output->name);
    node.add(3, instruction.outputs[0]->name).add(4, instruction.type);
    for (const Attribute& attribute : instruction.attributes) node.add(5, attribute.message);
    for (const auto& [key, body] : instruction.bodies) {
      const WireWriter inner = encode(*body, concat(instruction.outputs[0]->name, "/", std::string_view(key)), false);
      node.add(5, Attribute(key, Attribute::Type{5}).message.add(6, inner));
    }
    graph.add(1, node);
  }
  graph.add(2, name);
  for (const Value input : block.inputs) graph.add(11, encode(*input.info, is_main));
  for (const Value output : block.outputs) graph.add(12, encode(*output.info, is_main));
  return graph;
}

/// The fields of a GraphProto that hold its weights. A variable is an initializer and any other weight a Constant
/// node, so that whoever trains the model again can tell them apart.
class WeightFields {
 public:
  /// With a `data_name`, the elements of all but small weights go to that file.
  WeightFields(const OnnxGraph& graph, const std::string& data_name) {
    for (const ValueInfo& value : graph.values) {
      if (value.weight && value.uses > 0) add(value, *value.weight, data_name);
    }
  }

  /// The bytes in the model's own file.
  std::size_t size() const { return size_; }

  void write(const FrozenGraph& frozen, AtomicFile& model, AtomicFile* data) const {
    for (const Field& field : fields_) {
      model.write(field.head);
      if (field.bytes == 0) continue;
      AtomicFile& file = field.is_external ? *data : model;
      file.write(std::string(field.padding, '\0'));
      write_elements(*field.weight, frozen, field.bytes, file);
    }
  }

 private:
  static constexpr std::size_t smallest_external = 1024, external_alignment = 4096;

  /// The elements come last in each message around them, so a field is some bytes and then the elements.
  struct Field {
    const Weight* weight;
    std::size_t bytes;
    bool is_external;
    std::size_t padding = 0;
    std::string head{};
  };

  void add(const ValueInfo& value, const Weight& weight, const std::string& data_name) {
    const std::size_t bytes = value.dtype == DType::string ? 0 : count_of(value.shape) * size_of(value.dtype);
    Field field{&weight, bytes, !data_name.empty() && bytes >= smallest_external};
    WireWriter tensor;
    for (const Dim size : value.shape) tensor.add(1, size);
    tensor.add(2, onnx::code_of(value.dtype)).add(8, value.name);
    if (value.dtype == DType::string) {
      for (const std::string& text : weight.literal.values<std::string>()) tensor.add(6, text);
    } else if (field.is_external) {
      field.padding = (external_alignment - external_size_ % external_alignment) % external_alignment;
      const auto entry = [&](const char* key, const std::string& text) {
        tensor.add(13, WireWriter().add(1, key).add(2, text));
      };
      entry("location", data_name);
      entry("offset", concat(external_size_ + field.padding));
      entry("length", concat(bytes));
      tensor.add(14, 1);
      external_size_ += field.padding + bytes;
    } else {
      tensor.add_header(9, bytes);
    }

    const std::size_t following = field.is_external ? 0 : bytes;
    field.head = tensor.bytes();
    const auto wrap = [&](WireWriter outer, std::uint32_t number) {
      field.head = outer.add_header(number, field.head.size() + following).bytes() + field.head;
    };
    if (!weight.is_variable()) {
      wrap(Attribute("value", Attribute::Type{4}).message, 5);
      wrap(WireWriter().add(2, value.name).add(3, value.name).add(4, "Constant"), 5);
    }
    wrap({}, weight.is_variable() ? 5 : 1);
    size_ += field.head.size() + following;
    fields_.push_back(std::move(field));
  }

  static void write_elements(const Weight& weight, const FrozenGraph& frozen, std::size_t bytes, AtomicFile& file) {
    const bool is_literal = weight.node == nullptr;
    const void* const elements = is_literal ? weight.literal.bytes().data() : frozen.memory_of(*weight.node);
    if (weight.perm.empty()) return file.write({static_cast<const char*>(elements), bytes});
    const Shape& shape = is_literal ? weight.literal.shape() : weight.node->output()->shape;
    StridedView view(shape);
    for (const Dim axis : weight.perm) view.take_all(static_cast<int>(axis));
    std::string transposed(bytes, '\0');
    ThreadPool caller(1);
    StridedCopy(view.shape, view.layout, ItemLayout::dense(view.shape), bytes / count_of(shape), 1)
        .run(static_cast<const std::byte*>(elements), reinterpret_cast<std::byte*>(transposed.data()), caller);
    file.write(transposed);
  }

  std::vector<Field> fields_;
  std::size_t size_ = 0, external_size_ = 0;
};

inline void write_model(OnnxGraph& graph, const FrozenGraph& frozen, const std::string& path, bool external_data) {
  // Protocol buffers hold less than 2 GiB. This leaves room for the model's own few fields.
  constexpr std::size_t largest_graph = (std::size_t{1} << 31U) - 1024;
  make_names_unique(graph);
  const WireWriter nodes = encode(graph.main, "main", true);
  const std::string data_path = path + ".data";
  WeightFields weights(graph, {});
  external_data = external_data || nodes.bytes().size() + weights.size() > largest_graph;
  if (external_data) weights = WeightFields(graph, file_name_of(data_path));
  const std::size_t size = nodes.bytes().size() + weights.size();
  if (size > largest_graph)
    fail<ResourceExhaustedError>("an ONNX model must be below 2 GiB without its large weights, but has ", size,
                                 " bytes");

  const std::unique_ptr<AtomicFile> model = AtomicFile::at(path),
                                    data = external_data ? AtomicFile::at(data_path) : nullptr;
  model->write(WireWriter()
                   .add(1, ir_version)
                   .add(2, "weft")
                   .add(8, WireWriter().add(1, "").add(2, opset))
                   .add_header(7, size)
                   .bytes());
  {
    const auto unchanging = frozen.hold_variables();
    weights.write(frozen, *model, data.get());
  }
  model->write(nodes.bytes());
  model->finish();
  if (data != nullptr) {
    data->finish();
    // A crash between the two renames must not leave an old model beside new weights.
    if (is_regular_file(path) && path_exists(data_path)) remove_file(behind_links(path));
    data->commit();
  }
  model->commit();
}

}  // namespace weft::detail::to_onnx
