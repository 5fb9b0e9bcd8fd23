// What can be checked of CUDA without a GPU. The driver and cuBLAS are those of cuda_stand_in.cpp, and NVRTC is real.
#include <cublas_v2.h>
#include <cuda.h>
#include <nvrtc.h>
#include <weft/io/file.hpp>

#include <filesystem>
#include <set>

#include "support/declarations.hpp"
#include "watched.hpp"

namespace test::cuda {

namespace cu = gpu::cu;

TEST_CASE("weft declares CUDA's driver as its header does", "[.cuda]") {
  Declarations<cu::Api> declared;
  CHECK_DECLARED(init, cuInit);
  CHECK_DECLARED(error_string, cuGetErrorString);
  CHECK_DECLARED(device_count, cuDeviceGetCount);
  CHECK_DECLARED(device, cuDeviceGet);
  CHECK_DECLARED(device_name, cuDeviceGetName);
  CHECK_DECLARED(attribute, cuDeviceGetAttribute);
  CHECK_DECLARED(total_memory, cuDeviceTotalMem);
  CHECK_DECLARED(retain_context, cuDevicePrimaryCtxRetain);
  CHECK_DECLARED(release_context, cuDevicePrimaryCtxRelease);
  CHECK_DECLARED(push_context, cuCtxPushCurrent);
  CHECK_DECLARED(pop_context, cuCtxPopCurrent);
  CHECK_DECLARED(create_stream, cuStreamCreate);
  CHECK_DECLARED(destroy_stream, cuStreamDestroy);
  CHECK_DECLARED(synchronize, cuStreamSynchronize);
  CHECK_DECLARED(allocate, cuMemAlloc);
  CHECK_DECLARED(free, cuMemFree);
  CHECK_DECLARED(allocate_pinned, cuMemAllocHost);
  CHECK_DECLARED(free_pinned, cuMemFreeHost);
  CHECK_DECLARED(upload, cuMemcpyHtoDAsync);
  CHECK_DECLARED(download, cuMemcpyDtoHAsync);
  CHECK_DECLARED(load_module, cuModuleLoadData);
  CHECK_DECLARED(unload_module, cuModuleUnload);
  CHECK_DECLARED(function, cuModuleGetFunction);
  CHECK_DECLARED(launch, cuLaunchKernel);
  CHECK(cu::processor_count == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  CHECK(std::array<int, 4>{cu::out_of_memory, cu::capability_major, cu::capability_minor, cu::stream_non_blocking} ==
        std::array<int, 4>{CUDA_ERROR_OUT_OF_MEMORY, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, CU_STREAM_NON_BLOCKING});
}

TEST_CASE("weft declares NVRTC as its header does", "[.cuda]") {
  Declarations<cu::NvrtcApi> declared;
  CHECK_DECLARED(version, nvrtcVersion);
  CHECK_DECLARED(architecture_count, nvrtcGetNumSupportedArchs);
  CHECK_DECLARED(architectures, nvrtcGetSupportedArchs);
  CHECK_DECLARED(create, nvrtcCreateProgram);
  CHECK_DECLARED(destroy, nvrtcDestroyProgram);
  CHECK_DECLARED(compile, nvrtcCompileProgram);
  CHECK_DECLARED(log_size, nvrtcGetProgramLogSize);
  CHECK_DECLARED(log, nvrtcGetProgramLog);
  CHECK_DECLARED(cubin_size, nvrtcGetCUBINSize);
  CHECK_DECLARED(cubin, nvrtcGetCUBIN);
  CHECK_DECLARED(ptx_size, nvrtcGetPTXSize);
  CHECK_DECLARED(ptx, nvrtcGetPTX);
}

TEST_CASE("weft declares cuBLAS as its header does", "[.cuda]") {
  Declarations<cu::BlasApi> declared;
  CHECK_DECLARED(create, cublasCreate);
  CHECK_DECLARED(destroy, cublasDestroy);
  CHECK_DECLARED(set_stream, cublasSetStream);
  CHECK_DECLARED(gemm_of_floats, cublasSgemmStridedBatched);
  CHECK_DECLARED(gemm_of_doubles, cublasDgemmStridedBatched);
  CHECK(std::array{cu::blas_alloc_failed, cu::not_transposed, cu::transposed} ==
        std::array<int, 3>{CUBLAS_STATUS_ALLOC_FAILED, CUBLAS_OP_N, CUBLAS_OP_T});
}

TEST_CASE_METHOD(OnGpu, "products reach cuBLAS in its layout", "[.cuda]") {
  CHECK(device.description == "CUDA: stand-in");
  tf::Session direct(graph, {.devices = tf::gpu::devices(), .default_device = "/gpu:0"});
  std::mt19937 random(1);
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      const auto a = tf::constant(uniform(random, transpose_a ? Shape{2, 4, 3} : Shape{2, 3, 4}));
      const auto b = tf::constant(uniform(random, transpose_b ? Shape{2, 5, 4} : Shape{2, 4, 5}));
      const auto product = tf::matmul(a, b, {transpose_a, transpose_b});
      CHECK(types_on_cpu(direct.explain(product)).empty());
      CHECK(near(direct.run(product), cpu.run(product), cancelling(1e-14)));
    }
  }
}

TEST_CASE_METHOD(OnGpu, "a kernel goes from NVRTC to a launch, and CUDA's errors keep their type", "[.cuda]") {
  const tf::Tensor<float> y = tf::square(tf::constant(Floats{2, 3}));
  watch.failing_allocation = 1;
  CHECK_FAILS(ResourceExhaustedError, "the device is out of memory", session.run(y));
  CHECK_FAILS(DeviceError, "cuLaunchKernel failed with CUDA's error 801: the stand-in runs no kernel", session.run(y));

  const std::string empty = "#define GROUP 256\nKERNEL weft_kernel() {}";
  CHECK(gpu::Nvrtc(90).compile(empty).starts_with("\177ELF"));
  CHECK_THAT(gpu::Nvrtc(990).compile(empty), ContainsSubstring(".entry weft_kernel"));
  CHECK_FAILS(NotFoundError, "too new for compute capability 2.1", gpu::Nvrtc(21));
  CHECK_FAILS(DeviceError, "no_such_type", gpu::Nvrtc(90).compile("no_such_type x;"));
}

TEST_CASE("every kernel that the other tests have left in the cache compiles for CUDA", "[.nvrtc]") {
  std::set<std::string> sources;
  for (const auto& file : std::filesystem::directory_iterator(gpu::KernelCache::default_folder())) {
    const std::string entry = tf::io::read_file(file.path());
    sources.emplace(entry.c_str() + entry.find("#define GROUP "));
  }
  CHECK(sources.size() > 100);
  // Only the assembler checks the size of shared memory. For other kernels PTX is enough, and takes less time.
  const gpu::Nvrtc to_machine_code(90), to_ptx(990);
  for (const std::string& source : sources) {
    INFO(source);
    CHECK_NOTHROW((source.find("SHARED") != std::string::npos ? to_machine_code : to_ptx).compile(source));
  }
}

}  // namespace test::cuda
