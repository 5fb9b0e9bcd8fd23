#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "weft/io/encoding/wire.hpp"
#include "weft/io/file.hpp"

// A protocol buffer that is read from its file field by field, so that a model's weights can go straight to their
// place:
//
//   for (const FileField& field : WireFile(path, limits)) {
//     if (field.number == 1) name = field.read().bytes();
//     if (field.number == 2) field.file().read_at(field.offset, weights, field.size);
//   }
namespace weft::detail {

class FileField;

/// The fields of a message in a file, as a range. Copies share the open file and one buffer.
class WireFile {
 public:
  class Iterator;

  WireFile(const std::string& path, const io::Limits& limits)
      : window_(std::make_shared<Window>(Window{InputFile(path), limits})), end_(window_->file.size()) {}

  Iterator begin() const;
  std::default_sentinel_t end() const { return {}; }

  const InputFile& file() const { return window_->file; }

 private:
  friend FileField;

  /// The part of the file that was read last.
  struct Window {
    std::string_view view(std::uint64_t offset, std::uint64_t count) {
      constexpr std::uint64_t least_bytes = 4096;  // Each weight that is skipped wastes up to this much.
      if (offset < start || offset + count > start + bytes.size()) {
        bytes = file.read_at(offset, std::max(count, std::min(least_bytes, file.size() - offset)));
        start = offset;
      }
      return std::string_view(bytes).substr(offset - start, count);
    }

    InputFile file;
    io::Limits limits;
    std::uint64_t start = 0;
    std::string bytes{};
  };

  std::shared_ptr<Window> window_;
  std::uint64_t begin_ = 0, end_;
  int depth_ = 1;
};

class FileField {
 public:
  /// The field in memory. It lasts until the next field of this file is found or read.
  WireField read() const {
    WireFile::Window& window = *parent_.window_;
    check_limit("the size of a field", size, window.limits.record_bytes, "record_bytes");
    io::Limits limits = window.limits;
    limits.nesting -= parent_.depth_ - 1;
    return *WireMessage(window.view(start_, offset + size - start_), limits, start_).begin();
  }

  WireFile message() const {
    if (type != WireType::delimited) ByteReader({}, offset).refuse("field ", number, " has the wrong wire type");
    WireFile inner = parent_;
    inner.begin_ = offset;
    inner.end_ = offset + size;
    check_limit("the depth of a message", ++inner.depth_, inner.window_->limits.nesting, "nesting");
    return inner;
  }

  const InputFile& file() const { return parent_.file(); }

  /// 0 after the last field.
  std::uint32_t number = 0;
  WireType type = WireType::varint;
  /// Where the value lies in the file.
  std::uint64_t offset, size = 0;

 private:
  friend WireFile::Iterator;

  explicit FileField(WireFile parent) : offset(parent.begin_), parent_(std::move(parent)) {}

  void advance() {
    constexpr std::uint64_t longest_header = 20;  // two varints
    number = 0;
    start_ = offset + size;
    if (start_ == parent_.end_) return;
    ByteReader reader(parent_.window_->view(start_, std::min(longest_header, parent_.end_ - start_)), start_);
    const FieldHeader header(reader);
    offset = reader.offset();
    if (header.size > parent_.end_ - offset)
      reader.refuse("the data is cut short: ", header.size, " bytes are needed and ", parent_.end_ - offset, " left");
    number = header.number;
    type = header.type;
    size = header.size;
  }

  WireFile parent_;
  std::uint64_t start_ = 0;
};

class WireFile::Iterator {
 public:
  explicit Iterator(const WireFile& message) : field_(message) { field_.advance(); }

  const FileField& operator*() const { return field_; }
  bool operator==(std::default_sentinel_t) const { return field_.number == 0; }

  Iterator& operator++() {
    field_.advance();
    return *this;
  }

 private:
  FileField field_;
};

inline WireFile::Iterator WireFile::begin() const { return Iterator(*this); }

}  // namespace weft::detail
