#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/system/shared_library.hpp"

// The part of OpenCL 1.2 that weft calls. Every handle is a `void*`.
namespace weft::detail::gpu::cl {

using Status = std::int32_t;
using Count = std::uint32_t;
using Bits = std::uint64_t;
using Size = std::size_t;

inline constexpr Status allocation_failure = -4, out_of_resources = -5, out_of_host_memory = -6,
                        invalid_buffer_size = -61, platform_not_found = -1001;
inline constexpr Bits type_cpu = 2, type_gpu = 4, read_write = 1, correctly_rounded_divide_sqrt = 128;
inline constexpr Count max_work_group_size = 0x1004, single_fp_config = 0x101B, global_mem_size = 0x101F,
                       device_name = 0x102B, driver_version = 0x102D, device_version = 0x102F,
                       double_fp_config = 0x1032, binary_sizes = 0x1165, binaries = 0x1166, build_log = 0x1183;

struct Api {
#if defined(_WIN32)
  SharedLibrary library{"OpenCL.dll"};
#elif defined(__APPLE__)
  SharedLibrary library{"/System/Library/Frameworks/OpenCL.framework/OpenCL"};
#else
  SharedLibrary library{"libOpenCL.so.1", "libOpenCL.so"};
#endif

  Imported<Status(Count, void**, Count*)> platforms{library, "clGetPlatformIDs"};
  Imported<Status(void*, Bits, Count, void**, Count*)> devices{library, "clGetDeviceIDs"};
  Imported<Status(void*, Count, Size, void*, Size*)> device_info{library, "clGetDeviceInfo"};

  Imported<void*(const std::intptr_t*, Count, void* const*, void*, void*, Status*)> create_context{library,
                                                                                                   "clCreateContext"};
  Imported<Status(void*)> release_context{library, "clReleaseContext"};
  Imported<void*(void*, void*, Bits, Status*)> create_queue{library, "clCreateCommandQueue"};
  Imported<Status(void*)> release_queue{library, "clReleaseCommandQueue"};
  Imported<Status(void*)> finish{library, "clFinish"};

  Imported<void*(void*, Bits, Size, void*, Status*)> create_buffer{library, "clCreateBuffer"};
  Imported<Status(void*)> release_buffer{library, "clReleaseMemObject"};
  Imported<Status(void*, void*, Count, Size, Size, const void*, Count, void* const*, void**)> write{
      library, "clEnqueueWriteBuffer"};
  Imported<Status(void*, void*, Count, Size, Size, void*, Count, void* const*, void**)> read{library,
                                                                                             "clEnqueueReadBuffer"};

  Imported<void*(void*, Count, const char**, const Size*, Status*)> program_from_source{library,
                                                                                        "clCreateProgramWithSource"};
  Imported<void*(void*, Count, void* const*, const Size*, const unsigned char**, Status*, Status*)> program_from_binary{
      library, "clCreateProgramWithBinary"};
  Imported<Status(void*, Count, void* const*, const char*, void*, void*)> build{library, "clBuildProgram"};
  Imported<Status(void*, Count, Size, void*, Size*)> program_info{library, "clGetProgramInfo"};
  Imported<Status(void*, void*, Count, Size, void*, Size*)> build_info{library, "clGetProgramBuildInfo"};
  Imported<Status(void*)> release_program{library, "clReleaseProgram"};

  Imported<void*(void*, const char*, Status*)> create_kernel{library, "clCreateKernel"};
  Imported<Status(void*)> release_kernel{library, "clReleaseKernel"};
  Imported<Status(void*, Count, Size, const void*)> set_argument{library, "clSetKernelArg"};
  Imported<Status(void*, void*, Count, const Size*, const Size*, const Size*, Count, void* const*, void**)> launch{
      library, "clEnqueueNDRangeKernel"};
};

}  // namespace weft::detail::gpu::cl
