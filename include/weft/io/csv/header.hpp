#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/csv/layout.hpp"

// Whether the row that looks like a CSV file's header is one. Taking data for it would lose that row without a trace.
namespace weft::detail {

/// Why a file's header is unsure, and at which cell.
struct HeaderDoubt {
  std::size_t column;
  const char* reason;
};

/// A number, a date, a time or a price.
inline bool is_figure(const std::string& cell) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const bool is_timestamp =
      cell.size() > 10 && std::count_if(cell.begin(), cell.begin() + 10, is_digit) == 8 && cell[10] == 'T';
  const bool is_ascii = std::all_of(cell.begin(), cell.end(), [](char c) { return (c & 0x80) == 0; });
  return is_number(cell) || is_timestamp ||
         (is_ascii && std::any_of(cell.begin(), cell.end(), is_digit) &&
          std::none_of(cell.begin(), cell.end(), is_letter));
}

/// Whether a cell of the first row is one of several years in a row that have other things than years below them.
inline bool names_a_year(CsvSample table, std::size_t column) {
  const auto year_at = [](const CsvRow& row, std::size_t at) {
    const std::string cell = at < row.cells.size() ? row.cells[at] : "";
    const bool is_year = cell.size() == 4 && cell >= "1800" && cell <= "2200" &&
                         cell.find_first_not_of("0123456789") == std::string::npos;
    return is_year ? std::stoi(cell) : 0;
  };
  const int year = year_at(table[0], column);
  const auto is_beside = [&](std::size_t other) { return std::abs(year_at(table[0], other) - year) == 1; };
  const auto years =
      std::count_if(table.begin(), table.end(), [&](const CsvRow& row) { return year_at(row, column) != 0; });
  return year != 0 && (is_beside(column - 1) || is_beside(column + 1)) && 2 * (years - 1) < std::ssize(table) - 1;
}

/// What makes the first row of a table look like the rows below it.
inline std::optional<HeaderDoubt> likeness_to_data(CsvSample table) {
  const std::vector<std::string>& names = table[0].cells;
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (is_figure(names[c]) && !names_a_year(table, c)) return HeaderDoubt{c, "the name is a number or a date"};
    const auto repeats = [&](const CsvRow& row) {
      return c < row.cells.size() && row.cells[c] == names[c] && row.cells != names;
    };
    if (!names[c].empty() && std::any_of(table.begin(), table.end(), repeats))
      return HeaderDoubt{c, "the name is also a value below it"};
  }
  return std::nullopt;
}

/// How many columns have a word in the first row and only numbers below it; none if that row has a figure.
inline std::size_t words_above_numbers(CsvSample table) {
  if (std::any_of(table[0].cells.begin(), table[0].cells.end(), is_figure)) return 0;
  std::size_t count = 0;
  for (std::size_t column = 0; column < table[0].cells.size(); ++column) {
    const NumberStyle first(table.first(1), column), rest(table.subspan(1), column);
    count += first.words != 0 && rest.words == 0 && rest.numbers != 0 ? 1 : 0;
  }
  return count;
}

/// `layout.header` is the first row that fills the columns. The rows above it are a title if the cells below prove it
/// to be no data, or if each has a lone cell. Otherwise the header is one that leaves a column without a name.
inline std::optional<HeaderDoubt> settle_header(CsvLayout& layout) {
  const std::vector<CsvRow>& rows = layout.rows;
  const auto adjoins = [&](std::size_t row) { return row > 0 && rows[row - 1].number + 1 == rows[row].number; };
  const auto is_under_names = [&](std::size_t row) { return adjoins(row) && rows[row - 1].filled() > 1; };
  const std::size_t width = rows[layout.header].cells.size();
  const std::size_t proofs = words_above_numbers(layout.from_header());
  if (proofs > (is_under_names(layout.header) ? 1 : 0)) return likeness_to_data(layout.from_header());
  while (is_under_names(layout.header) && rows[layout.header - 1].cells.size() == width) --layout.header;
  const auto may_be_header = [&](const CsvRow& row) {
    return row.cells.size() == width && row.filled() > (width > 2 ? 1 : 0);
  };
  if (layout.header > 0 && may_be_header(rows[layout.header - 1]) && !names_a_year(layout.from_header(), width - 1))
    return HeaderDoubt{0, "the row above may be the header"};
  return likeness_to_data(layout.from_header());
}

}  // namespace weft::detail
