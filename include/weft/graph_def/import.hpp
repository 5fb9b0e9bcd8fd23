#pragma once

#include <map>
#include <string>
#include <vector>

#include "weft/core/subset.hpp"
#include "weft/graph_def/op_table.hpp"
#include "weft/model/config.hpp"

namespace weft {

/// The keyword arguments of `import_graph_def`.
struct ImportOptions {
  /// The scope of the new nodes; with none, they have the names that they have in the file.
  std::string name = "import";
  /// Tensors of the graph that take the place of the file's tensors of these names.
  std::map<std::string, AnyTensor> input_map{};
  /// The names of the tensors to return. If they are given, only what they need is imported.
  Subset<std::vector<std::string>> outputs = Subset<std::vector<std::string>>::all();
  io::Limits limits{};
};

/// Adds a GraphDef's nodes to the default graph, and gives `options.outputs`. If it throws, it has added none.
WEFT_MODELS_INLINE std::vector<AnyTensor> import_graph_def(const GraphDef& graph_def, const OpTable& ops,
                                                           const ImportOptions& options = {}, Location where = {});

}  // namespace weft

#ifndef WEFT_COMPILED_MODELS
#include "weft/graph_def/import.ipp"
#endif
