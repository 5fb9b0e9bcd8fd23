#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph/store.hpp"

namespace weft {

class AnyTensor;
class Graph;
class Operation;
class Session;
template <Storable T, Dim... Dims> class Tensor;

/// A tensor handle of any kind: a Tensor, a Variable or an expression.
template <class X>
concept TensorLike =
    std::is_base_of_v<AnyTensor, std::remove_cvref_t<X>> && requires { typename std::remove_cvref_t<X>::value_type; };

namespace detail {

/// The one "size" of a tensor type of rank 0, since no sizes at all stand for an unknown rank.
inline constexpr Dim rank_zero = -2;

template <Dim... Dims> inline constexpr Shape static_shape = sizeof...(Dims) == 0 ? Shape::unknown() : Shape{Dims...};
template <> inline constexpr Shape static_shape<rank_zero> = Shape{};

template <class T, const auto& S, Dim... Dims> struct TensorType : TensorType<T, S, Dims..., S[sizeof...(Dims)]> {};
template <class T, const auto& S, Dim... Dims>
  requires(S.rank() <= int{sizeof...(Dims)})
struct TensorType<T, S, Dims...> {
  using type = std::conditional_t<S.rank() == 0, Tensor<T, rank_zero>, Tensor<T, Dims...>>;
};

/// The tensor type that has a constant shape. g++ 12 crashes on a `Shape`, and g++ 16 refuses a `const Shape&`.
template <class T, const auto& S> using TensorOf = typename TensorType<T, S>::type;

/// The plain tensor type behind a handle, and its element type.
template <class X> using PlainOf = typename std::remove_cvref_t<X>::tensor_type;
template <class X> using ValueOf = typename std::remove_cvref_t<X>::value_type;

template <class X>
concept IsExpression = TensorLike<X> && requires { typename std::remove_cvref_t<X>::formula; };

template <class X>
concept PlainInteger = std::integral<X> && !std::same_as<X, bool>;

template <class X>
concept IndexTensor = TensorLike<X> && Index<ValueOf<X>>;

/// What stands between the brackets of `x[i]`. An operator has no default argument in which to learn its caller's line,
/// but this conversion has.
struct Subscript {
  template <class X> Subscript(const X& index, Location at = {});

  Dim number = 0;
  Edge tensor = nullptr;
  Location where;
};

template <Dim... Dims>
inline constexpr Shape static_row_shape = sub_shape(static_shape<Dims...>, 1, static_shape<Dims...>.rank());

/// The library's way in and out of the public handles.
struct Handles;

}  // namespace detail

/// A handle to an output of a node, whose dtype is known only at run time. It keeps its graph alive.
class AnyTensor {
 public:
  /// An empty tensor, which tests false.
  AnyTensor() = default;
  /// An empty tensor, for an input that has no gradient.
  AnyTensor(std::nullopt_t /*none*/) {}
  /// Seals an expression, which attaches its fused kernel to the graph.
  template <detail::IsExpression E>
  AnyTensor(const E& expression) : AnyTensor(static_cast<const AnyTensor&>(expression)) {
    if (bool(*this)) seal(expression, output_.get());
  }

  /// Whether there is a tensor; an unconnected gradient is empty.
  explicit operator bool() const { return output_ && !is_missing_gradient_; }

  /// The name, such as "add:0".
  std::string name() const { return edge()->name(); }
  /// The element type.
  DType dtype() const { return edge()->dtype; }
  /// What the graph knows of the shape.
  Shape shape() const { return edge()->shape; }
  /// The operation that computes this tensor.
  Operation op() const;
  /// The graph that this tensor belongs to.
  Graph graph() const;
  /// Whether two handles stand for the same tensor; `==` compares elements.
  bool is(const AnyTensor& other) const { return output_ == other.output_ && bool(*this) == bool(other); }

  /// Declares more of the shape, which runs then check.
  void set_shape(const Shape& shape, Location where = {}) const { detail::refine_shape(edge(where), shape, where); }

  /// This tensor with its dtype, and optionally its shape, in the type; throws if it has another.
  template <Storable T, Dim... Dims> Tensor<T, Dims...> as(Location where = {}) const {
    return Tensor<T, Dims...>(*this, where);
  }

  friend std::ostream& operator<<(std::ostream& out, const AnyTensor& tensor) {
    if (!bool(tensor)) return out << "Tensor(empty)";
    return out << "Tensor('" << tensor.name() << "', shape=" << tensor.shape()
               << ", dtype=" << to_string(tensor.dtype()) << ')';
  }

 private:
  template <Storable, Dim...> friend class Tensor;
  friend struct detail::Handles;

  void narrow(DType dtype, const Shape& shape, Location where);

  detail::Edge edge() const { return edge(location_); }
  detail::Edge edge(Location where) const;

  std::shared_ptr<const detail::Output> output_;
  bool is_missing_gradient_ = false;  // then `output_` is the tensor that has none
  // An operator has no default argument in which to learn its caller's line, but a copy constructor has. So a
  // handle notes where it was made or last copied, and operators take an operand by value.
  Location location_;
};

/// A handle to a tensor of `T`. `Tensor<float, None, 784>` has a static shape; `Tensor<float>` has one that is known
/// only at run time. They convert both ways, and narrowing is checked.
template <Storable T, Dim... Dims> class Tensor : public AnyTensor {
 public:
  using value_type = T;
  using tensor_type = Tensor;
  /// What the type says of the shape.
  static constexpr Shape static_shape = detail::static_shape<Dims...>;

  /// An empty tensor, which tests false.
  Tensor() = default;
  /// Copies the handle, and notes the caller's line for errors.
  Tensor(const Tensor& other, Location where = {}) noexcept : AnyTensor(other) { location_ = where; }
  /// Moves the handle, and notes the caller's line for errors.
  Tensor(Tensor&& other, Location where = {}) noexcept : AnyTensor(std::move(other)) { location_ = where; }
  /// Makes this handle refer to another tensor.
  Tensor& operator=(const Tensor&) = default;
  /// Makes this handle refer to another tensor.
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() = default;

  /// From a tensor, variable or expression of the same dtype and a compatible shape.
  template <TensorLike X>
    requires(std::same_as<typename X::value_type, T> && X::static_shape.is_compatible_with(static_shape))
  Tensor(const X& other, Location where = {}) : AnyTensor(other) {
    narrow(dtype_of<T>, static_shape, where);
  }

  /// Seals an expression, which the assignment of its base would not.
  template <detail::IsExpression E>
    requires(std::same_as<typename E::value_type, T> && E::static_shape.is_compatible_with(static_shape))
  Tensor& operator=(const E& expression) {
    *this = Tensor(expression, expression.location_);
    return *this;
  }

  /// From a tensor of unknown dtype; throws if it is not this one.
  template <std::same_as<AnyTensor> X> explicit Tensor(const X& other, Location where = {}) : AnyTensor(other) {
    narrow(dtype_of<T>, static_shape, where);
  }

  /// Whether there is a tensor. A bool tensor refuses, since `if (x > 0)` would look like a test of its value.
  explicit operator bool() const {
    static_assert(!std::same_as<T, bool>, "weft: a tensor has no value until a session runs it; use where or cond");
    return AnyTensor::operator bool();
  }

  /// The slice at a position along the first axis, without that axis. The position is a number or a scalar tensor, and
  /// counts from the end if it is negative.
  auto operator[](const detail::Subscript& index) const;

  /// Runs this tensor in a session, or in the default one.
  template <std::same_as<Session> S = Session>
  auto eval(S& session = S::get_default(), const typename S::Feeds& feeds = {}, Location where = {}) const {
    return session.run(*this, feeds, where);
  }

  /// Runs this tensor in the default session, with feeds.
  template <std::same_as<Session> S = Session> auto eval(const typename S::Feeds& feeds, Location where = {}) const {
    return S::get_default().run(*this, feeds, where);
  }
};

/// A tensor of rank 0.
template <Storable T> using Scalar = Tensor<T, detail::rank_zero>;

/// The gradients of an op's inputs; `std::nullopt` stands for none.
using Gradients = std::vector<AnyTensor>;

namespace detail {

struct Handles {
  /// The tensor behind a handle; throws if it is empty. It does not seal an expression.
  static Edge edge(const AnyTensor& tensor, Location where) { return tensor.edge(where); }
  static Edge edge(const AnyTensor& tensor) { return tensor.edge(); }
  /// A function's result may become an operand with no copy, and was then last copied within weft, on its way out.
  static Location location(const AnyTensor& tensor);

  /// A handle whose type the caller vouches for. A null edge gives an empty one.
  template <class Handle = AnyTensor> static Handle wrap(Edge edge) {
    Handle handle;
    if (edge != nullptr) point(handle, edge, false);
    return handle;
  }

  template <class Handle> static Handle missing_gradient(Edge of) {
    Handle handle;
    point(handle, of, true);
    return handle;
  }

  static void point(AnyTensor& handle, Edge edge, bool is_missing_gradient);
};

/// The tensor behind a handle, after sealing it.
template <std::derived_from<AnyTensor> X> Edge edge_of(const X& tensor, Location where) {
  if constexpr (IsExpression<X>) {
    return Handles::edge(AnyTensor(tensor), where);
  } else {
    return Handles::edge(tensor, where);
  }
}

template <std::derived_from<AnyTensor> X> Edge edge_of(const X& tensor) {
  return edge_of(tensor, Handles::location(tensor));
}

template <class X> Edges edges_of(const std::vector<X>& tensors, Location where) {
  Edges edges;
  edges.reserve(tensors.size());
  for (const X& tensor : tensors) edges.push_back(edge_of(tensor, where));
  return edges;
}

template <class Handle = AnyTensor> std::vector<Handle> wrap_all(const Edges& edges) {
  std::vector<Handle> handles;
  handles.reserve(edges.size());
  for (const Edge edge : edges) handles.push_back(Handles::wrap<Handle>(edge));
  return handles;
}

template <class X> Subscript::Subscript(const X& index, Location at) : where(at) {
  static_assert(PlainInteger<X> || IndexTensor<X>, "weft: an index must be an integer, or a tensor of int32 or int64");
  if constexpr (IndexTensor<X>) {
    tensor = edge_of(index, at);
  } else if constexpr (PlainInteger<X>) {
    // A huge unsigned index must not wrap to one that counts from the end.
    number = fitted<Dim>(index, " (at ", at, ")");
  }
}

}  // namespace detail

template <Storable T, Dim... Dims> auto Tensor<T, Dims...>::operator[](const detail::Subscript& index) const {
  static_assert(static_shape.rank() != 0, "weft: a scalar cannot be indexed");
  // `add_subscript` is in ops/subscript.hpp, a later layer. The call depends on `T`, so it is looked up where it is
  // used.
  const std::conditional_t<Storable<T>, detail::Edge, T> x = edge(index.where);
  return detail::Handles::wrap<detail::TensorOf<T, detail::static_row_shape<Dims...>>>(add_subscript(x, index));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/tensor.ipp"
#endif
