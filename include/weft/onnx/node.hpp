#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/from_tensor.hpp"
#include "weft/model/value.hpp"
#include "weft/onnx/tensor_reader.hpp"
#include "weft/ops/known_integers.hpp"
#include "weft/variable/variable_ops.hpp"

namespace weft::detail::onnx {

using untyped::Value;

/// The outputs of a node: one tensor, a vector of them, or braces. One that nothing reads may be absent.
struct Values : std::vector<Value> {
  Values() = default;
  Values(std::vector<Value> values) : std::vector<Value>(std::move(values)) {}
  Values(std::initializer_list<Value> values) : std::vector<Value>(values) {}
  template <std::convertible_to<Value> X> Values(const X& value) : std::vector<Value>(1, Value(value)) {}
};

/// What the graph knows of the tensors in a sequence, which is a TensorArray. An empty one has no shape yet.
struct SequenceType {
  DType dtype;
  std::optional<Shape> element_shape;

  bool operator==(const SequenceType&) const = default;
};

/// What the nodes of one import share.
struct ImportState {
  TensorReader& tensors;
  /// The program that wrote the file.
  std::string producer;
  KnownIntegers known{KnownIntegers::Reach::all};
  std::map<Edge, SequenceType> sequences{};
  /// The file's types of stored tensors.
  std::map<Edge, const StoredType*> stored_types{};
  /// Whether an If so far gives another rank in each branch, as TorchScript's `squeeze` of a dynamic axis does.
  bool has_varying_rank = false;
};

/// A graph that is an attribute of a node. Calling it adds its nodes, for these inputs.
struct NestedGraph {
  const GraphProto& def;
  std::function<Values(const Values&)> build;

  Values operator()(const Values& inputs) const { return build(inputs); }
};

/// A node as its row of the table sees it: with its inputs in the graph, and its attributes as its function's caller
/// has set them.
class OnnxNode {
 public:
  struct Attribute {
    const AttributeProto* value;
    /// Builds it if it is a graph, among the names around the node that spells it out.
    std::function<Values(const Values&)> build{};
  };
  using AttributeMap = std::map<std::string, Attribute, std::less<>>;

  OnnxNode(const NodeProto& def, std::int64_t opset, Values inputs, AttributeMap attributes, ImportState& state)
      : def_(def), opset_(opset), inputs_(std::move(inputs)), attributes_(std::move(attributes)), state_(state) {}

  const std::string& type() const { return def_.op.type; }
  /// The version of the op's domain.
  std::int64_t opset() const { return opset_; }
  ImportState& state() const { return state_; }

  /// All inputs, of which optional ones may be absent.
  const Values& inputs() const { return inputs_; }
  bool has(std::size_t i) const { return i < inputs_.size() && inputs_[i].has_value(); }

  const Value& operator[](std::size_t i) const {
    if (!has(i)) fail("it lacks input ", i);
    return inputs_[i];
  }

  std::size_t output_count() const { return def_.outputs.size(); }
  bool wants(std::size_t i) const { return i < def_.outputs.size() && !def_.outputs[i].empty(); }

  /// An input that training must leave alone. Where the file also uses it as a weight, this is its stored value.
  Value statistic(std::size_t i) const {
    const auto* variable = dynamic_cast<const VariableOp*>(source_of(i)->node->op.get());
    return variable != nullptr && variable->trainable ? variable->initial_value : (*this)[i];
  }

  /// The value of an input that is a constant.
  std::optional<io::AnyArray> constant(std::size_t i) const {
    const Edge source = source_of(i);
    const auto* constant = dynamic_cast<const Const*>(source->node->op.get());
    if (constant == nullptr) return std::nullopt;
    source->feedable = (*this)[i].edge()->feedable = false;
    return copy_of_tensor(constant->data<void>(), source->dtype, source->shape);
  }

  /// The name of an input's type in the file, such as "int8" for a stored tensor that was read as int32.
  std::string_view stored_type(std::size_t i) const {
    const auto found = state_.stored_types.find(source_of(i));
    return found == state_.stored_types.end() ? to_string((*this)[i].dtype()) : found->second->name;
  }

  /// The elements of an integer input, each of which is empty if only a run knows it.
  std::vector<std::optional<Dim>> partial_integers(std::size_t i) const {
    const std::optional<PartialIntegers> known = state_.known.of(untyped::index_edge((*this)[i]));
    if (!known) refuse_unknown(i);
    std::vector<std::optional<Dim>> values;
    for (const KnownInteger& each : *known) values.push_back(each.value);
    return values;
  }

  /// Whether all of an integer input follows from constants and static shapes.
  bool is_known(std::size_t i) const {
    if (!KnownIntegers::is_small(untyped::index_edge((*this)[i]))) return false;
    const std::vector<std::optional<Dim>> values = partial_integers(i);
    return std::find(values.begin(), values.end(), std::nullopt) == values.end();
  }

  /// The elements of such an input.
  std::vector<Dim> integers(std::size_t i) const {
    std::vector<Dim> values;
    for (const std::optional<Dim> value : partial_integers(i)) {
      if (!value) refuse_unknown(i);
      values.push_back(*value);
    }
    return values;
  }

  /// The one element of such an input.
  Dim integer(std::size_t i) const {
    const std::vector<Dim> values = integers(i);
    if (values.size() != 1) fail("input ", i, " must be one number, but has shape ", (*this)[i].shape());
    return values[0];
  }

  bool has_attr(std::string_view key) const { return attributes_.contains(key); }

  /// An attribute that must be there.
  template <class T> T attr(std::string_view key) const {
    using Proto = AttributeProto;
    if constexpr (std::same_as<T, Dim> || std::same_as<T, bool>) {
      return static_cast<T>(last_or_default(read(key, Proto::integer).ints));
    } else if constexpr (std::same_as<T, DType>) {
      return dtype_for(attr<Dim>(key));
    } else if constexpr (std::same_as<T, float>) {
      return last_or_default(read(key, Proto::real).floats);
    } else if constexpr (std::same_as<T, std::string>) {
      return last_or_default(read(key, Proto::text).strings);
    } else if constexpr (std::same_as<T, std::vector<Dim>>) {
      return read(key, Proto::integers).ints;
    } else if constexpr (std::same_as<T, std::vector<float>>) {
      return read(key, Proto::reals).floats;
    } else if constexpr (std::same_as<T, std::vector<std::string>>) {
      return read(key, Proto::texts).strings;
    } else if constexpr (std::same_as<T, Value>) {
      return tensor_attribute(key);
    } else {
      static_assert(std::same_as<T, NestedGraph>, "weft: an attribute cannot have this type");
      const Proto& graph = read(key, Proto::graph);
      if (graph.g == nullptr) fail("its attribute '", key, "' has no graph");
      return {*graph.g, attributes_.find(key)->second.build};
    }
  }

  /// An attribute, or its default.
  template <class T> T attr(std::string_view key, T fallback) const {
    return has_attr(key) ? attr<T>(key) : std::move(fallback);
  }

  /// For an attribute that cannot change the result.
  void ignore(std::string_view key) const { understood_.emplace(key); }

  /// An attribute that the row has not read might have changed the result.
  void require_all_understood() const {
    for (const auto& [key, attribute] : attributes_) {
      if (!understood_.contains(key)) fail<UnimplementedError>("weft does not understand its attribute '", key, "'");
    }
  }

 private:
  /// Writers leave out a value that is zero or empty.
  template <class T> static T last_or_default(const std::vector<T>& values) {
    return values.empty() ? T{} : values.back();
  }

  const AttributeProto& read(std::string_view key, AttributeProto::Type type) const {
    const auto found = attributes_.find(key);
    if (found == attributes_.end()) fail("it has no attribute '", key, "'");
    const AttributeProto& attribute = *found->second.value;
    const bool is_sparse = type == AttributeProto::tensor && attribute.type == AttributeProto::sparse_tensor;
    if (attribute.type != type && !is_sparse) fail("its attribute '", key, "' has the wrong type");
    ignore(key);
    return attribute;
  }

  Value tensor_attribute(std::string_view key) const {
    const std::optional<TensorProto>& tensor = read(key, AttributeProto::tensor).t;
    if (!tensor) fail("its attribute '", key, "' has no tensor");
    const TensorReader::Loaded& loaded = state_.tensors.load(*tensor);
    const Edge constant = add_node(default_store(), loaded.constant, {}, {}).output();
    state_.stored_types[constant] = loaded.type;
    return constant;
  }

  /// An input, from before any identities.
  Edge source_of(std::size_t i) const {
    Edge edge = (*this)[i].edge();
    while (edge->node->op->is<Identity>()) edge = edge->node->inputs[0];
    return edge;
  }

  [[noreturn]] void refuse_unknown(std::size_t i) const {
    fail<UnimplementedError>("weft needs input ", i, ", '", def_.inputs[i],
                             "', as a few numbers that follow from constants and static shapes");
  }

  const NodeProto& def_;
  std::int64_t opset_;
  Values inputs_;
  AttributeMap attributes_;
  ImportState& state_;
  mutable std::set<std::string, std::less<>> understood_;
};

/// For each op, under its `OpName::key`, a function that builds it from weft's ops.
using OnnxTable = std::map<std::string, std::function<Values(const OnnxNode&)>, std::less<>>;

}  // namespace weft::detail::onnx
