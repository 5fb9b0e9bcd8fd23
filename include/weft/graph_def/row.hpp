#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/encoded_dtypes.hpp"
#include "weft/graph_def/op_table.hpp"
#include "weft/model/value.hpp"

// What the built-in rows of an op table are written against.
namespace weft::detail::imports {

using namespace untyped;

/// What a row gives: a tensor, several, or `{}`.
struct Results : std::vector<Value> {
  Results() = default;
  Results(const Value& one) : std::vector<Value>{one} {}
  Results(std::initializer_list<Value> several) : std::vector<Value>(several) {}
  Results(std::vector<Value> several) : std::vector<Value>(std::move(several)) {}
};

/// An `ImportedNode` whose inputs are untyped, and which notes the attributes that are read.
class TfNode {
 public:
  explicit TfNode(const ImportedNode& node) : node_(node) {}

  const ImportedNode& imported() const { return node_; }
  const std::string& type() const { return node_.def().op; }
  std::size_t input_count() const { return node_.inputs().size(); }
  Value operator[](std::size_t i) const { return node_.input(i); }
  /// The inputs from `first` on, without the last `dropped`.
  std::vector<Value> inputs(std::size_t first = 0, std::size_t dropped = 0) const {
    std::vector<Value> some;
    for (std::size_t i = first; i + dropped < input_count(); ++i) some.push_back((*this)[i]);
    return some;
  }
  /// An input that must have this dtype.
  Value input(std::size_t i, DType dtype) const {
    const Value x = (*this)[i];
    if (x.dtype() != dtype) fail("input ", i, " is ", to_string(x.dtype()), ", not ", to_string(dtype));
    return x;
  }
  /// An input that must be a scalar.
  Value scalar(std::size_t i) const { return (*this)[i].set_shape({}); }

  /// Whether all of an integer input follows from constants and static shapes.
  bool is_known(std::size_t i) const {
    if (!KnownIntegers::is_small(index_edge((*this)[i]))) return false;
    const std::vector<std::optional<Dim>> values = node_.partial_integers(i);
    return std::find(values.begin(), values.end(), std::nullopt) == values.end();
  }
  /// The elements of an input that must be known.
  std::vector<Dim> integers(std::size_t i) const { return node_.integers(i); }
  Dim integer(std::size_t i) const { return node_.integer(i); }
  /// A vector of integers, which may depend on a run.
  Integers list(std::size_t i) const {
    return is_known(i) && (*this)[i].shape().rank() == 1 ? Integers(integers(i)) : Integers((*this)[i]);
  }
  /// One integer as an int64 scalar, which is a constant if it can be.
  Value wide(std::size_t i) const {
    return is_known(i) ? untyped::scalar(DType::int64, integer(i)) : cast(scalar(i), DType::int64);
  }
  /// The same for each element of an integer input whose shape is known.
  std::vector<Value> elements(std::size_t i) const {
    std::vector<Value> all;
    Value flat;
    for (const std::optional<Dim> known : node_.partial_integers(i)) {
      if (!known && !flat.has_value()) flat = cast(flatten((*this)[i]), DType::int64);
      all.push_back(known ? untyped::scalar(DType::int64, *known) : element(flat, std::ssize(all)));
    }
    return all;
  }
  /// What is known before a run of the shape that an input lists, with `None` for a -1 too.
  Shape listed_shape(std::size_t i) const {
    if (!(*this)[i].shape().is_fully_defined()) return Shape::unknown();
    Shape shape;
    for (const std::optional<Dim> size : node_.partial_integers(i)) shape.push_back(size.value_or(None));
    return shape;
  }
  /// A carrier of the shape that an input lists. With `reshaped`, one size may be -1.
  Value shaped_like(std::size_t i, Edge reshaped = nullptr) const {
    const Shape known = listed_shape(i);
    return Value(computed_carrier(list(i), default_store(), reshaped)).set_shape(known);
  }

  template <class T> T attr(std::string_view key) const {
    ignore({key});
    return node_.attr<T>(key);
  }
  template <class T> T attr(std::string_view key, T fallback) const {
    ignore({key});
    return node_.attr<T>(key, std::move(fallback));
  }
  /// An attribute that is int32 or int64.
  DType index_dtype(std::string_view key, DType fallback) const {
    const DType dtype = attr(key, fallback);
    if (!is_index(dtype)) fail("attribute '", key, "' must be int32 or int64, but is ", to_string(dtype));
    return dtype;
  }
  /// An attribute that gives the number of outputs.
  Dim output_count(std::string_view key, Dim most = 1 << 16) const {
    const auto count = attr<Dim>(key);
    if (count < 0) fail("it cannot have ", count, " outputs");
    if (count > most) fail<ResourceExhaustedError>("it has ", count, " outputs, over the limit of ", most);
    return count;
  }
  /// Accepts attributes that change no result.
  void ignore(std::initializer_list<std::string_view> keys) const { read_.insert(read_.end(), keys); }

  /// Throws if the node has an attribute that could change its results, and that the row has not read.
  void require_understood() const {
    for (const auto& [key, value] : node_.def().attr) {
      if (key.starts_with('_') || std::ranges::count(read_, key) > 0 || std::ranges::count(repeats, key) > 0) continue;
      fail<UnimplementedError>("weft does not know its attribute '", key, "'");
    }
  }

  /// Throws if an input is complex or uint64, which the row would take for the tensor that encodes it.
  void require_plain_dtypes() const {
    for (const auto& [key, value] : node_.def().attr) {
      if (std::ranges::count(repeats, key) == 0) continue;
      if (value == AttrValue(complex64) || value == AttrValue(complex128))
        fail<UnimplementedError>("weft has no ", type(), " in complex numbers");
      if (value == AttrValue(uint64)) fail<UnimplementedError>("weft has no ", type(), " in uint64");
    }
  }

 private:
  /// These only repeat the dtypes of the inputs, or their number.
  static constexpr std::array repeats{"Index",     "N",       "S",     "SrcT",       "T",
                                      "TI",        "Ta",      "Taxis", "Tb",         "Tblock_shape",
                                      "Tcrops",    "Tdim",    "Tidx",  "Tindex",     "Tindices",
                                      "Tk",        "Tlabels", "Tlen",  "Tmultiples", "Tnumsegments",
                                      "Tpaddings", "Tparams", "Tperm", "Tseed",      "Tsegmentids",
                                      "Tshape",    "Tshift",  "U"};

  const ImportedNode& node_;
  mutable std::vector<std::string_view> read_;
};

/// The results under the file's name. If they are one new op's, that op is added again under the name, so that a
/// MatMul is found as a MatMul. The importer puts an identity after any others.
inline std::vector<AnyTensor> named_results(const Results& results, std::size_t first_new_id, Name name) {
  std::vector<AnyTensor> tensors(results.begin(), results.end());
  if (results.empty()) return tensors;
  const Node& node = *results[0].edge()->node;
  const bool is_unnamed = node.name.starts_with(name.text()) && !node.inputs.empty();
  const bool is_plain = is_unnamed && node.traits().pure && node.region == nullptr &&
                        node.control_inputs == Scoped<ControlInputs>::current(node.graph).nodes;
  bool gives_results = node.id >= first_new_id && node.outputs.size() == results.size();
  for (std::size_t i = 0; gives_results && i < results.size(); ++i) gives_results = results[i].is(node.output(i));
  if (!is_plain || !gives_results) return tensors;
  const Node& named = add_node(node.op, node.inputs, name);
  for (std::size_t i = 0; i < results.size(); ++i) tensors[i] = Value(named.output(i)).set_shape(results[i].shape());
  return tensors;
}

/// Adds rows to an op table that must understand every attribute of their nodes.
class Rows {
 public:
  using Row = std::function<Results(const TfNode&)>;

  explicit Rows(OpTable& table) : table_(table) {}

  /// For rows that know how complex and uint64 tensors are encoded, or that only pass them on.
  Rows for_encoded_dtypes() const {
    Rows rows = *this;
    rows.takes_encoded_ = true;
    return rows;
  }

  void add(const std::string& type, Row row) const {
    table_.add(type, [row = std::move(row), takes_encoded = takes_encoded_](const ImportedNode& imported) {
      const TfNode node(imported);
      if (!takes_encoded) node.require_plain_dtypes();
      const std::size_t first_new_id = default_store().size();
      const Results results = row(node);
      node.require_understood();
      return named_results(results, first_new_id, imported.name());
    });
  }
  /// One row for several types of op.
  void add(std::initializer_list<const char*> types, const Row& row) const {
    for (const char* type : types) add(type, row);
  }

 private:
  OpTable& table_;
  bool takes_encoded_ = false;
};

}  // namespace weft::detail::imports
