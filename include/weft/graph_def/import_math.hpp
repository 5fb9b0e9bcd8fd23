#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/value_special.hpp"
#include "weft/model/value_strings.hpp"
#include "weft/ops/bitcast.hpp"
#include "weft/ops/check_numerics.hpp"
#include "weft/ops/where.hpp"

// The element-wise ops.
namespace weft::detail::imports {

inline void require_inputs(const TfNode& n, std::size_t count) {
  if (n.input_count() != count) fail("it takes ", count, " inputs, but has ", n.input_count());
}

inline void add_unary(const Rows& rows, const char* type, Value (*function)(const Value&)) {
  rows.add(type, [function](const TfNode& n) {
    require_inputs(n, 1);
    return function(n[0]);
  });
}

/// `Operand` is how the function takes its two tensors.
template <class Operand = ValueOrNumber>
void add_binary(const Rows& rows, const char* type,
                std::type_identity_t<Value (*)(const Operand&, const Operand&)> function) {
  rows.add(type, [function](const TfNode& n) {
    require_inputs(n, 2);
    return function(n.input(0, n[1].dtype()), n[1]);
  });
}

inline void add_unary_ops(const Rows& rows) {
  struct Unary {
    const char* type;
    Value (*function)(const Value&);
  };
  const auto rounded = [](const Value& x) { return is_floating(x.dtype()) ? round(x) : x; };
  const std::initializer_list<Unary> all{
      {"Abs", &abs}, {"Acos", &acos}, {"Acosh", &acosh}, {"Asin", &asin}, {"Asinh", &asinh}, {"Atan", &atan},
      {"Atanh", &atanh}, {"Ceil", &ceil}, {"Cos", &cos}, {"Cosh", &cosh}, {"Digamma", &digamma}, {"Elu", &elu},
      {"Erf", &erf}, {"Erfc", &erfc}, {"Exp", &exp}, {"Expm1", &expm1}, {"Floor", &floor}, {"Inv", &reciprocal},
      {"Invert", &invert}, {"IsFinite", &is_finite}, {"IsInf", &is_inf}, {"IsNan", &is_nan}, {"Lgamma", &lgamma},
      {"Log", &log}, {"Log1p", &log1p},
      {"LogicalNot", &operator!},
       {"Neg", &operator- },
        {"Reciprocal", &reciprocal},
        {"Relu", &relu},
        {"Relu6", &relu6},
        {"Rint", rounded},
        {"Round", rounded},
        {"Rsqrt", &rsqrt},
        {"Selu", &selu},
        {"Sigmoid", &sigmoid},
        {"Sign", &sign},
        {"Sin", &sin},
        {"Sinh", &sinh},
        {"Softplus", &softplus},
        {"Sqrt", &sqrt},
        {"Square", &square},
        {"Tan", &tan},
        {"Tanh", &tanh}};
  for (const Unary& op : all) add_unary(rows, op.type, op.function);
  add_unary(rows, "Softsign", [](const Value& x) { return x / (abs(x) + 1.0); });
}

inline Value truncate_div(const Value& x, const Value& y) {
  const Value quotient = x / y;
  return is_floating(x.dtype()) ? where(quotient < 0, ceil(quotient), floor(quotient)) : quotient;
}

/// TensorFlow shifts by at least 0, and by less than the number of bits.
inline Value shift_count(const Value& count) { return clip(count, 0, 8 * size_of(count.dtype()) - 1); }

inline void add_binary_ops(const Rows& rows) {
  struct Binary {
    const char* type;
    Value (*function)(const ValueOrNumber&, const ValueOrNumber&);
  };
  const std::initializer_list<Binary> all{
      {"Add", &operator+ },
       {"AddV2", &operator+ }, {"Atan2", &atan2}, {"BitwiseAnd", &bitwise_and}, {"BitwiseOr", &bitwise_or},
        {"BitwiseXor", &bitwise_xor},
        {"Div", &operator/ }, {"DivNoNan", &divide_no_nan}, {"FloorDiv", &floordiv}, {"FloorMod", &floormod},
         {"Greater", &operator> },
          {"GreaterEqual", &operator>= },
           {"Less", &operator<},
            {"LessEqual", &operator<= },
             {"LogicalAnd", &operator&& },
              {"LogicalOr", &operator|| }, {"Maximum", &maximum}, {"Minimum", &minimum},
               {"Mul", &operator* }, {"Polygamma", &polygamma}, {"Pow", &pow},
                {"RealDiv", &operator/ }, {"SquaredDifference", &squared_difference}, {"Sub", &operator- } };
  for (const Binary& op : all) add_binary(rows, op.type, op.function);

  using X = const Value&;
  add_binary<Value>(rows, "Mod", &truncatemod);
  add_binary<Value>(rows, "TruncateMod", &truncatemod);
  add_binary<Value>(rows, "TruncateDiv", &truncate_div);
  add_binary<Value>(rows, "LeftShift", [](X x, X y) { return left_shift(x, shift_count(y)); });
  add_binary<Value>(rows, "RightShift", [](X x, X y) { return right_shift(x, shift_count(y)); });
  add_binary<Value>(rows, "MulNoNan", [](X x, X y) { return where(y == 0, 0, x * y); });
  add_binary<Value>(rows, "Xdivy", [](X x, X y) { return where(x == 0, 0, x / y); });
  add_binary<Value>(rows, "Xlogy", [](X x, X y) { return where(x == 0, 0, x * log(y)); });
  add_binary<Value>(rows, "Xlog1py", [](X x, X y) { return where(x == 0, 0, x * log1p(y)); });
}

/// Without `incompatible_shape_error`, tensors whose shapes do not broadcast are unequal as a whole.
inline Value compare_for_equality(const TfNode& n) {
  const bool wants_equal = n.type() == "Equal";
  if (!n.attr("incompatible_shape_error", true) && n[0].has_rank() && n[1].has_rank()) {
    for (Dim axis = -std::min(n[0].rank(), n[1].rank()); axis < 0; ++axis) {
      const Dim a = n[0].size(axis), b = n[1].size(axis);
      if (a != b && a != 1 && b != 1 && a != None && b != None) return untyped::scalar(DType::boolean, !wants_equal);
    }
  }
  const auto [a, b] = comparable(n[0], n[1]);
  return wants_equal ? a == b : a != b;
}

inline Value convert_dtype(const TfNode& n) {
  const auto wanted = n.attr<DataType>("DstT");
  const DType to = wanted == uint64 && is_index(n[0].dtype()) ? DType::int64 : wanted.dtype();
  if (n.attr("Truncate", false) && is_floating(n[0].dtype()) && is_floating(to) && size_of(to) < size_of(n[0].dtype()))
    fail<UnimplementedError>("weft rounds to a narrower float, and does not truncate");
  return cast(n[0], to);
}

inline Value bitcast(const TfNode& n) {
  const DataType from = n.attr("T", DataType(n[0].dtype())), to = n.attr<DataType>("type");
  if (to == uint64 && from == DataType(DType::int64)) return n[0];
  if (from != DataType(n[0].dtype()) || to != DataType(to.dtype()))
    fail<UnimplementedError>("weft widens 16-bit floats, and so does not have their bits");
  return add_value(make_op<BitcastOp>(Bitcast{n[0].dtype(), to.dtype()}), {n[0]});
}

inline void add_math_ops(const Rows& rows) {
  using Node = const TfNode&;
  add_unary_ops(rows);
  add_binary_ops(rows);
  rows.add({"Equal", "NotEqual"}, &compare_for_equality);
  rows.add("Cast", &convert_dtype);
  rows.add("Bitcast", &bitcast);
  rows.add("ApproximateEqual", [](Node n) { return abs(n[0] - n[1]) < n.attr("tolerance", 1e-5F); });
  rows.add("LeakyRelu", [](Node n) { return leaky_relu(n[0], n.attr("alpha", 0.2F)); });
  rows.add("ClipByValue", [](Node n) { return maximum(minimum(n[0], n[2]), n[1]); });
  rows.add("AddN", [](Node n) {
    Value sum = n[0];
    for (const Value& term : n.inputs(1)) sum = sum + term;
    return sum;
  });
  rows.add({"Select", "SelectV2"}, [](Node n) {
    return rearranged({n[1], n[2]}, [&](const std::vector<Value>& sides) {
      if (n.type() == "SelectV2") return where(n[0], sides[0], sides[1]);
      return dispatch("Select", sides[0].dtype(), element_dtypes, [&]<class T>(T /*zero*/) {
        return Value(where_rows(n[0].as<bool>(), sides[0].as<T>(), sides[1].as<T>()));
      });
    });
  });
  rows.add("CheckNumerics", [](Node n) {
    const auto op = [&]<class T>(T /*zero*/) {
      return make_op<CheckNumericsOp<T>>(n.attr<std::string>("message", ""));
    };
    return add_value(dispatch("CheckNumerics", n[0].dtype(), floating_dtypes, op), {n[0]});
  });
}

}  // namespace weft::detail::imports
