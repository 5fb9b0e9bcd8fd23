// Defines `find_built_in`, and with that which copy of the kernels a program runs.
#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>
#include <typeindex>
#include <typeinfo>
#include <unordered_map>
#include <vector>

#include "weft/library/bodies.hpp"

namespace weft::detail {

/// A copy of the kernels.
struct InstructionSet {
  std::string_view name;
  bool is_supported;
  void (*list)(const BuiltInList&);
};

/// The copies that the library was built with, from the plainest to the widest.
std::vector<InstructionSet> instruction_sets();

/// The widest that the CPU supports, up to the one that the variable WEFT_INSTRUCTION_SET names.
inline InstructionSet chosen_instruction_set() {
  const char* const variable = std::getenv("WEFT_INSTRUCTION_SET");
  const std::string_view limit = variable == nullptr ? "" : variable;
  std::optional<InstructionSet> chosen;
  std::vector<std::string_view> names;
  for (const InstructionSet& each : instruction_sets()) {
    if (each.is_supported) chosen = each;
    names.push_back(each.name);
    if (each.name == limit) break;
  }
  if (!limit.empty() && names.back() != limit)
    fail("WEFT_INSTRUCTION_SET is '", limit, "', but weft was built for ", comma_separated(names));
  if (!chosen) fail<FailedPreconditionError>("this CPU lacks what weft was built for: ", comma_separated(names));
  return *chosen;
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
AnyFunction WEFT_SAME_COMPILER::find_built_in(const std::type_info& key) {
  using Functions = std::unordered_map<std::type_index, AnyFunction>;
  // It is never destroyed, since the destructor of a program's own static object may still build a graph.
  static const Functions& functions = *[] {
    auto all = std::make_unique<Functions>();
    const BuiltInList list{all.get(), [](void* table, const std::type_info& its_key, AnyFunction function) {
                             static_cast<Functions*>(table)->emplace(its_key, function);
                           }};
    list_portable(list);
    chosen_instruction_set().list(list);
    return all.release();
  }();
  const auto found = functions.find(key);
  if (found == functions.end())
    fail<UnimplementedError>("the compiled library does not match these headers: it lacks ", key.name());
  return found->second;
}

}  // namespace weft::detail
