#pragma once

#include "weft/onnx/import_activations.hpp"
#include "weft/onnx/import_arrays.hpp"
#include "weft/onnx/import_control_flow.hpp"
#include "weft/onnx/import_determinant.hpp"
#include "weft/onnx/import_elementwise.hpp"
#include "weft/onnx/import_indexing.hpp"
#include "weft/onnx/import_reductions.hpp"
#include "weft/onnx/import_sequences.hpp"
#include "weft/onnx/import_shapes.hpp"
#include "weft/onnx/import_sorting.hpp"
#include "weft/onnx/import_sources.hpp"

namespace weft::detail::onnx {

/// Every op that an import knows.
inline OnnxTable standard_ops() {
  OnnxTable table;
  add_arithmetic_ops(table);
  add_logic_ops(table);
  add_bit_ops(table);
  add_activation_ops(table);
  add_reduction_ops(table);
  add_source_ops(table);
  add_shape_ops(table);
  add_array_ops(table);
  add_indexing_ops(table);
  add_sorting_ops(table);
  add_determinant_op(table);

  add_control_flow_ops(table);

  add_sequence_ops(table);
  return table;
}

}  // namespace weft::detail::onnx
