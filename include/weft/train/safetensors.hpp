#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/safetensors.hpp"
#include "weft/io/torch_layout.hpp"
#include "weft/train/named_variables.hpp"
#include "weft/train/torch_checks.hpp"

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
inline void save_safetensors(const Session& session, const Path& path, const SafetensorsOptions& options = {}) {
  const bool is_listed = !options.var_list.is_all();
  const NamedVariables variables =
      is_listed ? NamedVariables(options.var_list) : detail::global_variables_of(session.graph());
  if (variables.empty()) detail::fail("there are no variables to save", is_listed ? ", since var_list is empty" : "");
  detail::require_layout_fits(paired_layers(options.layout), variables, session.graph());
  io::NamedArrays tensors = options.layout.to_torch(detail::read_variables(variables, *state_of(session)));
  for (const auto& [name, variable] : variables) {
    // PyTorch refuses what its model lacks, such as an optimizer's slots.
    if (!is_listed && !options.layout.empty() && !variable.trainable()) tensors.erase(name);
  }
  io::write_safetensors(path, tensors, options.metadata);
}

/// Sets variables from a safetensors file or an index of shards, or else throws and changes nothing. By default these
/// are all that are trainable or in a layer that `layout` pairs, and other global ones that the file has. Gives the
/// names of the tensors that were not used.
inline std::vector<std::string> restore_safetensors(const Session& session, const Path& path,
                                                    const SafetensorsOptions& options = {}) {
  const bool is_listed = !options.var_list.is_all();
  const NamedVariables variables =
      is_listed ? NamedVariables(options.var_list) : detail::global_variables_of(session.graph());
  if (variables.empty())
    detail::fail("there are no variables to restore", is_listed ? ", since var_list is empty" : "");
  const detail::PairedLayers& layers = paired_layers(options.layout);
  detail::require_layout_fits(layers, variables, session.graph());
  const io::SafetensorsReader reader(path, options.limits);
  detail::ArraySource file;
  for (const auto& entry : reader.shapes())
    file.add(entry.first, {[&reader, name = entry.first] { return reader.get_tensor(name); }});
  detail::ArraySource tensors =
      detail::with_place(path, [&] { return converted(options.layout, std::move(file), false); });

  detail::Assignments assignments(*state_of(session), path);
  std::vector<std::string> missing;
  for (const auto& [name, variable] : variables) {
    const bool is_needed = is_listed || variable.trainable() || detail::layer_of(layers, name) != nullptr;
    if (is_needed && !tensors.has(name)) missing.push_back(name);
  }
  assignments.require_found(missing, tensors.names());
  std::set<std::string> restored_scopes;
  for (const auto& [name, variable] : variables) {
    if (!tensors.has(name)) continue;
    assignments.add(variable, name, tensors.take(name));
    restored_scopes.insert(detail::scope_prefix_of(name));
  }
  std::vector<std::string> unused;
  for (const std::string& name : tensors.names()) {
    if (tensors.is_made_up(name)) continue;
    const std::string scope = detail::scope_prefix_of(name);
    // A layer that lacks, say, the module's bias would compute something else.
    if (!is_listed && detail::layer_of(layers, name) != nullptr && restored_scopes.contains(scope))
      detail::fail(path, " has a value for '", name, "', but that layer has no such variable");
    unused.push_back(name);
  }
  assignments.commit();
  return unused;
}

}  // namespace weft::train
