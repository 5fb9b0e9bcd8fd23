#pragma once

#include <string>
#include <vector>

#include "weft/graph_def/import_model.hpp"
#include "weft/io/encoding/bytes.hpp"
#include "weft/model.hpp"
#include "weft/model/file_format.hpp"
#include "weft/onnx/export.ipp"
#include "weft/onnx/import.hpp"
#include "weft/onnx/standard_ops.hpp"
#include "weft/rewrites/rewrites.hpp"

namespace weft {

namespace detail {

inline const onnx::OnnxTable& onnx_ops() {
  static const onnx::OnnxTable table = onnx::standard_ops();
  return table;
}

inline ModelBuilder::Format parse_model(const std::string& path, const ModelOptions& options) {
  const ModelFormat format = model_format_of(path);
  if (format == ModelFormat::graph_def) return tensorflow::graph_def_model(path, options);
  if (format == ModelFormat::saved_model) return tensorflow::saved_model(path, options);
  return onnx::onnx_model(path, options, onnx_ops());
}

}  // namespace detail

WEFT_MODELS_INLINE Model import_model(const Path& path, const ModelOptions& options, Location where) {
  return detail::with_path(
      path, [&] { return detail::ModelBuilder::build(detail::parse_model(path, options), options, where); });
}

WEFT_MODELS_INLINE std::vector<std::string> onnx_importable_ops() {
  std::vector<std::string> types;
  for (const auto& [type, row] : detail::onnx_ops()) types.push_back(type);
  return types;
}

}  // namespace weft
