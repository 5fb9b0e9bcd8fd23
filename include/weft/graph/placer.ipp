#pragma once

#include <cstdio>
#include <mutex>
#include <string>
#include <vector>

#include "weft/graph/placer.hpp"

namespace weft::detail {

WEFT_INLINE std::vector<std::string> available_devices() {
  std::vector<std::string> names{"/job:localhost/replica:0/task:0/device:CPU:0"};
  for (const char* job : {"ps", "worker"}) {
    for (int task = 0; task < cluster_tasks; ++task)
      names.push_back(concat("/job:", job, "/replica:0/task:", task, "/device:CPU:0"));
  }
  return names;
}

WEFT_INLINE void Placer::place_new_nodes(const GraphStore& graph, bool is_soft, bool logs) {
  const std::lock_guard lock(mutex_);
  for (; placed_ < graph.size(); ++placed_) {
    const Node& node = graph.node(placed_);
    std::string& device = found_[node.device];
    if (device.empty()) device = find(node, is_soft);
    if (logs) std::fprintf(stderr, "%s: (%s): %s\n", node.name.c_str(), node.op->type.c_str(), device.c_str());
  }
}

WEFT_INLINE std::string Placer::find(const Node& node, bool is_soft) {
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

}  // namespace weft::detail
