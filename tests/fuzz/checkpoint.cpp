// The files of a checkpoint.
#include <weft/io/checkpoint_reader.hpp>
#include <weft/io/checkpoint_state.hpp>

#include <cstdlib>

#include "harness.hpp"

namespace {

/// An index of one block, with checksums that a fuzzer would never find.
std::string table_of(std::string_view block, bool is_snappy) {
  weft::detail::TableWriter writer;
  writer.add_block("last", block, is_snappy);
  return writer.finish();
}

/// A byte that picks how the index is given, the data's size in 2 bytes, the data, and the index.
void tensors(std::string_view bytes) {
  weft::detail::ByteReader input(bytes);
  const int form = input.fixed<std::uint8_t>() % 3;
  fuzz::on_disk(input.take(input.fixed<std::uint16_t>()), ".data-00000-of-00001");
  const std::string index = fuzz::on_disk(form == 0 ? input.rest() : table_of(input.rest(), form == 2), ".index");
  const weft::train::CheckpointReader reader(index.substr(0, index.rfind('.')), fuzz::limits);
  for (const auto& [name, shape] : reader.get_variable_to_shape_map()) {
    if (reader.get_tensor(name).shape() != shape) std::abort();
  }
}

/// The file `checkpoint`, whose paths must survive being written again and stay in their folder.
void state(std::string_view bytes) {
  using namespace weft::detail;
  const std::string latest = StateParser(bytes).parse().model_checkpoint_path;
  if (StateParser(state_text({latest, {}})).parse().model_checkpoint_path != latest) std::abort();
  weft::train::CheckpointState resolved{latest};
  resolve_paths(".", resolved);
  const std::string path = resolved.model_checkpoint_path + '/';
  if (!path.starts_with("./") || path.find("/../") != std::string::npos) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {tensors, state});
}
