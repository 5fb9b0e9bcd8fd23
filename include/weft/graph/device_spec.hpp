#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/node.hpp"

namespace weft::detail {

/// The parts of a name such as "/job:ps/replica:0/task:1/device:CPU:0". Those that it leaves open are empty.
struct DeviceSpec {
  static DeviceSpec parse(std::string_view name, Location where = {}) {
    DeviceSpec spec;
    for (std::string_view rest = name; !rest.empty();) {
      const std::string_view part = take_until('/', rest);
      if (part.empty() || spec.read(part)) continue;
      fail("'", name, "' is not a device name, such as /cpu:0 or /job:ps/task:1 (at ", where, ")");
    }
    return spec;
  }

  /// Takes the parts that are still open from another.
  void complete_from(const DeviceSpec& other) {
    for (const auto part :
         {&DeviceSpec::job, &DeviceSpec::replica, &DeviceSpec::task, &DeviceSpec::type, &DeviceSpec::index}) {
      if ((this->*part).empty()) this->*part = other.*part;
    }
  }

  std::string to_string() const {
    const auto part = [](const char* key, const std::string& value) { return value.empty() ? value : key + value; };
    return part("/job:", job) + part("/replica:", replica) + part("/task:", task) +
           (type.empty() ? "" : "/device:" + type + ":" + (index.empty() ? "*" : index));
  }

  std::string job{}, replica{}, task{}, type{}, index{};

 private:
  static std::string_view take_until(char separator, std::string_view& text) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
  }

  static bool read_number(std::string_view digits, std::string& number) {
    if (digits.empty() || digits.size() > 9 || digits.find_first_not_of("0123456789") != std::string::npos)
      return false;
    number = digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
    return true;
  }

  bool read(std::string_view part) {
    const std::string_view key = take_until(':', part);
    if (key == "job") return !(job = part).empty() && job.find(':') == std::string::npos;
    if (key == "replica" || key == "task") return read_number(part, key == "task" ? task : replica);
    if (!type.empty()) return false;
    const std::string_view kind = key == "device" ? take_until(':', part) : key;
    type = lower_case(kind) == "cpu" ? "CPU" : lower_case(kind) == "gpu" ? "GPU" : key == "device" ? kind : "";
    return !type.empty() && (part.empty() || part == "*" || read_number(part, index));
  }
};

/// Fills in parts of a new node's device that the scopes within have left open.
using DeviceRule = std::function<void(const Node&, DeviceSpec&)>;

/// The device scopes in force, innermost first.
struct DeviceRules {
  std::string device_for(const Node& node) const {
    DeviceSpec spec;
    for (const DeviceRule& rule : rules) rule(node, spec);
    return colocated.empty() ? spec.to_string() : colocated;
  }

  std::vector<DeviceRule> rules{};
  /// The device of `colocate_with`, which no scope overrides.
  std::string colocated{};
};

}  // namespace weft::detail
