// Models from files: ONNX, frozen GraphDefs and SavedModels, to run or to go on training.
#pragma once

#include "weft/system/hide_macros.hpp"

#include <string>
#include <vector>

#include "weft/model/config.hpp"
#include "weft/model/model.hpp"
#include "weft/model/run.hpp"
#include "weft/onnx/export.hpp"

namespace weft {

/// Adds an ONNX file, a frozen GraphDef or a SavedModel's folder to the default graph. If it throws, it has added
/// nothing.
WEFT_MODELS_INLINE Model import_model(const Path& path, const ModelOptions& options = {}, Location where = {});

/// The ONNX ops that `import_model` knows, in alphabetical order. One of another domain has that before its name.
WEFT_MODELS_INLINE std::vector<std::string> onnx_importable_ops();

}  // namespace weft

#ifndef WEFT_COMPILED_MODELS
#include "weft/model.ipp"
#endif

#include "weft/system/restore_macros.hpp"
