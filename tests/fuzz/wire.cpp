// Any protocol buffer, with each field read as its number says.
#include <weft/io/wire.hpp>

namespace {

constexpr weft::io::Limits limits{.record_bytes = 1 << 16, .decompressed_bytes = 1 << 18, .nesting = 8};

void walk(const weft::detail::WireMessage& message) {
  std::vector<std::int32_t> integers;
  std::vector<double> doubles;
  for (const weft::detail::WireField& field : message) {
    if (field.number == 1) walk(field.message());
    if (field.number == 2) field.append_to(integers);
    if (field.number == 3) field.append_to(doubles);
    if (field.number == 4) field.fixed32();
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    walk(weft::detail::WireMessage(bytes, limits));
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
