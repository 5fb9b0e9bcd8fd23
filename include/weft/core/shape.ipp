#pragma once

#include <string>

#include "weft/core/config.hpp"
#include "weft/core/shape.hpp"

namespace weft {

WEFT_INLINE std::string Shape::to_string() const {
  if (!has_rank()) return "<unknown>";
  std::string text;
  for (const Dim size : *this) text += (text.empty() ? "" : ", ") + (size == None ? "None" : std::to_string(size));
  return '(' + text + ')';
}

}  // namespace weft
