// A CUDA driver and a cuBLAS on the host's memory, which refuse a call without a current context. They run no kernel.
#include <cublas_v2.h>
#include <cuda.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

thread_local int contexts = 0;
int object = 0;

CUresult in_context() { return contexts > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT; }

template <class Handle> CUresult make(Handle* handle) {
  *handle = reinterpret_cast<Handle>(&object);
  return in_context();
}

template <class T> CUresult give(T* result, T value) {
  *result = value;
  return CUDA_SUCCESS;
}

/// Matrices are stored by columns.
template <class T>
cublasStatus_t gemm(cublasOperation_t form_a, cublasOperation_t form_b, long m, long n, long k, const T* alpha,
                    const T* a, long lda, long long stride_a, const T* b, long ldb, long long stride_b, const T* beta,
                    T* c, long ldc, long long stride_c, long batch) {
  const bool plain_a = form_a == CUBLAS_OP_N, plain_b = form_b == CUBLAS_OP_N;
  if (contexts == 0 || lda < (plain_a ? m : k) || ldb < (plain_b ? k : n) || ldc < m)
    return CUBLAS_STATUS_INVALID_VALUE;
  for (long at = 0; at < batch * n * m; ++at) {
    const long i = at % m, j = at / m % n, matrix = at / m / n;
    T sum = 0;
    for (long l = 0; l < k; ++l)
      sum += a[matrix * stride_a + (plain_a ? i + l * lda : l + i * lda)] *
             b[matrix * stride_b + (plain_b ? l + j * ldb : j + l * ldb)];
    T& result = c[matrix * stride_c + i + j * ldc];
    result = *alpha * sum + (*beta == 0 ? 0 : *beta * result);
  }
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
// NVRTC asks a driver for this, to share its cache.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuGetErrorString(CUresult, const char** text) {
  return give<const char*>(text, "the stand-in runs no kernel");
}
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::strncpy(name, "stand-in", static_cast<std::size_t>(size));
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  if (which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return give(value, 132);
  return give(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return give(bytes, std::size_t{1} << 30U); }

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, reinterpret_cast<CUcontext>(&object));
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { return give(&contexts, contexts + 1); }
CUresult cuCtxPopCurrent(CUcontext*) { return give(&contexts, contexts - 1); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return make(stream); }
CUresult cuStreamDestroy(CUstream) { return in_context(); }
CUresult cuStreamSynchronize(CUstream) { return in_context(); }

CUresult cuMemAllocHost(void** memory, std::size_t bytes) {
  *memory = std::malloc(bytes);
  return *memory == nullptr ? CUDA_ERROR_OUT_OF_MEMORY : in_context();
}
CUresult cuMemFreeHost(void* memory) {
  std::free(memory);
  return in_context();
}
CUresult cuMemAlloc(CUdeviceptr* buffer, std::size_t bytes) {
  void* memory = nullptr;
  const CUresult result = cuMemAllocHost(&memory, bytes);
  *buffer = std::bit_cast<CUdeviceptr>(memory);
  return result;
}
CUresult cuMemFree(CUdeviceptr buffer) { return cuMemFreeHost(std::bit_cast<void*>(buffer)); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t bytes, CUstream) {
  std::memcpy(std::bit_cast<void*>(to), from, bytes);
  return in_context();
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t bytes, CUstream) {
  std::memcpy(to, std::bit_cast<void*>(from), bytes);
  return in_context();
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return std::string_view(static_cast<const char*>(image)).starts_with("\177ELF") ? make(module)
                                                                                  : CUDA_ERROR_INVALID_IMAGE;
}
CUresult cuModuleUnload(CUmodule) { return in_context(); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char*) { return make(function); }
CUresult cuLaunchKernel(CUfunction, unsigned groups, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                        CUstream stream, void** arguments, void**) {
  const bool is_valid = contexts > 0 && groups > 0 && threads == 256 && stream != nullptr && arguments != nullptr;
  return is_valid ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_INVALID_VALUE;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return make(handle) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}
cublasStatus_t cublasDestroy(cublasHandle_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t, cublasOperation_t form_a, cublasOperation_t form_b, int m,
                                         int n, int k, const float* alpha, const float* a, int lda, long long stride_a,
                                         const float* b, int ldb, long long stride_b, const float* beta, float* c,
                                         int ldc, long long stride_c, int batch) {
  return gemm(form_a, form_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch);
}
cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t, cublasOperation_t form_a, cublasOperation_t form_b, int m,
                                         int n, int k, const double* alpha, const double* a, int lda,
                                         long long stride_a, const double* b, int ldb, long long stride_b,
                                         const double* beta, double* c, int ldc, long long stride_c, int batch) {
  return gemm(form_a, form_b, m, n, k, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch);
}
// NOLINTEND(readability-identifier-naming)
