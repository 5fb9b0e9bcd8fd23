#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <version>

#include "weft/core/text.hpp"

namespace weft::detail {

/// The number that all of a text spells as `std::from_chars` reads it, if it fits.
template <class Number> std::optional<Number> parse_decimal(std::string_view text) {
  Number number{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  return fault == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// libc++ reads only integers before version 20, and on macOS before 26.
#ifndef __cpp_lib_to_chars
/// `strtod` takes the locale's decimal mark, so it is given whole digits and an exponent.
template <> inline std::optional<double> parse_decimal<double>(std::string_view text) {
  const std::string whole = lower_case(text);
  const std::string sign = whole.substr(0, whole.starts_with('-') ? 1 : 0), rest = whole.substr(sign.size());
  if (rest == "inf" || rest == "infinity" || rest == "nan") return std::strtod(whole.c_str(), nullptr);
  const auto is_digits = [](const std::string& part) {
    return !part.empty() && part.find_first_not_of("0123456789") == std::string::npos;
  };
  const std::size_t e = std::min(rest.find('e'), rest.size()), point = std::min(rest.find('.'), e);
  const std::string fraction = point == e ? "" : rest.substr(point + 1, e - point - 1);
  const std::string digits = rest.substr(0, point) + fraction, power = e == rest.size() ? "0" : rest.substr(e + 1);
  if (!is_digits(digits) || !is_digits(power.substr(power.starts_with('-') || power.starts_with('+') ? 1 : 0)))
    return std::nullopt;
  constexpr long long beyond_any_text = 1LL << 60;
  const long long exponent = std::clamp(std::strtoll(power.c_str(), nullptr, 10), -beyond_any_text, beyond_any_text);
  const double number = std::strtod(concat(sign, digits, "e", exponent - std::ssize(fraction)).c_str(), nullptr);
  const bool has_vanished = number == 0 && digits.find_first_not_of('0') != std::string::npos;
  return std::isinf(number) || has_vanished ? std::nullopt : std::optional(number);
}
#endif

}  // namespace weft::detail
