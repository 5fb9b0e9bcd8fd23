#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include "weft/core/table.hpp"
#include "weft/gpu/drivers/driver.hpp"
#include "weft/gpu/kernel_cache.hpp"

namespace weft::detail::gpu {

/// An open device, for any number of threads. All their commands are carried out in one order, so whoever gets the
/// variables' lock next sees the writes that were enqueued under it.
class Queue : public std::enable_shared_from_this<Queue> {
 public:
  /// Owns memory of the device, or staging memory, and keeps the device open.
  using Memory = std::shared_ptr<void>;

  Queue(DeviceInfo its_info, const std::string& cache_folder)
      : info(std::move(its_info)), driver_(info.open()), cache_(cache_folder) {}

  Memory allocate(std::size_t bytes) { return own(&DeviceDriver::allocate, &DeviceDriver::release, bytes); }
  Memory allocate_staging(std::size_t bytes) {
    return own(&DeviceDriver::allocate_staging, &DeviceDriver::release_staging, bytes);
  }

  /// The kernel of a source, from memory, from the disk or from the compiler.
  void* kernel_of(const std::string& source) {
    const std::lock_guard lock(kernels_mutex_);
    if (void* const known = kernels_.get(source)) return known;
    const std::string key = concat(info.description, "\n", info.compiler, "\n", source);
    if (const auto binary = cache_.find(key)) {
      try {
        return kernels_[source] = driver_->load(*binary);
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): a driver may refuse what another has built
      }
    }
    const std::string binary = driver_->compile(source);
    void* const kernel = kernels_[source] = driver_->load(binary);
    cache_.add(key, binary);
    return kernel;
  }

  void upload(Address to, const void* from, std::size_t bytes) { enqueue(&DeviceDriver::upload, to, from, bytes); }
  void download(void* to, Address from, std::size_t bytes) { enqueue(&DeviceDriver::download, to, from, bytes); }
  void launch(void* kernel, std::size_t groups, std::span<Argument> arguments) {
    enqueue(&DeviceDriver::launch, kernel, groups, info.group_size, arguments);
  }
  void multiply(const BlasProduct& product) { enqueue(&DeviceDriver::multiply, product); }
  void wait() { driver_->wait(); }

  const DeviceInfo info;

 private:
  template <class Command, class... Arguments> void enqueue(Command command, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    (*driver_.*command)(arguments...);
  }

  Memory own(void* (DeviceDriver::*take)(std::size_t), void (DeviceDriver::*release)(void*) noexcept,
             std::size_t bytes) {
    void* memory = nullptr;
    try {
      const std::lock_guard lock(mutex_);
      memory = (*driver_.*take)(std::max<std::size_t>(bytes, 1));
    } catch (Error& error) {
      error.add_context(concat("cannot allocate ", bytes, " bytes for '", info.description, "': "), "");
      throw;
    }
    return {memory, [self = shared_from_this(), release](void* owned) { self->enqueue(release, owned); }};
  }

  std::unique_ptr<DeviceDriver> driver_;
  KernelCache cache_;
  std::mutex mutex_, kernels_mutex_;
  Table<std::string, void*> kernels_;
};

}  // namespace weft::detail::gpu
