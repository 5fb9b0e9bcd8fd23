#pragma once

#include <memory>
#include <string>
#include <utility>

#include "weft/graph_def/parsed_model.hpp"
#include "weft/graph_def/standard_ops.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/system/folder.hpp"

// Frozen GraphDefs and SavedModels as formats of `import_model`.
namespace weft::detail::tensorflow {

inline OpTable model_ops(const ModelOptions& options) {
  OpTable ops = weft::standard_ops();
  if (options.ops.table != nullptr) ops.add(*options.ops.table);
  return ops;
}

inline ModelBuilder::Format builder_of(std::shared_ptr<ParsedModel> parsed) {
  return [parsed = std::move(parsed)](ModelBuilder& model) { parsed->build(model); };
}

/// Parses a frozen GraphDef, and gives what builds it.
inline ModelBuilder::Format graph_def_model(const std::string& path, const ModelOptions& options) {
  const WireFile message(path, options.limits);
  proto::require_binary_graph(message.file().first_bytes());
  io::Limits left = options.limits;
  GraphFile file(message, left);
  return builder_of(std::make_shared<ParsedModel>(std::move(file), nullptr, "", model_ops(options), options, left));
}

/// Parses a SavedModel, given by its folder or its saved_model.pb, and gives what builds it.
inline ModelBuilder::Format saved_model(const std::string& path, const ModelOptions& options) {
  const bool is_file = is_regular_file(path);
  const std::string folder = is_file ? folder_of(path) : path;
  const std::string file = is_file ? path : join_path(folder, "saved_model.pb");
  if (!is_regular_file(file)) {
    if (path_exists(file + "txt"))
      fail<UnimplementedError>("this SavedModel is text (saved_model.pbtxt); weft reads the binary form");
    fail<NotFoundError>("the folder has no saved_model.pb, so it is no SavedModel");
  }
  if (const std::string start = InputFile(file).first_bytes(); !format_of(start).empty())
    fail<DataLossError>(file, ": ", not_a("a SavedModel", start));
  io::Limits left = options.limits;
  MetaGraph meta(file, options.tags, left);
  GraphFile graph = meta.take_graph();
  const std::string checkpoint = join_path(folder, "variables/variables");
  return builder_of(
      std::make_shared<ParsedModel>(std::move(graph), &meta, checkpoint, model_ops(options), options, left));
}

}  // namespace weft::detail::tensorflow
