// A safetensors file, whose tensors then go through the layouts of PyTorch.
#include <weft/io/safetensors.hpp>
#include <weft/io/torch_layout.hpp>

#include "on_disk.hpp"

namespace {

constexpr weft::io::Limits limits{.record_bytes = 1 << 16, .decompressed_bytes = 1 << 18, .nesting = 8};

/// After a zero byte come the header, a '|', and the data.
std::string file_of(std::string_view bytes) {
  const std::size_t bar = bytes.find('|');
  if (!bytes.starts_with('\0') || bar == std::string_view::npos) return std::string(bytes);
  std::string file;
  weft::detail::append_fixed<std::uint64_t>(file, bar - 1);
  return file.append(bytes.substr(1, bar - 1)).append(bytes.substr(bar + 1));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    const weft::io::NamedArrays tensors = weft::io::read_safetensors(fuzz::on_disk(file_of(bytes)), limits);
    weft::io::TorchLayout layout;
    if (tensors.contains("f.weight")) layout.linear("f", "f", {.flattened_channels = 2});
    if (tensors.contains("c.weight")) layout.conv("c", "c");
    if (tensors.contains("l.weight_ih")) layout.lstm("l", "l", {.suffix = ""});
    if (tensors.contains("g.weight_ih")) layout.gru("g", "g", {.suffix = ""});
    layout.to_torch(layout.from_torch(tensors));
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
