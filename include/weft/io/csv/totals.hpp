#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/io/csv/names.hpp"
#include "weft/io/csv/rows.hpp"

// The labels that spreadsheets give to rows of totals.
namespace weft::detail {

enum class TotalLabel : std::uint8_t {
  none,
  if_last,  ///< Data has this word too, as in "Total Recall", so it counts only after the last row of data.
  anywhere,
};

inline std::size_t first_filled(const CsvRow& row) {
  const auto cell = std::find_if(row.cells.begin(), row.cells.end(), [](const std::string& c) { return !c.empty(); });
  return static_cast<std::size_t>(cell - row.cells.begin());
}

inline TotalLabel total_label_of(const CsvRow& row) {
  static constexpr auto totals = std::to_array<std::string_view>({"total", "totals", "grand total", "subtotal", "summe",
                                                                  "gesamt", "gesamtergebnis", "totaal", "totale",
                                                                  "total général", "итого", "合计", "合計", "总计"});
  static constexpr auto others = std::to_array<std::string_view>({"sum", "summa", "suma", "average", "mean"});
  constexpr std::size_t longest_label = 32;
  if (row.filled() < 2) return TotalLabel::none;
  const std::string& first = row.cells[first_filled(row)];
  // This runs for every row, and most start with a number.
  if (first.size() > longest_label || first.find_first_not_of("0123456789+-.,") == std::string::npos)
    return TotalLabel::none;
  std::string label = folded_name(first);
  if (label.ends_with(':')) label.pop_back();
  // Excel calls the subtotal of a group "East Total".
  if (std::ranges::find(totals, label) != totals.end() || first.ends_with(" Total")) return TotalLabel::anywhere;
  const bool is_other =
      std::ranges::find(others, label) != others.end() || label.starts_with("total ") || label.ends_with(" total");
  return is_other ? TotalLabel::if_last : TotalLabel::none;
}

}  // namespace weft::detail
