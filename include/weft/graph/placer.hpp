#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/core/warning.hpp"
#include "weft/graph/device_spec.hpp"
#include "weft/graph/store.hpp"

namespace weft::detail {

/// The number of ranks while a `distribute::World` lives. Each is a task of the jobs "ps" and "worker".
inline std::atomic<int> cluster_tasks{0};
/// Which of them this process is.
inline std::atomic<int> cluster_task{0};

std::vector<std::string> available_devices(std::size_t gpus);

/// Finds a device for each node of a session's graph, whether or not a run needs that node.
class Placer {
 public:
  struct Rules {
    std::size_t gpus;
    std::string why_no_gpu, default_device;
    bool is_soft, logs;
  };

  explicit Placer(Rules rules);

  void place_new_nodes(const GraphStore& graph);

 private:
  /// `asker` names who has asked, and `context` where.
  std::string find(const std::string& name, const std::string& asker, const std::string& context) const;

  Rules rules_;
  /// The type and number of the default device, once it has been found.
  DeviceSpec default_;
  std::mutex mutex_;
  std::size_t placed_ = 0;
  Table<std::string, std::string> found_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/placer.ipp"
#endif
