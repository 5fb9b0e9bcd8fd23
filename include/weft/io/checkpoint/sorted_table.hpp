#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "weft/io/encoding/crc32c.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/io/encoding/snappy.hpp"

// LevelDB's table, which is a checkpoint's index: blocks of keys and values in order, a block that lists those, and a
// footer that points to it. A key omits the start that it shares with the one before.
namespace weft::detail {

inline constexpr std::uint64_t table_magic = 0xDB4775248B80FB57;
inline constexpr std::size_t table_footer_bytes = 48;

class TableReader {
 public:
  using Visitor = std::function<void(const std::string& key, ByteReader value)>;

  TableReader(std::string_view file, const io::Limits& limits) : file_(file), limits_(limits) {}

  /// Visits the entries in order.
  void for_each(const Visitor& visit) {
    ByteReader footer = from(file_.size() - std::min(file_.size(), table_footer_bytes));
    if (file_.size() < table_footer_bytes || from(file_.size() - 8).fixed<std::uint64_t>() != table_magic) {
      if (!format_of(file_).empty()) footer.refuse(not_a("a checkpoint's index", file_));
      footer.refuse("the file is cut short, or is not a checkpoint's index");
    }
    footer.varint();  // The block of metadata is always empty.
    footer.varint();
    std::uint64_t end = 0;
    read_block(footer, [&](const std::string& /*last_key*/, ByteReader handle) {
      if (ByteReader(handle).varint() < end) handle.refuse("two blocks overlap");
      end = read_block(handle, visit);
    });
  }

 private:
  ByteReader from(std::uint64_t offset) const {
    ByteReader reader(file_);
    reader.take(offset);
    return reader;
  }

  /// Gives the offset after the block.
  std::uint64_t read_block(ByteReader handle, const Visitor& visit) {
    const std::uint64_t offset = handle.varint(), size = handle.varint();
    ByteReader stored = from(offset);
    const ByteReader block(stored.take(size), offset);
    const auto compression = stored.fixed<std::uint8_t>();
    if (stored.fixed<std::uint32_t>() != masked(crc32c(file_.substr(offset, size + 1)))) {
      block.refuse("the block does not match its checksum");
    }
    if (compression > 1) block.refuse("the block has the unknown compression ", compression);
    const std::string expanded = compression == 1 ? snappy_decompress(block, limits_) : "";
    read_entries(compression == 1 ? ByteReader(expanded, offset) : block, visit);
    return stored.offset();
  }

  void read_entries(const ByteReader& block, const Visitor& visit) {
    // The block ends with offsets for binary search, and their count.
    const std::string_view bytes = block.rest();
    if (bytes.size() < 4) block.refuse("the block is too short");
    const std::uint64_t tail = 4 + 4 * std::uint64_t{ByteReader(bytes.substr(bytes.size() - 4)).fixed<std::uint32_t>()};
    if (tail > bytes.size()) block.refuse("the block is too short");
    std::string key;
    for (ByteReader entries(bytes.substr(0, bytes.size() - tail), block.offset()); !entries.empty();) {
      const std::uint64_t shared = entries.varint(), fresh = entries.varint(), value_size = entries.varint();
      if (shared > key.size()) entries.refuse("a key shares more than there is");
      key.resize(shared);
      key += entries.take(fresh);
      check_limit("the size of the names so far", key_bytes_ += key.size(), limits_.record_bytes, "record_bytes");
      const std::uint64_t offset = entries.offset();
      visit(key, ByteReader(entries.take(value_size), offset));
    }
  }

  std::string_view file_;
  io::Limits limits_;
  std::uint64_t key_bytes_ = 0;
};

class TableBlock {
 public:
  std::size_t size() const { return bytes_.size(); }

  void add(const std::string& key, std::string_view value) {
    if (count_++ % 16 == 0) {
      if (!bytes_.empty()) append_fixed(restarts_, static_cast<std::uint32_t>(bytes_.size()));
      last_key_.clear();
    }
    const auto shared = static_cast<std::size_t>(
        std::mismatch(key.begin(), key.end(), last_key_.begin(), last_key_.end()).first - key.begin());
    for (const std::size_t size : {shared, key.size() - shared, value.size()}) append_varint(bytes_, size);
    bytes_.append(key, shared).append(value);
    last_key_ = key;
  }

  std::string finish() const {
    std::string block = bytes_ + restarts_;
    append_fixed(block, static_cast<std::uint32_t>(restarts_.size() / 4));
    return block;
  }

 private:
  std::string bytes_, last_key_, restarts_ = std::string(4, '\0');
  std::size_t count_ = 0;
};

class TableWriter {
 public:
  static std::string write(const std::map<std::string, std::string>& entries, std::size_t block_bytes = 1 << 18) {
    TableWriter writer;
    TableBlock block;
    for (const auto& [key, value] : entries) {
      block.add(key, value);
      if (block.size() < block_bytes && key != entries.rbegin()->first) continue;
      writer.add_block(key, block.finish());
      block = {};
    }
    return writer.finish();
  }

  void add_block(const std::string& last_key, std::string_view block, bool is_snappy = false) {
    index_.add(last_key, put(block, is_snappy));
  }

  std::string finish() {
    std::string footer = put(TableBlock().finish(), false);
    footer += put(index_.finish(), false);
    footer.resize(table_footer_bytes - sizeof table_magic);
    append_fixed(footer, table_magic);
    return file_ + footer;
  }

 private:
  /// Gives the block's handle: its offset and size.
  std::string put(std::string_view block, bool is_snappy) {
    const std::size_t offset = file_.size();
    file_.append(block).push_back(static_cast<char>(is_snappy));
    append_fixed(file_, masked(crc32c(std::string_view(file_).substr(offset))));
    std::string handle;
    append_varint(handle, offset);
    append_varint(handle, block.size());
    return handle;
  }

  std::string file_;
  TableBlock index_;
};

}  // namespace weft::detail
