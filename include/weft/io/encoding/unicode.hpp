#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// Takes the first character off UTF-8 text that is not empty, or gives nothing if that is malformed.
inline std::optional<std::uint32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  const std::size_t more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  if (lead < 0xC2 || lead > 0xF4 || more > text.size()) return std::nullopt;
  std::uint32_t point = lead & (0x3FU >> more);
  for (const char c : text.substr(0, more)) {
    if ((c & 0xC0) != 0x80) return std::nullopt;
    point = point << 6U | (static_cast<std::uint8_t>(c) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 4> least{0, 0x80, 0x800, 0x10000};
  if (point < least[more] || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return std::nullopt;
  text.remove_prefix(more);
  return point;
}

inline bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

/// Text with U+FFFD for each byte that is not UTF-8, for which protocol buffers would refuse the whole message.
inline std::string valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::string_view before = text;
    valid += take_character(text) ? before.substr(0, before.size() - text.size()) : "\xEF\xBF\xBD";
  }
  return valid;
}

inline void append_character(std::string& text, std::uint32_t point) {
  const unsigned more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>(std::array{0x00U, 0xC0U, 0xE0U, 0xF0U}[more] | point >> 6 * more);
  for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80U | (point >> 6 * i & 0x3FU));
}

/// Text from a file as a message shows it: short, on one line, and unable to command a terminal.
inline std::string excerpt(std::string_view text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string shown = "'";
  for (int count = 0; count < 40 && !text.empty(); ++count) {
    const auto lead = static_cast<std::uint8_t>(text[0]);
    const std::uint32_t point = take_character(text).value_or(0);
    if (point >= 0xA0 || (point >= ' ' && point <= '~')) {
      append_character(shown, point);
    } else {
      shown += {'\\', 'x', digits[lead / 16], digits[lead % 16]};
    }
  }
  return shown + (text.empty() ? "'" : "...'");
}

/// The first few of the names in a file, for a message.
inline std::string excerpts(const std::vector<std::string>& names) {
  constexpr std::size_t most = 20;
  std::string shown;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) shown += (i == 0 ? "" : ", ") + excerpt(names[i]);
  return names.size() > most ? shown + ", ..." : shown;
}

}  // namespace weft::detail
