#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/compiler/pruned_graph.hpp"
#include "weft/gpu/block_pool.hpp"
#include "weft/gpu/mirror.hpp"
#include "weft/graph/device_spec.hpp"
#include "weft/session/options.hpp"

namespace weft::detail::gpu {

/// A GPU of the machine. It is opened on first use, since a context takes hundreds of megabytes.
class Gpu : public Hardware {
 public:
  Gpu(Hardware entry, DeviceInfo its_info, std::string cache_folder)
      : Hardware(entry), info(std::move(its_info)), cache_folder_(std::move(cache_folder)) {}

  Queue& queue() {
    const std::lock_guard lock(mutex_);
    if (!queue_) queue_ = std::make_shared<Queue>(info, cache_folder_);
    return *queue_;
  }

  const DeviceInfo info;

 private:
  std::string cache_folder_;
  std::mutex mutex_;
  std::shared_ptr<Queue> queue_;
};

/// What the programs of one session share: its GPUs, their memory for runs, and the constants on them.
class SessionDevices {
 public:
  /// What a node asks for if it leaves its device open.
  static constexpr int anywhere = -2;

  explicit SessionDevices(const SessionOptions& options)
      : is_soft(options.allow_soft_placement), checks_numerics(options.check_numerics), pools(options.devices.size()) {
    for (const Device& device : options.devices) gpus.push_back(std::static_pointer_cast<Gpu>(device.hardware));
    default_ = number_in(options.default_device);
  }

  /// A GPU's number, `on_host` or `anywhere`.
  int asked_by(const Node& node) const { return number_in(origin_of(node).device); }

  /// The mirror of a constant or a derived value, which goes with the last program that uses it.
  std::shared_ptr<Mirror> mirror_of(const void* memory, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Mirror> mirror = mirrors_[memory].lock();
    if (!mirror)
      mirrors_[memory] = mirror = std::make_shared<Mirror>(static_cast<std::byte*>(const_cast<void*>(memory)), bytes);
    return mirror;
  }

  const bool is_soft, checks_numerics;
  std::vector<std::shared_ptr<Gpu>> gpus;
  std::vector<BlockPool> pools;

 private:
  /// Only soft placement lets a GPU that is not there get this far.
  int number_in(const std::string& name) const {
    const DeviceSpec spec = DeviceSpec::parse(name);
    if (spec.type.empty()) return default_;
    const int number = spec.index.empty() ? 0 : std::stoi(spec.index);
    return spec.type == "GPU" && number < std::ssize(gpus) ? number : on_host;
  }

  int default_ = anywhere;
  std::mutex mutex_;
  std::map<const void*, std::weak_ptr<Mirror>> mirrors_;
};

}  // namespace weft::detail::gpu
