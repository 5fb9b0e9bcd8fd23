#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/data/reader_stage.hpp"
#include "weft/io/csv_reader.hpp"
#include "weft/io/tfrecord.hpp"

namespace weft::detail {

inline Components string_element(std::string bytes) {
  Components element;
  element.emplace_back(DType::string, Shape{}).values<std::string>()[0] = std::move(bytes);
  return element;
}

/// Lines end in a line feed, and as in TensorFlow lose all their carriage returns.
class LineReader final : public Reader {
 public:
  LineReader(const std::string& path, io::Compression compression, const io::Limits& limits)
      : stream_(path, compression), longest_(limits.record_bytes) {}

  Next read() override {
    const std::uint64_t start = stream_.offset();
    std::string line;
    bool is_whole = false;
    while (!is_whole && !stream_.peek().empty()) {
      const std::string_view ready = stream_.peek();
      const std::string_view part = ready.substr(0, ready.find('\n'));
      if (line.size() + part.size() > longest_) {
        check_limit(concat(stream_.path(), ": at offset ", start, ": the line's size so far"),
                    line.size() + part.size(), longest_, "record_bytes");
      }
      line += part;
      is_whole = part.size() < ready.size();
      stream_.consume(part.size() + (is_whole ? 1 : 0));
    }
    if (start == 0) require_bytes_of_text(line);
    if (line.starts_with(utf8_mark)) line.erase(0, utf8_mark.size());  // also of files that were joined
    std::erase(line, '\r');
    return is_whole || !line.empty() ? Next(string_element(std::move(line))) : std::nullopt;
  }

  std::uint64_t position(std::uint64_t /*reads*/) const override { return stream_.offset(); }
  void resume(std::uint64_t /*from*/, std::uint64_t offset) override { stream_.seek(offset); }

 private:
  void require_bytes_of_text(std::string_view line) const {
    if (line.starts_with("\x1F\x8B")) fail(stream_.path(), ": this is a gzip file; set `compression`");
    if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF"))
      fail(stream_.path(), ": this is UTF-16; save it as UTF-8");
  }

  InputStream stream_;
  std::uint64_t longest_;
};

class RecordReader final : public Reader {
 public:
  RecordReader(const std::string& path, const io::TFRecordOptions& options) : records_(path, options) {}

  Next read() override {
    auto record = records_.read();
    return record ? Next(string_element(std::move(*record))) : std::nullopt;
  }

  std::uint64_t position(std::uint64_t /*reads*/) const override { return records_.offset(); }
  void resume(std::uint64_t /*from*/, std::uint64_t offset) override { records_.seek(offset); }

 private:
  io::TFRecordReader records_;
};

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

}  // namespace weft::detail
