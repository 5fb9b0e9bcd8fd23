#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "weft/io/arrays/stored_type.hpp"
#include "weft/io/encoding/crc32c.hpp"
#include "weft/io/file.hpp"

// A tensor that lies in a checkpoint or a safetensors file.

namespace weft::detail {

/// A shape that a file states, which is unknown if it has more axes than weft's tensors.
inline Shape stored_shape(std::span<const Dim> sizes, const ByteReader& at) {
  constexpr Dim most_elements = (Dim{1} << 56) - 1;
  Dim count = 1;
  for (const Dim size : sizes) {
    if (size < 0 || size > most_elements / count)
      at.refuse("no tensor can have the shape (", comma_separated(sizes), ")");
    count *= std::max<Dim>(size, 1);
  }
  return sizes.size() > max_rank ? Shape::unknown() : Shape(sizes);
}

/// A tensor as a file describes it.
struct StoredTensor {
  /// Throws unless an AnyArray can hold it.
  void require_supported() const {
    if (type == nullptr || !type->dtype) fail<UnimplementedError>("weft cannot hold its dtype, ", type_name);
    if (!shape.has_rank()) fail<UnimplementedError>("it has more than ", max_rank, " axes");
  }

  /// Reads numbers, which are only allocated if the file has them.
  io::AnyArray read_numbers(const InputFile& file) const {
    require_in(file);
    io::AnyArray array(*type->dtype, shape);
    read_into(file, array.bytes().data());
    return array;
  }

  /// Throws unless the file has all of these numbers.
  void require_in(const InputFile& file) const {
    if (size != count_of(shape) * type->bytes) {
      fail<DataLossError>(file.path(), ": at offset ", offset, ": ", size, " bytes cannot be ", type->name,
                          " of shape ", shape);
    }
    file.require(offset, size);
  }

  /// `out` has room for the numbers in the dtype that weft reads them as.
  void read_into(const InputFile& file, std::byte* out) const {
    if (type->widener == nullptr && !checksum) return file.read_at(offset, out, size);
    std::uint32_t computed = 0;
    std::string block;
    for (std::uint64_t done = 0; done < size; done += block.size()) {
      block.resize(std::min<std::uint64_t>(size - done, file_block_bytes));
      file.read_at(offset + done, block.data(), block.size());
      if (checksum) computed = crc32c(block, computed);
      type->decode(block, out + done / type->bytes * size_of(*type->dtype));
    }
    if (checksum) verify(file, computed);
  }

  void verify(const InputFile& file, std::uint32_t computed) const {
    if (masked(computed) == checksum) return;
    fail<DataLossError>(file.path(), ": at offset ", offset, ": the data does not match its checksum");
  }

  const StoredType* type = nullptr;
  std::string type_name{};
  Shape shape{};
  std::uint64_t offset = 0, size = 0;
  std::optional<std::uint32_t> checksum{};
};

}  // namespace weft::detail
