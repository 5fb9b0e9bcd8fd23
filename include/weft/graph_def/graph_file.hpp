#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "weft/graph/constant.hpp"
#include "weft/graph_def/message.hpp"
#include "weft/io/arrays/stored_tensor.hpp"
#include "weft/io/encoding/wire_file.hpp"

namespace weft::detail::tensorflow {

inline OpPtr constant_op(const io::AnyArray& array) {
  OpPtr op = make_op<Const>(array.dtype(), array.shape());
  const auto& constant = static_cast<const Const&>(*op);
  if (array.dtype() == DType::string) copy_elements(array.values<std::string>(), constant.make_strings());
  copy_bytes(constant.data<void>(), array.bytes().data(), array.bytes().size());
  return op;
}

/// A GraphDef whose large constants stay in the file until they are needed, and then go straight to their place.
class GraphFile {
 public:
  /// Takes what it keeps in memory from `limits`.
  GraphFile(WireFile message, io::Limits& limits) : message_(std::move(message)) {
    for (const FileField& field : message_) {
      const bool is_large_node = field.number == 1 && field.size > most_copied_bytes;
      if (is_large_node && add_large_constant(field.message(), limits)) continue;
      take_memory("a node", field.size, limits);
      proto::parse_graph_field(field.read(), def, limits);
    }
  }

  /// The value of the Const at a position.
  OpPtr constant(std::size_t node, io::Limits& limits) const {
    const auto large = large_.find(node);
    if (large == large_.end()) {
      const auto value = def.node[node].attr.find("value");
      if (value == def.node[node].attr.end()) fail("it has no attribute 'value'");
      const auto array = value->second.as<io::AnyArray>(limits);
      take_memory("a tensor",
                  array.bytes().size() + (array.dtype() == DType::string ? array.size() * sizeof(std::string) : 0),
                  limits);
      return constant_op(array);
    }
    const StoredTensor& stored = large->second;
    const DType dtype = proto::parse_dtype(stored.type->number);
    stored.require_in(message_.file());
    take_memory("a tensor", count_of(stored.shape) * size_of(dtype), limits);
    OpPtr op = make_op<Const>(dtype, stored.shape);
    stored.read_into(message_.file(), static_cast<const Const&>(*op).data<std::byte>());
    return op;
  }

  GraphDef def{.producer = 0};

 private:
  static constexpr std::uint64_t most_copied_bytes = 1024;

  /// Says whether the node is a Const without inputs whose numbers are stored as bytes.
  bool add_large_constant(const WireFile& message, io::Limits& limits) {
    NodeDef node;
    std::optional<StoredTensor> value;
    for (const FileField& field : message) {
      if (field.number == 1) node.name = field.read().bytes();
      if (field.number == 2) node.op = field.read().bytes();
      if (field.number == 3) return false;
      if (field.number != 5 || node.op != "Const") continue;
      bool is_value = false;
      for (const FileField& part : field.message()) {
        if (part.number == 1) is_value = part.read().bytes() == "value";
        if (part.number == 2 && is_value) value = locate(part.message());
      }
    }
    if (!value || node.op != "Const") return false;
    take_memory("a node", proto::growth * sizeof(NodeDef) + sizeof(StoredTensor) + node.name.size(), limits);
    large_.emplace(def.node.size(), std::move(*value));
    def.node.push_back(std::move(node));
    return true;
  }

  static std::optional<StoredTensor> locate(const WireFile& attribute) {
    StoredTensor stored;
    for (const FileField& tensor : attribute) {
      if (tensor.number != 8) continue;
      for (const FileField& field : tensor.message()) {
        if (field.number == 1) stored.type = find_stored_type(&StoredType::number, field.read().integer());
        if (field.number == 2) stored.shape = proto::parse_shape(field.read().message());
        if (field.number == 4 && field.type == WireType::delimited)
          stored.offset = field.offset, stored.size = field.size;
      }
    }
    if (stored.size == 0 || stored.type == nullptr || stored.type->dtype == DType::string ||
        !stored.shape.is_fully_defined())
      return std::nullopt;
    stored.type_name = stored.type->name;
    return stored;
  }

  WireFile message_;
  std::map<std::size_t, StoredTensor> large_;
};

}  // namespace weft::detail::tensorflow
