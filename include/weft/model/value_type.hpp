#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "weft/graph/builder.hpp"
#include "weft/graph/constant.hpp"
#include "weft/ops/integer_arguments.hpp"

namespace weft::detail::untyped {

/// A tensor of any dtype, or none. Like an `Edge`, it does not keep its graph alive. It has no conversion to bool,
/// since `!x` and `x && y` build nodes.
class Value {
 public:
  /// An absent tensor, such as an optional input that was left out.
  Value() = default;
  template <std::same_as<Edge> E> Value(E edge) : edge_(edge) {}
  template <std::derived_from<AnyTensor> X>
  Value(const X& tensor) : edge_(tensor.AnyTensor::operator bool() ? edge_of(tensor) : nullptr) {}

  bool has_value() const { return edge_ != nullptr; }
  /// Throws if it is absent.
  Edge edge() const {
    if (edge_ == nullptr) fail("a tensor that is needed is absent");
    return edge_;
  }
  DType dtype() const { return edge()->dtype; }
  Shape shape() const { return edge()->shape; }
  bool has_rank() const { return edge()->shape.has_rank(); }
  /// Throws if the graph does not know the rank.
  int rank() const {
    if (!has_rank()) fail<UnimplementedError>("the rank of '", edge()->name(), "' must be known before a run");
    return edge()->shape.rank();
  }
  /// The position of an axis that may be counted from the end; throws if it is out of range or the rank is unknown.
  int axis(Dim counted) const {
    rank();
    return normalize_axis(counted, shape());
  }
  /// The size of an axis, or `None` if only a run knows it.
  Dim size(Dim counted) const { return has_rank() ? shape()[axis(counted)] : None; }
  GraphStore& graph() const { return *edge()->node->graph; }
  /// Whether both stand for the same tensor; `==` compares elements.
  bool is(const Value& other) const { return edge_ == other.edge_; }
  /// Declares more of the shape, which runs then check.
  const Value& set_shape(const Shape& known) const {
    refine_shape(edge(), known, site_of(graph(), {}));
    return *this;
  }

  /// As a typed tensor; throws if it has another dtype.
  template <Storable T> Tensor<T> as() const { return Handles::wrap(edge()).as<T>(); }
  operator AnyTensor() const { return Handles::wrap(edge_); }

 private:
  Edge edge_ = nullptr;
};

inline Edges to_edges(const std::vector<Value>& values) {
  Edges edges;
  edges.reserve(values.size());
  for (const Value& value : values) edges.push_back(value.edge());
  return edges;
}

inline std::vector<Value> to_values(const Edges& edges) { return {edges.begin(), edges.end()}; }

/// Adds a node, and gives its first output.
inline Value add_value(OpPtr op, const std::vector<Value>& inputs) {
  return add_node(std::move(op), to_edges(inputs), {}).output();
}

/// `visit_dtype` for a dtype that a file chose: one that the list lacks is unimplemented in the op called `what`.
template <class... Ts, class Visitor>
auto dispatch(const char* what, DType dtype, const DTypes<Ts...>& list, const Visitor& visitor) {
  if (((dtype != dtype_of<Ts>) && ...)) fail<UnimplementedError>("weft has no ", what, " in ", to_string(dtype));
  return visit_dtype(dtype, list, visitor);
}

constexpr bool is_index(DType dtype) { return dtype == DType::int32 || dtype == DType::int64; }

inline void require_same_dtype(const Value& a, const Value& b) {
  if (a.dtype() != b.dtype()) fail("the dtypes ", to_string(a.dtype()), " and ", to_string(b.dtype()), " differ");
}

/// The tensor, which must be int32 or int64.
inline Edge index_edge(const Value& x) {
  if (!is_index(x.dtype())) fail("'", x.edge()->name(), "' must be int32 or int64, but is ", to_string(x.dtype()));
  return x.edge();
}

/// An operand that is a tensor, or a number that takes the dtype of the other operands.
class ValueOrNumber {
 public:
  template <class X>
    requires(std::same_as<X, Value> || std::same_as<X, Edge> || std::derived_from<X, AnyTensor>)
  ValueOrNumber(const X& tensor) : tensor_(Value(tensor).edge()) {}
  template <std::integral N> ValueOrNumber(N number) : integer_(fitted<Dim>(number)) {}
  template <std::floating_point N> ValueOrNumber(N number) : real_(static_cast<double>(number)) {}

  /// The tensor, which is absent for a number.
  const Value& tensor() const { return tensor_; }

  /// The tensor, or the number as a scalar that it must fit.
  Value in(GraphStore& graph, DType dtype) const {
    if (tensor_.has_value()) return tensor_;
    return dispatch("arithmetic", dtype, element_dtypes, [&]<class T>(T /*zero*/) {
      return integer_ ? add_constant<T>(graph, *integer_, {}) : add_scalar(graph, dtype, real_);
    });
  }

  /// As a size or a position.
  IntegerArgument argument() const {
    if (tensor_.has_value()) return IntegerArgument(index_edge(tensor_));
    return integer_ ? *integer_ : fitted<Dim>(real_);
  }

 private:
  Value tensor_;
  std::optional<Dim> integer_;
  double real_ = 0;
};

/// A scalar constant in the default graph.
inline Value scalar(DType dtype, const ValueOrNumber& number) { return number.in(default_store(), dtype); }

/// A scalar constant in the dtype and graph of `like`.
inline Value scalar_like(const Value& like, const ValueOrNumber& number) {
  return number.in(like.graph(), like.dtype());
}

/// A constant vector of int64 in the default graph.
inline Value integers(const IntegerList& numbers) {
  return add_constant<std::int64_t>(default_store(), static_cast<const std::vector<Dim>&>(numbers), {});
}

/// A constant vector in the default graph, whose numbers must fit `dtype`.
inline Value vector_of(DType dtype, const std::vector<double>& numbers) {
  return dispatch("constant", dtype, element_dtypes,
                  [&]<class T>(T /*zero*/) { return add_constant<T>(default_store(), numbers, {}); });
}

/// The elements of a small integer tensor, if they all follow from constants and static shapes.
inline std::optional<IntegerList> known_integers(const Value& x) {
  const std::optional<PartialIntegers> partial = KnownIntegers().of(x.edge());
  if (!partial) return std::nullopt;
  IntegerList all;
  for (const KnownInteger& each : *partial) {
    if (!each.value) return std::nullopt;
    all.push_back(*each.value);
  }
  return all;
}

/// Whether a gradient could pass through a tensor to something that varies.
inline bool may_need_gradient(const Value& x) {
  if (!is_floating(x.dtype())) return false;
  const Node* node = x.edge()->node;
  // Files often keep a scalar setting in a constant vector.
  if (node->traits().pure && node->inputs.size() == 1) node = node->inputs[0]->node;
  return dynamic_cast<const Const*>(node->op.get()) == nullptr;
}

/// The value of a scalar that is a constant number.
inline std::optional<double> known_scalar(const Value& x) {
  const auto* constant = dynamic_cast<const Const*>(x.edge()->node->op.get());
  if (constant == nullptr || x.shape().rank() != 0 || x.dtype() == DType::string) return std::nullopt;
  x.edge()->feedable = false;
  return visit_dtype(x.dtype(), [&]<class T>(T /*zero*/) { return static_cast<double>(*constant->data<T>()); });
}

/// Sizes or positions: a vector tensor, a range of numbers or of scalar tensors, or braces that mix the two.
struct Integers : IntegerArguments {
  Integers() = default;
  Integers(std::initializer_list<ValueOrNumber> items) : IntegerArguments(arguments(items)) {}
  Integers(const std::vector<ValueOrNumber>& items) : IntegerArguments(arguments(items)) {}
  Integers(const std::vector<Value>& scalars) : IntegerArguments(arguments(scalars)) {}
  Integers(const Value& vector) : IntegerArguments(index_edge(vector)) {}
  Integers(const Shape& sizes) : IntegerArguments(sizes) {}
  Integers(const IntegerArguments& listed) : IntegerArguments(listed) {}
  template <IntegerRange Numbers> Integers(const Numbers& numbers) : IntegerArguments(numbers) {}

 private:
  template <class Items> static List<IntegerArgument> arguments(const Items& items) {
    List<IntegerArgument> all;
    all.reserve(items.size());
    for (const auto& item : items) all.push_back(ValueOrNumber(item).argument());
    return all;
  }
};

}  // namespace weft::detail::untyped
