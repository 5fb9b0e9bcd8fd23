#pragma once

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/arrays/byte_source.hpp"

// As much of the zip format, with its 64-bit extension, as .npz files use. A member's name is only ever a key.
namespace weft::detail {

namespace zip {
inline constexpr std::string_view member = "PK\3\4", entry = "PK\1\2", end = "PK\5\6", end64 = "PK\6\6",
                                  locator = "PK\6\7";
inline constexpr std::uint16_t stored = 0, deflated = 8, zip64_field = 1;
inline constexpr std::uint32_t see_zip64 = 0xFFFFFFFF;
}  // namespace zip

inline std::uint32_t zip_checksum(std::string_view bytes, std::uint32_t so_far = 0) {
  return static_cast<std::uint32_t>(crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

struct ZipEntry {
  std::string name;
  std::uint16_t flags = 0, method = 0;
  std::uint32_t checksum = 0;
  std::uint64_t size = 0, packed_size = 0, offset = 0;
};

inline void expect_signature(ByteReader& reader, std::string_view signature) {
  if (!reader.rest().starts_with(signature)) reader.refuse("the archive is damaged");
  reader.take(signature.size());
}

inline ZipEntry read_zip_entry(ByteReader& reader) {
  ZipEntry entry;
  expect_signature(reader, zip::entry);
  reader.take(4);  // versions
  entry.flags = reader.fixed<std::uint16_t>();
  entry.method = reader.fixed<std::uint16_t>();
  reader.take(4);  // time
  entry.checksum = reader.fixed<std::uint32_t>();
  entry.packed_size = reader.fixed<std::uint32_t>();
  entry.size = reader.fixed<std::uint32_t>();
  const auto name = reader.fixed<std::uint16_t>(), extra = reader.fixed<std::uint16_t>(),
             comment = reader.fixed<std::uint16_t>();
  reader.take(8);  // disk and attributes
  entry.offset = reader.fixed<std::uint32_t>();
  entry.name = reader.take(name);
  for (ByteReader fields(reader.rest().substr(0, extra), reader.offset()); fields.rest().size() >= 4;) {
    const auto kind = fields.fixed<std::uint16_t>(), length = fields.fixed<std::uint16_t>();
    ByteReader field(fields.rest().substr(0, length), fields.offset());
    fields.take(length);
    for (std::uint64_t* number : {&entry.size, &entry.packed_size, &entry.offset}) {
      if (kind == zip::zip64_field && *number == zip::see_zip64) *number = field.fixed<std::uint64_t>();
    }
  }
  reader.take(extra + comment);
  return entry;
}

/// The list of members, which the end of an archive points to.
inline std::vector<ZipEntry> read_zip_directory(const InputFile& file, const io::Limits& limits) {
  constexpr std::uint64_t end_size = 22, locator_size = 20, end64_size = 56, longest_comment = 0xFFFF;
  const std::uint64_t start = file.size() - std::min(file.size(), locator_size + end_size + longest_comment);
  const std::string tail = file.read_at(start, file.size() - start);
  const std::size_t at = tail.size() < end_size ? std::string::npos : tail.rfind(zip::end, tail.size() - end_size);
  if (at == std::string::npos) {
    const std::string first = file.first_bytes();
    if (first.size() > 1 && !first.starts_with("PK"))
      fail<DataLossError>("at offset 0: ", not_a("a zip archive", first));
    fail<DataLossError>("at offset ", file.size(), ": the archive is cut short");
  }
  ByteReader end(std::string_view(tail).substr(at + 10));
  std::uint64_t count = end.fixed<std::uint16_t>(), size = end.fixed<std::uint32_t>(),
                offset = end.fixed<std::uint32_t>();
  if (at >= locator_size && tail.compare(at - locator_size, 4, zip::locator) == 0) {
    const auto place = ByteReader(std::string_view(tail).substr(at - 12)).fixed<std::uint64_t>();
    const std::string record = file.read_at(place, end64_size);
    ByteReader end64(record, place);
    expect_signature(end64, zip::end64);
    end64.take(28);
    for (std::uint64_t* number : {&count, &size, &offset}) *number = end64.fixed<std::uint64_t>();
  }
  check_limit("the size of the archive's directory", size, limits.record_bytes, "record_bytes");
  const std::string directory = file.read_at(offset, size);
  ByteReader reader(directory, offset);
  std::vector<ZipEntry> entries;
  while (!reader.empty()) entries.push_back(read_zip_entry(reader));
  if (entries.size() != count) reader.refuse("the archive lists ", entries.size(), " of its ", count, " members");
  return entries;
}

/// One member's bytes, piece by piece. Its checksum is checked at its end.
class ZipMember {
 public:
  ZipMember(const InputFile& file, const ZipEntry& entry) : file_(file), entry_(entry), left_(entry.packed_size) {
    if ((entry.flags & 1U) != 0 || (entry.method != zip::stored && entry.method != zip::deflated))
      fail<UnimplementedError>("it is encrypted, or compressed otherwise than by deflate");
    const std::string header = file.read_at(entry.offset, 30 + entry.name.size());
    ByteReader reader(header, entry.offset);
    expect_signature(reader, zip::member);
    reader.take(22);
    const auto name = reader.fixed<std::uint16_t>(), extra = reader.fixed<std::uint16_t>();
    // No checksum covers a name, but it is stored twice.
    if (name != entry.name.size() || reader.rest() != entry.name) reader.refuse("the member's name is damaged");
    next_ = reader.offset() + name + extra;
    file.require(next_, left_);
    if (entry.method == zip::deflated) inflater_.emplace(io::Compression::deflate);
  }

  ByteSource source(const io::Limits& limits) {
    const std::uint64_t most = std::min(entry_.size, entry_.packed_size * (inflater_ ? best_deflate_ratio : 1));
    return {[this](std::string& out, std::size_t count) { return read(out, count); }, most, inflater_.has_value(),
            limits};
  }

 private:
  bool read(std::string& out, std::size_t count) {
    for (; count > ready_.size(); ready_ = next_block()) {
      out += ready_;
      count -= ready_.size();
      if (is_done_) return false;
    }
    out += ready_.substr(0, count);
    ready_.remove_prefix(count);
    return true;
  }

  std::string_view next_block() {
    std::string_view block = inflater_ ? inflate_block() : read_block();
    is_done_ = block.empty();
    if (!is_done_) checksum_ = zip_checksum(block, checksum_);
    if (is_done_ && checksum_ != entry_.checksum)
      fail<DataLossError>("at offset ", entry_.offset, ": the member's checksum is wrong");
    return block;
  }

  std::string_view read_block() {
    raw_block_ = file_.read_at(next_, std::min<std::uint64_t>(left_, file_block_bytes));
    next_ += raw_block_.size();
    left_ -= raw_block_.size();
    return raw_block_;
  }

  std::string_view inflate_block() {
    block_.resize(file_block_bytes);
    do {
      if (const std::size_t got = inflater_->expand(raw_, block_)) return {block_.data(), got};
      raw_ = read_block();
    } while (!raw_.empty());
    inflater_->finish();
    return {};
  }

  const InputFile& file_;
  const ZipEntry& entry_;
  std::uint64_t next_ = 0, left_;
  std::uint32_t checksum_ = 0;
  bool is_done_ = false;
  std::optional<Inflater> inflater_;
  std::string raw_block_, block_;
  std::string_view raw_, ready_;
};

}  // namespace weft::detail
