// The file `checkpoint`, whose paths must survive being written again and stay in their folder.
#include <weft/io/checkpoint_state.hpp>

#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    using namespace weft::detail;
    const std::string latest = StateParser(bytes).parse().model_checkpoint_path;
    if (StateParser(state_text({latest, {}})).parse().model_checkpoint_path != latest) std::abort();
    const std::string path = path_inside("run", latest) + '/';
    if (!path.starts_with("run/") || path.find("/../") != std::string::npos) std::abort();
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
