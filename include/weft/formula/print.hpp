#pragma once

#include <array>
#include <ostream>
#include <string>
#include <string_view>

#include "weft/core/text.hpp"
#include "weft/formula/adjoint.hpp"

namespace weft {
namespace detail {

/// A formula's text, and how tightly its outermost operator binds.
struct Printed {
  static constexpr int prefix = 6;
  static constexpr int atom = 7;

  std::string inside(int least_precedence) const { return precedence < least_precedence ? '(' + text + ')' : text; }
  const std::string& to_string() const { return text; }

  std::string text;
  int precedence = atom;
};

constexpr int precedence_of(std::string_view symbol) {
  if (symbol == "*" || symbol == "/") return 5;
  if (symbol == "+" || symbol == "-") return 4;
  if (symbol == "&&") return 2;
  return symbol == "||" ? 1 : 3;
}

template <int I, InputKind Kind> Printed print(In<I, Kind> /*input*/) { return {concat("x", I)}; }
template <double Value> Printed print(Constant<Value> /*constant*/) {
  return {concat(Value), Value < 0 ? Printed::prefix : Printed::atom};
}

template <class Op, class... Args> Printed print(Apply<Op, Args...> /*formula*/) {
  const std::array<Printed, sizeof...(Args)> args{print(Args{})...};
  if constexpr (std::is_same_v<Op, KeepZero> || std::is_same_v<Op, KeepZeroGrad>) {
    return args.back();  // they change no regular value
  } else if constexpr (!requires { Op::symbol; }) {
    return {concat(lower_case(Op::name), "(", comma_separated(args), ")")};
  } else if constexpr (sizeof...(Args) == 1) {
    return {Op::symbol + args[0].inside(Printed::atom), Printed::prefix};
  } else if constexpr (sizeof...(Args) == 2) {
    constexpr int precedence = precedence_of(Op::symbol);
    return {concat(args[0].inside(precedence), " ", Op::symbol, " ", args[1].inside(precedence + 1)), precedence};
  } else {
    return {concat(Op::symbol, "(", comma_separated(args), ")")};
  }
}

}  // namespace detail

/// A formula as text, in which `arg<0>` is `x0`.
template <Formula F> std::string to_string(F formula) { return detail::print(formula).text; }

/// Prints a formula.
template <Formula F> std::ostream& operator<<(std::ostream& out, F formula) { return out << to_string(formula); }

}  // namespace weft
