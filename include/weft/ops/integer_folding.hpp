#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>

#include "weft/ops/known_integers.hpp"

// Arithmetic on integers of which the graph knows the value, a formula of sizes, or nothing.

namespace weft::detail::folding {

using Known = std::optional<Dim>;

/// A result that overflows or divides by zero is unknown, and so is left to the run.
inline Known computed(Arithmetic arithmetic, Dim a, Dim b) {
  constexpr Dim least = std::numeric_limits<Dim>::min(), most = std::numeric_limits<Dim>::max();
  switch (arithmetic) {
    case Arithmetic::sum: return (b > 0 ? a > most - b : a < least - b) ? std::nullopt : Known(a + b);
    case Arithmetic::difference: return (b < 0 ? a > most + b : a < least + b) ? std::nullopt : Known(a - b);
    case Arithmetic::product: {
      const auto wrapped = static_cast<Dim>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
      return (a == -1 ? b == least : a != 0 && wrapped / a != b) ? std::nullopt : Known(wrapped);
    }
    case Arithmetic::larger: return std::max(a, b);
    case Arithmetic::smaller: return std::min(a, b);
    case Arithmetic::equal: return a == b ? 1 : 0;
    case Arithmetic::less: return a < b ? 1 : 0;
    default: break;
  }
  if (b == 0 || (b == -1 && a == least)) return std::nullopt;
  const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
  if (arithmetic == Arithmetic::modulus) return was_rounded_up ? a % b + b : a % b;
  return arithmetic == Arithmetic::floored_quotient && was_rounded_up ? a / b - 1 : a / b;
}

inline bool is_never_negative(const KnownInteger& x) {
  return x.value ? *x.value >= 0 : x.size_of != nullptr || x.formula.is_never_negative;
}

/// The formula that applies one more step to these operands, if they all have one and it stays short.
inline KnownInteger formula_of(Arithmetic arithmetic, std::initializer_list<const KnownInteger*> operands,
                               bool never_negative) {
  constexpr std::size_t most_steps = 256;
  KnownInteger result;
  for (const KnownInteger* operand : operands) {
    if (!operand->append_to(result.formula.steps) || result.formula.steps.size() >= most_steps) return {};
  }
  result.formula.steps.push_back({arithmetic});
  result.formula.is_never_negative = never_negative;
  return result;
}

/// What follows for `x` and a number from the sign of `x` alone, or from the number being neutral.
inline std::optional<KnownInteger> shortcut(Arithmetic arithmetic, const KnownInteger& x, Dim number) {
  const bool is_at_least = number <= 0 && is_never_negative(x);
  switch (arithmetic) {
    case Arithmetic::sum:
    case Arithmetic::difference: return number == 0 ? std::optional(x) : std::nullopt;
    case Arithmetic::product:
    case Arithmetic::floored_quotient:
    case Arithmetic::truncated_quotient: return number == 1 ? std::optional(x) : std::nullopt;
    case Arithmetic::larger: return is_at_least ? std::optional(x) : std::nullopt;
    case Arithmetic::smaller: return is_at_least ? std::optional(KnownInteger{number}) : std::nullopt;
    case Arithmetic::equal: return is_at_least && number < 0 ? std::optional(KnownInteger{0}) : std::nullopt;
    case Arithmetic::less: return is_at_least ? std::optional(KnownInteger{0}) : std::nullopt;
    default: return std::nullopt;
  }
}

constexpr bool commutes(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::sum || arithmetic == Arithmetic::product || arithmetic == Arithmetic::larger ||
         arithmetic == Arithmetic::smaller || arithmetic == Arithmetic::equal;
}

inline bool gives_no_negative(Arithmetic arithmetic, const KnownInteger& a, const KnownInteger& b) {
  switch (arithmetic) {
    case Arithmetic::equal:
    case Arithmetic::less: return true;
    case Arithmetic::difference: return false;
    case Arithmetic::larger: return is_never_negative(a) || is_never_negative(b);
    default: return is_never_negative(a) && is_never_negative(b);
  }
}

inline KnownInteger applied(Arithmetic arithmetic, const KnownInteger& a, const KnownInteger& b) {
  if (a.value && b.value) return {computed(arithmetic, *a.value, *b.value)};
  std::optional<KnownInteger> simple;
  if (b.value) simple = shortcut(arithmetic, a, *b.value);
  if (a.value && commutes(arithmetic)) simple = shortcut(arithmetic, b, *a.value);
  return simple ? *simple : formula_of(arithmetic, {&a, &b}, gives_no_negative(arithmetic, a, b));
}

inline KnownInteger chosen(const KnownInteger& condition, const KnownInteger& yes, const KnownInteger& no) {
  if (condition.value) return *condition.value != 0 ? yes : no;
  if (yes.value && yes.value == no.value) return yes;
  return formula_of(Arithmetic::choice, {&condition, &yes, &no}, is_never_negative(yes) && is_never_negative(no));
}

/// A bool counts as 0 or 1.
inline KnownInteger negation(const KnownInteger& x) { return applied(Arithmetic::equal, x, {0}); }

}  // namespace weft::detail::folding
