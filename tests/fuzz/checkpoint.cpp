// A checkpoint: a byte that picks how the index is given, the data's size in 2 bytes, the data, and the index.
#include <weft/io/checkpoint_reader.hpp>

#include <cstdlib>

#include "on_disk.hpp"

namespace {

constexpr weft::io::Limits limits{.record_bytes = 1 << 16, .decompressed_bytes = 1 << 18, .nesting = 8};

/// An index of one block, with checksums that a fuzzer would never find.
std::string table_of(std::string_view block, bool is_snappy) {
  weft::detail::TableWriter writer;
  writer.add_block("last", block, is_snappy);
  return writer.finish();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    weft::detail::ByteReader input(bytes);
    const int form = input.fixed<std::uint8_t>() % 3;
    fuzz::on_disk(input.take(input.fixed<std::uint16_t>()), ".data-00000-of-00001");
    const std::string index = fuzz::on_disk(form == 0 ? input.rest() : table_of(input.rest(), form == 2), ".index");
    const weft::train::CheckpointReader reader(index.substr(0, index.rfind('.')), limits);
    for (const auto& [name, shape] : reader.get_variable_to_shape_map()) {
      if (reader.get_tensor(name).shape() != shape) std::abort();
    }
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
