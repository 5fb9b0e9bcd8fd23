#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "weft/distribute/link.hpp"
#include "weft/graph/device.hpp"
#include "weft/variable/variable_ops.hpp"

namespace weft {
namespace detail {

/// The rank that updates a variable: its task if it is on the job "ps", and otherwise `every_rank`.
inline int owner_of(Edge variable) {
  const Node& node = *variable->node;
  const DeviceSpec spec = DeviceSpec::parse(node.device);
  if (spec.job != "ps") return every_rank;
  const int task = spec.task.empty() ? 0 : std::stoi(spec.task);
  if (task < Link::get().size()) return task;
  fail("variable '", node.name, "' is on ", node.device, ", but there are ", Link::get().size(), " ranks (built at ",
       node.location, ")");
}

inline bool is_remote(Edge variable) {
  const int owner = owner_of(variable);
  return owner != every_rank && owner != Link::get().rank();
}

}  // namespace detail

namespace train {

/// The keyword arguments of `replica_device_setter`.
struct ReplicaDeviceSetterOptions {
  /// How many of the first ranks own variables; 0 means all.
  int ps_tasks = 0;
};

/// A rule for `device` that gives each new variable to the rank that owns the fewest trainable bytes so far.
inline detail::DeviceRule replica_device_setter(const ReplicaDeviceSetterOptions& options = {}) {
  const int ranks = detail::Link::get().size();
  if (options.ps_tasks < 0 || options.ps_tasks > ranks)
    detail::fail("ps_tasks must be from 0 to the number of ranks, ", ranks, ", but is ", options.ps_tasks);
  const auto loads = std::make_shared<std::vector<std::size_t>>(options.ps_tasks == 0 ? ranks : options.ps_tasks);
  const detail::DeviceSpec worker{.job = "worker", .task = std::to_string(detail::Link::get().rank())};
  return [loads, worker](const detail::Node& node, detail::DeviceSpec& spec) {
    if (!node.traits().is_variable) return spec.complete_from(worker);
    if (!spec.job.empty() && spec.job != "ps") return;
    const auto lightest = std::min_element(loads->begin(), loads->end()) - loads->begin();
    spec.complete_from({.job = "ps", .task = std::to_string(lightest)});
    const detail::Edge variable = node.output();
    if (const std::size_t task = std::stoul(spec.task);
        task < loads->size() && detail::VariableOp::of(variable).trainable)
      (*loads)[task] += detail::count_of(variable->shape) * detail::size_of(variable->dtype);
  };
}

}  // namespace train
}  // namespace weft
