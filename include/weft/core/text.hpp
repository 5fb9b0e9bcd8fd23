#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

namespace weft::detail {

inline void append(std::string& text, std::string_view part) { text += part; }

/// Appends the shortest text that reads back as `number`, whatever the locale.
template <class Number>
  requires std::is_arithmetic_v<Number>
void append(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), +number).ptr);
}

template <class Part>
  requires requires(const Part& part) { part.to_string(); }
void append(std::string& text, const Part& part) {
  text += part.to_string();
}

/// Joins strings, numbers and things with a `to_string` member.
template <class... Parts> std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

/// Joins the elements of a range with commas.
template <class Range> std::string comma_separated(const Range& parts) {
  std::string text;
  std::string_view separator;
  for (const auto& part : parts) {
    text += separator;
    append(text, part);
    separator = ", ";
  }
  return text;
}

/// ASCII lower case, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace weft::detail
