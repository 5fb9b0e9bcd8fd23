#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/csv/text_stream.hpp"

// Cutting CSV text into rows and cells.
namespace weft::detail {

/// Text without the spaces around it. No-break spaces, and the marks and ends of files that were joined, count too.
inline std::string_view trimmed(std::string_view text) {
  static constexpr std::array<std::string_view, 7> spaces{" ",        "\t",           "\n",     "\x1A",
                                                          "\xC2\xA0", "\xE3\x80\x80", utf8_mark};
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  for (std::size_t before = 0;
       !text.empty() && text.size() != before && !(is_plain(text.front()) && is_plain(text.back()));) {
    before = text.size();
    for (const std::string_view space : spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

/// The delimiter of a file that has one column.
inline constexpr char no_delimiter = '\n';

struct CsvRow {
  /// Reads the row at the start of `text` and gives its length, or 0 if it may go on in text that is yet to come.
  std::size_t parse(std::string_view text, char delimiter, bool is_all) {
    fault = nullptr;
    cells.clear();
    const auto is_end = [&](std::size_t at) { return at == text.size() || text[at] == '\n' || text[at] == '\r'; };
    for (std::size_t at = 0;; ++at) {
      while (at < text.size() && text[at] == ' ' && delimiter != ' ') ++at;
      const bool is_quoted = at < text.size() && text[at] == '"';
      if (cells.size() == max_cells) note("the row has too many cells");
      if (cells.size() < max_cells) cells.emplace_back();
      if (is_quoted) at = unquote(text, at + 1);
      const std::size_t start = at;
      while (!is_end(at) && text[at] != delimiter) ++at;
      const std::string_view bare = trimmed(text.substr(start, at - start));
      if (is_quoted && !bare.empty()) note("text follows its closing quote; a quote within quotes is written twice");
      cells.back() += bare;
      is_lone_value_ = is_quoted && delimiter == no_delimiter;
      if (!is_end(at)) continue;
      if (at + 1 >= text.size() && !is_all) return 0;
      return std::min(text.size(), at + (text.substr(at, 2) == "\r\n" ? 2 : 1));
    }
  }

  /// The number of cells that hold something.
  std::size_t filled() const {
    return cells.size() - static_cast<std::size_t>(std::count(cells.begin(), cells.end(), std::string_view()));
  }
  /// The number of cells up to the last that holds something.
  std::size_t extent() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
  /// In a file of one column, `""` is how a missing value differs from a blank row.
  bool is_blank() const { return extent() == 0 && fault == nullptr && !is_lone_value_; }

  std::vector<std::string> cells;
  /// As a spreadsheet numbers it.
  std::size_t number = 0;
  /// What is wrong with the cell at `faulty`. That is no error in a title, or for a wrong delimiter.
  const char* fault = nullptr;
  std::size_t faulty = 0;

 private:
  /// An empty cell takes a byte of the file and 32 of memory, so the limit on a row's bytes is not enough.
  static constexpr std::size_t max_cells = std::size_t{1} << 20;

  void note(const char* what) {
    if (fault != nullptr) return;
    fault = what;
    faulty = cells.size() - 1;
  }

  std::size_t unquote(std::string_view text, std::size_t at) {
    for (; at < text.size(); ++at) {
      if (text[at] == '"' && text.substr(++at, 1) != "\"") return at;
      if (text.substr(at, 2) != "\r\n") cells.back() += text[at] == '\r' ? '\n' : text[at];
    }
    note("its quote is never closed");
    return at;
  }

  bool is_lone_value_ = false;
};

/// The first rows of a file, which decide how it is read.
using CsvSample = std::span<const CsvRow>;

/// The rows of a file that are not blank, in constant memory.
class CsvRows {
 public:
  CsvRows(const std::string& path, const std::string& encoding, const io::Limits& limits)
      : in_(path, encoding), limit_(limits.record_bytes) {}

  const std::string& path() const { return in_.path(); }

  bool next(CsvRow& row, char delimiter) {
    while (consume(row, delimiter)) {
      if (!row.is_blank()) return true;
    }
    return false;
  }

  /// Passes over the rows up to the one of this number.
  void skip_to(std::size_t number, char delimiter) {
    CsvRow row;
    while (place_.rows < number && consume(row, delimiter)) continue;
  }

  /// Up to `most` of the next rows, which stay to be read. A long row ends them, since it may be long only because
  /// the delimiter is wrong.
  std::vector<CsvRow> look_ahead(std::size_t most, char delimiter) {
    constexpr std::size_t enough = std::size_t{1} << 20, far = 16 * enough, few = 4;
    std::vector<CsvRow> rows;
    CsvRow row;
    for (Place place = place_; rows.size() < most && place.at - place_.at < (rows.size() < few ? far : enough);) {
      if (!take(row, delimiter, place, rows.empty() ? limit_ : far)) break;
      if (!row.is_blank()) rows.push_back(row);
    }
    return rows;
  }

 private:
  struct Place {
    std::size_t at = 0, rows = 0;
  };

  bool consume(CsvRow& row, char delimiter) {
    if (place_.at > text_.size() / 2) text_.erase(0, std::exchange(place_.at, 0));
    return take(row, delimiter, place_, limit_);
  }

  bool take(CsvRow& row, char delimiter, Place& place, std::size_t most_bytes) try {
    while (place.at < text_.size() || has_more_) {
      const std::string_view rest = std::string_view(text_).substr(place.at);
      const std::size_t length = rest.empty() ? 0 : row.parse(rest, delimiter, !has_more_);
      if (const std::size_t least = length != 0 ? length : rest.size(); least > limit_)
        check_limit(concat(path(), ": the length of row ", place.rows + 1), least, limit_, "record_bytes");
      if (length != 0) {
        place.at += length;
        row.number = ++place.rows;
        return true;
      }
      if (rest.size() > most_bytes) return false;
      has_more_ = in_.read(text_, std::max(rest.size(), file_block_bytes));
    }
    return false;
  } catch (const Error&) {
    // The file ends here, so that half a row never passes for a whole one.
    text_.resize(place.at);
    has_more_ = false;
    throw;
  }

  TextStream in_;
  std::size_t limit_;
  std::string text_;
  Place place_;
  bool has_more_ = true;
};

}  // namespace weft::detail
