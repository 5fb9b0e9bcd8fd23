#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/gpu/drivers/driver.hpp"
#include "weft/gpu/drivers/opencl_api.hpp"

namespace weft::detail::gpu {

class OpenCl final : public DeviceDriver {
 public:
  /// The devices of a type, on all platforms.
  static std::vector<DeviceInfo> find(cl::Bits type) {
    const cl::Api api;
    std::vector<DeviceInfo> found;
    std::array<void*, 64> platforms{}, devices{};
    cl::Count platform_count = 0;
    const cl::Status status = api.platforms(platforms.size(), platforms.data(), &platform_count);
    if (status == cl::platform_not_found) fail<NotFoundError>("no driver is installed");
    check(status, api.platforms.name);
    for (void* platform : std::span(platforms).first(platform_count)) {
      // A broken platform, such as one whose hardware is gone, must not hide the others.
      cl::Count count = 0;
      if (api.devices(platform, type, devices.size(), devices.data(), &count) != 0) continue;
      for (void* device : std::span(devices).first(count)) found.push_back(describe(api, device));
    }
    if (found.empty()) fail<NotFoundError>("no driver has a ", type == cl::type_cpu ? "CPU device" : "GPU");
    return found;
  }

  OpenCl(const cl::Api& api, void* device, std::string options)
      : api_(api),
        device_(device),
        options_(std::move(options)),
        context_(create(api.release_context, api.create_context, nullptr, 1U, &device_, nullptr, nullptr)),
        queue_(create(api.release_queue, api.create_queue, context_.get(), device, cl::Bits{0})) {}

  void* allocate(std::size_t bytes) override {
    Owned buffer = create(api_.release_buffer, api_.create_buffer, context_.get(), cl::read_write, bytes, nullptr);
    // Drivers find the memory only when a buffer is first used.
    const char zero = 0;
    upload({buffer.get(), bytes - 1}, &zero, 1);
    wait();
    return buffer.release();
  }
  void release(void* buffer) noexcept override { api_.release_buffer(buffer); }
  void* allocate_staging(std::size_t bytes) override { return ::operator new(bytes); }
  void release_staging(void* memory) noexcept override { ::operator delete(memory); }

  std::string compile(const std::string& source) override {
    std::array<const char*, 2> texts{dialect, source.c_str()};
    const Owned program =
        create(api_.release_program, api_.program_from_source, context_.get(), 2U, texts.data(), nullptr);
    build(program.get());
    std::size_t size = 0;
    call(api_.program_info, program.get(), cl::binary_sizes, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    char* data = binary.data();
    call(api_.program_info, program.get(), cl::binaries, sizeof data, static_cast<void*>(&data), nullptr);
    return binary;
  }

  void* load(const std::string& binary) override {
    const std::size_t size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    const Owned program =
        create(api_.release_program, api_.program_from_binary, context_.get(), 1U, &device_, &size, &data, nullptr);
    build(program.get());
    Owned kernel = create(api_.release_kernel, api_.create_kernel, program.get(), "weft_kernel");
    const std::lock_guard lock(kernels_mutex_);
    return kernels_.emplace_back(std::move(kernel)).get();
  }

  void upload(Address to, const void* from, std::size_t bytes) override {
    call(api_.write, queue_.get(), to.buffer, 0U, to.offset, bytes, from, 0U, nullptr, nullptr);
  }
  void download(void* to, Address from, std::size_t bytes) override {
    call(api_.read, queue_.get(), from.buffer, 0U, from.offset, bytes, to, 0U, nullptr, nullptr);
  }

  void launch(void* kernel, std::size_t groups, std::size_t group_size, std::span<Argument> arguments) override {
    for (cl::Count i = 0; i < arguments.size(); ++i)
      call(api_.set_argument, kernel, i, arguments[i].bytes, &arguments[i].bits);
    const std::size_t threads = groups * group_size;
    call(api_.launch, queue_.get(), kernel, 1U, nullptr, &threads, &group_size, 0U, nullptr, nullptr);
  }
  void multiply(const BlasProduct& /*product*/) override { fail<UnimplementedError>("OpenCL has no BLAS"); }

  void wait() override { call(api_.finish, queue_.get()); }

 private:
  using Owned = std::unique_ptr<void, cl::Status (*)(void*)>;

  static constexpr const char* dialect = R"(#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define LOCAL __local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define GROUP_ID ((Index)get_group_id(0))
#define LOCAL_ID ((Index)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
typedef long i64;
typedef ulong u64;
)";

  static void check(cl::Status status, const char* function) {
    if (status == 0) return;
    if (status == cl::allocation_failure || status == cl::out_of_resources || status == cl::out_of_host_memory)
      fail<ResourceExhaustedError>("the device is out of memory or other resources (", function, " gave ", status, ")");
    if (status == cl::invalid_buffer_size) fail<ResourceExhaustedError>("the device has no buffer of that size");
    fail<DeviceError>(function, " failed with OpenCL's error ", status);
  }

  template <class Function, class... Arguments> static void call(const Function& function, Arguments... arguments) {
    check(function(arguments...), function.name);
  }

  template <class Function, class... Arguments>
  static Owned create(const Imported<cl::Status(void*)>& release, const Function& function, Arguments... arguments) {
    cl::Status status = 0;
    Owned object(function(arguments..., &status), release.address);
    check(status, function.name);
    return object;
  }

  /// The text that `query(size, data, &size)` gives.
  template <class Query> static std::string text_of(const Query& query) {
    std::size_t size = 0;
    query(0U, nullptr, &size);
    std::string text(size, '\0');
    query(size, text.data(), nullptr);
    return text.substr(0, text.find('\0'));
  }

  static DeviceInfo describe(const cl::Api& api, void* device) {
    const auto text = [&](cl::Count what) {
      return text_of([&](auto... rest) { call(api.device_info, device, what, rest...); });
    };
    const auto number = [&]<class T>(cl::Count what, T value) {
      api.device_info(device, what, sizeof value, &value, nullptr);
      return value;
    };
    const bool rounds_correctly = (number(cl::single_fp_config, cl::Bits{}) & cl::correctly_rounded_divide_sqrt) != 0;
    // A run on the CPU flushes denormals too.
    const std::string options = concat("-w -cl-std=CL1.2 -cl-denorms-are-zero",
                                       rounds_correctly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
    return {.description = "OpenCL: " + text(cl::device_name),
            .compiler = concat(text(cl::device_version), ", ", text(cl::driver_version), ", ", options, "\n", dialect),
            .has_doubles = number(cl::double_fp_config, cl::Bits{}) != 0,
            .group_size = number(cl::max_work_group_size, std::size_t{}) >= 256 ? 256U : 64U,
            .memory_bytes = number(cl::global_mem_size, cl::Bits{}),
            .open = [api, device, options] { return std::make_unique<OpenCl>(api, device, options); }};
  }

  void build(void* program) const {
    if (api_.build(program, 1, &device_, options_.c_str(), nullptr, nullptr) == 0) return;
    fail<DeviceError>("OpenCL cannot compile a kernel: ",
                      text_of([&](auto... rest) { api_.build_info(program, device_, cl::build_log, rest...); }));
  }

  cl::Api api_;
  void* device_;
  std::string options_;
  Owned context_, queue_;
  std::mutex kernels_mutex_;
  std::vector<Owned> kernels_;
};

}  // namespace weft::detail::gpu
