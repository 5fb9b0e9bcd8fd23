#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/graph/expression.hpp"
#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

/// Compile time grows faster than a formula, so past this many ops an operand is sealed and a new formula starts.
inline constexpr int max_expression_ops = 12;

template <class... Xs> constexpr std::optional<Shape> static_broadcast() {
  std::optional<Shape> shape = Shape{};
  ((shape = shape ? try_broadcast(*shape, static_shape_of<Xs>) : shape), ...);
  return shape;
}

template <class... Xs> inline constexpr Shape broadcast_shape = static_broadcast<Xs...>().value_or(Shape::unknown());

/// The dtype that an op computes in. The condition of `where` has no say.
template <class Op, class... Xs> struct LaneOfOp {
  using type = CommonElement<Xs...>;
};
template <class Condition, class... Xs> struct LaneOfOp<Select, Condition, Xs...> : LaneOfOp<void, Xs...> {};

/// How many ops an operand would bring into a formula on `T`. Only a temporary brings any, so that a named result
/// is computed once.
template <class X, class T> inline constexpr int ops_brought = 0;
template <class F, class T, class Plain> inline constexpr int ops_brought<Expression<F, T, Plain>, T> = op_count<F>;

template <class X, class T, bool Extends> struct Subformula {
  using type = InputOf<0, std::is_same_v<T, bool>>;
};
template <class X, class T> struct Subformula<X, T, true> {
  using type = typename X::formula;
};

template <class Op> constexpr const char* default_name() {
  if constexpr (requires { Op::node_name; }) {
    return Op::node_name;
  } else {
    return Op::name;
  }
}

/// Names a node before its operands are made, so that a value among them can be called "mul/y", as in TensorFlow.
class OperandNames {
 public:
  OperandNames(GraphStore& graph, Name name, bool has_values);
  OperandNames(const OperandNames&) = delete;
  OperandNames& operator=(const OperandNames&) = delete;
  WEFT_NEVER_INLINE ~OperandNames() = default;

  Name node() const { return name_; }

  /// The result is valid until the next call.
  Name operand(std::size_t position);

 private:
  Name name_;
  std::string reserved_, operand_;
};

inline namespace WEFT_ISA {

template <class T, bool Extends, class X> Edge operand_edge(GraphStore& graph, const X& operand, Name name) {
  if constexpr (Extends) {
    return Handles::edge(operand, name.location());
  } else {
    return to_edge<T>(graph, operand, name);
  }
}

/// Records one node, and returns it with the formula that its temporary operands extend.
template <class Op, class T, class... Xs, std::size_t... I>
auto extend(std::index_sequence<I...> /*positions*/, Name name, const std::remove_cvref_t<Xs>&... operands) {
  constexpr int total = (1 + ... + ops_brought<Xs, T>);
  constexpr int allowance = total <= max_expression_ops ? total : (max_expression_ops - 1) / int{sizeof...(Xs)};
  constexpr std::array extends{(ops_brought<Xs, T> > 0 && ops_brought<Xs, T> <= allowance)...};
  using F = Apply<Op, typename Subformula<Xs, ArgumentDType<Op, T, I>, extends[I]>::type...>;
  using Plain = TensorOf<std::conditional_t<is_mask<F>, bool, T>, broadcast_shape<Xs...>>;

  GraphStore& graph = graph_among(name.location(), operands...);
  OperandNames names(graph, name.value_or(default_name<Op>()), !(TensorLike<Xs> && ...));
  Edges inputs{operand_edge<ArgumentDType<Op, T, I>, extends[I]>(graph, operands, names.operand(I))...};
  const Node& node = add_node(graph, borrow(op_of<T>(F{})()), std::move(inputs), names.node());
  return Handles::wrap<Expression<F, T, Plain>>(node.output());
}

template <class Op, class T, class... Xs, std::size_t... I>
constexpr bool dtypes_agree(std::index_sequence<I...> /*positions*/) {
  return (fits_dtype<Xs, ArgumentDType<Op, T, I>> && ...);
}

/// An element-wise op on formulas, or on tensors and values. A mistake gives one error and a harmless result.
template <class Op, class... Xs> constexpr auto elementwise([[maybe_unused]] Name name, Xs&&... operands) {
  if constexpr ((Formula<Xs> && ...)) {
    return call<Op>(operands...);
  } else if constexpr ((Formula<Xs> || ...)) {
    static_assert(!(Formula<Xs> || ...),
                  "weft: in a formula write a constant as 2_k, and pass any other value to fuse");
    return arg<0>;
  } else {
    using T = typename LaneOfOp<Op, Xs...>::type;
    using Positions = std::index_sequence_for<Xs...>;
    constexpr bool same_dtype = dtypes_agree<Op, T, Xs...>(Positions{});
    constexpr bool broadcasts = static_broadcast<Xs...>().has_value();
    static_assert(same_dtype, "weft: the operands have different dtypes; convert one with weft::cast");
    static_assert(!same_dtype || takes_dtype<Op, T> || !std::is_base_of_v<OnFloats, Op>,
                  "weft: this op needs floating-point operands; convert them with weft::cast");
    static_assert(!same_dtype || takes_dtype<Op, T> || std::is_base_of_v<OnFloats, Op>,
                  "weft: logic needs bool operands and arithmetic needs numbers; convert them with weft::cast");
    static_assert(broadcasts, "weft: the shapes of the operands do not broadcast");
    if constexpr (same_dtype && takes_dtype<Op, T> && broadcasts) {
      return extend<Op, T, Xs...>(Positions{}, name, operands...);
    } else {
      return Tensor<T>();
    }
  }
}

}  // namespace WEFT_ISA

/// The best guess at the caller's line where a function cannot take it as a default argument.
template <class... Xs> constexpr Location location_among(const Xs&... operands) {
  Location where;
  bool from_temporary = false;
  const auto consider = [&]<class X>([[maybe_unused]] const X& operand) {
    if constexpr (TensorLike<X>) {
      if (!from_temporary || IsExpression<X>) where = Handles::location(operand);
      from_temporary = from_temporary || IsExpression<X>;
    }
  };
  (consider(operands), ...);
  return where;
}

}  // namespace detail

inline namespace WEFT_ISA {

/// Applies an element-wise op of your own, which then fuses and differentiates like any other.
template <ElementwiseOp Op, Operand X> constexpr auto apply(X&& x, Name name = {}) {
  return detail::elementwise<Op>(name, std::forward<X>(x));
}

/// Applies an element-wise op of two arguments.
template <ElementwiseOp Op, Operand X, Operand Y> constexpr auto apply(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<Op>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Applies an element-wise op of three or more arguments.
template <ElementwiseOp Op, Operand... Xs>
  requires(sizeof...(Xs) > 2)
constexpr auto apply(Xs&&... xs) {
  return detail::elementwise<Op>(detail::location_among(xs...), std::forward<Xs>(xs)...);
}

}  // namespace WEFT_ISA
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/apply.ipp"
#endif
