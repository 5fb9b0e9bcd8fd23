#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/dtype.hpp"
#include "weft/io/csv/number.hpp"
#include "weft/io/csv/rows.hpp"
#include "weft/io/encoding/decimal.hpp"

namespace weft::detail {

/// A column of a CSV file, and how it writes its numbers.
struct CsvColumn {
  std::string name;
  std::size_t position = 0;
  /// 0 if nothing has shown it.
  char decimal_mark = 0;
  /// Whether TRUE and FALSE may be read as 1 and 0. Among numbers, such a word is more likely a mistake.
  bool is_boolean = false;

  std::string label() const {
    return name.empty() ? concat(position + 1) : concat(position + 1, " (", excerpt(name), ")");
  }
};

/// One cell on its way to a value.
class CsvCell {
 public:
  CsvCell(std::string_view text, const std::string& path, std::size_t row, const CsvColumn& column)
      : text_(text), path_(path), row_(row), column_(column) {}

  /// `fallback` stands for a missing value.
  template <Storable T> T as(const std::optional<T>& fallback) const {
    if constexpr (std::same_as<T, std::string>) {
      if (!is_utf8(text_)) refuse("");
      return text_.empty() && fallback ? *fallback : std::string(text_);
    } else if (is_missing_number(trimmed(text_))) {
      if (!fallback) refuse("is a missing value; pass a default for this column");
      return *fallback;
    } else if constexpr (std::same_as<T, bool>) {
      const std::string_view word = trimmed(text_);
      const std::optional<bool> truth = truth_value(word);
      if (!truth && word != "1" && word != "0") refuse("is not TRUE, FALSE, 1 or 0");
      return truth.value_or(word == "1");
    } else if (const auto truth = column_.is_boolean ? truth_value(trimmed(text_)) : std::nullopt) {
      return static_cast<T>(*truth);
    } else if constexpr (Floating<T>) {
      const double number = real();
      if (std::isfinite(number) && std::isinf(static_cast<T>(number))) refuse("does not fit ", to_string(dtype_of<T>));
      return static_cast<T>(number);
    } else {
      const std::int64_t number = whole();
      if (!std::in_range<T>(number)) refuse("does not fit ", to_string(dtype_of<T>));
      return static_cast<T>(number);
    }
  }

 private:
  template <class... Parts> [[noreturn]] void refuse(const Parts&... parts) const {
    fail(path_, ": row ", row_, ", column ", column_.label(), ": ", text_.empty() ? "the empty cell" : excerpt(text_),
         " ", is_utf8(text_) ? concat(parts...) : "is not UTF-8; name the file's `encoding`, such as \"windows-1252\"");
  }

  std::string plain() const {
    const Readings readings(trimmed(text_));
    const char mark = column_.decimal_mark;
    if (!readings.is_number())
      refuse(text_.starts_with('#') ? "is a spreadsheet's error, not a number" : "is not a number");
    if (mark == 0 && readings.is_ambiguous()) {
      refuse("is ", *readings.point, " with a decimal point, but ", *readings.comma,
             " with a decimal comma; set `decimal_mark` to '.' or ','");
    }
    if (mark != 0 && readings.mark() != 0 && readings.mark() != mark) {
      refuse("is not a number if the decimal mark is '", std::string(1, mark),
             "', as it is for this column; see `decimal_mark`");
    }
    return mark == ',' || !readings.point ? *readings.comma : *readings.point;
  }

  double real() const {
    const std::string_view text = trimmed(text_);
    if (column_.decimal_mark == '.' || text.find('.') == std::string_view::npos) {
      if (const auto number = parse_decimal<double>(text)) return *number;
    }
    const auto number = parse_decimal<double>(plain());
    if (!number) refuse("does not fit float64");
    return *number;
  }

  std::int64_t whole() const {
    if (const auto number = parse_decimal<std::int64_t>(text_)) return *number;
    const std::string text = plain();
    const std::size_t exponent = text.find('e');
    if (exponent == std::string::npos) {
      const std::size_t point = text.find('.');
      if (point != std::string::npos && text.find_first_not_of('0', point + 1) != std::string::npos)
        refuse("is not a whole number");
      const auto number = parse_decimal<std::int64_t>(text.substr(0, point));
      if (!number) refuse("does not fit int64");
      return *number;
    }
    const double number = real();
    if (number != std::trunc(number)) refuse("is not a whole number");
    // Spreadsheets save a number of 12 digits or more, such as an ID, as 1.23457E+11.
    if (std::abs(number) >= (exponent > 16 ? 0x1p53 : 1e11)) refuse("may have lost digits; save the column in full");
    return static_cast<std::int64_t>(number);
  }

  std::string_view text_;
  const std::string& path_;
  std::size_t row_;
  const CsvColumn& column_;
};

}  // namespace weft::detail
