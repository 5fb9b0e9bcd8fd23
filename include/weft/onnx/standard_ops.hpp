#pragma once

#include "weft/onnx/import_control_flow.hpp"
#include "weft/onnx/import_sequences.hpp"

namespace weft::detail::onnx {

/// Every op that an import knows.
inline OnnxTable standard_ops() {
  OnnxTable table;
  add_control_flow_ops(table);

  add_sequence_ops(table);
  return table;
}

}  // namespace weft::detail::onnx
