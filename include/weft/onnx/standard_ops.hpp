#pragma once

#include "weft/onnx/import_activations.hpp"
#include "weft/onnx/import_arrays.hpp"
#include "weft/onnx/import_attention.hpp"
#include "weft/onnx/import_control_flow.hpp"
#include "weft/onnx/import_convolution.hpp"
#include "weft/onnx/import_detection.hpp"
#include "weft/onnx/import_determinant.hpp"
#include "weft/onnx/import_elementwise.hpp"
#include "weft/onnx/import_features.hpp"
#include "weft/onnx/import_fused.hpp"
#include "weft/onnx/import_indexing.hpp"
#include "weft/onnx/import_losses.hpp"
#include "weft/onnx/import_normalization.hpp"
#include "weft/onnx/import_optimizers.hpp"
#include "weft/onnx/import_pooling.hpp"
#include "weft/onnx/import_quantization.hpp"
#include "weft/onnx/import_recurrent.hpp"
#include "weft/onnx/import_reductions.hpp"
#include "weft/onnx/import_resize.hpp"
#include "weft/onnx/import_sampling.hpp"
#include "weft/onnx/import_sequences.hpp"
#include "weft/onnx/import_shapes.hpp"
#include "weft/onnx/import_signals.hpp"
#include "weft/onnx/import_sorting.hpp"
#include "weft/onnx/import_sources.hpp"
#include "weft/onnx/import_strings.hpp"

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

  add_convolution_ops(table);
  add_pooling_ops(table);
  add_normalization_ops(table);
  add_resize_ops(table);
  add_sampling_ops(table);
  add_recurrent_ops(table);
  add_attention_ops(table);
  add_loss_ops(table);
  add_signal_ops(table);
  add_quantization_ops(table);
  add_detection_ops(table);
  add_string_ops(table);
  add_feature_ops(table);
  add_optimizer_ops(table);
  add_fused_ops(table);

  add_control_flow_ops(table);

  add_sequence_ops(table);
  return table;
}

}  // namespace weft::detail::onnx
