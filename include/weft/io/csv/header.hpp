#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "weft/io/csv/column_style.hpp"
#include "weft/io/csv/names.hpp"

// Which row of a CSV file is its header. Taking data for it would lose that row without a trace, so doubt is an error.
namespace weft::detail {

/// A title is no longer than this.
inline constexpr std::size_t most_title_rows = 100;

inline bool follows_blank_row(CsvSample rows, std::size_t row) { return rows[row - 1].number + 1 != rows[row].number; }

/// Where the table starts: at the first row that fills each column which most rows fill, or at the rows of equal width
/// and several cells right above that one. The first column does not count, since pandas and R leave its name out.
inline std::optional<std::size_t> table_start(CsvSample rows) {
  std::vector<std::size_t> filled;
  for (const CsvRow& row : rows) {
    filled.resize(std::max(filled.size(), row.cells.size()));
    for (std::size_t c = 0; c < row.cells.size(); ++c) filled[c] += row.cells[c].empty() ? 0 : 1;
  }
  const auto is_full = [&](const CsvRow& row) {
    for (std::size_t c = 1; c < filled.size(); ++c) {
      if (2 * filled[c] >= rows.size() && (c >= row.cells.size() || row.cells[c].empty())) return false;
    }
    return row.fault == nullptr;
  };
  const CsvSample top = rows.first(std::min(rows.size(), most_title_rows));
  auto start = static_cast<std::size_t>(std::ranges::find_if(top, is_full) - top.begin());
  if (start == top.size()) return std::nullopt;
  // Under a lone name, these are the halves of a number with a decimal comma.
  if (start > 0 && rows[start - 1].cells.size() == 1 && std::ranges::all_of(rows[start].cells, is_number))
    return std::nullopt;
  while (start > 0 && !follows_blank_row(rows, start) && rows[start - 1].filled() > 1 &&
         rows[start - 1].cells.size() == rows[start].cells.size())
    --start;
  return start;
}

/// The first row from the table's `start` on that has all the wanted names, or else the last one above it. Within the
/// table a name may be a mere value, so there the row must follow a blank one or stand above numbers.
inline std::optional<std::size_t> row_with_names(CsvSample rows, std::size_t start,
                                                 const std::vector<std::string>& wanted) {
  std::set<std::string> keys;
  for (const std::string& name : wanted) keys.insert(folded_name(name));
  std::optional<std::size_t> above;
  for (std::size_t i = 0; i < std::min(rows.size(), most_title_rows); ++i) {
    std::set<std::string> found;
    for (const std::string& cell : rows[i].cells) found.insert(folded_name(cell));
    if (rows[i].fault != nullptr || !std::ranges::includes(found, keys)) continue;
    if (i < start) {
      above = i;
    } else if (i == start || follows_blank_row(rows, i) || word_above_numbers(rows.subspan(i), 1)) {
      return i;
    }
  }
  return above;
}

/// A number, a date, a time or a price.
inline bool is_figure(const std::string& cell) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_letter = [](char c) { return (c & 0x80) != 0 || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); };
  const bool is_timestamp =
      cell.size() > 10 && std::count_if(cell.begin(), cell.begin() + 10, is_digit) == 8 && cell[10] == 'T';
  return is_number(cell) || is_timestamp ||
         (std::ranges::any_of(cell, is_digit) && std::ranges::none_of(cell, is_letter));
}

/// Why a row may not be the header, and at which cell.
struct HeaderDoubt {
  std::size_t column;
  const char* reason;
};

inline std::optional<HeaderDoubt> doubt_about_header(CsvSample rows, std::size_t header) {
  const std::vector<std::string>& names = rows[header].cells;
  if (const auto figure = std::ranges::find_if(names, is_figure); figure != names.end())
    return HeaderDoubt{static_cast<std::size_t>(figure - names.begin()), "the name is a number or a date"};
  for (const CsvRow& row : rows.subspan(header)) {
    if (row.cells == names) continue;
    for (std::size_t c = 0; c < std::min(names.size(), row.cells.size()); ++c) {
      if (!names[c].empty() && row.cells[c] == names[c]) return HeaderDoubt{c, "the name is also a value below it"};
    }
  }
  // Of two cells, one alone may also be a header that leaves a column without a name.
  const auto is_title = [](const CsvRow& row) { return row.filled() == 1 && row.cells.size() != 2; };
  if (std::ranges::all_of(rows.first(header), is_title) || word_above_numbers(rows.subspan(header), 1))
    return std::nullopt;
  return HeaderDoubt{0, "the row above may be the header"};
}

}  // namespace weft::detail
