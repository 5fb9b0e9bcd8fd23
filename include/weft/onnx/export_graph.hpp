#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/node.hpp"
#include "weft/io/any_array.hpp"
#include "weft/io/encoding/wire.hpp"
#include "weft/onnx/dtypes.hpp"

// An ONNX graph in memory. The rules add to it freely; what no output needs is dropped before it is written.
namespace weft::detail::to_onnx {

using Dims = std::vector<Dim>;

class OnnxGraph;
struct Block;

/// An attribute of a node, as an encoded AttributeProto.
struct Attribute {
  template <std::integral Integer> Attribute(const char* name, Integer value) : Attribute(name, Type{2}) {
    message.add(3, static_cast<Dim>(value));
  }
  template <std::floating_point Real> Attribute(const char* name, Real value) : Attribute(name, Type{1}) {
    message.add(2, static_cast<float>(value));
  }
  Attribute(const char* name, const char* text) : Attribute(name, Type{3}) { message.add(4, text); }
  Attribute(const char* name, DType dtype) : Attribute(name, onnx::code_of(dtype)) {}
  Attribute(const char* name, const Dims& list) : Attribute(name, Type{7}) {
    for (const Dim each : list) message.add(8, each);
  }

  /// A number of AttributeProto's enumeration.
  struct Type {
    int code;
  };
  Attribute(const char* name, Type type) { message.add(1, name).add(20, type.code); }

  WireWriter message;
};

using Attributes = std::vector<Attribute>;

/// Elements that the file stores: a literal, or those of a variable or constant, which are not copied.
struct Weight {
  bool is_variable() const { return node != nullptr && node->traits().is_variable; }

  io::AnyArray literal{};
  const Node* node = nullptr;
  /// The transpose that is stored, if any.
  Dims perm{};
};

/// What is known of a tensor, or of a sequence of tensors.
struct ValueInfo {
  OnnxGraph* graph;
  DType dtype;
  /// Unique only for the model's inputs and outputs, until the file is written.
  std::string name;
  Shape shape = Shape::unknown();
  bool is_sequence = false;
  std::optional<Weight> weight{};
  /// The number that all elements are known to be.
  std::optional<double> uniform{};
  std::size_t uses = 0;
};

/// A handle to a value of the graph. An empty one is an optional input that is left out.
struct Value {
  ValueInfo* operator->() const { return info; }
  bool is_given() const { return info != nullptr; }

  ValueInfo* info = nullptr;
};

using Values = std::vector<Value>;

struct Instruction {
  std::string type;
  Values inputs{}, outputs{};
  Attributes attributes{};
  std::vector<std::pair<const char*, Block*>> bodies{};
  /// For an Add: the vector that its second input spreads along axis 1, which the first one's op may add by itself.
  Value bias{};
  /// If set, this stands for a node that has no translation, for the `reason`.
  const Node* refused = nullptr;
  std::string reason{};
};

/// The main graph, or the body of an If or a Loop.
struct Block {
  Values inputs{}, outputs{};
  std::vector<Instruction> instructions{};
};

class OnnxGraph {
 public:
  /// A weight that is transposed and then reshaped, which the file may store in place of the original.
  struct Rearranged {
    Value original, transposed, result;
    Dims perm;
  };

  OnnxGraph() : open_{{&main}} {}
  OnnxGraph(const OnnxGraph&) = delete;
  OnnxGraph& operator=(const OnnxGraph&) = delete;

  /// A value that nothing computes yet.
  Value fresh(DType dtype, const Shape& shape = Shape::unknown()) {
    return {&values.emplace_back(ValueInfo{this, dtype, hint, shape})};
  }

  Value weight(const Node& node) {
    const Value value = fresh(node.output()->dtype, node.output()->shape);
    value->weight = Weight{.node = &node};
    return value;
  }

  Value literal(io::AnyArray array) {
    Value unshared;
    const std::string_view bytes(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
    Value& value =
        array.dtype() == DType::string ? unshared : literals_[concat(to_string(array.dtype()), array.shape(), bytes)];
    if (value.is_given()) return value;
    value = fresh(array.dtype(), array.shape());
    value->name = "constant";
    if (array.size() == 1 && is_floating(array.dtype())) value->uniform = array.as<double>().flat(0);
    value->weight = Weight{.literal = std::move(array)};
    return value;
  }

  Value integers(const Dims& list) { return literal(list); }
  Value scalar(DType dtype, double number) {
    return visit_dtype(dtype, [&]<class T>(T /*zero*/) { return literal(convert<T>(number)); });
  }

  /// Adds a node, unless an equal one is in scope.
  Values add(const char* type, Values inputs, const List<DType>& dtypes, Attributes attributes = {}) {
    std::string key = concat(type, dtypes.size());
    for (const Value input : inputs) key += concat(",", std::bit_cast<std::size_t>(input.info));
    for (const Attribute& attribute : attributes) key += attribute.message.bytes();
    for (const Scope& scope : open_) {
      if (const auto found = scope.computed.find(key); found != scope.computed.end()) return found->second;
    }
    return open_.back().computed[key] = append({type, std::move(inputs), {}, std::move(attributes)}, dtypes);
  }

  /// Adds a node that is equal to no other.
  Values append(Instruction instruction, const List<DType>& dtypes) {
    for (const DType dtype : dtypes) instruction.outputs.push_back(fresh(dtype));
    return open_.back().block->instructions.emplace_back(std::move(instruction)).outputs;
  }

  /// A new value of the same type and shape.
  Value fresh_like(Value other) {
    const Value value = fresh(other->dtype, other->shape);
    value->is_sequence = other->is_sequence;
    return value;
  }

  /// A copy that is an output of a node in the present block, as the block's own outputs must be.
  Value local_copy(Value value) { return append({"Identity", {value}, {fresh_like(value)}}, {})[0]; }

  /// A body with these inputs, whose nodes and outputs `build` gives.
  Block* body(Values inputs, const std::function<Values()>& build) {
    Block* const block = &blocks_.emplace_back(Block{std::move(inputs)});
    open_.push_back({block});
    try {
      for (const Value result : build()) block->outputs.push_back(local_copy(result));
    } catch (...) {
      open_.pop_back();
      throw;
    }
    open_.pop_back();
    return block;
  }

  Block main;
  std::deque<ValueInfo> values;
  std::vector<Rearranged> rearranged;
  /// What new values are named after.
  std::string hint;

 private:
  struct Scope {
    Block* block;
    std::unordered_map<std::string, Values> computed{};
  };

  std::deque<Block> blocks_;
  std::vector<Scope> open_;
  std::unordered_map<std::string, Value> literals_;
};

}  // namespace weft::detail::to_onnx
