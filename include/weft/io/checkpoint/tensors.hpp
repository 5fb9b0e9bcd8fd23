#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/arrays/stored_tensor.hpp"

// The bytes of a tensor in a checkpoint's data file. Numbers lie as in memory. Strings are their lengths as varints, a
// checksum of those, and then their bytes.
namespace weft::detail {

/// The checksum of a tensor of strings so far, which has each length in 4 bytes if it fits.
inline std::uint32_t add_length_to_checksum(std::uint64_t length, std::uint32_t before) {
  return crc32c(view_of(std::span(&length, 1)).substr(0, length >> 32 == 0 ? 4 : 8), before);
}

/// Writes strings of these `lengths`, whose bytes are the `pieces` in a row.
inline StoredTensor write_strings(const Shape& shape, const std::vector<std::uint64_t>& lengths,
                                  std::span<const std::string> pieces, AtomicFile& file) {
  std::string head;
  std::uint32_t checksum = 0;
  for (const std::uint64_t length : lengths) {
    append_varint(head, length);
    checksum = add_length_to_checksum(length, checksum);
  }
  append_fixed(head, masked(checksum));
  checksum = crc32c(std::string_view(head).substr(head.size() - sizeof checksum), checksum);
  file.write(head);
  std::uint64_t size = head.size();
  for (const std::string& piece : pieces) {
    file.write(piece);
    checksum = crc32c(piece, checksum);
    size += piece.size();
  }
  return {.type = &stored_type_of(DType::string), .shape = shape, .size = size, .checksum = masked(checksum)};
}

/// Writes a scalar string that is in pieces.
inline StoredTensor write_joined_string(std::span<const std::string> pieces, AtomicFile& file) {
  std::uint64_t length = 0;
  for (const std::string& piece : pieces) length += piece.size();
  return write_strings(Shape{}, {length}, pieces, file);
}

inline StoredTensor write_tensor(const io::AnyArray& array, AtomicFile& file) {
  if (array.dtype() == DType::string) {
    std::vector<std::uint64_t> lengths;
    for (const std::string& value : array.values<std::string>()) lengths.push_back(value.size());
    return write_strings(array.shape(), lengths, array.values<std::string>(), file);
  }
  const std::string_view bytes = view_of(array.bytes());
  file.write(bytes);
  return {.type = &stored_type_of(array.dtype()),
          .shape = array.shape(),
          .size = bytes.size(),
          .checksum = masked(crc32c(bytes))};
}

/// Reads each string straight into its place. Nothing is allocated that the file does not hold.
inline io::AnyArray read_strings(const StoredTensor& tensor, const InputFile& file) {
  constexpr std::uint64_t longest_varint = 10, checksum_bytes = 4;
  file.require(tensor.offset, tensor.size);
  const std::uint64_t count = count_of(tensor.shape), end = tensor.offset + tensor.size;
  const std::string head = file.read_at(tensor.offset, std::min(tensor.size, count * longest_varint + checksum_bytes));
  ByteReader reader(head, tensor.offset);
  std::vector<std::uint64_t> lengths;
  std::uint32_t checksum = 0;
  with_place(file.path(), [&] {
    while (lengths.size() < count) checksum = add_length_to_checksum(lengths.emplace_back(reader.varint()), checksum);
    checksum = crc32c(reader.take(checksum_bytes), checksum);
  });

  io::AnyArray strings(DType::string, tensor.shape);
  std::uint64_t offset = reader.offset();
  auto length = lengths.begin();
  for (std::string& value : strings.values<std::string>()) {
    if (*length > end - offset)
      fail<DataLossError>(file.path(), ": at offset ", offset, ": the data is cut short: a string passes its end");
    value.resize(*length++);
    file.read_at(offset, value.data(), value.size());
    checksum = crc32c(value, checksum);
    offset += value.size();
  }
  tensor.verify(file, checksum);
  return strings;
}

}  // namespace weft::detail
