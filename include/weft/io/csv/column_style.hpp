#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/io/csv/number.hpp"
#include "weft/io/csv/rows.hpp"

// What the first rows of a CSV file show of a column: whether it holds numbers, and their decimal mark.
namespace weft::detail {

/// What the cells of one column show of its numbers.
struct NumberStyle {
  NumberStyle(CsvSample rows, std::size_t column) {
    for (const CsvRow& row : rows) {
      if (column >= row.cells.size() || is_missing_number(row.cells[column])) continue;
      const Readings readings(trimmed(row.cells[column]));
      ++(readings.is_number() ? numbers : words);
      if (mark == 0) mark = readings.mark();
      has_unsure_comma =
          has_unsure_comma || (readings.is_ambiguous() && row.cells[column].find(',') != std::string::npos);
    }
  }

  char mark = 0;
  bool has_unsure_comma = false;
  std::size_t numbers = 0, words = 0;
};

/// Whether the first value of a column, if these rows have one, is TRUE or FALSE.
inline bool is_boolean_column(CsvSample rows, std::size_t column) {
  for (const CsvRow& row : rows) {
    if (column < row.cells.size() && !is_missing_number(trimmed(row.cells[column])))
      return truth_value(trimmed(row.cells[column])).has_value();
  }
  return true;
}

/// Each column's decimal mark: its own, or else the one that all other columns of numbers agree on. Between commas
/// the point is the standard, and a column has to prove a comma by itself.
inline std::string decimal_marks(CsvSample rows, std::size_t width, char delimiter) {
  std::vector<NumberStyle> styles;
  std::set<char> seen;
  for (std::size_t column = 0; column < width; ++column) {
    const NumberStyle& style = styles.emplace_back(rows, column);
    if (style.mark != 0 && style.numbers > style.words) seen.insert(style.mark);
  }
  std::string marks;
  for (const NumberStyle& style : styles) {
    const char standard = delimiter == ',' && seen.empty() && !style.has_unsure_comma ? '.' : '\0';
    const bool is_agreed = seen.size() == 1 && *seen.begin() != delimiter;
    marks += style.mark != 0 ? style.mark : is_agreed ? *seen.begin() : standard;
  }
  return marks;
}

/// If the first row has no number, a column in which it has a word above at least `least` numbers and nothing else.
/// Such a row is a header, or holds units.
inline std::optional<std::size_t> word_above_numbers(CsvSample rows, std::size_t least) {
  std::optional<std::size_t> found;
  for (std::size_t column = rows.empty() ? 0 : rows[0].cells.size(); column-- > 0;) {
    const NumberStyle first(rows.first(1), column);
    if (first.numbers != 0) return std::nullopt;
    const std::string word = lower_case(rows[0].cells[column]);
    if (first.words == 0 || word == "nan" || word.ends_with("inf")) continue;
    if (const NumberStyle rest(rows.subspan(1), column); rest.words == 0 && rest.numbers >= least) found = column;
  }
  return found;
}

}  // namespace weft::detail
