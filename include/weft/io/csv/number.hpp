#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "weft/core/text.hpp"

// Numbers as spreadsheets show them, whatever the program's own locale is.
namespace weft::detail {

class NumberScanner {
 public:
  NumberScanner(std::string_view text, char decimal_mark) : rest_(text), mark_(decimal_mark) {}

  /// The number as `from_chars` reads it, or nothing if the text is none.
  std::optional<std::string> plain() {
    const bool is_bracketed = !accept({"("}).empty();
    const bool is_negative = is_bracketed || accept_minus();
    const bool is_signed = is_negative || !accept({"+"}).empty();
    if (!whole_part()) return std::nullopt;
    std::size_t count = plain_.size();
    if (!accept({{&mark_, 1}}).empty()) {
      plain_ += '.';
      count += digits();
    }
    if (count == 0 || !exponent() || (is_bracketed && accept({")"}).empty())) return std::nullopt;
    if (is_negative || (!is_signed && accept_minus())) plain_.insert(0, 1, '-');
    return rest_.empty() ? std::optional(plain_) : std::nullopt;
  }

 private:
  std::string_view accept(std::initializer_list<std::string_view> choices) {
    for (const std::string_view choice : choices) {
      if (!rest_.starts_with(choice)) continue;
      rest_.remove_prefix(choice.size());
      return choice;
    }
    return {};
  }

  bool accept_minus() { return !accept({"-", "\xE2\x88\x92"}).empty(); }

  std::size_t digits() {
    const std::size_t count = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    plain_ += rest_.substr(0, count);
    rest_.remove_prefix(count);
    return count;
  }

  /// Digits, which may be in groups of three, or of two and a last three as in India.
  bool whole_part() {
    const std::size_t first = digits();
    // After the space come the no-break, narrow no-break and thin ones, and the two Swiss apostrophes.
    const std::string_view separator =
        accept({mark_ == '.' ? "," : ".", " ", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "'", "\xE2\x80\x99"});
    if (separator.empty()) return true;
    if (first == 0 || plain_[0] == '0') return false;
    const std::size_t inner = digits();
    std::size_t last = inner;
    while (last == inner && !accept({separator}).empty()) last = digits();
    return last == 3 && first <= inner && (inner == 3 || (inner == 2 && separator == ","));
  }

  bool exponent() {
    if (accept({"e", "E"}).empty()) return true;
    plain_ += accept_minus() ? "e-" : (accept({"+"}), "e");
    return digits() != 0;
  }

  std::string_view rest_;
  char mark_;
  std::string plain_;
};

/// What a cell means with a decimal point, and with a decimal comma.
struct Readings {
  explicit Readings(std::string_view cell)
      : point(NumberScanner(cell, '.').plain()), comma(NumberScanner(cell, ',').plain()) {}

  bool is_number() const { return point || comma; }
  /// As "1,234" is.
  bool is_ambiguous() const { return point && comma && point != comma; }
  /// The decimal mark that the cell proves, or 0.
  char mark() const { return point && !comma ? '.' : comma && !point ? ',' : '\0'; }

  std::optional<std::string> point, comma;
};

inline bool is_number(const std::string& cell) { return Readings(cell).is_number(); }

/// What a cell means if it is TRUE or FALSE, in any case.
inline std::optional<bool> truth_value(std::string_view cell) {
  if (cell.size() > 5) return std::nullopt;
  const std::string word = lower_case(cell);
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

/// Whether a cell says that a number is missing.
inline bool is_missing_number(std::string_view cell) {
  static constexpr std::array<std::string_view, 5> words{"", "na", "n/a", "#n/a", "null"};
  return cell.size() <= 4 && std::find(words.begin(), words.end(), lower_case(cell)) != words.end();
}

}  // namespace weft::detail
