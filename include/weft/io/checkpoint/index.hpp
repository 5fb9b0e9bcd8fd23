#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/io/arrays/stored_tensor.hpp"
#include "weft/io/checkpoint/sorted_table.hpp"
#include "weft/io/encoding/wire.hpp"

// TensorFlow's V2 checkpoint is PREFIX.index, which says where each tensor lies, and PREFIX.data-SHARD-of-SHARDS.
namespace weft::detail {

inline std::string index_path(const std::string& prefix) { return prefix + ".index"; }

inline std::string shard_path(const std::string& prefix, std::int64_t shard, std::int64_t shards) {
  const auto padded = [](std::int64_t number) {
    const std::string digits = concat(number);
    return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
  };
  return concat(prefix, ".data-", padded(shard), "-of-", padded(shards));
}

/// The tensor in which a checkpoint holds the state of random ops and iterators.
inline constexpr const char* resume_key = "_WEFT_RESUME_STATE";

/// One part of a partitioned variable: for each axis a start and a length, which is -1 for all of it.
using Slice = std::vector<std::pair<Dim, Dim>>;

/// The key under which a part lies, in TensorFlow's code that keeps the order of numbers.
inline std::string slice_key(const std::string& name, const Slice& slice) {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xFF') key += static_cast<char>(~c);
  }
  key.append("\0\1", 2);
  key += slice.empty() ? std::string(1, '\0') : std::string{'\1', static_cast<char>(slice.size())};
  for (const auto& [start, length] : slice) {
    for (const Dim number : {start, length}) {
      // Big-endian, after as many 1 bits as there are bytes. Only -1 is negative, and no size needs nine bytes.
      const int bytes = std::min(static_cast<int>(std::bit_width<std::uint64_t>(std::max<Dim>(number, 0))) / 7 + 1, 8);
      const std::uint64_t code = static_cast<std::uint64_t>(number) ^ ~std::uint64_t{0} << 7 * bytes;
      for (int byte = bytes; byte-- > 0;) key += static_cast<char>(code >> 8 * byte);
    }
  }
  return key;
}

/// TensorFlow's BundleEntryProto.
struct CheckpointEntry : StoredTensor {
  static CheckpointEntry parse(const ByteReader& bytes, const io::Limits& limits) {
    CheckpointEntry entry;
    entry.checksum = 0;
    std::int64_t number = 0;
    for (const WireField& field : WireMessage(bytes.rest(), limits, bytes.offset())) {
      if (field.number == 1) number = field.integer();
      if (field.number == 2) entry.shape = stored_shape(parse_sizes(field.message()), bytes);
      if (field.number == 3) entry.shard = field.integer();
      if (field.number == 4) entry.offset = field.value<std::uint64_t>();
      if (field.number == 5) entry.size = field.value<std::uint64_t>();
      if (field.number == 6) entry.checksum = field.fixed32();
      if (field.number == 7) entry.slices.push_back(parse_slice(field.message()));
    }
    entry.type = find_stored_type(&StoredType::number, number);
    entry.type_name = entry.type != nullptr ? std::string(entry.type->name) : concat("dtype ", number);
    return entry;
  }

  /// For a whole tensor in the first shard.
  std::string serialize() const {
    WireWriter sizes;
    for (const Dim dim : shape) sizes.add(2, WireWriter().add(1, dim));
    return WireWriter()
        .add(1, type->number)
        .add(2, sizes)
        .add(4, offset)
        .add(5, size)
        .add_fixed32(6, *checksum)
        .bytes();
  }

  std::int64_t shard = 0;
  std::vector<Slice> slices{};

 private:
  static std::vector<Dim> parse_sizes(const WireMessage& shape) {
    std::vector<Dim> sizes;
    for (const WireField& axis : shape) {
      if (axis.number != 2) continue;
      sizes.push_back(0);
      for (const WireField& field : axis.message()) {
        if (field.number == 1) sizes.back() = field.integer();
      }
    }
    return sizes;
  }

  static Slice parse_slice(const WireMessage& message) {
    Slice slice;
    for (const WireField& extent : message) {
      if (extent.number != 1) continue;
      slice.emplace_back(0, -1);
      for (const WireField& field : extent.message()) {
        if (field.number == 1) slice.back().first = field.integer();
        if (field.number == 2) slice.back().second = field.integer();
      }
    }
    return slice;
  }
};

struct CheckpointIndex {
  static constexpr std::int64_t version = 1;

  static CheckpointIndex read(const InputFile& file, const io::Limits& limits) {
    const std::string bytes = file.read_whole(limits);
    return with_place(file.path(), [&] { return parse(bytes, limits); });
  }

  static CheckpointIndex parse(std::string_view bytes, const io::Limits& limits) {
    CheckpointIndex index;
    io::Limits left = limits;
    TableReader(bytes, limits).for_each([&](const std::string& key, const ByteReader& value) {
      take_memory("the index", sizeof(CheckpointEntry) + key.size(), left);  // A key is stored without its prefix.
      if (key.empty()) return index.parse_header(value, limits);
      const auto [entry, is_new] = index.entries.emplace(key, CheckpointEntry::parse(value, limits));
      if (!is_new) value.refuse("tensor '", key, "' is listed twice");
      if (entry->second.shard < 0 || entry->second.shard >= index.shards) {
        value.refuse("tensor '", key, "' is in shard ", entry->second.shard, " of ", index.shards);
      }
    });
    if (index.shards < 1) ByteReader(bytes).refuse("the index has no header");
    return index;
  }

  std::string serialize() const {
    std::map<std::string, std::string> table;
    table[""] = WireWriter().add(1, shards).add(3, WireWriter().add(1, version)).bytes();
    for (const auto& [name, entry] : entries) table[name] = entry.serialize();
    return TableWriter::write(table);
  }

  std::int64_t shards = 0;
  std::map<std::string, CheckpointEntry> entries{};

 private:
  void parse_header(const ByteReader& bytes, const io::Limits& limits) {
    for (const WireField& field : WireMessage(bytes.rest(), limits, bytes.offset())) {
      if (field.number == 1) shards = field.integer();
      if (field.number == 2 && field.integer() != 0) fail<UnimplementedError>("the checkpoint is big-endian");
      if (field.number != 3) continue;
      for (const WireField& needs : field.message()) {
        if (needs.number == 2 && needs.integer() > version) {
          fail<UnimplementedError>("the checkpoint needs a reader of version ", needs.integer(), ", not ", version);
        }
      }
    }
  }
};

}  // namespace weft::detail
