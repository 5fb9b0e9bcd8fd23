#pragma once

#include <array>
#include <charconv>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/core/hints.hpp"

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

/// A piece of a message. Its type is erased, since nearly every message is another sequence of types.
class TextPart {
 public:
  TextPart(const char* text) : object_(text), append_(&append_characters) {}
  template <class Part>
    requires(!std::is_array_v<Part> && !std::is_pointer_v<Part>)
  TextPart(const Part& part) : object_(&part), append_(&append_object<Part>) {}

  static std::string join(std::initializer_list<TextPart> parts);

 private:
  static void append_characters(std::string& text, const void* object) { text += static_cast<const char*>(object); }
  template <class Part> static void append_object(std::string& text, const void* object) {
    append(text, *static_cast<const Part*>(object));
  }

  const void* object_;
  void (*append_)(std::string&, const void*);
};

/// Joins strings, numbers and things with a `to_string` member.
template <class... Parts> std::string concat(const Parts&... parts) { return TextPart::join({TextPart(parts)...}); }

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
std::string lower_case(std::string_view text);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/core/text.ipp"
#endif
