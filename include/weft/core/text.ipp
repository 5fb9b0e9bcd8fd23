#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "weft/core/config.hpp"
#include "weft/core/text.hpp"

namespace weft::detail {

WEFT_NEVER_INLINE WEFT_INLINE std::string TextPart::join(std::initializer_list<TextPart> parts) {
  std::string text;
  for (const TextPart& part : parts) part.append_(text, part.object_);
  return text;
}

WEFT_INLINE std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace weft::detail
