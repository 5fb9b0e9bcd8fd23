#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/arrays/elements.hpp"
#include "weft/io/csv_reader.hpp"

namespace weft::io {

/// The cells of a CSV file. They become values when a column is asked for, so one that nobody reads may hold anything.
class CsvTable {
 public:
  /// Reads the whole file at `path`.
  explicit CsvTable(const Path& path, const CsvOptions& options = {}) : path_(path) {
    CsvReader reader(path, options);
    names_ = reader.names_;
    columns_ = reader.columns_;
    cells_.resize(names().size());
    const bool is_compressed = detail::compression_of(path) != Compression::none;
    for (std::size_t bytes = 0; reader.next();) {
      rows_.push_back(reader.row());
      bytes += 2 * sizeof rows_[0];  // What grows is held twice for a moment.
      for (std::size_t i = 0; i < cells_.size(); ++i) {
        detail::append_varint(cells_[i], reader.text(i).size());
        cells_[i] += reader.text(i);
        bytes += 2 * (reader.text(i).size() + 1);
      }
      if (is_compressed && bytes > options.limits.decompressed_bytes)
        detail::check_limit(path.string() + ": the memory of its rows so far", bytes, options.limits.decompressed_bytes,
                            "decompressed_bytes");
    }
  }

  /// The names of the selected columns.
  const std::vector<std::string>& names() const { return names_.all(); }
  /// The number of rows of data.
  std::size_t size() const { return rows_.size(); }

  /// A column as a vector, with `default_value` wherever a value is missing.
  template <Storable T> xt::xarray<T> column(std::string_view name, const std::optional<T>& default_value = {}) const {
    auto values = detail::new_array<T>({size()});
    convert(name, default_value, values, 0, 1);
    return values;
  }

  /// Several columns as a matrix, with a row for each of the file's.
  template <Storable T>
  xt::xarray<T> columns(const std::vector<std::string>& names, const std::optional<T>& default_value = {}) const {
    auto values = detail::new_array<T>({size(), names.size()});
    for (std::size_t i = 0; i < names.size(); ++i) convert(names[i], default_value, values, i, names.size());
    return values;
  }

 private:
  template <class T>
  void convert(std::string_view name, const std::optional<T>& default_value, xt::xarray<T>& out, std::size_t first,
               std::size_t stride) const {
    const std::size_t index = names_.position_of(name, path_);
    detail::ByteReader cells(cells_[index]);
    for (std::size_t i = 0; i < size(); ++i)
      out.data()[first + i * stride] =
          detail::CsvCell(cells.take(cells.varint()), path_, rows_[i], columns_[index]).as(default_value);
  }

  std::string path_;
  detail::ColumnNames names_;
  std::vector<detail::CsvColumn> columns_;
  /// For each column, its cells in a row, each after its length. A string for each cell would take ten times the file.
  std::vector<std::string> cells_;
  std::vector<std::size_t> rows_;
};

/// Reads a whole CSV file, as a spreadsheet in any locale saves it.
inline CsvTable read_csv(const Path& path, const CsvOptions& options = {}) { return CsvTable(path, options); }

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
