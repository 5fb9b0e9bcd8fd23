#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/saved_model.hpp"
#include "weft/graph_def/wiring.hpp"
#include "weft/io/checkpoint_reader.hpp"
#include "weft/model/order.hpp"

namespace weft::detail::tensorflow {

/// The variables of a SavedModel. Only its restoring op says which of the checkpoint's tensors each one is, so that op
/// is traced, though it is never built.
class SavedVariables {
 public:
  struct Loaded {
    std::string name;
    OpPtr value;
    bool is_trainable;
  };

  SavedVariables(std::string prefix, const MetaGraph& meta, const GraphDef& graph, const io::Limits& limits)
      : prefix_(std::move(prefix)), meta_(meta), graph_(graph), limits_(limits), kinds_(graph.library, no_ops_) {}

  /// The variable that the node at a position is.
  Loaded load(std::size_t node, io::Limits& left) {
    const train::CheckpointReader& reader = open();
    const NodeDef& def = graph_.node[node];
    const auto source = sources_.find(node);
    if (source == sources_.end()) fail<NotFoundError>("the SavedModel has no value for it");
    const auto& [key, slice] = source->second;
    OpPtr value;
    if (slice.empty()) {
      read_in_place(reader, key, [&](DType dtype, const Shape& shape) {
        take_memory("a variable", count_of(shape) * size_of(dtype), left);
        return static_cast<const Const&>(*(value = make_op<Const>(dtype, shape))).data<std::byte>();
      });
    } else {
      value = rows_of(reader.get_tensor(key), slice, left);
    }
    const Shape shape = value->infer({})[0];
    if (def.attr.contains("shape") && !attribute<Shape>(def, "shape").is_compatible_with(shape))
      fail<DataLossError>("it has shape ", attribute<Shape>(def, "shape"), ", but the checkpoint has ", shape);

    const auto object = objects_.find(key);
    if (object == objects_.end()) return {def.name, value, meta_.trainable.contains(def.name + ":0")};
    // The graph's own names are unique, but may have gained a suffix.
    const bool is_free = !object->second.name.empty() && names_.insert(object->second.name).second;
    return {is_free ? object->second.name : def.name, value, object->second.is_trainable};
  }

 private:
  /// A tensor of the checkpoint, and the part of it that a partitioned variable is.
  struct Source {
    std::string key, slice;
  };

  /// For each node or argument that is restored, from what.
  using Sources = std::map<TensorRef, Source>;

  const train::CheckpointReader& open() {
    if (reader_) return *reader_;
    if (meta_.restore_op.empty()) fail<NotFoundError>("the SavedModel has no values for its variables");
    Wiring wiring(graph_.node, kinds_);
    for (auto& [variable, source] : trace(wiring, {wiring.find_tensor(meta_.restore_op, "the saver").node}, 0))
      sources_.emplace(variable.node, std::move(source));
    const train::CheckpointReader& reader = reader_.emplace(prefix_, limits_);
    if (!meta_.objects.empty()) match_objects(reader.get_tensor("_CHECKPOINTABLE_OBJECT_GRAPH"));
    return reader;
  }

  /// The checkpoint has the same objects as the SavedModel, and there each notes its key.
  void match_objects(const io::AnyArray& object_graph) {
    for (const std::string& bytes : object_graph.values<std::string>()) {
      std::size_t number = 0;
      for (const WireField& object : WireMessage(bytes, limits_)) {
        if (object.number != 1) continue;
        const auto variable = meta_.objects.find(number++);
        if (variable == meta_.objects.end()) continue;
        for (const WireField& field : object.message()) {
          if (field.number != 2) continue;
          objects_.emplace(text_field(field.message(), 3), variable->second);
          break;
        }
      }
    }
  }

  Sources trace(Wiring& wiring, const Positions& roots, int depth) {
    check_limit("the depth of calls", static_cast<std::uint64_t>(depth), static_cast<std::uint64_t>(limits_.nesting),
                "nesting");
    const BuildOrder order(wiring.size(), roots, [&](std::size_t node) { return wiring.wire(node).sources(); });
    if (order.in_cycle) fail("node '", wiring[*order.in_cycle].def->name, "' depends on itself");
    Sources found;
    std::map<std::size_t, io::AnyArray> lists;
    const auto listed = [&](TensorRef list, std::size_t index) {
      if (list.is_argument()) fail<UnimplementedError>("the names that it restores are not constants");
      if (!lists.contains(list.node)) lists[list.node] = strings_of(*wiring[list.node].def);
      if (index >= lists[list.node].size()) fail<DataLossError>("it restores more tensors than it names");
      return lists[list.node].values<std::string>()[index];
    };
    for (const std::size_t at : order.nodes) {
      const WiredNode& node = wiring[at];
      wiring.note_origin(at);
      if (node.kind == OpKind::call) {
        for (auto& [argument, source] : trace_call(node, depth)) {
          if (argument.is_argument() && argument.index < node.inputs.size())
            found.emplace(wiring.origin(node.inputs[argument.index]), std::move(source));
        }
      }
      if ((node.def->op != "Assign" && node.def->op != "AssignVariableOp") || node.inputs.size() != 2) continue;
      const TensorRef value = wiring.origin(node.inputs[1]);
      if (value.is_argument() || wiring[value.node].def->op != "RestoreV2" || wiring[value.node].inputs.size() != 3)
        continue;
      const std::vector<TensorRef>& restore = wiring[value.node].inputs;
      Source source{listed(restore[1], value.index), listed(restore[2], value.index)};
      take_memory("a variable's name", sizeof(Source) + source.key.size() + source.slice.size(), limits_);
      found.emplace(wiring.origin(node.inputs[0]), std::move(source));
    }
    return found;
  }

  io::AnyArray strings_of(const NodeDef& constant) {
    const auto value = constant.attr.find("value");
    if (value == constant.attr.end()) fail<UnimplementedError>("the names that it restores are not constants");
    io::AnyArray strings = value->second.as<io::AnyArray>(limits_);
    for (const std::string& each : strings.values<std::string>())
      take_memory("a variable's name", sizeof(std::string) + each.size(), limits_);
    return strings;
  }

  Sources trace_call(const WiredNode& call, int depth) {
    const FunctionDef& function = kinds_.function(OpKinds::callees(*call.def, call.kind)[0]);
    if (!traced_.insert(&function).second) return {};  // No saver calls a function twice.
    Wiring wiring(function, kinds_);
    Positions roots;
    for (const auto& [output, tensor] : function.ret) {
      if (const TensorRef result = wiring.find_tensor(tensor, output); !result.is_argument())
        roots.push_back(result.node);
    }
    for (const auto& [output, node] : function.control_ret) roots.push_back(wiring.find_node(node, output, node));
    return trace(wiring, roots, depth + 1);
  }

  /// A slice reads as "5 2 3,2:0,2": the whole shape, and then for each axis the start and the size, or "-" for all.
  static OpPtr rows_of(const io::AnyArray& whole, std::string_view slice, io::Limits& left) {
    const Shape& shape = whole.shape();
    if (shape.rank() == 0) fail<DataLossError>("a scalar has no part '", slice, "'");
    const std::string extents(slice.substr(slice.rfind(' ') + 1));
    Dim start = 0, size = shape[0];
    const char* const end = extents.data() + extents.size();
    const char* const comma = std::from_chars(extents.data(), end, start).ptr;
    const char* const rest =
        comma != end && *comma == ',' ? std::from_chars(comma + 1, end, size).ptr : std::min(comma + 1, end);
    std::string full, dashes;
    for (int axis = 1; axis < shape.rank(); ++axis) full += concat(":0,", shape[axis]), dashes += ":-";
    const std::string_view others(rest, end);
    if (whole.dtype() == DType::string || (others != full && others != dashes))
      fail<UnimplementedError>("weft reads a partitioned variable only if it is cut along its first axis, not as '",
                               slice, "'");
    if (start < 0 || size < 0 || size > shape[0] - start)
      fail<DataLossError>("'", slice, "' is no part of shape ", shape);
    const std::size_t row_bytes = count_of(shape.with(0, 1)) * size_of(whole.dtype());
    take_memory("a variable", static_cast<std::size_t>(size) * row_bytes, left);
    OpPtr op = make_op<Const>(whole.dtype(), shape.with(0, size));
    copy_bytes(static_cast<const Const&>(*op).data<void>(),
               whole.bytes().data() + static_cast<std::size_t>(start) * row_bytes,
               static_cast<std::size_t>(size) * row_bytes);
    return op;
  }

  std::string prefix_;
  const MetaGraph& meta_;
  const GraphDef& graph_;
  io::Limits limits_;
  OpTable no_ops_;
  OpKinds kinds_;
  std::optional<train::CheckpointReader> reader_;
  std::map<std::size_t, Source> sources_;
  std::map<std::string, SavedVariable> objects_;
  std::set<const FunctionDef*> traced_;
  std::set<std::string> names_;
};

}  // namespace weft::detail::tensorflow
