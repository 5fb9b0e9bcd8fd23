#pragma once

#include <set>
#include <string>
#include <vector>

#include "weft/onnx/export.hpp"
#include "weft/onnx/export_arrays.hpp"
#include "weft/onnx/export_control.hpp"
#include "weft/onnx/export_elementwise.hpp"
#include "weft/onnx/export_file.hpp"
#include "weft/onnx/export_imported.hpp"
#include "weft/onnx/export_indexing.hpp"
#include "weft/onnx/export_layers.hpp"
#include "weft/onnx/export_passes.hpp"
#include "weft/onnx/export_random.hpp"
#include "weft/onnx/export_recurrent.hpp"
#include "weft/onnx/export_reductions.hpp"
#include "weft/onnx/export_slices.hpp"
#include "weft/onnx/export_tensor_arrays.hpp"
#include "weft/onnx/export_windows.hpp"

namespace weft {
namespace detail::to_onnx {

inline const Rules& standard_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto add : {add_array_rules, add_control_rules, add_elementwise_rules, add_imported_rules,
                           add_indexing_rules, add_layer_rules, add_random_rules, add_recurrent_rules,
                           add_reduction_rules, add_slice_rules, add_tensor_array_rules, add_window_rules})
      add(all);
    return all;
  }();
  return rules;
}

/// Checks the inputs or the outputs, and gives their tensors.
inline std::vector<AnyTensor> checked_ports(const ExportedTensors& ports, Session& session,
                                            std::set<std::string>& names, Location where) {
  std::vector<AnyTensor> tensors;
  for (const auto& [name, tensor] : ports) {
    if (name.empty() || valid_utf8(name) != name) fail("an input or output needs a name, in UTF-8");
    if (!names.insert(name).second) fail("two inputs or outputs have the name '", name, "'");
    require_usable(*edge_of(tensor, where)->node, store_of(session.graph()));
    tensors.push_back(tensor);
  }
  return tensors;
}

}  // namespace detail::to_onnx

WEFT_MODELS_INLINE void export_onnx(Session& session, const Path& path, const ExportedTensors& inputs,
                                    const ExportedTensors& outputs, const OnnxExportOptions& options, Location where) {
  using namespace detail::to_onnx;
  detail::concerning("export_onnx", where, [&] {
    if (outputs.empty()) detail::fail("there are no outputs to export");
    std::set<std::string> names;
    detail::FrozenGraph frozen(session, checked_ports(inputs, session, names, where), options.constants, where);
    const detail::Edges results = detail::edges_of(checked_ports(outputs, session, names, where), where);

    Translation translation(frozen, standard_rules());
    OnnxGraph& graph = translation.graph;
    for (const auto& [name, tensor] : inputs) translation.add_input(name, detail::edge_of(tensor, where));
    translation.translate_ancestors(results);
    for (std::size_t i = 0; i < results.size(); ++i) translation.add_output(outputs[i].first, results[i]);

    simplify(graph);
    require_exportable(graph);
    write_model(graph, frozen, path, options.external_data);
  });
}

WEFT_MODELS_INLINE std::vector<std::string> onnx_exportable_ops() {
  const std::set<std::string>& types = detail::to_onnx::standard_rules().types();
  return {types.begin(), types.end()};
}

}  // namespace weft
