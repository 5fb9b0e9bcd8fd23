#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/data/file_readers.hpp"
#include "weft/io/encoding/decimal.hpp"

namespace weft::detail {

/// The lines of a text file that has an entry of a table on each.
class VocabularyFile {
 public:
  /// Reads the first `size` lines, or all.
  VocabularyFile(const std::string& path, std::optional<std::size_t> size, char delimiter)
      : path_(path), delimiter_(delimiter) {
    LineReader reader(path, io::Compression::none, {});
    while (!size || lines_.size() < *size) {
      Next next = reader.read();
      if (!next) break;
      lines_.push_back(std::move(next->front().values<std::string>()[0]));
      if (lines_.back().empty()) refuse(lines_.size() - 1, "it is empty");
    }
    if (size && lines_.size() < *size)
      fail(path, ": vocab_size is ", *size, ", but there are ", lines_.size(), " lines");
    if (lines_.empty()) fail(path, ": the vocabulary is empty");
  }

  /// A column as text, or else the whole lines.
  std::vector<std::string> words(std::optional<std::size_t> column) const {
    if (!column) return lines_;
    std::vector<std::string> all;
    for (std::size_t line = 0; line < lines_.size(); ++line) all.emplace_back(cell(line, *column));
    return all;
  }

  /// A column as numbers, or else the numbers of the lines from 0.
  std::vector<std::int64_t> ids(std::optional<std::size_t> column) const {
    std::vector<std::int64_t> all;
    for (std::size_t line = 0; line < lines_.size(); ++line)
      all.push_back(column ? number(line, *column) : static_cast<std::int64_t>(line));
    return all;
  }

 private:
  template <class... Parts> [[noreturn]] void refuse(std::size_t line, const Parts&... parts) const {
    fail(path_, ": line ", line + 1, ": ", parts...);
  }

  std::string_view cell(std::size_t line, std::size_t column) const {
    std::string_view rest = lines_[line];
    for (std::size_t passed = 0; passed < column; ++passed) {
      const std::size_t end = rest.find(delimiter_);
      if (end == std::string_view::npos) refuse(line, "there is no column ", column, "; see `delimiter`");
      rest.remove_prefix(end + 1);
    }
    return rest.substr(0, rest.find(delimiter_));
  }

  std::int64_t number(std::size_t line, std::size_t column) const {
    const auto value = parse_decimal<std::int64_t>(cell(line, column));
    if (!value) refuse(line, "column ", column, " is no int64");
    return *value;
  }

  std::string path_;
  char delimiter_;
  std::vector<std::string> lines_;
};

}  // namespace weft::detail
