#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/subset.hpp"
#include "weft/io/csv/cell.hpp"
#include "weft/io/csv/layout.hpp"
#include "weft/io/csv/totals.hpp"

namespace weft::io {

/// What to do with a row that is labelled "Total" or the like.
enum class TotalRows : std::uint8_t { refuse, skip, keep };

/// The keyword arguments of `read_csv` and `CsvReader`. What is not given is found out from the file.
struct CsvOptions {
  /// The names of the columns to read, in the order wanted; by default all.
  Subset<std::vector<std::string>> select_columns = Subset<std::vector<std::string>>::all();
  /// Without a header the columns are called "0", "1" and so on.
  bool header = true;
  char field_delim = 0;
  /// '.' or ','. The other one may group thousands.
  char decimal_mark = 0;
  /// The number of rows above the header, blank ones included.
  std::optional<std::size_t> skip_rows{};
  /// The number of rows between the header and the data, such as one of units.
  std::optional<std::size_t> skip_after_header{};
  TotalRows total_rows = TotalRows::refuse;
  /// The encoding of a file that is not UTF-8 and has no byte order mark, such as "windows-1252".
  std::string encoding{};
  Limits limits{};
};

class CsvTable;

/// Reads a CSV file, plain or gzipped, row by row in constant memory.
class CsvReader {
 public:
  /// Opens the file at `path`, and works out its layout from the first rows.
  explicit CsvReader(const Path& path, const CsvOptions& options = {})
      : file_(path, options.encoding, options.limits), total_rows_(options.total_rows) {
    const detail::CsvLayout layout = open_table(options);
    const std::size_t last_skipped =
        (options.header ? header_.number : header_.number - 1) + options.skip_after_header.value_or(0);
    file_.skip_to(last_skipped, delimiter_);
    detail::CsvSample data = layout.from_header();
    while (!data.empty() && data[0].number <= last_skipped) data = data.subspan(1);
    usual_width_ = detail::usual_width(data, header_.cells.size());
    select(options, data);
    if (const auto unit = detail::word_above_numbers(data, 2); unit && !options.skip_after_header) {
      refuse(data[0], *unit, detail::excerpt(data[0].cells[*unit]), " is not a number, unlike the cells below it; set ",
             "`skip_after_header` to 1 if this row holds units, or to 0 if it is data, or `skip_rows` if it is the "
             "header");
    }
  }

  /// The names of the selected columns.
  const std::vector<std::string>& names() const { return names_.all(); }

  /// Moves to the next row, or gives false at the end. After an error it goes on with the row that follows.
  bool next() {
    has_row_ = false;
    while (file_.next(row_, delimiter_)) {
      if (row_.fault != nullptr) refuse(row_, row_.faulty, row_.fault);
      const bool repeats_header = has_header_ && header_.cells.size() > 1 && row_.cells == header_.cells;
      const bool closes_fence = is_fenced_ && row_.cells.size() == 1 && row_.cells[0] == "```";
      if (repeats_header || closes_fence || is_skipped_total()) continue;
      check_width();
      return has_row_ = true;
    }
    return false;
  }

  /// The number of the present row, as a spreadsheet shows it.
  std::size_t row() const { return row_.number; }

  /// The present row's value in a selected column, or `default_value` if it is missing.
  template <Storable T> T get(std::size_t column, const std::optional<T>& default_value = {}) const {
    if (!has_row_) detail::fail<FailedPreconditionError>(file_.path(), ": there is no present row; call next() first");
    if (column >= columns_.size()) detail::fail(file_.path(), ": cannot get column ", column, " of ", columns_.size());
    return detail::CsvCell(text(column), file_.path(), row(), columns_[column]).as(default_value);
  }

  /// The same, by the column's name.
  template <Storable T> T get(std::string_view name, const std::optional<T>& default_value = {}) const {
    return get<T>(names_.position_of(name, file_.path()), default_value);
  }

 private:
  friend class CsvTable;

  std::string_view text(std::size_t column) const { return row_.cells[columns_[column].position]; }

  template <class... Parts>
  [[noreturn]] void refuse(const detail::CsvRow& row, std::size_t position, const Parts&... parts) const {
    const detail::CsvColumn column{position < header_.cells.size() && has_header_ ? header_.cells[position] : "",
                                   position};
    detail::fail(file_.path(), ": row ", row.number, ", column ", column.label(), ": ", parts...);
  }

  /// Takes a first line that is Excel's "sep=;" or a fence copied from Markdown. Gives the delimiters worth trying.
  std::string read_hints() {
    const auto first = file_.look_ahead(1, detail::no_delimiter);
    const std::string line = first.empty() ? "" : first[0].cells[0];
    const bool names_delimiter = line.starts_with("sep=") && line.size() <= 5;
    is_fenced_ = line.starts_with("```");
    if (names_delimiter || is_fenced_) file_.skip_to(first[0].number, detail::no_delimiter);
    return !names_delimiter ? ",;\t|" : line.size() == 5 ? line.substr(4) : "\t";  // a tab was trimmed
  }

  detail::CsvLayout open_table(const CsvOptions& options) {
    if (options.decimal_mark != 0 && options.decimal_mark != '.' && options.decimal_mark != ',')
      detail::fail("`decimal_mark` must be '.' or ','");
    if (std::string_view("\"\r\n").find(options.field_delim) != std::string_view::npos)
      detail::fail("`field_delim` cannot be a quote or a line end");
    if (options.select_columns.empty() && !options.select_columns.is_all()) detail::fail("`select_columns` is empty");
    std::string delimiters = read_hints();
    if (options.field_delim != 0) delimiters = options.field_delim;
    file_.skip_to(options.skip_rows.value_or(0), delimiters.size() == 1 ? delimiters[0] : detail::no_delimiter);

    has_header_ = options.header;
    detail::CsvLayout layout = detail::find_layout(
        file_, delimiters, has_header_ ? std::vector<std::string>(options.select_columns) : std::vector<std::string>{},
        has_header_ && !options.skip_rows);
    if (layout.rows.empty())
      detail::fail(file_.path(), ": the file is empty", options.skip_rows ? " after `skip_rows`" : "");
    delimiter_ = layout.delimiter;
    const bool is_header_sought = has_header_ && !options.skip_rows && options.select_columns.empty();
    const auto doubt = is_header_sought ? detail::doubt_about_header(layout.rows, layout.header) : std::nullopt;
    header_ = layout.rows[layout.header];
    if (header_.fault != nullptr) refuse(header_, header_.faulty, header_.fault);
    if (doubt) {
      refuse(header_, doubt->column, doubt->reason, ", so this row may be data; set `header` to false if there is no ",
             "header, or `skip_rows` to the number of rows above it, which may be 0");
    }
    if (!has_header_) {
      header_.cells.resize(detail::usual_width(layout.rows, header_.cells.size()));
      for (std::size_t i = 0; i < header_.cells.size(); ++i) header_.cells[i] = detail::concat(i);
    }
    return layout;
  }

  void select(const CsvOptions& options, detail::CsvSample data) {
    const auto named = header_.cells.begin() + static_cast<std::ptrdiff_t>(header_.extent());
    const detail::ColumnNames header(std::vector(header_.cells.begin(), named));
    const std::size_t width = header.all().size();
    const std::string marks = options.decimal_mark != 0 ? std::string(width, options.decimal_mark)
                                                        : detail::decimal_marks(data, width, delimiter_);
    const std::string place = detail::concat(file_.path(), ": row ", header_.number);
    const bool selects = !options.select_columns.empty();
    names_ = selects ? detail::ColumnNames(std::vector<std::string>(options.select_columns)) : header;
    for (std::size_t i = 0; i < names().size(); ++i) {
      const std::size_t position = selects ? header.position_of(names()[i], place) : i;
      columns_.push_back({has_header_ ? header.all()[position] : "", position, marks[position],
                          detail::is_boolean_column(data, position)});
    }
  }

  /// A row may differ from the header only by empty cells at its end, and then only as the other rows do. Any other
  /// may have had its cells shifted by a stray delimiter.
  void check_width() const {
    const std::size_t count = row_.cells.size(), named = header_.extent(), width = header_.cells.size();
    if (count == usual_width_ ? count >= named && row_.extent() <= width
                              : (count == named || count == width) && row_.extent() <= named)
      return;
    refuse(row_, std::min(count, named), "the row has ", count, count == 1 ? " cell" : " cells", ", but ",
           has_header_ ? "the header has " : "most have ", named, "; it starts with ", detail::excerpt(row_.cells[0]),
           count > named ? ", and a cell that holds the delimiter needs quotes" : "");
  }

  bool is_skipped_total() {
    const detail::TotalLabel label =
        total_rows_ == TotalRows::keep ? detail::TotalLabel::none : detail::total_label_of(row_);
    if (label == detail::TotalLabel::none || (label == detail::TotalLabel::if_last && !is_end_of_data())) return false;
    if (total_rows_ == TotalRows::skip) return true;
    const std::size_t cell = detail::first_filled(row_);
    refuse(row_, cell, detail::excerpt(row_.cells[cell]),
           " may label a row of totals, which is no data; set `total_rows` to skip or keep");
  }

  /// Whether only notes and other totals follow.
  bool is_end_of_data() {
    constexpr std::size_t longest_footer = 20;
    const std::vector<detail::CsvRow> rest = file_.look_ahead(longest_footer, delimiter_);
    return rest.size() < longest_footer && std::all_of(
                                               rest.begin(), rest.end(),
                                               [](const detail::CsvRow& row) {
                                                 return row.filled() < 2 ||
                                                        detail::total_label_of(row) != detail::TotalLabel::none;
                                               });
  }

  detail::CsvRows file_;
  TotalRows total_rows_;
  char delimiter_ = 0;
  bool has_header_ = true, has_row_ = false, is_fenced_ = false;
  std::size_t usual_width_ = 0;
  detail::CsvRow header_, row_;
  detail::ColumnNames names_;
  std::vector<detail::CsvColumn> columns_;
};

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
