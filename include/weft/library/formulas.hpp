// The element-wise ops and formulas that the library holds, once for each instruction set.
#pragma once

#include "weft/library/table.hpp"
#include "weft/rewrites/tanh_gelu.hpp"
#include "weft/weft.hpp"

namespace weft::detail {

template <class T, class F> const Op& library_op() { return compile_op<T>(F{}); }

template <class T, class F, int Inputs> const FormulaTable& library_op_table() { return formula_table<T, Inputs, F>; }

template <class T, class Rule> const FormulaTable& library_rule_table() {
  return table_of<T, Rule::arity>(trace_numbers<Rule::arity>(Rule{}));
}

inline namespace WEFT_ISA {

template <class T, class Op, int Arity> void list_op(const BuiltInList& list) {
  using F = SingleOp<Op, T, Arity>;
  if constexpr (is_built_in_op<T, F>) {
    list.function<&library_op<T, F>>();
    if constexpr (has_adjoint<T, F>) list.function<&library_op_table<T, F, Arity>>();
  }
}

template <int Arity, class... Ops> void list_ops(const BuiltInList& list, OpsOfArity<Arity, Ops...> /*ops*/) {
  for_each_dtype(element_dtypes, [&]<class T>(T /*zero*/) { (list_op<T, Ops, Arity>(list), ...); });
}

template <class... Rules> void list_rules(const BuiltInList& list) {
  for_each_dtype(floating_dtypes, [&]<class T>(T /*zero*/) { (list.function<&library_rule_table<T, Rules>>(), ...); });
}

inline void list_formulas(const BuiltInList& list) {
  list_ops(list, built_in_ops<1>);
  list_ops(list, built_in_ops<2>);
  list_ops(list, built_in_ops<3>);
  for_each_dtype(floating_dtypes,
                 [&]<class T>(T /*zero*/) { list.function<&library_op<T, SingleOp<TanhGelu, T, 1>>>(); });
  list_rules<ApproximateGelu, Gelu, GruBlend, LogLoss>(list);
  list_rules<AdadeltaRule, AdagradRule, AdamRule, AdamScalars, CenteredRMSPropRule, DescentRule, MomentumRule,
             NesterovRule, RMSPropRule>(list);
}

}  // namespace WEFT_ISA
}  // namespace weft::detail
