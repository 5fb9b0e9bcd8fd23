#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/csv/cell.hpp"
#include "weft/io/csv/names.hpp"

// What the first rows of a CSV file tell of it: the delimiter, the header and the decimal marks.
namespace weft::detail {

using CsvSample = std::span<const CsvRow>;

inline constexpr std::size_t csv_sample_rows = 1000;

/// The commonest number of cells; of two as common, the smaller if `header_width` is not one of them.
inline std::size_t usual_width(CsvSample rows, std::size_t header_width = 0) {
  std::map<std::size_t, std::size_t> votes{{header_width, 0}};
  for (const CsvRow& row : rows) ++votes[row.cells.size()];
  std::size_t usual = header_width;
  for (const auto& [width, count] : votes) usual = count > votes.at(usual) ? width : usual;
  return usual;
}

/// The first row that has all the wanted names.
inline std::optional<std::size_t> header_with_names(CsvSample rows, const std::vector<std::string>& wanted) {
  std::set<std::string> keys;
  for (const std::string& name : wanted) keys.insert(folded_name(name));
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < std::min<std::size_t>(rows.size(), 100); ++i) {
    std::set<std::string> found;
    for (const std::string& cell : rows[i].cells) {
      if (std::string key = folded_name(cell); keys.contains(key)) found.insert(std::move(key));
    }
    if (found.size() < keys.size() || rows[i].fault != nullptr) continue;
    // A title may be a column's name. But below a true header, which is as full as most rows, a name is only data.
    if (!best) best = i;
    const auto fuller =
        std::count_if(rows.begin(), rows.end(), [&](const CsvRow& row) { return row.filled() > rows[i].filled() + 1; });
    if (rows[i].filled() > 1 && 2 * static_cast<std::size_t>(fuller) < rows.size()) return i;
  }
  return best;
}

/// The first row with a name for each column that most rows fill. pandas and R leave the first name out.
inline std::optional<std::size_t> header_by_shape(CsvSample rows) {
  std::vector<std::size_t> filled;
  for (const CsvRow& row : rows) {
    filled.resize(std::max(filled.size(), row.cells.size()));
    for (std::size_t c = 0; c < row.cells.size(); ++c) filled[c] += row.cells[c].empty() ? 0 : 1;
  }
  for (std::size_t i = 0; i < std::min<std::size_t>(rows.size(), 100); ++i) {
    const std::vector<std::string>& cells = rows[i].cells;
    bool names_all = rows[i].fault == nullptr;
    for (std::size_t c = 1; c < filled.size() && names_all; ++c)
      names_all = 2 * filled[c] < rows.size() || (c < cells.size() && !cells[c].empty());
    if (!names_all) continue;
    // Under a lone name, these are the halves of a number with a decimal comma.
    const bool is_one_value =
        i > 0 && rows[i - 1].cells.size() == 1 && std::all_of(cells.begin(), cells.end(), is_number);
    return is_one_value ? std::nullopt : std::optional(i);
  }
  return std::nullopt;
}

/// Whether a row lies within the table that starts at `header`, so that a name in it is only a value.
inline bool is_data(CsvSample rows, std::size_t row, std::size_t header) {
  if (row <= header || rows[row].number - rows[header].number != row - header) return false;
  return row - header > 2 || std::any_of(rows[row].cells.begin(), rows[row].cells.end(), is_number);
}

/// The first rows as one delimiter cuts them.
struct CsvLayout {
  CsvSample from_header() const { return CsvSample(rows).subspan(header); }

  /// How many rows are as wide as the header, if that has several cells.
  std::size_t support() const {
    const CsvRow& first = rows[header];
    const auto agrees = [&](const CsvRow& row) {
      return row.fault == nullptr && row.extent() <= first.cells.size() && row.cells.size() >= first.extent();
    };
    const CsvSample table = from_header();
    return first.cells.size() == 1 ? 0 : static_cast<std::size_t>(std::count_if(table.begin(), table.end(), agrees));
  }

  char delimiter = no_delimiter;
  std::vector<CsvRow> rows{};
  std::size_t header = 0;
};

/// Tries each of the delimiters. Unless `seeks_header`, the table starts at the first row.
inline CsvLayout find_layout(CsvRows& file, std::string_view delimiters, const std::vector<std::string>& wanted,
                             bool seeks_header) {
  std::vector<CsvLayout> named, shaped;
  for (const char delimiter : delimiters) {
    CsvLayout layout{delimiter, file.look_ahead(csv_sample_rows, delimiter)};
    if (layout.rows.empty()) continue;
    const CsvSample candidates = CsvSample(layout.rows).first(seeks_header ? layout.rows.size() : 1);
    const auto by_shape = header_by_shape(candidates);
    auto by_names = wanted.empty() ? std::nullopt : header_with_names(candidates, wanted);
    if (by_names && by_shape && is_data(candidates, *by_names, *by_shape)) by_names.reset();
    const auto header = by_names ? by_names : by_shape;
    layout.header = header.value_or(0);
    if (header) (by_names ? named : shaped).push_back(std::move(layout));
  }
  std::vector<CsvLayout>& layouts = named.empty() ? shaped : named;
  std::sort(layouts.begin(), layouts.end(), [](const auto& a, const auto& b) { return a.support() > b.support(); });
  if (layouts.empty() || layouts[0].support() == 0) {
    const char delimiter = delimiters.size() == 1 ? delimiters[0] : no_delimiter;
    CsvLayout layout{delimiter, file.look_ahead(csv_sample_rows, delimiter)};
    if (!named.empty() && seeks_header) layout.header = header_with_names(layout.rows, wanted).value_or(0);
    return layout;
  }
  if (layouts.size() > 1 && layouts[1].support() == layouts[0].support()) {
    fail(file.path(), ": row ", layouts[0].rows[layouts[0].header].number, ": both ",
         excerpt({&layouts[0].delimiter, 1}), " and ", excerpt({&layouts[1].delimiter, 1}),
         " could be the delimiter; set `field_delim`");
  }
  return std::move(layouts[0]);
}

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

/// If the first row has no number, a column in which it has words above nothing but numbers.
inline std::optional<std::size_t> column_with_unit(CsvSample rows) {
  if (rows.size() < 3) return std::nullopt;
  std::optional<std::size_t> found;
  for (std::size_t column = rows[0].cells.size(); column-- > 0;) {
    const NumberStyle first(rows.first(1), column);
    if (first.numbers != 0) return std::nullopt;
    const std::string word = lower_case(rows[0].cells[column]);
    if (first.words == 0 || word == "nan" || word.ends_with("inf")) continue;
    if (const NumberStyle rest(rows.subspan(1), column); rest.words == 0 && rest.numbers >= 2) found = column;
  }
  return found;
}

}  // namespace weft::detail
