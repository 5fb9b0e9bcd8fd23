#pragma once

#include <iconv.h>
#include "weft/io/encoding/formats.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/encoding/unicode.hpp"
#include "weft/io/sniff.hpp"

namespace weft::detail {

/// A text file, plain or gzipped, as UTF-8. Text that has no known encoding passes unchanged.
class TextStream {
 public:
  /// A byte-order mark overrules `encoding`, which is one of iconv's names or empty.
  TextStream(const std::string& path, std::string encoding)
      : in_(path, compression_of(path)), encoding_(std::move(encoding)) {
    in_.read(raw_, 4096);
    if (!format_of(raw_).empty()) fail(path, ": ", not_a("a table of text", raw_), "; save the sheet as CSV");
    detect_encoding();
    if (encoding_.empty()) return;
    const iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (reinterpret_cast<std::intptr_t>(converter) == -1) fail(path, ": the encoding '", encoding_, "' is unknown");
    converter_.reset(converter);
  }

  const std::string& path() const { return in_.path(); }

  /// Appends the text of about `count` more bytes, or gives false after all that are left.
  bool read(std::string& text, std::size_t count) {
    const bool has_more = in_.read(raw_, count);
    if (converter_) {
      convert(text, has_more);
    } else {
      text += raw_;
      raw_.clear();
    }
    return has_more;
  }

 private:
  void detect_encoding() {
    using namespace std::string_view_literals;
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> marks{{{utf8_mark, ""},
                                                                                         {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                                         {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                                         {"\xFF\xFE", "UTF-16LE"},
                                                                                         {"\xFE\xFF", "UTF-16BE"}}};
    for (const auto& [mark, name] : marks) {
      if (!raw_.starts_with(mark)) continue;
      raw_.erase(0, mark.size());
      encoding_ = name;
      return;
    }
    // Without a mark, UTF-16 shows in the zero that is half of each digit, delimiter and line end.
    std::array<std::size_t, 2> zeros{};
    for (std::size_t i = 0; i < raw_.size(); ++i) zeros[i % 2] += raw_[i] == '\0' ? 1 : 0;
    const auto [few, many] = std::minmax(zeros[0], zeros[1]);
    if (encoding_.empty() && many > raw_.size() / 8 && few < many / 4)
      encoding_ = many == zeros[1] ? "UTF-16LE" : "UTF-16BE";
  }

  void convert(std::string& text, bool has_more) {
    char* in = raw_.data();
    std::size_t left = raw_.size();
    for (int fault = E2BIG; fault == E2BIG;) {
      std::array<char, 16384> block;
      char* out = block.data();
      std::size_t room = block.size();
      fault = iconv(converter_.get(), &in, &left, &out, &room) == static_cast<std::size_t>(-1) ? errno : 0;
      text.append(block.data(), out);
      if (fault == EILSEQ || (fault == EINVAL && !has_more)) {
        fail<DataLossError>(path(), ": at offset ", in_.offset() - left, ": the text is ",
                            fault == EINVAL ? "cut short within a character of " : "not valid ", encoding_);
      }
    }
    raw_.erase(0, raw_.size() - left);
    if (!has_more) release_last_letter(text);
  }

  /// For Vietnamese and Hebrew, iconv holds a letter back in case an accent follows.
  void release_last_letter(std::string& text) {
    std::array<char, 64> block;
    char* out = block.data();
    std::size_t room = block.size();
    iconv(converter_.get(), nullptr, nullptr, &out, &room);
    text.append(block.data(), out);
  }

  struct Close {
    using pointer = iconv_t;
    void operator()(iconv_t converter) const { iconv_close(converter); }
  };

  InputStream in_;
  std::string encoding_, raw_;
  std::unique_ptr<iconv_t, Close> converter_;
};

}  // namespace weft::detail
