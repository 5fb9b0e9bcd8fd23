#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/formula/adjoint.hpp"
#include "weft/formula/fused_loop.hpp"
#include "weft/graph/region.hpp"

// The bridge from formulas, which are types, to ops and tables, which are data.
namespace weft::detail {

/// The base of ops whose inputs broadcast together.
class Broadcasting : public Op {
 public:
  Broadcasting(std::string op_type, DType dtype, Loop loop, bool fallible = false)
      : Op(std::move(op_type), {dtype}, {.elementwise = true, .fallible = fallible}), loop_(loop) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape shape;
    for (const Shape& input : inputs) shape = broadcast(shape, input);
    return {shape};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Map{loop_}; }

 private:
  Loop loop_;
};

/// The node type of every op that is defined as a formula.
class FormulaOp final : public Broadcasting {
 public:
  FormulaOp(const char* op_type, DType dtype, Loop loop, const FormulaTable* rule)
      : Broadcasting(op_type, dtype, loop), rule_(rule) {}

  void gradient(Backward& backward) const override {
    if (rule_ == nullptr) fail<UnimplementedError>("this op defines no gradient");
    const Node& node = backward.node();
    const Edges partials =
        record_adjoint(*rule_, node.inputs, {}, node.output(), backward.upstream_edge(), backward.wanted());
    for (std::size_t i = 0; i < partials.size(); ++i) backward.give(i, partials[i]);
  }

 private:
  const FormulaTable* rule_;
};

template <int I, bool IsMask> using InputOf = In<I, IsMask ? InputKind::mask : InputKind::number>;

/// An application's op on inputs of its own.
template <class Op, class... Args, int... I>
constexpr auto alone(Apply<Op, Args...> /*formula*/, std::integer_sequence<int, I...> /*positions*/) {
  return Apply<Op, InputOf<I, is_mask<Args>>...>{};
}

template <class F> inline constexpr std::uint64_t inputs_of = 0;
template <int I, InputKind Kind>
inline constexpr std::uint64_t inputs_of<In<I, Kind>> = std::uint64_t{1} << unsigned{I};
template <class Op, class... Args>
inline constexpr std::uint64_t inputs_of<Apply<Op, Args...>> = (inputs_of<Args> | ...);

inline namespace WEFT_ISA {

template <class T, class F> const Op& single_op();

/// The op of a formula's outermost step. Logic on masks is the same op whatever the formula's dtype.
template <class T, class Op, class... Args> constexpr auto op_of(Apply<Op, Args...> formula) {
  static_assert(sizeof...(Args) <= max_arity, "weft: an element-wise op takes at most 8 arguments");
  using Alone = decltype(alone(formula, std::make_integer_sequence<int, sizeof...(Args)>{}));
  return &single_op<std::conditional_t<(is_mask<Args> && ...), bool, T>, Alone>;
}

/// The steps of some formulas as data. `Forward` lists the steps of the formula that these are the adjoint of.
template <class T, class Forward, class... Outputs> struct Tabulated {
  using Program = StepsOf<Outputs...>;

  template <int I, InputKind Kind> static constexpr FormulaStep step(In<I, Kind> /*input*/) {
    return {.inputs = inputs_of<In<I, Kind>>, .input = I};
  }
  template <double Value> static constexpr FormulaStep step(Constant<Value> /*constant*/) {
    return {.constant = Value, .forward = Forward::template position<Constant<Value>>};
  }
  template <class Op, class... Args> static constexpr FormulaStep step(Apply<Op, Args...> formula) {
    return {.op = op_of<T>(formula),
            .inputs = inputs_of<Apply<Op, Args...>>,
            .forward = Forward::template position<Apply<Op, Args...>>,
            .arity = sizeof...(Args),
            .args = {Program::template position<Args>...}};
  }
  template <class... S> static constexpr std::array<FormulaStep, sizeof...(S)> all(Steps<S...> /*program*/) {
    return {step(S{})...};
  }

  static constexpr auto steps = all(Program{});
  static constexpr std::array<int, sizeof...(Outputs)> outputs{Program::template position<Outputs>...};

  static constexpr FormulaTable fused(const FormulaTable* adjoint = nullptr) {
    if constexpr (Program::operations > 1) {
      return {dtype_of<T>, steps, outputs, fused_loop<T, Outputs...>, adjoint};
    } else {
      return plain(adjoint);  // a single op has a loop of its own
    }
  }
  static constexpr FormulaTable plain(const FormulaTable* adjoint = nullptr) {
    return {dtype_of<T>, steps, outputs, {}, adjoint};
  }
};

/// The gradients of `F`'s inputs. They read `F`'s stored result in place of computing it again.
template <class T, class F, class Forward, int... I>
auto tabulate_adjoint(std::integer_sequence<int, I...> /*inputs*/) {
  using Result = In<sizeof...(I)>;
  using Upstream = In<sizeof...(I) + 1, InputKind::upstream>;
  return Tabulated<T, Forward, typename Replace<Adjoint<F, Upstream, In<I>>, F, Result>::type...>{};
}

template <class T, class F, class Forward, int Inputs>
using AdjointOf = decltype(tabulate_adjoint<T, F, Forward>(std::make_integer_sequence<int, Inputs>{}));

template <class T, class F> inline constexpr bool has_adjoint = false;
template <Floating T, class Op, class... Args>
inline constexpr bool has_adjoint<T, Apply<Op, Args...>> =
    !is_mask<Apply<Op, Args...>> && is_differentiable<Apply<Op, Args...>>;

template <class... S> constexpr bool any_transcendental(Steps<S...> /*steps*/) { return (is_transcendental<S> || ...); }

template <class T, class F, int... I>
constexpr FormulaTable tabulate_fused_adjoint(std::integer_sequence<int, I...> /*inputs*/) {
  using Table = AdjointOf<T, F, StepsOf<F>, sizeof...(I)>;
  FormulaTable table = Table::fused();
  if constexpr (StepsOf<F>::operations > 1 && any_transcendental(typename Table::Program{}))
    table.with_result = fused_loop<T, Adjoint<F, In<sizeof...(I) + 1, InputKind::upstream>, In<I>>..., F>;
  return table;
}

template <class T, class F, int Inputs>
inline constexpr FormulaTable fused_adjoint = tabulate_fused_adjoint<T, F>(std::make_integer_sequence<int, Inputs>{});

// A single op's rule has no loop and no adjoint. That ends the recursion: higher orders reach only the ops that
// rules name.
template <class T, class Op, class... Args> constexpr FormulaTable rule_of(Apply<Op, Args...> /*formula*/) {
  return AdjointOf<T, Apply<Op, Args...>, Steps<>, sizeof...(Args)>::plain();
}

template <class Op, class... Args> constexpr const char* name_of(Apply<Op, Args...> /*formula*/) { return Op::name; }

template <class T, class F> const Op& single_op() {
  constexpr DType dtype = is_mask<F> ? DType::boolean : dtype_of<T>;
  if constexpr (has_adjoint<T, F>) {
    static constexpr FormulaTable rule = rule_of<T>(F{});
    static const FormulaOp op(name_of(F{}), dtype, fused_loop<T, F>, &rule);
    return op;
  } else {
    static const FormulaOp op(name_of(F{}), dtype, fused_loop<T, F>, nullptr);
    return op;
  }
}

template <class T, int Inputs, class... Outputs> constexpr FormulaTable tabulate() {
  if constexpr (sizeof...(Outputs) == 1 && (has_adjoint<T, Outputs> && ...)) {
    return Tabulated<T, Steps<>, Outputs...>::fused(&fused_adjoint<T, Outputs..., Inputs>);
  } else {
    return Tabulated<T, Steps<>, Outputs...>::fused();
  }
}

/// Some formulas with their one loop and, for a single one, its adjoint.
template <class T, int Inputs, class... Outputs>
inline constexpr FormulaTable formula_table = tabulate<T, Inputs, Outputs...>();

/// Adds the element-wise `Op` on floating tensors of one dtype, as a plain node.
template <class Op, std::same_as<Edge>... Inputs> Edge add_floating_op(Edge first, Inputs... rest) {
  constexpr Apply<Op, In<0>, std::conditional_t<true, In<0>, Inputs>...> formula;
  const auto op = first->dtype == DType::float32 ? op_of<float>(formula) : op_of<double>(formula);
  return add_node(borrow(op()), {first, rest...}, {}).output();
}

}  // namespace WEFT_ISA
}  // namespace weft::detail
