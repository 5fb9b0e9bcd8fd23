#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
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

/// A graph as TensorFlow stores it, without devices and functions.
struct GraphDef {
  std::vector<NodeDef> node{};
  /// The version of the format that the nodes follow; by default, that of TensorFlow 1.15.
  std::int32_t producer = 134;

  /// From the bytes of a binary `.pb` file.
  static GraphDef parse(std::string_view bytes, const io::Limits& limits = {});
  /// The bytes of a binary `.pb` file.
  std::string serialize() const;

  /// Whether all fields are equal, with the nodes in the same order.
  bool operator==(const GraphDef&) const = default;
};

namespace detail::proto {

/// Two bytes can stand for a node or an attribute, so the memory of each is taken from `limits`.
inline NodeDef parse_node(const WireMessage& message, io::Limits& limits) {
  constexpr std::uint64_t growth = 3;  // A vector that grows holds its old elements and room for twice as many.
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

/// Protocol buffers hold less than 2 GiB.
inline constexpr std::size_t max_message_bytes = (std::size_t{1} << 31U) - 1;

}  // namespace detail::proto

inline GraphDef GraphDef::parse(std::string_view bytes, const io::Limits& limits) {
  if (bytes.starts_with("node {"))
    detail::fail<UnimplementedError>("this GraphDef is text; weft reads the binary form");
  if (!bytes.starts_with('\n') && !detail::format_of(bytes).empty()) {
    detail::fail<DataLossError>("at offset 0: ", detail::not_a("a GraphDef", bytes));
  }
  GraphDef graph{.producer = 0};
  io::Limits left = limits;
  for (const detail::WireField& field : detail::WireMessage(bytes, limits)) {
    if (field.number == 1 && field.type == detail::WireType::varint) {
      detail::fail<DataLossError>(
          "at offset ", field.offset(), ": this is no GraphDef, but ",
          field.integer() > 1 ? "seems to be an ONNX model" : "a SavedModel, which must be frozen first");
    }
    if (field.number == 1) {
      detail::check_limit("the size of a node", field.bytes().size(), limits.record_bytes, "record_bytes");
      graph.node.push_back(detail::proto::parse_node(field.message(), left));
    }
    if (field.number != 4) continue;
    for (const detail::WireField& version : field.message()) {
      if (version.number == 1) graph.producer = version.value<std::int32_t>();
    }
  }
  return graph;
}

inline std::string GraphDef::serialize() const {
  detail::WireWriter message;
  for (const NodeDef& each : node) message.add(1, detail::proto::encode(each));
  message.add(4, detail::WireWriter().add(1, producer));
  if (message.bytes().size() > detail::proto::max_message_bytes) {
    detail::fail<ResourceExhaustedError>("a GraphDef must be below 2 GiB, but has ", message.bytes().size(), " bytes");
  }
  return message.bytes();
}

namespace io {

/// The GraphDef in a binary `.pb` file.
inline GraphDef read_graph(const std::string& path, const Limits& limits = {}) {
  detail::check_limit(path + ": the file's size", detail::InputFile(path).size(), limits.decompressed_bytes,
                      "decompressed_bytes");
  const std::string bytes = read_file(path);
  return detail::with_place(path, [&] { return GraphDef::parse(bytes, limits); });
}

/// Writes a binary `.pb` file, whole or not at all.
inline void write_graph(const GraphDef& graph_def, const std::string& path) { write_file(path, graph_def.serialize()); }

}  // namespace io
}  // namespace weft
