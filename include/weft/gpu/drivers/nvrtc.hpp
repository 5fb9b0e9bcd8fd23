#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "weft/gpu/drivers/cuda_api.hpp"

namespace weft::detail::gpu {

/// Compiles kernels for one model of GPU, and needs none to be there.
class Nvrtc {
 public:
  /// `capability` is 90 for compute capability 9.0. A GPU that is newer than NVRTC gets PTX, which its driver compiles.
  explicit Nvrtc(int capability) {
    int count = 0;
    call(api_.architecture_count, &count);
    std::vector<int> known(static_cast<std::size_t>(count));
    call(api_.architectures, known.data());
    std::erase_if(known, [capability](int architecture) { return architecture > capability; });
    if (known.empty()) fail<NotFoundError>("this NVRTC is too new for compute capability ", capability / 10.0);
    const int nearest = std::ranges::max(known);
    is_native_ = nearest == capability;
    architecture_ = concat("--gpu-architecture=", is_native_ ? "sm_" : "compute_", nearest);
  }

  /// All besides the source that a binary depends on.
  std::string identity() const {
    int major = 0, minor = 0;
    call(api_.version, &major, &minor);
    return concat("NVRTC ", major, ".", minor, ", ", comma_separated(options()), "\n", dialect);
  }

  std::string compile(const std::string& source) const {
    void* program = nullptr;
    call(api_.create, &program, (dialect + source).c_str(), "weft_kernel.cu", 0, nullptr, nullptr);
    const std::unique_ptr<void*, int (*)(void**)> owner(&program, api_.destroy.address);
    const auto result = [program](const auto& size_of, const auto& get) {
      std::size_t size = 0;
      call(size_of, program, &size);
      std::string bytes(size, '\0');
      call(get, program, bytes.data());
      return bytes;
    };
    const auto flags = options();
    if (api_.compile(program, static_cast<int>(flags.size()), flags.data()) != 0)
      fail<DeviceError>("NVRTC cannot compile a kernel: ", result(api_.log_size, api_.log).c_str());
    return is_native_ ? result(api_.cubin_size, api_.cubin) : result(api_.ptx_size, api_.ptx);
  }

 private:
  static constexpr const char* dialect = R"(#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP, 2)
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define LOCAL
#define ALIGNED(bytes) __align__(bytes)
#define GROUP_ID ((Index)blockIdx.x)
#define LOCAL_ID ((Index)threadIdx.x)
#define BARRIER() __syncthreads()
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
typedef long long i64;
typedef unsigned long long u64;
)";

  /// A run on the CPU flushes denormals too.
  std::array<const char*, 2> options() const { return {architecture_.c_str(), "--ftz=true"}; }

  template <class Function, class... Arguments> static void call(const Function& function, Arguments... arguments) {
    if (const int status = function(arguments...); status != 0)
      fail<DeviceError>(function.name, " failed with NVRTC's error ", status);
  }

  cu::NvrtcApi api_;
  std::string architecture_;
  bool is_native_ = false;
};

}  // namespace weft::detail::gpu
