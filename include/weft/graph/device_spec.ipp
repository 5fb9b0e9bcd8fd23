#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "weft/graph/device_spec.hpp"

namespace weft::detail {

WEFT_INLINE DeviceSpec DeviceSpec::parse(std::string_view name, Location where) {
  DeviceSpec spec;
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view part = take_until('/', rest);
    if (part.empty() || spec.read(part)) continue;
    fail("'", name, "' is not a device name, such as /cpu:0 or /job:ps/task:1 (at ", where, ")");
  }
  return spec;
}

WEFT_INLINE void DeviceSpec::complete_from(const DeviceSpec& other) {
  for (const auto part :
       {&DeviceSpec::job, &DeviceSpec::replica, &DeviceSpec::task, &DeviceSpec::type, &DeviceSpec::index}) {
    if ((this->*part).empty()) this->*part = other.*part;
  }
}

WEFT_INLINE std::string DeviceSpec::to_string() const {
  const auto key = [](const char* text, const std::string& value) { return value.empty() ? "" : text; };
  const std::string_view number = type.empty() ? "" : index.empty() ? "*" : index.c_str();
  return concat(key("/job:", job), job, key("/replica:", replica), replica, key("/task:", task), task,
                key("/device:", type), type, key(":", type), number);
}

WEFT_INLINE std::string_view DeviceSpec::take_until(char separator, std::string_view& text) {
  const std::string_view head = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(head.size() + 1, text.size()));
  return head;
}

WEFT_INLINE bool DeviceSpec::read_number(std::string_view digits, std::string& number) {
  if (digits.empty() || digits.size() > 9 || digits.find_first_not_of("0123456789") != std::string::npos) return false;
  number = digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return true;
}

WEFT_INLINE bool DeviceSpec::read(std::string_view part) {
  const std::string_view key = take_until(':', part);
  if (key == "job") return !(job = part).empty() && job.find(':') == std::string::npos;
  if (key == "replica" || key == "task") return read_number(part, key == "task" ? task : replica);
  if (!type.empty()) return false;
  const std::string_view kind = key == "device" ? take_until(':', part) : key;
  type = lower_case(kind) == "cpu" ? "CPU" : lower_case(kind) == "gpu" ? "GPU" : key == "device" ? kind : "";
  return !type.empty() && (part.empty() || part == "*" || read_number(part, index));
}

WEFT_INLINE std::string DeviceRules::device_for(const Node& node) const {
  DeviceSpec spec;
  for (const DeviceRule& rule : rules) rule(node, spec);
  return colocated.empty() ? spec.to_string() : colocated;
}

}  // namespace weft::detail
