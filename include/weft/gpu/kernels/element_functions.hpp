#pragma once

#include <algorithm>
#include <typeinfo>
#include <vector>

#include "weft/formula/adjoint.hpp"
#include "weft/formula/trigonometric.hpp"
#include "weft/ops/bitwise.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/division.hpp"
#include "weft/ops/losses.hpp"
#include "weft/ops/norm.ipp"
#include "weft/ops/normalization.hpp"
#include "weft/rewrites/tanh_gelu.hpp"
#include "weft/train/step.hpp"

namespace weft::detail::gpu {

/// An element-wise op as an expression of its arguments `a`, `b` and `c`, whose last has the type `T`.
struct ElementFunction {
  const std::type_info& kind;
  const char* expression;
  /// If that does not suit integers.
  const char* of_integers = nullptr;
};

/// Null for an op that runs on the CPU: one that can fail, a gamma function, or a user's own, which has no source.
inline const ElementFunction* element_function(const std::type_info& kind) {
  static const std::vector<ElementFunction> all{
      {typeid(Add), "(U)a + (U)b"},
      {typeid(BiasAdd), "(U)a + (U)b"},
      {typeid(Sub), "(U)a - (U)b"},
      {typeid(Mul), "(U)a * (U)b"},
      {typeid(Div), "a / b"},
      {typeid(DivNoNan), "b == 0 ? (T)0 : a / b"},
      {typeid(FloorDiv), "floor_divide$(a, b)"},
      {typeid(FloorMod), "floor_modulo$(a, b)"},
      {typeid(Neg), "-a", "0 - (U)a"},
      {typeid(Abs), "fabs(a)", "a < 0 ? 0 - (U)a : (U)a"},
      {typeid(Sign), "a > 0 ? (T)1 : a < 0 ? (T)-1 : a"},
      {typeid(Square), "(U)a * (U)a"},
      {typeid(SquaredDifference), "((U)a - (U)b) * ((U)a - (U)b)"},
      {typeid(Maximum), "larger$(a, b)"},
      {typeid(Minimum), "smaller$(a, b)"},
      {typeid(Floor), "floor(a)"},
      {typeid(Ceil), "ceil(a)"},
      {typeid(Round), "rint(a)"},
      {typeid(Reciprocal), "1 / a"},
      {typeid(Sqrt), "sqrt(a)"},
      {typeid(Rsqrt), "1 / sqrt(a)"},
      {typeid(Pow), "pow(a, b)"},
      {typeid(Exp), "exp(a)"},
      {typeid(Expm1), "expm1(a)"},
      {typeid(Log), "log(a)"},
      {typeid(Log1p), "log1p(a)"},
      {typeid(Erf), "erf(a)"},
      {typeid(Erfc), "erfc(a)"},

      {typeid(Sin), "sin(a)"},
      {typeid(Cos), "cos(a)"},
      {typeid(Tan), "tan(a)"},
      {typeid(Asin), "asin(a)"},
      {typeid(Acos), "acos(a)"},
      {typeid(Atan), "atan(a)"},
      {typeid(Atan2), "atan2(a, b)"},
      {typeid(Sinh), "sinh(a)"},
      {typeid(Cosh), "cosh(a)"},
      {typeid(Asinh), "asinh(a)"},
      {typeid(Acosh), "acosh(a)"},
      {typeid(Atanh), "atanh(a)"},
      {typeid(OneMinusSquare), "(1 - a) * (1 + a)"},
      {typeid(AsinhSlope), "1 / hypot((T)1, a)"},
      {typeid(OverSquaredNorm), "over_squared_norm$(a, b)"},

      {typeid(Tanh), "tanh$(a)"},
      {typeid(TanhSlope), "tanh_slope$(a, b)"},
      {typeid(Sigmoid), "sigmoid$(a)"},
      {typeid(Softplus), "softplus$(a)"},
      {typeid(Silu), "(a < -1000 ? (T)-1000 : a) * sigmoid$(a)"},
      {typeid(TanhGelu), "a * sigmoid$(a * ((T)1.5957691216057308 + (T)0.07135481627260025 * a * a))"},
      {typeid(Relu), "a < 0 ? (T)0 : a"},
      {typeid(Relu6), "a < 0 ? (T)0 : a > 6 ? (T)6 : a"},
      {typeid(LeakyRelu), "a > 0 ? a : b == 0 && a < 0 ? (T)0 : b * a"},
      {typeid(Elu), "a < 0 ? expm1(a) : a"},
      {typeid(Selu), "a < 0 ? (T)1.7580993408473768599 * expm1(a) : (T)1.0507009873554804934 * a"},
      {typeid(Huber), "fabs(a) <= b ? (T)0.5f * a * a : b * (fabs(a) - (T)0.5f * b)"},
      {typeid(SigmoidCrossEntropy), "cross_entropy$(b, a, 1 - a, (T)1)"},
      {typeid(WeightedCrossEntropy), "cross_entropy$(b, c * a, 1 - a, c * a + (1 - a))"},
      {typeid(KeepZero), "keep_zero$(a, b)"},
      {typeid(KeepZeroGrad), "a == 0 && b != b ? (T)0 : c"},
      {typeid(ScalarKind<&unit_for<float, true>>), "a > 0 && !isinf(a) ? ldexp((T)1, ilogb(a)) : (T)1"},
      {typeid(ScalarKind<&unit_for<double, true>>), "a > 0 && !isinf(a) ? ldexp((T)1, ilogb(a)) : (T)1"},
      {typeid(ScalarKind<&unit_for<float, false>>), "a > 0 && !isinf(a) ? a : (T)1"},
      {typeid(ScalarKind<&unit_for<double, false>>), "a > 0 && !isinf(a) ? a : (T)1"},

      {typeid(Equal), "a == b"},
      {typeid(NotEqual), "a != b"},
      {typeid(Less), "a < b"},
      {typeid(LessEqual), "a <= b"},
      {typeid(Greater), "a > b"},
      {typeid(GreaterEqual), "a >= b"},
      {typeid(LogicalAnd), "a && b"},
      {typeid(LogicalOr), "a || b"},
      {typeid(LogicalNot), "!a"},
      {typeid(IsNan), "a != a"},
      {typeid(IsFinite), "fabs(a) < INFINITY"},
      {typeid(Select), "a ? b : c"},
      {typeid(Choose), "a ? b : c"},

      {typeid(BitwiseAnd), "a & b"},
      {typeid(BitwiseOr), "a | b"},
      {typeid(BitwiseXor), "a ^ b"},
      {typeid(Invert), "~a"},
      {typeid(LeftShift), "(U)b < 8 * sizeof(T) ? (U)a << b : 0"},
      {typeid(RightShift), "(U)b < 8 * sizeof(T) ? a >> b : a < 0 ? -1 : 0"},
  };
  const auto found = std::ranges::find_if(all, [&](const ElementFunction& function) { return function.kind == kind; });
  return found == all.end() ? nullptr : &*found;
}

}  // namespace weft::detail::gpu
