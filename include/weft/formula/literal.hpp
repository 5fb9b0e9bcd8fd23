#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "weft/formula/formula.hpp"

namespace weft {
namespace detail {

/// A decimal fraction that can be doubled and halved exactly, which correct rounding to binary needs.
class Decimal {
 public:
  consteval explicit Decimal(std::string_view literal) {
    const std::size_t exponent_at = literal.find_first_of("eE");
    const std::string_view digits = literal.substr(0, exponent_at);
    int power = exponent_at == std::string_view::npos ? 0 : parse_exponent(literal.substr(exponent_at + 1));
    for (const char c : digits.substr(0, digits.find('.'))) power += c == '\'' ? 0 : 1;
    first_ = last_ = point - power;
    for (const char c : digits) {
      if (c != '.' && c != '\'') at(last_++) = digit(c);
    }
  }

  /// The nearest double, with ties to even.
  consteval double to_double() {
    while (first_ < last_ && at(first_) == 0) ++first_;
    if (first_ == last_) return 0;
    double scale = 1;
    constexpr std::uint64_t lowest_mantissa = 1ULL << 52U;
    for (; first_ < point - 18 || whole_part() >= 2 * lowest_mantissa; scale *= 2) halve();
    for (; whole_part() < lowest_mantissa; scale /= 2) redouble();
    const std::uint64_t mantissa = whole_part();
    bool beyond_half = at(point) > 5;
    for (int i = point + 1; i < last_; ++i) beyond_half = beyond_half || (at(point) == 5 && at(i) != 0);
    const bool up = beyond_half || (at(point) == 5 && mantissa % 2 == 1);
    return static_cast<double>(mantissa + (up ? 1 : 0)) * scale;
  }

 private:
  static constexpr int point = 64;

  static consteval int digit(char c) {
    if (c < '0' || c > '9') throw std::invalid_argument("weft: a _k literal must be decimal");
    return c - '0';
  }
  static consteval int parse_exponent(std::string_view text) {
    int magnitude = 0;
    for (const char c : text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0)) magnitude = 10 * magnitude + digit(c);
    return text[0] == '-' ? -magnitude : magnitude;
  }
  consteval int& at(int position) { return digits_.at(static_cast<std::size_t>(position)); }
  consteval std::uint64_t whole_part() {
    std::uint64_t whole = 0;
    for (int i = first_; i < point; ++i) whole = 10 * whole + static_cast<std::uint64_t>(at(i));
    return whole;
  }
  consteval void redouble() {
    int carry = 0;
    for (int i = last_ - 1; i >= first_; --i) {
      carry += 2 * at(i);
      at(i) = carry % 10;
      carry /= 10;
    }
    if (carry != 0) at(--first_) = carry;
  }
  consteval void halve() {
    int carry = 0;
    for (int i = first_; i < last_; ++i) {
      carry = 10 * carry + at(i);
      at(i) = carry / 2;
      carry %= 2;
    }
    if (carry != 0) at(last_++) = 5;
    if (at(first_) == 0) ++first_;
  }

  std::array<int, 320> digits_{};
  int first_ = point, last_ = point;
};

template <char... Chars> consteval double parse_decimal() {
  constexpr std::array text{Chars...};
  return Decimal({text.data(), text.size()}).to_double();
}

}  // namespace detail

inline namespace literals {

/// A constant inside a formula, such as `3_k` or `0.5_k`, with the value of the same `double` literal.
template <char... Chars> constexpr auto operator""_k() { return detail::Constant<detail::parse_decimal<Chars...>()>{}; }

}  // namespace literals
}  // namespace weft
