#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "weft/compiler/derived_values.hpp"
#include "weft/gpu/block_pool.hpp"
#include "weft/gpu/kernels/commands.hpp"
#include "weft/gpu/mirror.hpp"

namespace weft::detail::gpu {

/// What one program has on one device.
struct Share {
  /// Where a slot is: in a mirror's buffer, or else at an offset in the block.
  struct Place {
    std::shared_ptr<Mirror> mirror;
    void* buffer = nullptr;
    std::size_t offset = 0;
  };

  Address address_of(int slot) const {
    const Place& place = places.at(slot);
    return place.mirror ? Address{place.buffer} : Address{block->memory.get(), place.offset};
  }
  std::byte* staging_at(std::size_t offset) const { return static_cast<std::byte*>(block->staging.get()) + offset; }

  /// Waits, unless the step with this ticket is known to be done.
  void wait_for(std::uint64_t ticket) {
    if (ticket <= done) return;
    queue->wait();
    done = enqueued;
  }

  std::size_t device = 0;
  Table<int, Place> places;
  std::size_t block_bytes = 0, staging_bytes = 0;
  /// Null until the program first runs, and if it does not use the device.
  Queue* queue = nullptr;
  /// Null between runs.
  BlockPool::Block* block = nullptr;
  /// The tickets of the last step that was enqueued, and of the last that is done.
  std::uint64_t enqueued = 0, done = 0;
};

/// The commands of one step, with all that must happen around them.
class DeviceStep {
 public:
  /// An output that the host needs. It sets out at once, so that one wait serves all that are on their way.
  struct Download {
    int slot;
    std::size_t bytes, staging_offset;
  };

  /// An input that outlives the run.
  struct Resident {
    Mirror* mirror;
    const DerivedValue* derived;
  };

  DeviceStep(Share& its_share, Commands its_commands) : share(its_share), commands(std::move(its_commands)) {}

  void compile() {
    for (const Command& command : commands.list) arguments_.reserve(2 * command.parameters.size());
    kernels_.clear();
    for (const std::string& source : commands.sources()) kernels_.push_back(share.queue->kernel_of(source));
  }

  void run(const Frame& frame) {
    for (const auto& check : commands.checks) check(frame);
    for (const auto [mirror, derived] : residents)
      mirror->bring_to(share.device, derived != nullptr ? derived->version : 0);
    ticket = ++share.enqueued;
    for (const Command& command : commands.list) command.product ? multiply(*command.product) : launch(command, frame);
    for (Mirror* variable : written) variable->note_write_on(share.device);
    for (const auto [slot, bytes, offset] : downloads)
      share.queue->download(share.staging_at(offset), share.address_of(slot), bytes);
  }

  Share& share;
  Commands commands;
  std::size_t scratch_offset = 0;
  std::vector<Resident> residents;
  std::vector<Mirror*> written;
  std::vector<Download> downloads;
  std::uint64_t ticket = 0;

 private:
  Address address_of(const Array& array) const {
    Address address = array.slot == Array::scratch ? Address{share.block->memory.get(), scratch_offset}
                                                   : share.address_of(array.slot);
    address.offset += array.offset;
    return address;
  }

  void launch(const Command& command, const Frame& frame) {
    arguments_.clear();
    for (const Parameter& parameter : command.parameters) {
      if (!parameter.array) {
        arguments_.push_back(parameter.from_host ? parameter.from_host(frame) : parameter.value);
        continue;
      }
      const Address address = address_of(*parameter.array);
      arguments_.insert(arguments_.end(), {Argument::of(address.buffer), Argument::of(std::uint64_t{address.offset})});
    }
    share.queue->launch(kernels_[command.kernel], command.groups, arguments_);
  }

  void multiply(const LibraryProduct& product) const {
    BlasProduct call = product.call;
    call.a.data = address_of(product.a);
    call.b.data = address_of(product.b);
    call.c.data = address_of(product.c);
    share.queue->multiply(call);
  }

  std::vector<void*> kernels_;
  std::vector<Argument> arguments_;
};

}  // namespace weft::detail::gpu
