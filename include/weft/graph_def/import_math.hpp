#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph_def/dispatch.hpp"
#include "weft/ops/activations.hpp"
#include "weft/ops/argmax.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/special.hpp"

namespace weft::detail::imports {

/// The op of a formula for one dtype.
struct FormulaKernel {
  DType dtype;
  const Op& (*op)();
};

inline void add_kernels(OpTable& table, const char* type, std::size_t arity, std::vector<FormulaKernel> kernels) {
  const std::size_t masks = arity == 3 ? 1 : 0;
  table.add(type, [arity, masks, kernels = std::move(kernels)](const ImportedNode& n) -> Outputs {
    if (n.inputs().size() != arity) fail("it takes ", arity, " inputs, but has ", n.inputs().size());
    const DType dtype = n.inputs().back().dtype();
    for (std::size_t i = 0; i < arity; ++i) require_dtype(n, i, i < masks ? DType::boolean : dtype);
    for (const FormulaKernel& kernel : kernels) {
      if (kernel.dtype == dtype) return add_op<AnyTensor>(borrow(kernel.op()), edges_of(n.inputs(), {}), n.name());
    }
    refuse_dtype(dtype);
  });
}

template <class F, class T, int... I> constexpr auto kernel_of(std::integer_sequence<int, I...> /*inputs*/) {
  return op_of<T>(Apply<F, InputOf<I, std::is_same_v<T, bool> || (std::is_same_v<F, Select> && I == 0)>...>{});
}

/// Adds element-wise ops as plain nodes, which a session still runs together over cache-sized blocks.
template <int Arity, class... Formulas, class... Ts> void add_formulas(OpTable& table, OpsOver<Ts...> /*dtypes*/) {
  const auto add = [&]<class F>(std::type_identity<F>) {
    add_kernels(table, F::name, Arity, {{dtype_of<Ts>, kernel_of<F, Ts>(std::make_integer_sequence<int, Arity>{})}...});
  };
  (add(std::type_identity<Formulas>{}), ...);
}

template <class Floats> void add_elementwise_ops(OpTable& table) {
  add_formulas<1, Ceil, Cos, Digamma, Elu, Erf, Erfc, Exp, Expm1, Floor, IsFinite, IsNan, Lgamma, Log, Log1p,
               Reciprocal, Round, Rsqrt, Selu, Sigmoid, Sin, Softplus, Sqrt, Tanh>(table, Floats{});
  add_formulas<2, Atan2, Div>(table, Floats{});
  add_formulas<1, Abs, Neg, Relu, Relu6, Sign, Square>(table, Numbers<Floats>{});
  add_formulas<2, Add, Greater, GreaterEqual, Less, LessEqual, Maximum, Minimum, Mul, SquaredDifference, Sub>(
      table, Numbers<Floats>{});
  add_formulas<2, Equal, NotEqual>(table, Elements<Floats>{});
  add_formulas<3, Select>(table, Elements<Floats>{});
  add_formulas<2, LogicalAnd, LogicalOr>(table, OpsOver<bool>{});
  add_formulas<1, LogicalNot>(table, OpsOver<bool>{});
  table.add("Add", table.at("AddV2")).add("Div", table.at("RealDiv"));

  Numbers<Floats>::add(table, "FloorDiv", []<class T>(const ImportedNode& n, Tensor<T> x) {
    return weft::floordiv(x, n.input<T>(1), n.name());
  });
  Numbers<Floats>::add(table, "FloorMod", []<class T>(const ImportedNode& n, Tensor<T> x) {
    return weft::floormod(x, n.input<T>(1), n.name());
  });
  Numbers<Floats>::add(
      table, "Pow", []<class T>(const ImportedNode& n, Tensor<T> x) { return weft::pow(x, n.input<T>(1), n.name()); });
  Floats::add(table, "LeakyRelu", []<class T>(const ImportedNode& n, Tensor<T> x) {
    return nn::leaky_relu(x, constant<T>(n.attr("alpha", 0.2F)), n.name());
  });
  Floats::add(table, "AddN", []<class T>(const ImportedNode& n, Tensor<T>) {
    return weft::add_n(std::vector<Tensor<T>>(n.inputs().begin(), n.inputs().end()), n.name());
  });
  Elements<Floats>::add(
      table, "Select",
      []<class T>(const ImportedNode& n, Tensor<T> x) {
        return where_rows(n.input<bool>(0), x, n.input<T>(2), n.name());
      },
      1);
  Elements<Floats>::add(table, "Cast", [](const ImportedNode& n, auto x) {
    return Elements<Floats>::choose(n.attr<DType>("DstT"),
                                    [&]<class To>(const Tensor<To>&) { return cast<To>(x, n.name()); });
  });
}

template <class Rule, class Types> void add_reduction(OpTable& table) {
  Types::add(table, Rule::name, [](const ImportedNode& n, auto x) {
    return reduce<Rule>(x, {.axis = n.integers(1), .keepdims = n.attr("keep_dims", false), .name = name(n)});
  });
}

template <class Floats> void add_math_ops(OpTable& table) {
  add_elementwise_ops<Floats>(table);
  add_reduction<SumRule, Numbers<Floats>>(table);
  add_reduction<MeanRule, Numbers<Floats>>(table);
  add_reduction<ProdRule, Numbers<Floats>>(table);
  add_reduction<ExtremeRule<Maximum>, Numbers<Floats>>(table);
  add_reduction<ExtremeRule<Minimum>, Numbers<Floats>>(table);
  add_reduction<LogicalRule<true>, OpsOver<bool>>(table);
  add_reduction<LogicalRule<false>, OpsOver<bool>>(table);

  const auto arg_extreme = [](const ImportedNode& n, auto x) {
    return Indices::choose(n.attr("output_type", DType::int64), [&]<class Position>(const Tensor<Position>&) {
      return n.def().op == "ArgMax" ? argmax<Position>(x, n.integer(1), n.name())
                                    : argmin<Position>(x, n.integer(1), n.name());
    });
  };
  for (const char* type : {"ArgMax", "ArgMin"}) Numbers<Floats>::add(table, type, arg_extreme);
  Numbers<Floats>::add(table, "TopKV2", [](const ImportedNode& n, auto x) {
    const auto largest =
        is_known(n, 1) ? nn::top_k(x, n.integer(1), n.name()) : nn::top_k(x, n.input<std::int32_t>(1), n.name());
    return std::vector<AnyTensor>{largest.values, largest.indices};
  });
  Numbers<Floats>::add(table, "Cumsum", [](const ImportedNode& n, auto x) {
    return cumsum(x, {n.integer(1), n.attr("exclusive", false), n.attr("reverse", false), name(n)});
  });

  const auto product = []<class T>(const ImportedNode& n, Tensor<T> a) {
    const bool is_batched = n.def().op != "MatMul";
    return matmul(a, n.input<T>(1),
                  {n.attr(is_batched ? "adj_x" : "transpose_a", false),
                   n.attr(is_batched ? "adj_y" : "transpose_b", false), name(n)});
  };
  for (const char* type : {"MatMul", "BatchMatMul", "BatchMatMulV2"}) Signed<Floats>::add(table, type, product);
}

}  // namespace weft::detail::imports
