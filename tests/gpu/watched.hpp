#pragma once

#include <weft/gpu/accelerator.hpp>
#include <weft/gpu/drivers/choice.hpp>

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "support/test.hpp"

namespace test {

namespace gpu = tf::detail::gpu;

/// What a device has been asked to do, and how it is to fail.
struct Watch {
  void clear() { allocations = uploaded_bytes = downloaded_bytes = waits = compilations = library_products = 0; }

  std::atomic<std::size_t> allocations = 0, uploaded_bytes = 0, downloaded_bytes = 0, waits = 0, compilations = 0,
                           library_products = 0;
  /// The allocation with this number finds no memory.
  std::size_t failing_allocation = 0;
  bool spoils_sources = false;
  std::vector<std::string> sources;
};

/// The machine's own driver under a `Watch`. Its BLAS computes on the host.
class WatchedDriver final : public gpu::DeviceDriver {
 public:
  WatchedDriver(std::unique_ptr<DeviceDriver> real, Watch& watch) : real_(std::move(real)), watch_(watch) {}

  void* allocate(std::size_t bytes) override {
    return real_->allocate(++watch_.allocations == watch_.failing_allocation ? std::size_t{1} << 50U : bytes);
  }
  void release(void* buffer) noexcept override { real_->release(buffer); }
  void* allocate_staging(std::size_t bytes) override { return real_->allocate_staging(bytes); }
  void release_staging(void* memory) noexcept override { real_->release_staging(memory); }

  std::string compile(const std::string& source) override {
    ++watch_.compilations;
    watch_.sources.push_back(source);
    return real_->compile(watch_.spoils_sources ? source + "no_such_type x;" : source);
  }
  void* load(const std::string& binary) override { return real_->load(binary); }

  void upload(gpu::Address to, const void* from, std::size_t bytes) override {
    watch_.uploaded_bytes += bytes;
    real_->upload(to, from, bytes);
  }
  void download(void* to, gpu::Address from, std::size_t bytes) override {
    watch_.downloaded_bytes += bytes;
    real_->download(to, from, bytes);
  }

  void launch(void* kernel, std::size_t groups, std::size_t group_size, std::span<gpu::Argument> arguments) override {
    std::size_t bytes = 0;
    for (const gpu::Argument& argument : arguments)
      bytes = tf::detail::round_up(bytes, argument.bytes) + argument.bytes;
    if (bytes > 1024) throw std::logic_error("a kernel has more arguments than OpenCL promises room for");
    real_->launch(kernel, groups, group_size, arguments);
  }

  void multiply(const gpu::BlasProduct& product) override {
    ++watch_.library_products;
    product.dtype == tf::DType::float32 ? multiply<float>(product) : multiply<double>(product);
  }

  void wait() override {
    ++watch_.waits;
    real_->wait();
  }

 private:
  template <class T> void multiply(const gpu::BlasProduct& p) {
    const auto place = [](const gpu::BlasProduct::Operand& x, std::size_t batch, std::size_t row, std::size_t column) {
      return batch * x.batch_stride + (x.is_transposed ? column * x.leading + row : row * x.leading + column);
    };
    const auto fetch = [&](const gpu::BlasProduct::Operand& x, std::size_t rows, std::size_t columns) {
      if (x.leading < (x.is_transposed ? rows : columns)) throw std::logic_error("a BLAS would refuse this stride");
      std::vector<T> elements(place(x, p.batch - 1, rows - 1, columns - 1) + 1);
      real_->download(elements.data(), x.data, elements.size() * sizeof(T));
      real_->wait();
      return elements;
    };
    const std::vector<T> a = fetch(p.a, p.m, p.k), b = fetch(p.b, p.k, p.n);
    std::vector<T> c = fetch(p.c, p.m, p.n);
    for (std::size_t i = 0; i < p.batch * p.m * p.n; ++i) {
      const std::size_t batch = i / p.n / p.m, row = i / p.n % p.m, column = i % p.n;
      T& sum = c[place(p.c, batch, row, column)];
      if (!p.accumulates) sum = 0;
      for (std::size_t k = 0; k < p.k; ++k) sum += a[place(p.a, batch, row, k)] * b[place(p.b, batch, k, column)];
    }
    real_->upload(p.c.data, c.data(), c.size() * sizeof(T));
    real_->wait();
  }

  std::unique_ptr<DeviceDriver> real_;
  Watch& watch_;
};

using Change = std::function<void(gpu::DeviceInfo&)>;

/// The first GPU, opened anew. `change` may make it seem another model.
inline tf::Device watched(Watch& watch, const Change& change = {},
                          const std::string& cache = gpu::KernelCache::default_folder()) {
  const char* const choice = std::getenv("WEFT_GPU");
  std::string why_none;
  const auto found = gpu::find_devices(choice != nullptr ? choice : "", why_none);
  if (found.empty()) throw std::runtime_error("these tests need a GPU, or WEFT_GPU=opencl:cpu: " + why_none);
  gpu::DeviceInfo info = found[0];
  info.open = [open = info.open, &watch] { return std::make_unique<WatchedDriver>(open(), watch); };
  if (change) change(info);
  return gpu::make_device(info, cache);
}

/// A fixture whose `session` runs on a watched GPU all ops that ask for no device, and whose `cpu` has no GPU.
struct OnGpu {
  explicit OnGpu(const Change& change = {}) : device(watched(watch, change)) { tf::set_random_seed(1); }

  tf::SessionOptions options() const { return {.threads = 1, .devices = {device}, .default_device = "/gpu:0"}; }

  void initialize() {
    for (tf::Session* each : {&session, &cpu}) each->run(tf::global_variables_initializer());
  }

  Watch watch;
  tf::Device device;
  tf::Graph graph;
  decltype(graph.as_default()) as_default = graph.as_default();
  tf::Session session{graph, options()}, cpu{graph, {.threads = 1, .allow_soft_placement = true}};
};

inline std::vector<std::string> types_on_cpu(const tf::Explanation& plan) {
  std::vector<std::string> types;
  for (const tf::PlannedKernel& kernel : plan.kernels) {
    if (kernel.device == "/device:CPU:0") types.push_back(kernel.types.back());
  }
  return types;
}

}  // namespace test
