#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>

#include "weft/formula/activations.hpp"
#include "weft/formula/functions.hpp"
#include "weft/graph/elementwise.hpp"
#include "weft/rewrites/spelling.hpp"
#include "weft/rewrites/tanh_gelu.hpp"

namespace weft::detail {

/// `x * (1 + tanh(a * x + b * x^3)) / 2`, however its products and the polynomial are bracketed. The form with `erf`
/// is no faster as one op, so it stays as it is written.
class GeluPattern : Spelling {
 public:
  /// `precision` is how far, relatively, the constants may be from GELU's own.
  GeluPattern(const Rewriter& rewriter, double precision)
      : Spelling(rewriter), rewriter_(rewriter), precision_(precision) {}

  /// The `x` of a value that is its GELU, or null.
  Edge argument_of(Edge value) const {
    const Factors factors = factors_of(value);
    double scale = 1;
    Edges rest;
    for (const Edge divisor : factors.below) scale /= number(divisor).value_or(nan);
    for (const Edge factor : factors.above) {
      scale *= number(factor).value_or(1);
      if (!number(factor)) rest.push_back(factor);
    }
    if (scale != 0.5 || rest.size() != 2) return nullptr;
    return is_gate(rest[1], rest[0]) ? rest[0] : is_gate(rest[0], rest[1]) ? rest[1] : nullptr;
  }

 private:
  static constexpr double nan = std::numeric_limits<double>::quiet_NaN();

  /// The coefficients from degree 0 to 3. They are NaN for anything else.
  using Cubic = std::array<double, 4>;
  static constexpr Cubic no_cubic{nan, nan, nan, nan};

  static Cubic product(const Cubic& a, const Cubic& b) {
    Cubic result{};
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) {
        if (i + j < result.size()) result[i + j] += a[i] * b[j];
        if (i + j >= result.size() && a[i] * b[j] != 0) return no_cubic;
      }
    }
    return result;
  }

  /// It takes only positive constants, so that no terms cancel, which an infinite `x` would turn into NaN.
  Cubic polynomial(Edge value, Edge x, int depth) const {
    if (value == x) return {0, 1, 0, 0};
    if (const double constant = number(value).value_or(0); constant > 0) return {constant, 0, 0, 0};
    const Node* node = depth > 0 ? rewriter_.producer(value) : nullptr;
    if (node == nullptr) return no_cubic;
    const auto input = [&](std::size_t i) { return polynomial(rewriter_.input(*node, i), x, depth - 1); };
    if (node->op->is<Mul>()) return product(input(0), input(1));
    if (node->op->is<Add>()) {
      const Cubic a = input(0), b = input(1);
      return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]};
    }
    const double power = node->op->is<Square>() ? 2 : number(input_of<Pow>(value, 1)).value_or(0);
    if (power != 2 && power != 3) return no_cubic;
    const Cubic base = input(0), square = product(base, base);
    return power == 2 ? square : product(square, base);
  }

  /// Whether a value is `1 + tanh(...)` of `x`. A gradient reads both, and would have them computed anyway.
  bool is_gate(Edge gate, Edge x) const {
    const Edge curve = input_beside<Add>(gate, [this](Edge term) { return number(term) == 1.0; });
    const Edge inner = input_of<Tanh>(curve);
    if (inner == nullptr || !rewriter_.has_one_reader(gate) || !rewriter_.has_one_reader(curve)) return false;
    const Cubic found = polynomial(inner, x, 6);
    const auto is_near = [this](double got, double wanted) { return std::abs(got / wanted - 1) <= precision_; };
    return found[0] == 0 && is_near(found[1], TanhGelu::linear) && found[2] == 0 && is_near(found[3], TanhGelu::cubic);
  }

  const Rewriter& rewriter_;
  double precision_;
};

template <class T> void fuse_gelu(PrunedGraph& graph) {
  Rewriter rewriter(graph);
  const GeluPattern pattern(rewriter, 4 * static_cast<double>(std::numeric_limits<T>::epsilon()));
  rewriter.apply("ends a GELU, which runs as one op", [&](const Node& node) -> Edge {
    const Edge x = node.output()->dtype == dtype_of<T> ? pattern.argument_of(node.output()) : nullptr;
    return x != nullptr ? rewriter.add(borrow(tanh_gelu_op<T>()), {x}) : nullptr;
  });
}

}  // namespace weft::detail
