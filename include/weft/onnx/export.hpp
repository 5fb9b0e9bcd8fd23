#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weft/io/any_array.hpp"
#include "weft/model/config.hpp"
#include "weft/session/session.hpp"
#include "weft/system/path.hpp"

namespace weft {

/// The inputs or outputs of an exported model, in order, each with the name that the file gives it.
using ExportedTensors = std::vector<std::pair<std::string, AnyTensor>>;

/// The keyword arguments of `export_onnx`.
struct OnnxExportOptions {
  /// Tensors that become constants, as in `{{training, false}, {keep_prob, 1}}`.
  std::vector<std::pair<AnyTensor, io::AnyArray>> constants{};
  /// Whether the weights go to a second file, `path + ".data"`, even if the model is below ONNX's limit of 2 GiB.
  bool external_data = false;
};

/// Writes what computes `outputs` from `inputs` as an ONNX file of opset 18, with the session's variables as its
/// initializers.
WEFT_MODELS_INLINE void export_onnx(Session& session, const Path& path, const ExportedTensors& inputs,
                                    const ExportedTensors& outputs, const OnnxExportOptions& options = {},
                                    Location where = {});

/// The types of the ops that `export_onnx` can write, in alphabetical order.
WEFT_MODELS_INLINE std::vector<std::string> onnx_exportable_ops();

}  // namespace weft
