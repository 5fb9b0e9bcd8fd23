#pragma once

#include <unicode/ucnv.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/files/stream.hpp"

namespace weft::detail {

/// A text file, plain or gzipped, as UTF-8. ICU reads the byte order mark and converts.
class TextStream {
 public:
  /// A byte order mark overrules `encoding`. With neither, the text is taken for UTF-8.
  TextStream(const std::string& path, std::string encoding)
      : in_(path, compression_of(path)), encoding_(std::move(encoding)) {
    in_.read(raw_, 4096);
    if (!format_of(raw_).empty()) fail(path, ": ", not_a("a table of text", raw_), "; save the sheet as CSV");
    UErrorCode status = U_ZERO_ERROR;
    std::int32_t mark_bytes = 0;
    if (const char* marked =
            ucnv_detectUnicodeSignature(raw_.data(), static_cast<std::int32_t>(raw_.size()), &mark_bytes, &status))
      encoding_ = marked;
    raw_.erase(0, static_cast<std::size_t>(mark_bytes));

    // UTF-8 passes unchecked, so that a column which nobody reads may hold any bytes.
    if (!encoding_.empty() && encoding_ != "UTF-8") {
      from_ = open(encoding_);
      to_ = open("UTF-8");
    } else if (raw_.find('\0') <= std::min(raw_.find('\n'), raw_.size()) + 1) {
      fail(path, ": the first line holds a zero byte; if this is UTF-16 with no byte order mark, set `encoding` to ",
           "\"UTF-16LE\" or \"UTF-16BE\"");
    }
  }

  const std::string& path() const { return in_.path(); }

  /// Appends the text of about `count` more bytes, or gives false after all that are left.
  bool read(std::string& text, std::size_t count) {
    const bool has_more = in_.read(raw_, count);
    from_ ? convert(text, !has_more) : void(text += raw_);
    raw_.clear();
    return has_more;
  }

 private:
  struct Close {
    void operator()(UConverter* converter) const { ucnv_close(converter); }
  };
  using Converter = std::unique_ptr<UConverter, Close>;

  Converter open(const std::string& encoding) const {
    UErrorCode status = U_ZERO_ERROR;
    Converter converter(ucnv_open(encoding.c_str(), &status));
    if (!converter) fail(path(), ": the encoding '", encoding, "' is unknown");
    ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
    return converter;
  }

  /// ICU goes through UTF-16 in `pivot`, and itself keeps the start of a character that `raw_` cuts in two.
  void convert(std::string& text, bool is_end) {
    std::array<UChar, 1024> pivot;
    UChar *pivot_read = pivot.data(), *pivot_written = pivot.data();
    const char *in = raw_.data(), *const end = in + raw_.size();
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
      std::array<char, 16384> block;
      char* out = block.data();
      status = U_ZERO_ERROR;
      ucnv_convertEx(to_.get(), from_.get(), &out, block.data() + block.size(), &in, end, pivot.data(), &pivot_read,
                     &pivot_written, pivot.data() + pivot.size(), 0, static_cast<UBool>(is_end), &status);
      text.append(block.data(), out);
    }
    if (U_SUCCESS(status) != 0) return;
    fail<DataLossError>(
        path(), ": before offset ", in_.offset() - static_cast<std::uint64_t>(end - in), ": the text is ",
        status == U_TRUNCATED_CHAR_FOUND ? "cut short within a character of " : "not valid ", encoding_);
  }

  InputStream in_;
  std::string encoding_, raw_;
  Converter from_, to_;
};

}  // namespace weft::detail
