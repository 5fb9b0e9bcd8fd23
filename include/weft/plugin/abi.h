// The C interface between a program and an op library. Nothing else crosses, so the two may be built by different
// compilers with different flags. Any change here needs a new version.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WEFT_PLUGIN_VERSION 1
#define WEFT_PLUGIN_MAX_RANK 8

#ifdef __cplusplus
extern "C" {
#endif

/// A tensor in row-major order. While a shape is worked out it has no data, and the rank or a size may be -1.
struct WeftTensor {
  const char* name;
  /// 0 to 5: float32, float64, int32, int64, uint8, bool. In a declaration, -1 is the op's one open dtype.
  int32_t dtype;
  int32_t rank;
  int64_t sizes[WEFT_PLUGIN_MAX_RANK];
  void* data;
};

struct WeftAttribute {
  const char* name;
  /// 0 to 5: bool, integer, real, string, integers, reals. The elements are `int64_t`, `double` or `char`.
  int32_t type;
  /// In a declaration, whether the elements are a default.
  int32_t has_value;
  const void* elements;
  size_t count;
};

/// What an op declares, and with shapes, data and values filled in, what one call of it sees.
struct WeftSignature {
  const struct WeftTensor* inputs;
  size_t input_count;
  struct WeftTensor* outputs;
  size_t output_count;
  const struct WeftAttribute* attributes;
  size_t attribute_count;
};

struct WeftCall {
  struct WeftSignature arguments;
  void* host;
  /// Gives an output data for the shape that the op has written into it. Returns 0 if that failed.
  int32_t (*allocate)(void* host, size_t output);
  /// Fails the call. The kinds are, from 0: other, invalid argument, not found, already exists, failed
  /// precondition, resource exhausted, unimplemented, out of range, data loss, permission denied, cancelled.
  void (*fail)(void* host, int32_t kind, const char* message);
};

struct WeftOp {
  const char* name;
  struct WeftSignature signature;
  int32_t has_data_dependent_shapes;
  /// The name of the op in this library that computes the gradient, or null.
  const char* gradient;
  const void* self;
  /// Writes the shapes of the outputs; it may be null.
  void (*shape)(const void* self, const struct WeftCall* call);
  void (*compute)(const void* self, const struct WeftCall* call);
};

/// What a library's one exported function, `const struct WeftLibrary* weft_op_library(void)`, returns. It must stay
/// valid while the library is loaded. In every version, `version` comes first.
struct WeftLibrary {
  uint32_t version;
  const struct WeftOp* ops;
  size_t op_count;
};

#ifdef __cplusplus
}
#endif
