#pragma once

#include <regex>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/config.hpp"
#include "weft/core/name_pattern.hpp"

namespace weft {

namespace detail {

template <class Unused>
std::vector<bool> match_starts(std::string_view pattern, const std::vector<std::string>& names) {
  try {
    const std::regex expression(pattern.begin(), pattern.end());
    std::vector<bool> matches;
    for (const std::string& name : names)
      matches.push_back(std::regex_search(name, expression, std::regex_constants::match_continuous));
    return matches;
  } catch (const std::regex_error& error) {
    fail("cannot read the pattern '", pattern, "': ", error.what());
  }
}

}  // namespace detail

}  // namespace weft
