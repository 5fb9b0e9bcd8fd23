#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/csv/rows.hpp"

// Finding a column by its name.

namespace weft::detail {

/// A name without what people do not see as a difference: the kind and length of gaps, and the case of Western
/// European, Greek and Cyrillic letters.
inline std::string folded_name(std::string_view name) {
  if (!is_utf8(name)) return std::string(name);
  std::string folded;
  for (name = trimmed(name); !name.empty();) {
    const std::uint32_t point = *take_character(name);
    const auto within = [&](char32_t first, char32_t last) { return point >= first && point <= last; };
    const bool is_capital =
        within('A', 'Z') || within(U'À', U'Ö') || within(U'Ø', U'Þ') || within(U'Α', U'Ω') || within(U'А', U'Я');
    if (point == ' ' || point == '\t' || point == '\n' || point == 0xA0) {
      if (!folded.ends_with(' ')) folded += ' ';
    } else if (point == U'ß') {
      folded += "ss";
    } else {
      append_character(folded, point + (is_capital ? 0x20 : within(U'Ѐ', U'Џ') ? 0x50 : 0));
    }
  }
  return folded;
}

/// The position of the one name that is `wanted`: exactly, or else when folded.
inline std::size_t position_of(std::string_view wanted, const std::vector<std::string>& names,
                               const std::string& place) {
  for (const bool folds : {false, true}) {
    const std::string key = folds ? folded_name(wanted) : std::string(wanted);
    const auto matches = [&](const std::string& name) { return folds ? folded_name(name) == key : name == key; };
    const auto found = std::find_if(names.begin(), names.end(), matches);
    if (found == names.end()) continue;
    if (const auto other = std::find_if(found + 1, names.end(), matches); other != names.end()) {
      fail(place, ": columns ", found - names.begin() + 1, " and ", other - names.begin() + 1, " are both called ",
           excerpt(wanted), "; rename one");
    }
    return static_cast<std::size_t>(found - names.begin());
  }
  fail<NotFoundError>(place, ": there is no column ", excerpt(wanted), " among ", excerpts(names),
                      std::all_of(names.begin(), names.end(), is_utf8)
                          ? "; if that is not the header, set `skip_rows` or `field_delim`"
                          : "; the header is not UTF-8, so name the file's `encoding`, such as \"windows-1252\"");
}

}  // namespace weft::detail
