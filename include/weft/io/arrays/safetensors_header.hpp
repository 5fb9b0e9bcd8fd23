#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "weft/io/encoding/bytes.hpp"
#include "weft/io/encoding/unicode.hpp"
#include "weft/io/limits.hpp"

namespace weft::detail {

/// Reads strict JSON. The caller asks for the value that it expects next, so no tree is built.
class JsonReader {
 public:
  JsonReader(const ByteReader& text, const io::Limits& limits) : text_(text), max_depth_(limits.nesting) {}

  const ByteReader& position() const { return text_; }

  /// Calls `member` with each key, and that must read the value.
  void object(const std::function<void(const std::string& key)>& member) {
    std::set<std::string> keys;
    sequence("{", "}", [&] {
      const auto [key, is_new] = keys.insert(string());
      if (!is_new) text_.refuse("the key '", *key, "' appears twice");
      expect(":");
      member(*key);
    });
  }

  /// Calls `element` to read each value.
  void array(const std::function<void()>& element) { sequence("[", "]", element); }

  std::string string() {
    expect("\"");
    std::string value;
    while (!take("\"")) {
      std::string_view after = text_.rest();
      const std::size_t length = !after.empty() && take_character(after) ? text_.rest().size() - after.size() : 0;
      if (length == 0 || static_cast<unsigned char>(text_.rest()[0]) < ' ') text_.refuse("a string is not valid JSON");
      value += take("\\") ? escape() : text_.take(length);
    }
    return value;
  }

  /// A whole number that is not negative.
  std::int64_t count() {
    const std::string_view digits = number();
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size() || digits[0] == '-') {
      text_.refuse("expected a count, not ", digits.substr(0, 40));
    }
    return value;
  }

  /// Moves past `token` if it comes next, after any blanks.
  bool accept(std::string_view token) {
    take_all(" \t\r\n");
    return take(token);
  }

  void skip_value() {
    if (accept("null") || accept("true") || accept("false")) return;
    if (text_.rest().starts_with('{')) return object([this](const std::string& /*key*/) { skip_value(); });
    if (text_.rest().starts_with('[')) return array([this] { skip_value(); });
    text_.rest().starts_with('"') ? void(string()) : void(number());
  }

  void finish() {
    take_all(" \t\r\n");
    if (!text_.empty()) text_.refuse("something follows the JSON value");
  }

 private:
  bool take(std::string_view token) { return text_.rest().starts_with(token) && !text_.take(token.size()).empty(); }

  std::string_view take_all(std::string_view among) {
    return text_.take(std::min(text_.rest().find_first_not_of(among), text_.rest().size()));
  }

  void expect(std::string_view token) {
    if (!accept(token)) text_.refuse("expected '", token, "' in the JSON");
  }

  void sequence(std::string_view open, std::string_view close, const std::function<void()>& item) {
    expect(open);
    check_limit("the depth of the JSON", ++depth_, max_depth_, "nesting");
    if (!accept(close)) {
      do item();
      while (accept(","));
      expect(close);
    }
    --depth_;
  }

  std::string_view number() {
    take_all(" \t\r\n");
    const std::string_view start = text_.rest();
    const auto digits = [this] {
      if (take_all("0123456789").empty()) text_.refuse("expected a number in the JSON");
    };
    take("-");
    if (!take("0")) digits();
    if (take(".")) digits();
    if (take("e") || take("E")) {
      if (!take("+")) take("-");
      digits();
    }
    return start.substr(0, start.size() - text_.rest().size());
  }

  std::uint32_t code_unit() {
    const std::string_view digits = text_.take(4);
    std::uint32_t unit = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr != digits.data() + digits.size()) {
      text_.refuse("\\u needs four hexadecimal digits");
    }
    return unit;
  }

  std::string escape() {
    constexpr std::string_view letters = "\"\\/bfnrt", meanings = "\"\\/\b\f\n\r\t";
    if (!take("u")) {
      const std::size_t simple = letters.find(text_.fixed<char>());
      if (simple == std::string_view::npos) text_.refuse("a backslash starts no known escape");
      return {meanings[simple]};
    }
    std::uint32_t code = code_unit();
    if (code >= 0xD800 && code < 0xE000) {
      const std::uint32_t low = take("\\u") ? code_unit() : 0;
      if (code >= 0xDC00 || low < 0xDC00 || low >= 0xE000) text_.refuse("a surrogate has no partner");
      code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    std::string bytes;
    append_character(bytes, code);
    return bytes;
  }

  ByteReader text_;
  int depth_ = 0, max_depth_;
};

/// Text as a JSON string.
inline std::string json_string(std::string_view text) {
  if (!is_utf8(text)) fail("'", valid_utf8(text), "' is not UTF-8, as JSON must be");
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c != '"' && c != '\\';
    quoted += is_plain ? std::string(1, static_cast<char>(c)) : std::string("\\u00") + hex[c >> 4] + hex[c & 15];
  }
  return quoted + '"';
}

}  // namespace weft::detail
