#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "weft/gpu/queue.hpp"
#include "weft/session/variable_cell.hpp"

namespace weft::detail::gpu {

/// A value that outlives runs, in the host's memory and on the devices that have needed it: a variable, a constant or
/// a derived value. It knows which of those are up to date.
class Mirror final : public DeviceCopies {
 public:
  Mirror(std::byte* host, std::size_t bytes) : host_(host), bytes_(bytes) {}

  /// The buffer on a session's device, which the first call allocates.
  void* reserve(std::size_t device, Queue& queue) {
    const std::lock_guard lock(mutex_);
    if (copies_.size() <= device) copies_.resize(device + 1);
    if (!copies_[device].memory) copies_[device] = {&queue, queue.allocate(bytes_)};
    return copies_[device].memory.get();
  }

  /// Brings a reserved buffer up to date. The host's memory has changed if it comes with another `version`.
  void bring_to(std::size_t device, std::uint64_t version = 0) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(version_, version) != version) outdate_copies();
    Copy& copy = copies_[device];
    if (copy.is_current) return;
    download();
    copy.queue->upload({copy.memory.get()}, host_, bytes_);
    copy.queue->wait();
    copy.is_current = true;
  }

  void note_write_on(std::size_t device) {
    const std::lock_guard lock(mutex_);
    outdate_copies();
    copies_[device].is_current = true;
    is_home_ = false;
  }

  void bring_home() override {
    const std::lock_guard lock(mutex_);
    download();
  }

  void note_host_write() noexcept override {
    const std::lock_guard lock(mutex_);
    outdate_copies();
    is_home_ = true;
  }

 private:
  struct Copy {
    Queue* queue = nullptr;
    Queue::Memory memory;
    bool is_current = false;
  };

  void outdate_copies() {
    for (Copy& copy : copies_) copy.is_current = false;
  }

  void download() {
    for (const Copy& copy : copies_) {
      if (is_home_ || !copy.is_current) continue;
      copy.queue->download(host_, {copy.memory.get()}, bytes_);
      copy.queue->wait();
      is_home_ = true;
    }
  }

  std::byte* host_;
  std::size_t bytes_;
  /// Runs that only read the variables may fetch the value at the same time.
  std::mutex mutex_;
  bool is_home_ = true;
  std::uint64_t version_ = 0;
  std::vector<Copy> copies_;
};

}  // namespace weft::detail::gpu
