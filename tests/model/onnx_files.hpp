// Writes small ONNX files, field by field.
#pragma once

#include <weft/io/encoding/wire.hpp>
#include <weft/io/file.hpp>
#include <weft/model.hpp>

#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::onnx {

using Message = tf::detail::WireWriter;
using Messages = std::vector<Message>;
using Names = std::vector<std::string>;

inline constexpr int float_type = 1, int8_type = 3, int64_type = 7, bool_type = 9, half_type = 10;

template <class Parts> Message with(Message message, std::uint32_t number, const Parts& parts) {
  for (const auto& part : parts) message.add(number, part);
  return message;
}

/// A tensor without its elements.
inline Message header(const std::string& name, const Shape& shape, int type = float_type) {
  return with(Message(), 1, shape).add(2, type).add(8, name);
}

inline Message floats(const std::string& name, const Shape& shape, const std::vector<float>& values) {
  return header(name, shape).add(9, tf::detail::view_of(std::span(values)));
}

inline Message integers(const std::string& name, const Shape& shape, const std::vector<std::int64_t>& values) {
  return header(name, shape, int64_type).add_packed(7, values);
}

inline Message external(const std::string& name, const Shape& shape, const std::string& location,
                        const std::string& offset = "0") {
  const Messages entries{Message().add(1, "location").add(2, location), Message().add(1, "offset").add(2, offset)};
  return with(header(name, shape), 13, entries).add(14, 1);
}

inline Message value(const std::string& name, const Shape& shape = Shape::unknown(), int type = float_type) {
  Message sizes, tensor = Message().add(1, type);
  for (const tf::Dim size : shape) sizes.add(1, size == None ? Message().add(2, "n") : Message().add(1, size));
  if (shape.has_rank()) tensor.add(2, sizes);
  return Message().add(1, name).add(2, Message().add(1, tensor));
}

inline Message integer_attribute(const std::string& name, std::int64_t number) {
  return Message().add(1, name).add(3, number).add(20, 2);
}
inline Message float_attribute(const std::string& name, float number) {
  return Message().add(1, name).add(2, number).add(20, 1);
}
inline Message graph_attribute(const std::string& name, const Message& graph) {
  return Message().add(1, name).add(6, graph).add(20, 5);
}

inline Message node(const std::string& type, const Names& inputs, const Names& outputs,
                    const Messages& attributes = {}) {
  return with(with(with(Message(), 1, inputs), 2, outputs).add(4, type), 5, attributes);
}

inline Message call(const std::string& function, const Names& inputs, const Names& outputs,
                    const Messages& attributes = {}) {
  return node(function, inputs, outputs, attributes).add(7, "local");
}

inline Message graph(const Messages& inputs, const Messages& nodes, const Names& outputs,
                     const Messages& initializers = {}) {
  Message message = with(with(with(Message(), 1, nodes), 5, initializers), 11, inputs);
  for (const std::string& name : outputs) message.add(12, value(name));
  return message;
}

/// From "x" to "y".
inline Message function(const std::string& name, const Messages& nodes) {
  return with(Message().add(1, name).add(4, "x").add(5, "y"), 7, nodes).add(9, Message().add(2, 18)).add(10, "local");
}

inline Message model(const Message& main_graph, const Messages& functions = {}, int opset = 18) {
  return with(Message().add(1, 8).add(2, "pytorch").add(7, main_graph).add(8, Message().add(2, opset)), 25, functions);
}

struct OnnxFile : Fresh {
  tf::Model import(const Message& message, const tf::ModelOptions& options = {}) const {
    return import_bytes(message.bytes(), options);
  }

  tf::Model import_bytes(std::string_view bytes, const tf::ModelOptions& options = {}) const {
    tf::io::write_file(path, bytes);
    return tf::import_model(path, options);
  }

  /// The only output, for the only input.
  Floats run(const tf::Model& imported, const Floats& x) {
    return session.run(imported.output<float>(), {{imported.input<float>(), x}});
  }

  TemporaryFolder folder;
  std::string path = folder / "model/model.onnx";
};

}  // namespace test::onnx
