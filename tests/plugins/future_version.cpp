#include <weft/plugin/abi.h>

extern "C" [[gnu::visibility("default")]] const WeftLibrary* weft_op_library() {
  static const WeftLibrary library{WEFT_PLUGIN_VERSION + 1, nullptr, 0};
  return &library;
}
