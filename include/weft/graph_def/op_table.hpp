#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/describe.hpp"
#include "weft/ops/known_integers.hpp"

namespace weft {
namespace detail {

/// What the nodes of one import share.
struct ImportState {
  io::Limits limits;
  std::int32_t producer;
  KnownIntegers known{KnownIntegers::Reach::all};
};

}  // namespace detail

/// A node of a GraphDef as an entry of an OpTable sees it, with its inputs already in the graph.
class ImportedNode {
 public:
  /// Made by `import_graph_def` for each node that it converts.
  ImportedNode(const NodeDef& def, std::vector<AnyTensor> inputs, Name name, detail::ImportState& state,
               std::size_t outputs_read = std::numeric_limits<std::size_t>::max())
      : def_(def), inputs_(std::move(inputs)), name_(name), state_(state), outputs_read_(outputs_read) {}

  /// The node as the file has it.
  const NodeDef& def() const { return def_; }
  /// The version of the GraphDef.
  std::int32_t producer() const { return state_.producer; }
  /// The name for the op that gives the result. If no op takes it, an identity is added that does.
  Name name() const { return name_; }
  /// Whether the file or the caller may refer to this output or a later one.
  bool wants(std::size_t output) const { return output < outputs_read_; }

  /// All inputs that are tensors.
  const std::vector<AnyTensor>& inputs() const { return inputs_; }
  /// An input of any dtype.
  const AnyTensor& input(std::size_t i) const {
    if (i >= inputs_.size()) detail::fail("it needs at least ", i + 1, " inputs, but has ", inputs_.size());
    return inputs_[i];
  }
  /// An input that must have this dtype.
  template <Storable T> Tensor<T> input(std::size_t i) const { return input(i).as<T>(name_.location()); }

  /// The elements of an integer input, each of which is empty if only a run knows it.
  std::vector<std::optional<Dim>> partial_integers(std::size_t i) const {
    if (input(i).dtype() != DType::int32) input<std::int64_t>(i);
    const auto known = state_.known.of(detail::edge_of(input(i)));
    if (!known) refuse_unknown(i);
    std::vector<std::optional<Dim>> values;
    for (const detail::KnownInteger& each : *known) values.push_back(each.value);
    return values;
  }
  /// The elements of an integer input that follows from constants and static shapes, such as a list of axes.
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
    if (values.size() != 1) detail::fail("input ", i, " must be one number, but has shape ", input(i).shape());
    return values[0];
  }

  /// An attribute that must be there.
  template <detail::proto::AttrType T> T attr(std::string_view key) const {
    const auto found = def_.attr.find(key);
    if (found == def_.attr.end()) detail::fail("it has no attribute '", key, "'");
    return detail::with_place(detail::concat("attribute '", key, "'"),
                              [&] { return AttrValue::take<T>(found->second, state_.limits); });
  }
  /// An attribute, or its default.
  template <detail::proto::AttrType T> T attr(std::string_view key, T fallback) const {
    return def_.attr.contains(key) ? attr<T>(key) : std::move(fallback);
  }

 private:
  [[noreturn]] void refuse_unknown(std::size_t i) const {
    detail::fail<UnimplementedError>("weft needs input ", i, ", '", input(i).name(),
                                     "', as a few numbers that follow from constants and static shapes");
  }

  const NodeDef& def_;
  std::vector<AnyTensor> inputs_;
  Name name_;
  detail::ImportState& state_;
  std::size_t outputs_read_;
};

/// For each type of op that an import may meet, a function that builds it from weft's ops.
class OpTable {
 public:
  /// What such a function gives: a tensor, a vector of them, or `{}`.
  struct Outputs {
    Outputs() = default;
    /// One output.
    template <std::derived_from<AnyTensor> X> Outputs(const X& tensor) : tensors{AnyTensor(tensor)} {}
    /// Several outputs, in order.
    template <std::derived_from<AnyTensor> X> Outputs(const std::vector<X>& list) : tensors(list.begin(), list.end()) {}

    std::vector<AnyTensor> tensors;
  };
  /// It is called twice for each node, first in a scratch graph, and so must use no tensors but the node's inputs.
  using Builder = std::function<Outputs(const ImportedNode&)>;

  /// Adds an op, in place of any of the same type.
  OpTable& add(const std::string& type, Builder builder) {
    if (!builder) detail::fail("op '", type, "' needs a function");
    builders_[type] = std::move(builder);
    return *this;
  }
  /// Adds all ops of another table.
  OpTable& add(const OpTable& other) {
    for (const auto& [type, builder] : other.builders_) add(type, builder);
    return *this;
  }

  /// Whether the table has an op.
  bool contains(std::string_view type) const { return builders_.contains(type); }
  /// The types of all its ops, in alphabetical order.
  std::vector<std::string> types() const {
    std::vector<std::string> all;
    all.reserve(builders_.size());
    for (const auto& entry : builders_) all.push_back(entry.first);
    return all;
  }
  /// The function for an op, which the table must have.
  const Builder& at(std::string_view type) const {
    if (!contains(type)) detail::fail<NotFoundError>("the op table has no '", type, "'");
    return builders_.find(type)->second;
  }

 private:
  std::map<std::string, Builder, std::less<>> builders_;
};

}  // namespace weft
