#pragma once

#include <string>
#include <string_view>

#include "weft/core/config.hpp"
#include "weft/core/location.hpp"

namespace weft {

WEFT_INLINE std::string Location::to_string() const { return std::string(file_) + ':' + std::to_string(line_); }

WEFT_INLINE bool Location::is_in_library() const {
  const std::string_view here = this_header_, own_name = "core/location.hpp";
  return std::string_view(file_).starts_with(
      here.substr(0, here.size() - (here.ends_with("location.hpp") ? own_name.size() : 0)));
}

}  // namespace weft
