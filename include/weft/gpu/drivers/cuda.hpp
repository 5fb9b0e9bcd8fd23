#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/gpu/drivers/driver.hpp"
#include "weft/gpu/drivers/nvrtc.hpp"

namespace weft::detail::gpu {

class Cuda final : public DeviceDriver {
 public:
  static std::vector<DeviceInfo> find() {
    const cu::Api api;
    int count = 0;
    check(api, api.init, 0U);
    check(api, api.device_count, &count);
    if (count == 0) fail<NotFoundError>("the driver has no GPU");
    std::vector<DeviceInfo> found;
    found.reserve(static_cast<std::size_t>(count));
    for (int ordinal = 0; ordinal < count; ++ordinal) found.push_back(describe(api, ordinal));
    return found;
  }

  Cuda(const cu::Api& api, int device, Nvrtc compiler, const std::optional<cu::BlasApi>& blas)
      : api_(api), device_(device), compiler_(std::move(compiler)), blas_api_(blas) {
    // The primary context is the one that the program's own CUDA code uses too.
    check(api_, api_.retain_context, &context_, device_);
    try {
      call(api_.create_stream, &stream_, cu::stream_non_blocking);
      if (blas_api_) call_blas(blas_api_->create, &blas_);
      if (blas_api_) call_blas(blas_api_->set_stream, blas_, stream_);
    } catch (...) {
      close();
      throw;
    }
  }
  ~Cuda() override { close(); }
  Cuda(const Cuda&) = delete;
  Cuda& operator=(const Cuda&) = delete;

  void* allocate(std::size_t bytes) override {
    cu::Pointer buffer = 0;
    call(api_.allocate, &buffer, bytes);
    return std::bit_cast<void*>(buffer);
  }
  void release(void* buffer) noexcept override { in_context(api_.free, pointer_to({buffer})); }
  void* allocate_staging(std::size_t bytes) override {
    void* memory = nullptr;
    call(api_.allocate_pinned, &memory, bytes);
    return memory;
  }
  void release_staging(void* memory) noexcept override { in_context(api_.free_pinned, memory); }

  std::string compile(const std::string& source) override { return compiler_.compile(source); }

  void* load(const std::string& binary) override {
    const std::lock_guard lock(modules_mutex_);
    modules_.reserve(modules_.size() + 1);
    void *module = nullptr, *kernel = nullptr;
    call(api_.load_module, &module, binary.c_str());
    modules_.push_back(module);
    call(api_.function, &kernel, module, "weft_kernel");
    return kernel;
  }

  void upload(Address to, const void* from, std::size_t bytes) override {
    call(api_.upload, pointer_to(to), from, bytes, stream_);
  }
  void download(void* to, Address from, std::size_t bytes) override {
    call(api_.download, to, pointer_to(from), bytes, stream_);
  }

  void launch(void* kernel, std::size_t groups, std::size_t group_size, std::span<Argument> arguments) override {
    addresses_.clear();
    for (Argument& argument : arguments) addresses_.push_back(&argument.bits);
    call(api_.launch, kernel, static_cast<unsigned>(groups), 1U, 1U, static_cast<unsigned>(group_size), 1U, 1U, 0U,
         stream_, addresses_.data(), nullptr);
  }

  void multiply(const BlasProduct& product) override {
    if (!blas_api_) fail<UnimplementedError>("cuBLAS is not installed");
    product.dtype == DType::float32 ? multiply<float>(blas_api_->gemm_of_floats, product)
                                    : multiply<double>(blas_api_->gemm_of_doubles, product);
  }

  void wait() override { call(api_.synchronize, stream_); }

 private:
  static cu::Pointer pointer_to(Address address) { return std::bit_cast<cu::Pointer>(address.buffer) + address.offset; }

  static void require_success(const cu::Api& api, int status, const char* function) {
    if (status == 0) return;
    if (status == cu::out_of_memory) fail<ResourceExhaustedError>("the device is out of memory");
    const char* cause = nullptr;
    api.error_string(status, &cause);
    fail<DeviceError>(function, " failed with CUDA's error ", status, ": ", cause != nullptr ? cause : "unknown");
  }

  template <class Function, class... Arguments>
  static void check(const cu::Api& api, const Function& function, Arguments... arguments) {
    require_success(api, function(arguments...), function.name);
  }

  static DeviceInfo describe(const cu::Api& api, int ordinal) {
    int device = 0, major = 0, minor = 0, processors = 0;
    std::array<char, 256> name{};
    std::size_t memory = 0;
    check(api, api.device, &device, ordinal);
    check(api, api.device_name, name.data(), static_cast<int>(name.size()), device);
    check(api, api.attribute, &major, cu::capability_major, device);
    check(api, api.attribute, &minor, cu::capability_minor, device);
    check(api, api.attribute, &processors, cu::processor_count, device);
    check(api, api.total_memory, &memory, device);
    const Nvrtc compiler(10 * major + minor);
    std::optional<cu::BlasApi> blas;
    try {
      blas.emplace();
    } catch (const NotFoundError&) {  // NOLINT(bugprone-empty-catch): weft's own kernel multiplies then
    }
    return {.description = concat("CUDA: ", name.data()),
            .compiler = compiler.identity(),
            .has_blas = blas.has_value(),
            .processors = static_cast<std::size_t>(processors),
            .memory_bytes = memory,
            .open = [=] { return std::make_unique<Cuda>(api, device, compiler, blas); }};
  }

  /// Any thread may call, and gets its own current context back.
  template <class Function, class... Arguments> int in_context(const Function& function, Arguments... arguments) const {
    if (const int status = api_.push_context(context_); status != 0) return status;
    const int status = function(arguments...);
    void* ours = nullptr;
    api_.pop_context(&ours);
    return status;
  }

  template <class Function, class... Arguments> void call(const Function& function, Arguments... arguments) const {
    require_success(api_, in_context(function, arguments...), function.name);
  }

  template <class Function, class... Arguments> void call_blas(const Function& function, Arguments... arguments) const {
    const int status = in_context(function, arguments...);
    if (status == cu::blas_alloc_failed) fail<ResourceExhaustedError>("the device is out of memory for cuBLAS");
    if (status != 0) fail<DeviceError>(function.name, " failed with cuBLAS's error ", status);
  }

  /// cuBLAS stores by columns, and so computes the transposed product. Its default mode keeps all of a float's digits.
  template <class T> void multiply(const Imported<cu::BlasApi::Gemm<T>>& gemm, const BlasProduct& product) const {
    const auto& [dtype, batch, m, n, k, a, b, c, accumulates] = product;
    const T one = 1, kept = accumulates ? 1 : 0;
    const auto size = [](std::size_t value) { return static_cast<int>(value); };
    const auto form = [](const BlasProduct::Operand& x) {
      return x.is_transposed ? cu::transposed : cu::not_transposed;
    };
    const auto data = [](const BlasProduct::Operand& x) { return std::bit_cast<T*>(pointer_to(x.data)); };
    const auto stride = [](const BlasProduct::Operand& x) { return static_cast<cu::Stride>(x.batch_stride); };
    call_blas(gemm, blas_, form(b), form(a), size(n), size(m), size(k), &one, data(b), size(b.leading), stride(b),
              data(a), size(a.leading), stride(a), &kept, data(c), size(c.leading), stride(c), size(batch));
  }

  void close() noexcept {
    if (blas_api_ && blas_ != nullptr) in_context(blas_api_->destroy, blas_);
    for (void* module : modules_) in_context(api_.unload_module, module);
    if (stream_ != nullptr) in_context(api_.destroy_stream, stream_);
    api_.release_context(device_);
  }

  cu::Api api_;
  int device_;
  Nvrtc compiler_;
  std::optional<cu::BlasApi> blas_api_;
  void *context_ = nullptr, *stream_ = nullptr, *blas_ = nullptr;
  std::mutex modules_mutex_;
  std::vector<void*> modules_;
  /// Those of one launch's arguments.
  std::vector<void*> addresses_;
};

}  // namespace weft::detail::gpu
