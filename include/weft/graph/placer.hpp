#pragma once

#include <atomic>
#include <cstddef>
#include <cstdio>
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

inline std::vector<std::string> available_devices() {
  std::vector<std::string> names{"/job:localhost/replica:0/task:0/device:CPU:0"};
  for (const char* job : {"ps", "worker"}) {
    for (int task = 0; task < cluster_tasks; ++task)
      names.push_back(concat("/job:", job, "/replica:0/task:", task, "/device:CPU:0"));
  }
  return names;
}

/// Finds a device for each node of a session's graph, whether or not a run needs that node.
class Placer {
 public:
  void place_new_nodes(const GraphStore& graph, bool is_soft, bool logs) {
    const std::lock_guard lock(mutex_);
    for (; placed_ < graph.size(); ++placed_) {
      const Node& node = graph.node(placed_);
      std::string& device = found_[node.device];
      if (device.empty()) device = find(node, is_soft);
      if (logs) std::fprintf(stderr, "%s: (%s): %s\n", node.name.c_str(), node.op->type.c_str(), device.c_str());
    }
  }

 private:
  static std::string find(const Node& node, bool is_soft) {
    const DeviceSpec asked = DeviceSpec::parse(node.device);
    const std::vector<std::string> devices = available_devices();
    for (const std::string& device : devices) {
      DeviceSpec full = asked;
      full.complete_from(DeviceSpec::parse(device));
      if (full.to_string() == device) return device;
    }
    const std::string problem =
        "'" + node.name + "' asks for " + node.device + ", but " +
        (asked.type == "GPU" ? "weft has no GPU back end" : "the devices are [" + comma_separated(devices) + "]");
    if (!is_soft) fail(problem, "; with allow_soft_placement it runs on the CPU (built at ", node.location, ")");
    warn(problem + "; all ops that ask for it run on " + devices[0]);
    return devices[0];
  }

  std::mutex mutex_;
  std::size_t placed_ = 0;
  Table<std::string, std::string> found_;
};

}  // namespace weft::detail
