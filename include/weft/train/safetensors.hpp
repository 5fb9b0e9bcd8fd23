#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/safetensors.hpp"
#include "weft/io/torch_layout.hpp"
#include "weft/train/named_variables.hpp"

namespace weft::train {

/// The keyword arguments of `save_safetensors` and `restore_safetensors`.
struct SafetensorsOptions {
  /// A list of variables, or a map from names to variables. By default, the model's variables under their own names.
  Subset<NamedVariables> var_list = Subset<NamedVariables>::all();
  /// How those names and layouts become PyTorch's in the file.
  io::TorchLayout layout{};
  /// Free text to save with the tensors.
  io::Metadata metadata{};
  io::Limits limits{};
};

/// Writes variables to a safetensors file. By default these are the trainable ones, and others that `layout` names or,
/// with no layout, all global ones.
inline void save_safetensors(const Session& session, const std::string& path, const SafetensorsOptions& options = {}) {
  const bool is_listed = !options.var_list.is_all();
  const NamedVariables variables =
      is_listed ? NamedVariables(options.var_list) : detail::global_variables_of(session.graph());
  if (variables.empty()) detail::fail("there are no variables to save", is_listed ? ", since var_list is empty" : "");
  io::NamedArrays tensors = options.layout.to_torch(detail::read_variables(variables, *state_of(session)));
  for (const auto& [name, variable] : variables) {
    // PyTorch refuses what its model lacks, such as an optimizer's slots.
    if (!is_listed && !options.layout.empty() && !variable.trainable()) tensors.erase(name);
  }
  io::write_safetensors(path, tensors, options.metadata);
}

/// Sets variables from a safetensors file, or else throws and changes nothing. By default these are all trainable ones,
/// and other global ones that the file has. Gives the names of the tensors that were not used.
inline std::vector<std::string> restore_safetensors(const Session& session, const std::string& path,
                                                    const SafetensorsOptions& options = {}) {
  const bool is_listed = !options.var_list.is_all();
  const NamedVariables variables =
      is_listed ? NamedVariables(options.var_list) : detail::global_variables_of(session.graph());
  if (variables.empty())
    detail::fail("there are no variables to restore", is_listed ? ", since var_list is empty" : "");
  const io::SafetensorsReader reader(path, options.limits);
  detail::ArraySource file{{}, [&](const std::string& name) { return reader.get_tensor(name); }};
  for (const auto& entry : reader.shapes()) file.names.insert(entry.first);
  io::NamedArrays converted = detail::with_place(path, [&] { return convert_paired(options.layout, file, false); });
  std::set<std::string> unused = file.names;
  for (const auto& entry : converted) unused.insert(entry.first);

  detail::Assignments assignments(*state_of(session), path);
  std::vector<std::string> missing;
  for (const auto& [name, variable] : variables) {
    if (!unused.contains(name) && (is_listed || variable.trainable())) missing.push_back(name);
  }
  assignments.require_found(missing, unused);
  for (const auto& [name, variable] : variables) {
    if (unused.erase(name) == 0) continue;
    auto found = converted.extract(name);
    assignments.add(variable, name, found ? std::move(found.mapped()) : file.take(name));
  }
  assignments.commit();
  return {unused.begin(), unused.end()};
}

}  // namespace weft::train
