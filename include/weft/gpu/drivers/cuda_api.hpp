#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/system/shared_library.hpp"

// The parts of CUDA's driver API, NVRTC and cuBLAS that weft calls. Every handle is a `void*`, and every enum an `int`.
namespace weft::detail::gpu::cu {

using Pointer = std::uint64_t;
using Size = std::size_t;
using Stride = std::int64_t;

inline constexpr int out_of_memory = 2, processor_count = 16, capability_major = 75, capability_minor = 76,
                     blas_alloc_failed = 3;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr int not_transposed = 0, transposed = 1;

struct Api {
  SharedLibrary library{is_windows ? "nvcuda.dll" : "libcuda.so.1"};

  Imported<int(unsigned)> init{library, "cuInit"};
  Imported<int(int, const char**)> error_string{library, "cuGetErrorString"};
  Imported<int(int*)> device_count{library, "cuDeviceGetCount"};
  Imported<int(int*, int)> device{library, "cuDeviceGet"};
  Imported<int(char*, int, int)> device_name{library, "cuDeviceGetName"};
  Imported<int(int*, int, int)> attribute{library, "cuDeviceGetAttribute"};
  Imported<int(Size*, int)> total_memory{library, "cuDeviceTotalMem_v2"};

  Imported<int(void**, int)> retain_context{library, "cuDevicePrimaryCtxRetain"};
  Imported<int(int)> release_context{library, "cuDevicePrimaryCtxRelease_v2"};
  Imported<int(void*)> push_context{library, "cuCtxPushCurrent_v2"};
  Imported<int(void**)> pop_context{library, "cuCtxPopCurrent_v2"};
  Imported<int(void**, unsigned)> create_stream{library, "cuStreamCreate"};
  Imported<int(void*)> destroy_stream{library, "cuStreamDestroy_v2"};
  Imported<int(void*)> synchronize{library, "cuStreamSynchronize"};

  Imported<int(Pointer*, Size)> allocate{library, "cuMemAlloc_v2"};
  Imported<int(Pointer)> free{library, "cuMemFree_v2"};
  Imported<int(void**, Size)> allocate_pinned{library, "cuMemAllocHost_v2"};
  Imported<int(void*)> free_pinned{library, "cuMemFreeHost"};
  Imported<int(Pointer, const void*, Size, void*)> upload{library, "cuMemcpyHtoDAsync_v2"};
  Imported<int(void*, Pointer, Size, void*)> download{library, "cuMemcpyDtoHAsync_v2"};

  Imported<int(void**, const void*)> load_module{library, "cuModuleLoadData"};
  Imported<int(void*)> unload_module{library, "cuModuleUnload"};
  Imported<int(void**, void*, const char*)> function{library, "cuModuleGetFunction"};
  Imported<int(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, void**, void**)>
      launch{library, "cuLaunchKernel"};
};

struct NvrtcApi {
#ifdef _WIN32
  SharedLibrary library{"nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"};
#else
  SharedLibrary library{"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"};
#endif

  Imported<int(int*, int*)> version{library, "nvrtcVersion"};
  Imported<int(int*)> architecture_count{library, "nvrtcGetNumSupportedArchs"};
  Imported<int(int*)> architectures{library, "nvrtcGetSupportedArchs"};
  Imported<int(void**, const char*, const char*, int, const char* const*, const char* const*)> create{
      library, "nvrtcCreateProgram"};
  Imported<int(void**)> destroy{library, "nvrtcDestroyProgram"};
  Imported<int(void*, int, const char* const*)> compile{library, "nvrtcCompileProgram"};
  Imported<int(void*, Size*)> log_size{library, "nvrtcGetProgramLogSize"};
  Imported<int(void*, char*)> log{library, "nvrtcGetProgramLog"};
  Imported<int(void*, Size*)> cubin_size{library, "nvrtcGetCUBINSize"};
  Imported<int(void*, char*)> cubin{library, "nvrtcGetCUBIN"};
  Imported<int(void*, Size*)> ptx_size{library, "nvrtcGetPTXSize"};
  Imported<int(void*, char*)> ptx{library, "nvrtcGetPTX"};
};

struct BlasApi {
  template <class T>
  using Gemm = int(void*, int, int, int, int, int, const T*, const T*, int, Stride, const T*, int, Stride, const T*, T*,
                   int, Stride, int);

#ifdef _WIN32
  SharedLibrary library{"cublas64_13.dll", "cublas64_12.dll", "cublas64_11.dll"};
#else
  SharedLibrary library{"libcublas.so", "libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
#endif

  Imported<int(void**)> create{library, "cublasCreate_v2"};
  Imported<int(void*)> destroy{library, "cublasDestroy_v2"};
  Imported<int(void*, void*)> set_stream{library, "cublasSetStream_v2"};
  Imported<Gemm<float>> gemm_of_floats{library, "cublasSgemmStridedBatched"};
  Imported<Gemm<double>> gemm_of_doubles{library, "cublasDgemmStridedBatched"};
};

}  // namespace weft::detail::gpu::cu
