// Files of arrays: IDX, .npy, .npz and safetensors.
#include <weft/io/idx.hpp>
#include <weft/io/npy.hpp>
#include <weft/io/npz.hpp>
#include <weft/io/safetensors.hpp>
#include <weft/io/torch_layout.hpp>

#include "harness.hpp"

namespace {

void idx(std::string_view bytes) {
  const std::string path = fuzz::on_disk(bytes);
  weft::io::read_idx(path, {.limits = fuzz::limits});
  weft::io::read_idx<int>(path, {.limits = fuzz::limits});
}

void npy(std::string_view bytes) {
  const std::string path = fuzz::on_disk(bytes);
  weft::io::read_npy(path, {.limits = fuzz::limits});
  weft::io::read_npy<std::int64_t>(path, {.limits = fuzz::limits});
}

void npz(std::string_view bytes) { weft::io::read_npz(fuzz::on_disk(bytes), {.limits = fuzz::limits}); }

/// After a zero byte come the header, a '|', and the data.
std::string safetensors_file(std::string_view bytes) {
  const std::size_t bar = bytes.find('|');
  if (!bytes.starts_with('\0') || bar == std::string_view::npos) return std::string(bytes);
  std::string file;
  weft::detail::append_fixed<std::uint64_t>(file, bar - 1);
  return file.append(bytes.substr(1, bar - 1)).append(bytes.substr(bar + 1));
}

/// The tensors then go through the layouts of PyTorch.
void safetensors(std::string_view bytes) {
  const weft::io::NamedArrays tensors =
      weft::io::read_safetensors(fuzz::on_disk(safetensors_file(bytes)), fuzz::limits);
  weft::io::TorchLayout layout;
  if (tensors.contains("f.weight")) layout.linear("f", "f", {.flattened_channels = 2});
  if (tensors.contains("c.weight")) layout.conv("c", "c");
  if (tensors.contains("l.weight_ih")) layout.lstm("l", "l", {.suffix = ""});
  if (tensors.contains("g.weight_ih")) layout.gru("g", "g", {.suffix = ""});
  layout.to_torch(layout.from_torch(tensors));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {idx, npy, npz, safetensors});
}
