#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/built_in.hpp"
#include "weft/core/error.hpp"

namespace weft {
namespace detail {

/// A template, so that a header-only program compiles `std::regex` only if it has a pattern.
template <class = void> std::vector<bool> match_starts(std::string_view pattern, const std::vector<std::string>& names);

}  // namespace detail

/// A regular expression that the start of a name must match, as an argument. An empty one filters nothing out.
class NamePattern {
 public:
  NamePattern() = default;
  /// The expression `text`, which must outlive this object.
  template <std::convertible_to<std::string_view> Text>
  NamePattern(const Text& text)
      : text_(text), match_(detail::built_in<&detail::match_starts<detail::Deferred<void, Text>>>) {}

  /// Whether there is no expression.
  bool empty() const { return text_.empty(); }
  /// For each name, whether it matches. The pattern must not be empty.
  std::vector<bool> match(const std::vector<std::string>& names) const { return match_(text_, names); }

 private:
  std::string_view text_;
  std::vector<bool> (*match_)(std::string_view, const std::vector<std::string>&) = nullptr;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/core/name_pattern.ipp"
#endif
