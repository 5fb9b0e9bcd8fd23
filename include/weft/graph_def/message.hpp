#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/attr_value.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/io/encoding/unicode.hpp"
#include "weft/io/file.hpp"

namespace weft {

/// A node of a GraphDef.
struct NodeDef {
  std::string name{};
  std::string op{};
  /// "name" or "name:1" for a tensor, and after those "^name" for a node to wait for.
  std::vector<std::string> input{};
  std::map<std::string, AttrValue, std::less<>> attr{};

  /// Whether all fields are equal.
  bool operator==(const NodeDef&) const = default;
};

/// A function of a GraphDef's library, such as the body of a `While`.
struct FunctionDef {
  /// An input or an output.
  struct Argument {
    std::string name{};
    DataType type{};

    /// Whether all fields are equal.
    bool operator==(const Argument&) const = default;
  };

  std::string name{};
  std::vector<Argument> input_arg{};
  std::vector<Argument> output_arg{};
  /// Here a tensor is an input's name, or "node:output:0", with the name that the node's op has for that output.
  std::vector<NodeDef> node_def{};
  /// The tensor for each output, by the output's name.
  std::map<std::string, std::string, std::less<>> ret{};
  /// The nodes that run in each call though no output needs them, under any names.
  std::map<std::string, std::string, std::less<>> control_ret{};
  /// Whether two calls with the same inputs may differ, or have an effect.
  bool is_stateful = false;

  /// Whether all fields are equal.
  bool operator==(const FunctionDef&) const = default;
};

/// A graph as TensorFlow stores it, without devices.
struct GraphDef {
  std::vector<NodeDef> node{};
  /// The version of the format that the nodes follow; by default, that of TensorFlow 1.15.
  std::int32_t producer = 134;
  /// The functions that nodes call.
  std::vector<FunctionDef> library{};

  /// From the bytes of a binary `.pb` file.
  static GraphDef parse(std::string_view bytes, const io::Limits& limits = {});
  /// The bytes of a binary `.pb` file.
  std::string serialize() const;

  /// Whether all fields are equal, with the nodes in the same order.
  bool operator==(const GraphDef&) const = default;
};

namespace detail::proto {

/// A vector that grows holds its old elements and room for twice as many.
inline constexpr std::uint64_t growth = 3;

/// Two bytes can stand for a node or an attribute, so the memory of each is taken from `limits`.
inline NodeDef parse_node(const WireMessage& message, io::Limits& limits) {
  take_memory("a node", growth * sizeof(NodeDef), limits);
  NodeDef node;
  for (const WireField& field : message) {
    if (field.number == 3 || field.number == 5) take_memory("a node", growth * sizeof(std::string), limits);
    if (field.number == 1) node.name = field.bytes();
    if (field.number == 2) node.op = field.bytes();
    if (field.number == 3) node.input.emplace_back(field.bytes());
    if (field.number != 5) continue;
    std::string_view key, value;
    for (const WireField& part : field.message()) {
      if (part.number == 1) key = part.bytes();
      if (part.number != 2) continue;
      value = part.bytes();
      for ([[maybe_unused]] const WireField& whole : part.message()) {
      }  // finds damage while its offset is known
    }
    node.attr[std::string(key)] = AttrValue::parse(value);
  }
  return node;
}

inline WireWriter encode(const NodeDef& node) {
  WireWriter message;
  message.add(1, valid_utf8(node.name)).add(2, valid_utf8(node.op));
  for (const std::string& input : node.input) message.add(3, valid_utf8(input));
  for (const auto& [key, value] : node.attr)
    message.add(5, WireWriter().add(1, valid_utf8(key)).add(2, value.serialize()));
  return message;
}

/// An entry of a map from strings to strings.
inline std::pair<std::string, std::string> parse_entry(const WireMessage& message, io::Limits& limits) {
  take_memory("an entry", 2 * growth * sizeof(std::string), limits);
  std::pair<std::string, std::string> entry;
  for (const WireField& field : message) {
    if (field.number == 1) entry.first = field.bytes();
    if (field.number == 2) entry.second = field.bytes();
  }
  return entry;
}

inline FunctionDef::Argument parse_argument(const WireMessage& message, io::Limits& limits) {
  take_memory("an argument", growth * sizeof(FunctionDef::Argument), limits);
  FunctionDef::Argument argument;
  for (const WireField& field : message) {
    if (field.number == 1) argument.name = field.bytes();
    if (field.number == 3) argument.type = DataType(field.integer());
  }
  return argument;
}

inline FunctionDef parse_function(const WireMessage& message, io::Limits& limits) {
  take_memory("a function", growth * sizeof(FunctionDef), limits);
  FunctionDef function;
  for (const WireField& field : message) {
    if (field.number == 3) function.node_def.push_back(parse_node(field.message(), limits));
    if (field.number == 4) function.ret.insert(parse_entry(field.message(), limits));
    if (field.number == 6) function.control_ret.insert(parse_entry(field.message(), limits));
    if (field.number != 1) continue;
    for (const WireField& part : field.message()) {
      if (part.number == 1) function.name = part.bytes();
      if (part.number == 2) function.input_arg.push_back(parse_argument(part.message(), limits));
      if (part.number == 3) function.output_arg.push_back(parse_argument(part.message(), limits));
      if (part.number == 17) function.is_stateful = part.value<bool>();
    }
  }
  return function;
}

inline WireWriter encode(const FunctionDef& function) {
  const auto argument = [](const FunctionDef::Argument& each) {
    return WireWriter().add(1, valid_utf8(each.name)).add(3, each.type.number);
  };
  const auto entry = [](const std::pair<const std::string, std::string>& each) {
    return WireWriter().add(1, valid_utf8(each.first)).add(2, valid_utf8(each.second));
  };
  WireWriter signature, message;
  signature.add(1, valid_utf8(function.name));
  for (const auto& input : function.input_arg) signature.add(2, argument(input));
  for (const auto& output : function.output_arg) signature.add(3, argument(output));
  if (function.is_stateful) signature.add(17, true);
  for (const auto& [name, node] : function.control_ret) signature.add(20, valid_utf8(name));
  message.add(1, signature);
  for (const NodeDef& node : function.node_def) message.add(3, encode(node));
  for (const auto& output : function.ret) message.add(4, entry(output));
  for (const auto& effect : function.control_ret) message.add(6, entry(effect));
  return message;
}

/// Adds one field of TensorFlow's message to `graph`.
inline void parse_graph_field(const WireField& field, GraphDef& graph, io::Limits& limits) {
  if (field.number == 1 && field.type == WireType::varint) {
    fail<DataLossError>("at offset ", field.offset(), ": this is no GraphDef, but ",
                        field.integer() > 1 ? "seems to be an ONNX model" : "a SavedModel", "; import_model reads it");
  }
  if (field.number == 1) {
    check_limit("the size of a node", field.bytes().size(), limits.record_bytes, "record_bytes");
    graph.node.push_back(parse_node(field.message(), limits));
  }
  if (field.number != 2 && field.number != 4) return;
  for (const WireField& part : field.message()) {
    if (part.number != 1) continue;
    if (field.number == 2) graph.library.push_back(parse_function(part.message(), limits));
    if (field.number == 4) graph.producer = part.value<std::int32_t>();
  }
}

/// Names a file that begins with these bytes if it is something else than a binary GraphDef.
inline void require_binary_graph(std::string_view start) {
  if (start.starts_with("node {"))
    fail<UnimplementedError>("this GraphDef is text (.pbtxt); weft reads the binary form");
  if (!start.starts_with('\n') && !format_of(start).empty())
    fail<DataLossError>("at offset 0: ", not_a("a GraphDef", start));
}

/// Protocol buffers hold less than 2 GiB.
inline constexpr std::size_t max_message_bytes = (std::size_t{1} << 31U) - 1;

}  // namespace detail::proto

inline GraphDef GraphDef::parse(std::string_view bytes, const io::Limits& limits) {
  detail::proto::require_binary_graph(bytes);
  GraphDef graph{.producer = 0};
  io::Limits left = limits;
  for (const detail::WireField& field : detail::WireMessage(bytes, limits))
    detail::proto::parse_graph_field(field, graph, left);
  return graph;
}

inline std::string GraphDef::serialize() const {
  detail::WireWriter message;
  for (const NodeDef& each : node) message.add(1, detail::proto::encode(each));
  detail::WireWriter functions;
  for (const FunctionDef& each : library) functions.add(1, detail::proto::encode(each));
  if (!library.empty()) message.add(2, functions);
  message.add(4, detail::WireWriter().add(1, producer));
  if (message.bytes().size() > detail::proto::max_message_bytes) {
    detail::fail<ResourceExhaustedError>("a GraphDef must be below 2 GiB, but has ", message.bytes().size(), " bytes");
  }
  return message.bytes();
}

namespace io {

/// The GraphDef in a binary `.pb` file.
inline GraphDef read_graph(const Path& path, const Limits& limits = {}) {
  detail::check_limit(path.string() + ": the file's size", detail::InputFile(path).size(), limits.decompressed_bytes,
                      "decompressed_bytes");
  const std::string bytes = read_file(path);
  return detail::with_place(path, [&] { return GraphDef::parse(bytes, limits); });
}

/// Writes a binary `.pb` file, whole or not at all.
inline void write_graph(const GraphDef& graph_def, const Path& path) { write_file(path, graph_def.serialize()); }

}  // namespace io
}  // namespace weft
