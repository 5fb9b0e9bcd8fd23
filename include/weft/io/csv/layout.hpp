#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/csv/header.hpp"

// Which delimiter a CSV file has.
namespace weft::detail {

inline constexpr std::size_t csv_sample_rows = 1000;

/// The commonest number of cells; of two as common, the smaller if `header_width` is not one of them.
inline std::size_t usual_width(CsvSample rows, std::size_t header_width = 0) {
  std::map<std::size_t, std::size_t> votes{{header_width, 0}};
  for (const CsvRow& row : rows) ++votes[row.cells.size()];
  std::size_t usual = header_width;
  for (const auto& [width, count] : votes) usual = count > votes.at(usual) ? width : usual;
  return usual;
}

/// The first rows as one delimiter cuts them.
struct CsvLayout {
  CsvSample from_header() const { return CsvSample(rows).subspan(header); }

  /// A layout is better if its header has the wanted names, and else if more of its rows are as wide as its header.
  std::pair<bool, std::ptrdiff_t> score() const {
    const CsvRow& first = rows[header];
    return {has_names, std::ranges::count_if(from_header(), [&](const CsvRow& row) {
              return row.fault == nullptr && row.extent() <= first.cells.size() && row.cells.size() >= first.extent();
            })};
  }

  char delimiter = no_delimiter;
  std::vector<CsvRow> rows{};
  std::size_t header = 0;
  bool has_names = false;
};

/// The layout of the best delimiter that cuts the header into several cells, or else that of one column. Unless
/// `seeks_header`, the table starts at the first row.
inline CsvLayout find_layout(CsvRows& file, std::string_view delimiters, const std::vector<std::string>& wanted,
                             bool seeks_header) {
  const auto find_header = [&](CsvLayout& layout) {
    const CsvSample candidates = CsvSample(layout.rows).first(seeks_header ? layout.rows.size() : 1);
    const auto start = table_start(candidates);
    const auto named = wanted.empty() ? std::nullopt : row_with_names(candidates, start.value_or(0), wanted);
    layout.has_names = named.has_value();
    layout.header = named.value_or(start.value_or(0));
    return named || start;
  };
  std::vector<CsvLayout> layouts;
  for (const char delimiter : delimiters) {
    CsvLayout layout{delimiter, file.look_ahead(csv_sample_rows, delimiter)};
    if (!layout.rows.empty() && find_header(layout) && layout.rows[layout.header].cells.size() > 1)
      layouts.push_back(std::move(layout));
  }
  if (layouts.empty()) {
    const char delimiter = delimiters.size() == 1 ? delimiters[0] : no_delimiter;
    CsvLayout layout{delimiter, file.look_ahead(csv_sample_rows, delimiter)};
    if (!layout.rows.empty() && !wanted.empty()) find_header(layout);
    return layout;
  }
  std::sort(layouts.begin(), layouts.end(), [](const auto& a, const auto& b) { return a.score() > b.score(); });
  if (layouts.size() > 1 && layouts[1].score() == layouts[0].score()) {
    fail(file.path(), ": row ", layouts[0].rows[layouts[0].header].number, ": both ",
         excerpt({&layouts[0].delimiter, 1}), " and ", excerpt({&layouts[1].delimiter, 1}),
         " could be the delimiter; set `field_delim`");
  }
  return std::move(layouts[0]);
}

}  // namespace weft::detail
