// The CMake target weft::gpu compiles the back end once, and defines WEFT_COMPILED_GPU.
#pragma once

#ifdef WEFT_COMPILED_GPU
#define WEFT_GPU_INLINE
#else
#define WEFT_GPU_INLINE inline
#endif
