// Models from files: ONNX, frozen GraphDefs and SavedModels, to run or to go on training.
#pragma once

#include <string>

#include "weft/model/config.hpp"
#include "weft/model/model.hpp"
#include "weft/model/run.hpp"
#include "weft/onnx/export.hpp"

namespace weft {

/// Adds an ONNX file, a frozen GraphDef or a SavedModel's folder to the default graph. If it throws, it has added
/// nothing.
WEFT_MODELS_INLINE Model import_model(const std::string& path, const ModelOptions& options = {}, Location where = {});

}  // namespace weft

#ifndef WEFT_COMPILED_MODELS
#include "weft/model.ipp"
#endif
