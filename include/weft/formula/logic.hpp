#pragma once

#include <limits>
#include <tuple>

#include "weft/formula/arithmetic.hpp"

namespace weft::detail {

struct Equal : Predicate, OnAnyDType {
  static constexpr auto name = "Equal";
  static constexpr auto symbol = "==";
  static constexpr auto value(auto a, auto b) { return a == b; }
};

struct NotEqual : Predicate, OnAnyDType {
  static constexpr auto name = "NotEqual";
  static constexpr auto symbol = "!=";
  static constexpr auto value(auto a, auto b) { return !(a == b); }
};

struct Less : Predicate {
  static constexpr auto name = "Less";
  static constexpr auto symbol = "<";
  static constexpr auto value(auto a, auto b) { return a < b; }
};

struct LessEqual : Predicate {
  static constexpr auto name = "LessEqual";
  static constexpr auto symbol = "<=";
  static constexpr auto value(auto a, auto b) { return a <= b; }
};

struct Greater : Predicate {
  static constexpr auto name = "Greater";
  static constexpr auto symbol = ">";
  static constexpr auto value(auto a, auto b) { return a > b; }
};

struct GreaterEqual : Predicate {
  static constexpr auto name = "GreaterEqual";
  static constexpr auto symbol = ">=";
  static constexpr auto value(auto a, auto b) { return a >= b; }
};

struct LogicalAnd : Predicate, OnBools {
  static constexpr auto name = "LogicalAnd";
  static constexpr auto symbol = "&&";
  static constexpr auto value(auto a, auto b) { return a && b; }
};

struct LogicalOr : Predicate, OnBools {
  static constexpr auto name = "LogicalOr";
  static constexpr auto symbol = "||";
  static constexpr auto value(auto a, auto b) { return a || b; }
};

struct LogicalNot : Predicate, OnBools {
  static constexpr auto name = "LogicalNot";
  static constexpr auto symbol = "!";
  static constexpr auto value(auto a) { return !a; }
};

struct IsNan : Predicate, OnFloats {
  static constexpr auto name = "IsNan";
  static constexpr auto value(auto x) { return simd::is_nan(x); }
};

struct IsFinite : Predicate, OnFloats {
  static constexpr auto name = "IsFinite";
  template <class V> static auto value(V x) {
    return xsimd::abs(x) < simd::splat<V>(std::numeric_limits<double>::infinity());
  }
};

struct Select : OnAnyDType {
  static constexpr auto name = "SelectV2";
  static constexpr auto symbol = "where";
  static constexpr auto value(auto condition, auto yes, auto no) { return simd::select(condition, yes, no); }
  static constexpr auto gradient(auto g, auto /*y*/, auto condition, auto /*yes*/, auto /*no*/) {
    return std::tuple{no_gradient, call<Select>(condition, g, 0_k), call<Select>(condition, 0_k, g)};
  }
};

template <Formula A, Formula B> constexpr auto operator==(A a, B b) { return call<Equal>(a, b); }
template <Formula A, Formula B> constexpr auto operator!=(A a, B b) { return call<NotEqual>(a, b); }
template <Formula A, Formula B> constexpr auto operator<(A a, B b) { return call<Less>(a, b); }
template <Formula A, Formula B> constexpr auto operator<=(A a, B b) { return call<LessEqual>(a, b); }
template <Formula A, Formula B> constexpr auto operator>(A a, B b) { return call<Greater>(a, b); }
template <Formula A, Formula B> constexpr auto operator>=(A a, B b) { return call<GreaterEqual>(a, b); }
template <Formula A, Formula B> constexpr auto operator&&(A a, B b) { return call<LogicalAnd>(a, b); }
template <Formula A, Formula B> constexpr auto operator||(A a, B b) { return call<LogicalOr>(a, b); }
template <Formula A> constexpr auto operator!(A a) { return call<LogicalNot>(a); }

/// What the operators fall back on when a formula meets a plain number, so that the mistake gives one error.
struct NotAFormula {
  constexpr NotAFormula(FormulaBase /*formula*/) {}
  template <Number N> constexpr NotAFormula(N /*number*/) {
    static_assert(!Number<N>, "weft: in a formula write a constant as 2_k, and pass any other value to fuse");
  }
};

constexpr In<0> operator+(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator-(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator*(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator/(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator<(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator>(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }

/// The gradient `g` where `condition` holds, and zero elsewhere.
constexpr auto only_where(Formula auto condition, Formula auto g) { return call<Select>(condition, g, 0_k); }

}  // namespace weft::detail
