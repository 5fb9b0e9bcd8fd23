#pragma once

#include <unicode/ucasemap.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/io/csv/rows.hpp"

// Finding a column by its name.
namespace weft::detail {

inline std::string case_folded(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UCaseMap, void (*)(UCaseMap*)> rules(ucasemap_open("", 0, &status), &ucasemap_close);
  std::string folded(3 * text.size(), '\0');  // Unicode promises that folding at most triples a text.
  const std::int32_t length =
      ucasemap_utf8FoldCase(rules.get(), folded.data(), static_cast<std::int32_t>(folded.size()), text.data(),
                            static_cast<std::int32_t>(text.size()), &status);
  if (status > U_ZERO_ERROR)
    fail<ResourceExhaustedError>("ICU cannot fold the case of ", excerpt(text), ": ", u_errorName(status));
  folded.resize(static_cast<std::size_t>(length));
  return folded;
}

/// A name without what people do not see as a difference: its case, and the kind and length of its gaps.
inline std::string folded_name(std::string_view name) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string spaced;
  for (name = trimmed(name); !name.empty();) {
    const bool is_no_break = name.starts_with(no_break_space),
               is_gap = is_no_break || name[0] == '\t' || name[0] == '\n' || name[0] == ' ';
    if (!is_gap || !spaced.ends_with(' ')) spaced += is_gap ? ' ' : name[0];
    name.remove_prefix(is_no_break ? no_break_space.size() : 1);
  }
  return case_folded(spaced);
}

/// The names of some columns, with an index, since a table may have many thousands.
class ColumnNames {
 public:
  ColumnNames() = default;

  explicit ColumnNames(std::vector<std::string> names) : names_(std::move(names)) {
    for (std::size_t i = 0; i < names_.size(); ++i) {
      exact_.emplace(names_[i], i);
      folded_.emplace(folded_name(names_[i]), i);
    }
  }

  const std::vector<std::string>& all() const { return names_; }

  /// The position of the one name that is `wanted`: exactly, or else when folded. Errors start with `place`.
  std::size_t position_of(std::string_view wanted, const std::string& place) const {
    auto [first, last] = exact_.equal_range(wanted);
    if (first == last) std::tie(first, last) = folded_.equal_range(folded_name(wanted));
    if (first == last) {
      fail<NotFoundError>(place, ": there is no column ", excerpt(wanted), " among ", excerpts(names_),
                          std::all_of(names_.begin(), names_.end(), is_utf8)
                              ? "; if that is not the header, set `skip_rows` or `field_delim`"
                              : "; the header is not UTF-8, so name the file's `encoding`, such as \"windows-1252\"");
    }
    if (const auto other = std::next(first); other != last) {
      fail(place, ": columns ", first->second + 1, " and ", other->second + 1, " are both called ", excerpt(wanted),
           "; rename one");
    }
    return first->second;
  }

 private:
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t, std::less<>> exact_, folded_;
};

}  // namespace weft::detail
