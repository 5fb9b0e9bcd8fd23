#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/data/files.hpp"
#include "weft/io/csv_reader.hpp"

namespace weft {
namespace detail {

/// The columns of the first file that a CsvDataset has read. Components go by position, so all others must agree.
class FirstHeader {
 public:
  void require_same(const std::string& path, const std::vector<std::string>& names) {
    const std::lock_guard lock(mutex_);
    if (path_.empty() || path_ == path) std::tie(path_, names_) = std::tie(path, names);
    if (std::ranges::equal(names, names_, {}, folded_name, folded_name)) return;
    fail(path, ": the columns are [", comma_separated(names), "], but those of ", path_, " are [",
         comma_separated(names_),
         "]; choose them by name with `select_columns`, or by position with `header = false` and `skip_rows`");
  }

 private:
  std::mutex mutex_;
  std::string path_;
  std::vector<std::string> names_;
};

class RowReader final : public Reader {
 public:
  using Convert = std::function<Components(const io::CsvReader&)>;

  RowReader(const std::string& path, const io::CsvOptions& options, std::size_t columns, FirstHeader& first,
            Convert convert)
      : rows_(path, options), convert_(std::move(convert)) {
    if (rows_.names().size() != columns) {
      fail(path, ": the dataset has ", columns, " components, but the columns are [", comma_separated(rows_.names()),
           "]; choose them with `select_columns`");
    }
    first.require_same(path, rows_.names());
  }

  Next read() override {
    const std::size_t last_row = rows_.row();
    survived_ = false;
    try {
      return rows_.next() ? Next(convert_(rows_)) : std::nullopt;
    } catch (const InvalidArgumentError&) {
      survived_ = rows_.row() > last_row;
      throw;
    }
  }

  bool survived() const override { return survived_; }

 private:
  io::CsvReader rows_;
  Convert convert_;
  bool survived_ = false;
};

}  // namespace detail

namespace data {

/// The rows of CSV files, with a scalar of each of these dtypes for the selected columns.
template <Storable... Ts> class CsvDataset : public Dataset<Ts...> {
  static_assert(sizeof...(Ts) > 0, "weft: a CsvDataset needs the dtype of each column, as in CsvDataset<float, int>");

 public:
  /// For each column, what stands for a missing value; with `std::nullopt` that is an error.
  using Defaults = std::tuple<std::optional<Ts>...>;

  /// Reads the rows of `files`, with `record_defaults` for missing values.
  explicit CsvDataset(const Filenames& files, const io::CsvOptions& options = {}, const Defaults& record_defaults = {})
      : Dataset<Ts...>(
            detail::reader_stage("rows", stage_of(files), detail::structure_of_result<std::tuple<Ts...>>(),
                                 [=, first = std::make_shared<detail::FirstHeader>()](const std::string& path) {
                                   return std::make_unique<detail::RowReader>(
                                       path, options, sizeof...(Ts), *first, [=](const io::CsvReader& row) {
                                         return convert(row, record_defaults, std::index_sequence_for<Ts...>{});
                                       });
                                 })) {}

 private:
  template <std::size_t... Column>
  static detail::Components convert(const io::CsvReader& row, const Defaults& defaults,
                                    std::index_sequence<Column...> /*columns*/) {
    return {io::AnyArray(row.get<Ts>(Column, std::get<Column>(defaults)))...};
  }
};

}  // namespace data
}  // namespace weft
