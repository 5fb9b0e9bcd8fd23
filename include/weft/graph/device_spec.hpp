#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "weft/graph/node.hpp"

namespace weft::detail {

/// The parts of a name such as "/job:ps/replica:0/task:1/device:CPU:0". Those that it leaves open are empty.
struct DeviceSpec {
  static DeviceSpec parse(std::string_view name, Location where = {});

  /// Takes the parts that are still open from another.
  void complete_from(const DeviceSpec& other);

  std::string to_string() const;

  std::string job{}, replica{}, task{}, type{}, index{};

 private:
  static std::string_view take_until(char separator, std::string_view& text);

  static bool read_number(std::string_view digits, std::string& number);

  bool read(std::string_view part);
};

/// Fills in parts of a new node's device that the scopes within have left open.
using DeviceRule = std::function<void(const Node&, DeviceSpec&)>;

/// The device scopes in force, innermost first.
struct DeviceRules {
  std::string device_for(const Node& node) const;

  List<DeviceRule> rules{};
  /// The device of `colocate_with`, which no scope overrides.
  std::string colocated{};
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/device_spec.ipp"
#endif
