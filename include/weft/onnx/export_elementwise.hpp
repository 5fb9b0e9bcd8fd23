#pragma once

#include <cstdint>
#include <limits>
#include <numbers>
#include <vector>

#include "weft/onnx/export_translation.hpp"
#include "weft/ops/activations.hpp"
#include "weft/ops/bitwise.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/division.hpp"
#include "weft/ops/losses.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/special.hpp"

// The element-wise ops. ONNX has many under the same name, and the others are written as formulas.
namespace weft::detail::to_onnx {

/// A rule that calls `function` with the operands, in a common order of axes.
template <class Function> Views formula(const Source& n) {
  const CommonLayout layout(n.views());
  const Values& x = layout.operands;
  if constexpr (std::invocable<Function, Value>) {
    return layout.of(Function{}(x[0]));
  } else if constexpr (std::invocable<Function, Value, Value>) {
    return layout.of(Function{}(x[0], x[1]));
  } else {
    return layout.of(Function{}(x[0], x[1], x[2]));
  }
}

template <class Kind, class Function> void add_formula(Rules& rules, Function /*function*/) {
  rules.add<Kind>({Kind::name}, &formula<Function>);
}

/// The ops that have their own names in ONNX too.
template <class... Kinds> void add_namesakes(Rules& rules) {
  const auto rule = [](const Source& n) -> Views {
    const CommonLayout layout(n.views());
    return layout.of(call_as(n.dtype(), n.node.op->type.c_str(), layout.operands));
  };
  (rules.add<Kinds>({Kinds::name}, rule), ...);
}

/// ONNX leaves open what a float becomes that an integer cannot hold.
inline Views saturating_cast(const Source& n) {
  const CommonLayout layout(n.views());
  const Value x = layout.operands[0];
  const DType to = n.dtype();
  if (!is_floating(x->dtype) || is_floating(to) || to == DType::boolean) return layout.of(cast_to(to, x));
  const auto [least, most] = visit_dtype(to, []<class T>(T /*zero*/) {
    return std::pair<double, double>(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
  });
  const Value is_large = x >= most, within = larger(choose(is_large || nan_mask(x), 0, x), least);
  return layout.of(choose(is_large, most, cast_to(to, within)));
}

/// Of a dropout layer that does not train, a factor of 1 is left.
inline Views multiplied(const Source& n) {
  const Views factors = n.views();
  if (factors[1].stored->uniform == 1 && factors[1].has_rank() && factors[1].rank() == 0) return factors[0];
  const CommonLayout layout(factors);
  return layout.of(layout.operands[0] * layout.operands[1]);
}

inline Value floor_remainder(Value a, Value b) {
  if (!is_floating(a->dtype)) return call("Mod", {a, b});
  const Value rest = call("Mod", {a, b}, {{"fmod", 1}});
  return choose((rest < 0 && b > 0) || (rest > 0 && b < 0), rest + b, rest);
}

inline Value floor_quotient(Value a, Value b) {
  const Value quotient = a / b, rest = floor_remainder(a, b);
  if (!is_floating(a->dtype)) return quotient - cast_to(a->dtype, !is_equal(rest, a - quotient * b));
  // A quotient that was rounded up to a whole number leaves nearly all of `b`.
  const Value whole = call("Floor", {quotient});
  return whole - cast_to(a->dtype, is_equal(whole, quotient) && magnitude(rest) * 2 >= magnitude(b));
}

inline Value arc_tangent(Value y, Value x) {
  constexpr double pi = std::numbers::pi;
  const auto has_sign = [](Value v) { return v < 0 || 1 / v < 0; };
  const Value up = magnitude(y), across = magnitude(x);
  const Value slope = choose(is_equal(up, across), call("Sign", {up}), up / across);
  const Value acute = call("Atan", {slope}), angle = choose(has_sign(x), pi - acute, acute);
  return choose(has_sign(y), -angle, angle);
}

/// `log(1 + x)`, corrected by what the rounding of `1 + x` has lost.
inline Value log_one_plus(Value x) {
  const Value sum = 1 + x;
  return choose(is_equal(sum, 1) || is_equal(sum, infinity), x, call("Log", {sum}) * (x / (sum - 1)));
}

inline Value soft_plus(Value x) { return call("Softplus", {x}); }

/// `a / (a * a + b * b)`, without overflow.
inline Value over_squared_norm(Value a, Value b) {
  const Value scale = larger(magnitude(a), magnitude(b)), p = a / scale, q = b / scale;
  return choose(is_equal(scale, 0) || is_equal(scale, infinity), 0, p / (p * p + q * q) / scale);
}

/// ONNX shifts only unsigned integers, so a shift is a product or a quotient with a power of two.
template <bool Left> Value shifted(Value x, Value count) {
  const auto width = static_cast<unsigned>(8 * size_of(x->dtype));
  const unsigned limit = Left || x->dtype == DType::uint8 ? width : width - 1;
  Dims powers;
  for (unsigned bit = 0; bit < limit; ++bit) powers.push_back(static_cast<Dim>(std::uint64_t{1} << bit));
  const Value is_within = count >= 0 && count < limit;
  const Value power = gathered(cast_to(x->dtype, x->graph->integers(powers)), as_index(choose(is_within, count, 0)));
  if constexpr (Left) {
    return choose(is_within, x * power, 0);
  } else {
    return choose(is_within, floor_quotient(x, power), -cast_to(x->dtype, x < 0));
  }
}

inline Views leaky_rectifier(const Source& n) {
  const Edge alpha = n.edge(1);
  const Const* const constant = n.translation.frozen.is_cut(alpha) ? nullptr : as_constant(*alpha->node);
  const CommonLayout layout(n.views());
  const Value x = layout.operands[0], slope = layout.operands[1];
  if (constant != nullptr && alpha->shape.rank() == 0 && n.dtype() == DType::float32 && *constant->data<float>() != 0)
    return layout.of(call("LeakyRelu", {x}, {{"alpha", *constant->data<float>()}}));
  return layout.of(choose(x > 0, x, choose(is_equal(slope, 0) && x < 0, 0, slope * x)));
}

/// The cross entropy of a logit, whose two classes have these weights.
inline Value logistic_loss(Value logits, Value positive, Value negative) {
  const Value size = magnitude(logits), against = choose(logits > 0, negative, positive);
  return choose(is_equal(against, 0), 0, against * size) + (positive + negative) * soft_plus(-size);
}

inline void add_arithmetic_rules(Rules& rules) {
  add_namesakes<Sub, Pow, Abs, Sign, Floor, Ceil, Round, Reciprocal, Sqrt, Less, Greater, Equal, BitwiseAnd, BitwiseOr,
                BitwiseXor>(rules);
  rules.add<Mul>({Mul::name}, multiplied);
  rules.add<Cast>({"Cast"}, saturating_cast);
  add_formula<Div>(rules, [](Value a, Value b) { return a / b; });
  add_formula<DivNoNan>(rules, [](Value a, Value b) { return choose(is_equal(b, 0), 0, a / b); });
  add_formula<Neg>(rules, [](Value x) { return -x; });
  add_formula<Square>(rules, [](Value x) { return x * x; });
  add_formula<SquaredDifference>(rules, [](Value a, Value b) { return (a - b) * (a - b); });
  add_formula<Rsqrt>(rules, [](Value x) { return call("Reciprocal", {call("Sqrt", {x})}); });
  add_formula<Maximum>(rules, [](Value a, Value b) { return larger(a, b); });
  add_formula<Minimum>(rules, [](Value a, Value b) { return smaller(a, b); });

  const auto quotient = [](Value a, Value b) { return floor_quotient(a, b); };
  const auto remainder = [](Value a, Value b) { return floor_remainder(a, b); };
  const auto power = [](Value a, Value b) { return cast_to(a->dtype, call("Pow", {as_index(a), as_index(b)})); };
  // A norm divides by its largest element, so that the squares neither overflow nor vanish.
  const auto unit = [](Value largest) { return choose(largest > 0 && largest < infinity, largest, 1); };
  add_formula<FloorDiv>(rules, quotient);
  add_formula<FloorMod>(rules, remainder);
  rules.add_named("FloorDiv", &formula<decltype(quotient)>);
  rules.add_named("FloorMod", &formula<decltype(remainder)>);
  rules.add_named("Pow", &formula<decltype(power)>);
  rules.add_named("Unit", &formula<decltype(unit)>);

  add_formula<NotEqual>(rules, [](Value a, Value b) { return !is_equal(a, b); });
  add_formula<LessEqual>(rules, [](Value a, Value b) { return a <= b; });
  add_formula<GreaterEqual>(rules, [](Value a, Value b) { return a >= b; });
  add_formula<LogicalAnd>(rules, [](Value a, Value b) { return a && b; });
  add_formula<LogicalOr>(rules, [](Value a, Value b) { return a || b; });
  add_formula<LogicalNot>(rules, [](Value x) { return !x; });
  add_formula<IsNan>(rules, [](Value x) { return nan_mask(x); });
  add_formula<IsFinite>(rules, [](Value x) { return finite_mask(x); });
  add_formula<Select>(rules, [](Value condition, Value yes, Value no) { return choose(condition, yes, no); });
  add_formula<Invert>(rules, [](Value x) { return call("BitwiseNot", {x}); });
  add_formula<LeftShift>(rules, [](Value x, Value count) { return shifted<true>(x, count); });
  add_formula<RightShift>(rules, [](Value x, Value count) { return shifted<false>(x, count); });
}

inline void add_function_rules(Rules& rules) {
  add_namesakes<Exp, Log, Erf, Sin, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Sigmoid, Softplus,
                Elu, Selu>(rules);
  // ONNX Runtime has the sine of doubles, but not their cosine.
  add_formula<Cos>(rules, [](Value x) {
    return x->dtype == DType::float32 ? call("Cos", {x}) : 1 - 2 * call("Sin", {x / 2}) * call("Sin", {x / 2});
  });
  add_formula<Expm1>(rules, [](Value x) { return call("Tanh", {x / 2}) * (call("Exp", {x}) + 1); });
  add_formula<Log1p>(rules, [](Value x) { return log_one_plus(x); });
  add_formula<Erfc>(rules, [](Value x) { return 1 - call("Erf", {x}); });
  add_formula<Atan2>(rules, [](Value y, Value x) { return arc_tangent(y, x); });
  add_formula<Relu>(rules, [](Value x) { return is_floating(x->dtype) ? call("Relu", {x}) : larger(x, 0); });
  add_formula<Relu6>(
      rules, [](Value x) { return call("Clip", {x, x->graph->scalar(x->dtype, 0), x->graph->scalar(x->dtype, 6)}); });
  add_formula<Silu>(rules, [](Value x) { return larger(x, -Silu::saturated) * call("Sigmoid", {x}); });
  rules.add<LeakyRelu>({LeakyRelu::name}, leaky_rectifier);

  add_formula<Huber>(rules, [](Value error, Value delta) {
    return choose(magnitude(error) <= delta, 0.5 * error * error, delta * (magnitude(error) - 0.5 * delta));
  });
  add_formula<SigmoidCrossEntropy>(
      rules, [](Value labels, Value logits) { return logistic_loss(logits, labels, 1 - labels); });
  add_formula<WeightedCrossEntropy>(rules, [](Value labels, Value logits, Value weight) {
    return logistic_loss(logits, weight * labels, 1 - labels);
  });

  // What only gradients are made of.
  add_formula<KeepZero>(rules, [](Value incoming, Value partial) { return choose(is_equal(incoming, 0), 0, partial); });
  add_formula<KeepZeroGrad>(rules, [](Value incoming, Value partial, Value g) {
    return choose(is_equal(incoming, 0) && nan_mask(partial), 0, g);
  });
  add_formula<TanhSlope>(rules, [](Value /*x*/, Value tanh) { return (1 - tanh) * (1 + tanh); });
  add_formula<OneMinusSquare>(rules, [](Value x) { return (1 - x) * (1 + x); });
  add_formula<AsinhSlope>(rules, [](Value x) {
    const Value root = call("Sqrt", {1 + x * x});
    return 1 / choose(root < infinity, root, magnitude(x));
  });
  add_formula<OverSquaredNorm>(rules, [](Value a, Value b) { return over_squared_norm(a, b); });
}

inline void add_elementwise_rules(Rules& rules) {
  add_arithmetic_rules(rules);
  add_function_rules(rules);
}

}  // namespace weft::detail::to_onnx
