#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "weft/data/reader_stage.hpp"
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
    if (is_gzip(line)) fail(stream_.path(), ": this is a gzip file; set `compression`");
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

}  // namespace weft::detail
