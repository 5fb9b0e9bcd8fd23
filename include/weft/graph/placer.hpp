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

std::vector<std::string> available_devices();

/// Finds a device for each node of a session's graph, whether or not a run needs that node.
class Placer {
 public:
  void place_new_nodes(const GraphStore& graph, bool is_soft, bool logs);

 private:
  static std::string find(const Node& node, bool is_soft);

  std::mutex mutex_;
  std::size_t placed_ = 0;
  Table<std::string, std::string> found_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/placer.ipp"
#endif
