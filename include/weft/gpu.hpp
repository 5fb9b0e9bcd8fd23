// GPUs through CUDA or OpenCL. Both are loaded at run time, so a program links to neither.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/gpu/config.hpp"
#include "weft/weft.hpp"

namespace weft::gpu {

/// This machine's GPUs, for `SessionOptions::devices`: CUDA's, or else OpenCL's. If there is none, the result is empty
/// and says why. The environment variable `WEFT_GPU` may choose `cuda`, `opencl`, `opencl:cpu` or `none`.
WEFT_GPU_INLINE Devices devices();

}  // namespace weft::gpu

#ifndef WEFT_COMPILED_GPU
#include "weft/gpu.ipp"
#endif

#include "weft/system/restore_macros.hpp"
