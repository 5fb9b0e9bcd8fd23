#pragma once

#include <cstddef>
#include <cstdio>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/placer.hpp"

namespace weft::detail {

WEFT_INLINE std::vector<std::string> available_devices(std::size_t gpus) {
  std::vector<std::string> names;
  const auto add_task = [&](const char* job, int task) {
    for (std::size_t i = 0; i <= gpus; ++i)
      names.push_back(
          concat("/job:", job, "/replica:0/task:", task, "/device:", i == 0 ? "CPU:" : "GPU:", i - (i != 0)));
  };
  add_task("localhost", 0);
  for (const char* job : {"ps", "worker"}) {
    for (int task = 0; task < cluster_tasks; ++task) add_task(job, task);
  }
  return names;
}

WEFT_INLINE Placer::Placer(Rules rules) : rules_(std::move(rules)) {
  if (rules_.default_device.empty()) return;
  const DeviceSpec found = DeviceSpec::parse(find(rules_.default_device, "default_device", ""));
  default_.type = found.type;
  default_.index = found.index;
}

WEFT_INLINE void Placer::place_new_nodes(const GraphStore& graph) {
  const std::lock_guard lock(mutex_);
  for (; placed_ < graph.size(); ++placed_) {
    const Node& node = graph.node(placed_);
    std::string& device = found_[node.device];
    if (device.empty())
      device = find(node.device, concat("'", node.name, "'"), concat(" (built at ", node.location, ")"));
    if (rules_.logs) std::fprintf(stderr, "%s: (%s): %s\n", node.name.c_str(), node.op->type.c_str(), device.c_str());
  }
}

WEFT_INLINE std::string Placer::find(const std::string& name, const std::string& asker,
                                     const std::string& context) const {
  DeviceSpec asked = DeviceSpec::parse(name);
  if (asked.type.empty()) asked.complete_from(default_);
  const std::vector<std::string> devices = available_devices(rules_.gpus);
  for (const std::string& device : devices) {
    DeviceSpec full = asked;
    full.complete_from(DeviceSpec::parse(device));
    if (full.to_string() == device) return device;
  }
  std::string problem = concat(asker, " asks for ", name, ", but ");
  if (asked.type != "GPU" || rules_.gpus != 0) {
    problem += concat("the devices are [", comma_separated(devices), "]");
  } else if (rules_.why_no_gpu.empty()) {
    problem += "the session has no GPU; give it `.devices = weft::gpu::devices()` from <weft/gpu.hpp>";
  } else {
    problem += concat("no GPU was found: ", rules_.why_no_gpu);
  }
  if (!rules_.is_soft) fail(problem, "; with allow_soft_placement it runs on the CPU", context);
  warn(concat(problem, "; all ops that ask for it run on ", devices[0]));
  return devices[0];
}

}  // namespace weft::detail
