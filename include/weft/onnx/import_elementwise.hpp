#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "weft/model/value.hpp"
#include "weft/model/value_special.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/dtypes.hpp"
#include "weft/onnx/node.hpp"
#include "weft/ops/bitcast.hpp"

namespace weft::detail::onnx {

inline void add_unary(OnnxTable& table, const char* type, Value (*function)(const Value&)) {
  table[type] = [function](const OnnxNode& n) -> Values { return function(n[0]); };
}

using BinaryFunction = Value (*)(const ValueOrNumber&, const ValueOrNumber&);

inline void add_binary(OnnxTable& table, const char* type, BinaryFunction function) {
  table[type] = [function](const OnnxNode& n) -> Values { return function(n[0], n[1]); };
}

/// Combines all inputs, from the left.
inline Value fold_inputs(const OnnxNode& n, BinaryFunction function) {
  Value result = n[0];
  for (std::size_t i = 1; i < n.inputs().size(); ++i) result = function(result, n[i]);
  return result;
}

/// Two tensors of strings in one vector, and for each of the two the positions of its elements there. Numbers can then
/// stand in for the strings.
struct StringTable {
  StringTable(const Value& a, const Value& b)
      : all(concat({flatten(a), flatten(b)}, 0)),
        of_a(reshape_like(range(element_count(a)), a)),
        of_b(reshape_like(range(element_count(b)), b) + element_count(a)) {}
  Value all, of_a, of_b;
};

inline Values import_equal(const OnnxNode& n) {
  if (n[0].dtype() != DType::string) return n[0] == n[1];
  const StringTable strings(n[0], n[1]);
  const Value numbers = distinct(strings.all).numbers;
  return gather(numbers, strings.of_a) == gather(numbers, strings.of_b);
}

inline Values import_where(const OnnxNode& n) {
  if (n[1].dtype() != DType::string) return where(n[0], n[1], n[2]);
  const StringTable strings(n[1], n[2]);
  return gather(strings.all, where(n[0], strings.of_a, strings.of_b));
}

inline Values import_pow(const OnnxNode& n) {
  const Value x = n[0], power = n[1];
  if (!is_floating(x.dtype())) {
    const DType common = is_floating(power.dtype()) ? DType::float64 : DType::int64;
    return cast(pow(cast(x, common), cast(power, common)), x.dtype());
  }
  // Layer normalization squares, and GELU cubes. A general power takes many times as long.
  const std::optional<double> known = known_scalar(power);
  if (known == 2) return square(x);
  if (known == 3) return square(x) * x;
  return pow(x, cast(power, x.dtype()));
}

inline Values import_clip(const OnnxNode& n) {
  const auto bound = [&n](const char* key, std::size_t i) {
    if (n.opset() >= 11) return n.has(i) ? n[i] : Value();
    return n.has_attr(key) ? scalar_like(n[0], n.attr<float>(key)) : Value();
  };
  const Value low = bound("min", 1), high = bound("max", 2);
  if (low.has_value() && high.has_value() && known_scalar(low) == 0 && known_scalar(high) == 6) return relu6(n[0]);
  const Value raised = low.has_value() ? maximum(n[0], low) : n[0];
  return high.has_value() ? minimum(raised, high) : raised;
}

inline Value cast_for(const OnnxNode& n, DType to) {
  // These concern only 8-bit floats, which weft lacks.
  n.ignore("saturate");
  n.ignore("round_mode");
  // PyTorch writes some integers as floats that it then casts, and sizes can be worked out only from integers.
  const std::optional<double> known = is_floating(n[0].dtype()) && is_index(to) ? known_scalar(n[0]) : std::nullopt;
  if (!known) return cast(n[0], to);
  return visit_dtype(to, index_dtypes, [&]<class T>(T /*zero*/) { return scalar(to, convert<T>(*known)); });
}

inline Values import_bitcast(const OnnxNode& n) {
  const DType from = n[0].dtype(), to = n.attr<DType>("to");
  // A widened tensor has other bits than the file's.
  if (n.stored_type(0) != to_string(from) || n.attr<Dim>("to") != code_of(to))
    fail<UnimplementedError>("it needs the bits of a type that weft widens");
  if (from == DType::string || to == DType::string || size_of(from) != size_of(to))
    fail("the bits of ", to_string(from), " cannot be read as ", to_string(to));
  // A bool must hold 0 or 1, so any other byte gives true.
  return from == to || size_of(to) == 1 ? cast(n[0], to) : add_value(make_op<BitcastOp>(Bitcast{from, to}), {n[0]});
}

inline void add_arithmetic_ops(OnnxTable& table) {
  add_binary(table, "Add", &untyped::operator+);
  add_binary(table, "Sub", &untyped::operator-);
  add_binary(table, "Mul", &untyped::operator*);
  add_binary(table, "Div", &untyped::operator/);
  table["Pow"] = &import_pow;
  table["Clip"] = &import_clip;
  table["Mod"] = [](const OnnxNode& n) -> Values {
    return n.attr<bool>("fmod", false) ? truncatemod(n[0], n[1]) : floormod(n[0], n[1]);
  };
  table["Sum"] = [](const OnnxNode& n) -> Values { return fold_inputs(n, &untyped::operator+); };
  table["Mean"] = [](const OnnxNode& n) -> Values { return fold_inputs(n, &untyped::operator+) / n.inputs().size(); };
  table["Max"] = [](const OnnxNode& n) -> Values { return fold_inputs(n, &untyped::maximum); };
  table["Min"] = [](const OnnxNode& n) -> Values { return fold_inputs(n, &untyped::minimum); };

  add_unary(table, "Neg", &untyped::operator-);
  add_unary(table, "Abs", &untyped::abs);
  add_unary(table, "Sign", &untyped::sign);
  add_unary(table, "Reciprocal", &untyped::reciprocal);
  add_unary(table, "Sqrt", &untyped::sqrt);
  add_unary(table, "Exp", &untyped::exp);
  add_unary(table, "Expm1", &untyped::expm1);
  add_unary(table, "Log", &untyped::log);
  add_unary(table, "Log1p", &untyped::log1p);
  add_unary(table, "Erf", &untyped::erf);
  // ONNX has no such op, but tf2onnx writes it for the GELU of Keras 3.
  add_unary(table, "Erfc", &untyped::erfc);
  add_unary(table, "Floor", &untyped::floor);
  add_unary(table, "Ceil", &untyped::ceil);
  add_unary(table, "Round", &untyped::round);
  add_unary(table, "Sin", &untyped::sin);
  add_unary(table, "Cos", &untyped::cos);
  add_unary(table, "Tan", &untyped::tan);
  add_unary(table, "Asin", &untyped::asin);
  add_unary(table, "Acos", &untyped::acos);
  add_unary(table, "Atan", &untyped::atan);
  add_unary(table, "Sinh", &untyped::sinh);
  add_unary(table, "Cosh", &untyped::cosh);
  add_unary(table, "Tanh", &untyped::tanh);
  add_unary(table, "Asinh", &untyped::asinh);
  add_unary(table, "Acosh", &untyped::acosh);
  add_unary(table, "Atanh", &untyped::atanh);

  table["Cast"] = [](const OnnxNode& n) -> Values { return cast_for(n, n.attr<DType>("to")); };
  table["CastLike"] = [](const OnnxNode& n) -> Values { return cast_for(n, n[1].dtype()); };
}

inline void add_logic_ops(OnnxTable& table) {
  table["Equal"] = &import_equal;
  table["Where"] = &import_where;
  add_binary(table, "Less", &untyped::operator<);
  add_binary(table, "LessOrEqual", &untyped::operator<=);
  add_binary(table, "Greater", &untyped::operator>);
  add_binary(table, "GreaterOrEqual", &untyped::operator>=);
  add_binary(table, "And", &untyped::operator&&);
  add_binary(table, "Or", &untyped::operator||);
  add_binary(table, "Xor", &untyped::operator!=);
  add_unary(table, "Not", &untyped::operator!);
  add_unary(table, "IsNaN", &untyped::is_nan);
  table["IsInf"] = [](const OnnxNode& n) -> Values {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const bool positive = n.attr<bool>("detect_positive", true), negative = n.attr<bool>("detect_negative", true);
    if (positive != negative) return n[0] == (positive ? infinity : -infinity);
    return positive ? is_inf(n[0]) : broadcast_like(scalar(DType::boolean, 0), n[0]);
  };
}

inline void add_bit_ops(OnnxTable& table) {
  add_binary(table, "BitwiseAnd", &untyped::bitwise_and);
  add_binary(table, "BitwiseOr", &untyped::bitwise_or);
  add_binary(table, "BitwiseXor", &untyped::bitwise_xor);
  add_unary(table, "BitwiseNot", &untyped::invert);
  table["BitShift"] = [](const OnnxNode& n) -> Values {
    if (!n.has_attr("direction")) fail("the attribute 'direction' is missing");
    return choice_of(n, "direction", {"LEFT", "RIGHT"}) == 0 ? left_shift(n[0], n[1]) : right_shift(n[0], n[1]);
  };
  table["BitCast"] = &import_bitcast;
}

}  // namespace weft::detail::onnx
