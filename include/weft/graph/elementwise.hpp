#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "weft/formula/adjoint.hpp"
#include "weft/formula/built_in_ops.hpp"
#include "weft/formula/fused_loop.hpp"
#include "weft/formula/scalar_loop.hpp"
#include "weft/graph/region.hpp"

// The bridge from formulas, which are types, to ops and tables, which are data.
namespace weft::detail {

/// An op whose inputs broadcast together, and whose kernel is one loop. `kind` is the type that defines its function,
/// and `lane` the dtype that it computes in.
class Broadcasting : public Op {
 public:
  Broadcasting(const std::type_info& kind, std::string_view op_type, DType lane, DType dtype, Loop loop,
               bool fallible = false);

  WEFT_INLINE Shapes infer(const Shapes& inputs) const override;
  WEFT_INLINE Kernel lower(const Binding& /*binding*/) const override;

 private:
  WEFT_INLINE void list_attributes(OpAttributes& list) const override;

  DType lane_;
  Loop loop_;
};

/// The node type of every op that is defined as a formula.
class FormulaOp final : public Broadcasting {
 public:
  FormulaOp(const std::type_info& kind, const char* op_type, DType lane, DType dtype, Loop loop,
            const FormulaTable* rule, Rewrite pass = nullptr);

  WEFT_INLINE void gradient(Backward& backward) const override;

 private:
  const FormulaTable* rule_;
};

/// The kind of a `scalar_op`.
template <auto Function> using ScalarKind = std::integral_constant<decltype(Function), Function>;

/// An op that calls `Function` on each element, or pair of elements, one by one. It has no gradient.
template <auto Function, class T, class... Arguments> OpPtr scalar_op(const char* type, bool fallible) {
  return make_op<Broadcasting>(typeid(ScalarKind<Function>), type, dtype_of<T>, dtype_of<T>,
                               Loop{&map_elements<Function, T, Arguments...>}, fallible);
}

/// Defined in rewrites/gelu.ipp.
template <class T> void fuse_gelu(PrunedGraph& graph);

// What the library holds of an op of `built_in_ops`, and of a `BuiltInFormula`.
template <class T, class F> const Op& library_op();
template <class T, class F, int Inputs> const FormulaTable& library_op_table();
template <class T, class Rule> const FormulaTable& library_rule_table();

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

template <class T, class Definition, class... Args> const Op& compile_op(Apply<Definition, Args...> /*formula*/) {
  using F = Apply<Definition, Args...>;
  constexpr DType dtype = is_mask<F> ? DType::boolean : dtype_of<T>;
  if constexpr (has_adjoint<T, F>) {
    static constexpr FormulaTable rule = rule_of<T>(F{});
    Rewrite pass = nullptr;
    if constexpr (std::same_as<Definition, Tanh>) pass = built_in<&fuse_gelu<T>>;
    static const FormulaOp op(typeid(Definition), Definition::name, dtype_of<T>, dtype, fused_loop<T, F>, &rule, pass);
    return op;
  } else {
    static const FormulaOp op(typeid(Definition), Definition::name, dtype_of<T>, dtype, fused_loop<T, F>, nullptr);
    return op;
  }
}

template <class T, class F> const Op& single_op() {
  if constexpr (is_compiled && is_built_in_op<T, F>) {
    return built_in<&library_op<T, F>>();
  } else {
    return compile_op<T>(F{});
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

template <class T, int Inputs, class... Outputs> const FormulaTable& table_of(std::tuple<Outputs...> /*formulas*/) {
  return formula_table<T, Inputs, Outputs...>;
}

template <class T, int Inputs, Formula F> const FormulaTable& table_of(F /*formula*/) {
  if constexpr (is_compiled && is_built_in_op<T, F>) {
    return built_in<&library_op_table<T, F, Inputs>>();
  } else {
    return formula_table<T, Inputs, F>;
  }
}

/// The formula, or the tuple of them, that a function gives for so many numbers.
template <int Inputs, class Rule> auto trace_numbers(const Rule& rule) {
  return [&]<int... I>(std::integer_sequence<int, I...>) {
    return rule(In<I>{}...);
  }(std::make_integer_sequence<int, Inputs>{});
}

/// The table of the `formulas` that a `Rule` has given.
template <class T, int Inputs, class Rule, class Formulas> const FormulaTable& table_of_rule(Formulas formulas) {
  if constexpr (is_compiled && std::is_base_of_v<BuiltInFormula<Inputs>, Rule>) {
    return built_in<&library_rule_table<T, Rule>>();
  } else {
    return table_of<T, Inputs>(formulas);
  }
}

/// Adds the element-wise `Op` on floating tensors of one dtype, as a plain node.
template <class Op, std::same_as<Edge>... Inputs> Edge add_floating_op(Edge first, Inputs... rest) {
  constexpr Apply<Op, In<0>, std::conditional_t<true, In<0>, Inputs>...> formula;
  const auto op = visit_dtype(first->dtype, floating_dtypes, [&]<class T>(T /*zero*/) { return op_of<T>(formula); });
  return add_node(borrow(op()), {first, rest...}, {}).output();
}

}  // namespace WEFT_ISA
}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/elementwise.ipp"
#endif
