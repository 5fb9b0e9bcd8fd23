#pragma once

#include <algorithm>
#include <typeinfo>
#include <vector>

#include "weft/gpu/kernels/attention.hpp"
#include "weft/gpu/kernels/convolution.hpp"
#include "weft/gpu/kernels/fused.hpp"
#include "weft/gpu/kernels/gru.hpp"
#include "weft/gpu/kernels/lstm.hpp"
#include "weft/gpu/kernels/matmul.hpp"
#include "weft/gpu/kernels/normalization.hpp"
#include "weft/gpu/kernels/pooling.hpp"
#include "weft/gpu/kernels/random.hpp"
#include "weft/gpu/kernels/scatter.hpp"
#include "weft/gpu/kernels/search.hpp"
#include "weft/rewrites/normalized_rows.hpp"

// The ops that a GPU can run, besides the formulas of element_functions.hpp and the reductions.
namespace weft::detail::gpu {

struct Lowering {
  const std::type_info& kind;
  void (*add_commands)(const Task&);
  /// False for the dtypes and sizes that only the CPU can do.
  bool (*accepts)(const Instruction&) = [](const Instruction& /*instruction*/) { return true; };
};

inline const Lowering* lowering_of(const Op& op) {
  static const std::vector<Lowering> rows{
      {typeid(MatMul), lower_matmul, can_multiply},
      {typeid(Convolution), lower_convolution},
      {typeid(Pool), lower_pool, can_pool},
      {typeid(SoftmaxOfRows), lower_softmax},
      {typeid(CrossEntropy), lower_cross_entropy},
      {typeid(ArgExtreme), lower_arg_extreme, can_find_extreme},
      {typeid(AllFinite), lower_all_finite},
      {typeid(LayerNorm), lower_layer_norm<LayerNorm>},
      {typeid(NormalizedRows), lower_layer_norm<NormalizedRows>},
      {typeid(LayerNormGrad), lower_layer_norm_gradient},
      {typeid(BatchNorm), lower_batch_norm},
      {typeid(BatchNormGrad), lower_batch_norm_gradient},
      {typeid(Attention), lower_attention},
      {typeid(AttentionGrad), lower_attention_gradient},
      {typeid(ZeroState), lower_zero_state},
      {typeid(BlockLstm), lower_lstm},
      {typeid(BlockLstmGrad), lower_lstm_gradient},
      {typeid(BlockGru), lower_gru},
      {typeid(BlockGruGrad), lower_gru_gradient},
      {typeid(ReadView), lower_read_view},
      {typeid(WriteView), lower_write_view},
      {typeid(ConstantPad), lower_pad},
      {typeid(Join), lower_join},
      {typeid(Split), lower_split},
      {typeid(ReadBlock), lower_read_block},
      {typeid(WriteBlock), lower_write_block},
      {typeid(MoveBlocks), lower_move_blocks},
      {typeid(BandPart), lower_band_part},
      {typeid(OneHot), lower_one_hot},
      {typeid(Gather), lower_gather},
      {typeid(ScatterSum), lower_scatter_sum},
      {typeid(Scatter), lower_scatter},
      {typeid(ScatterVariable), lower_scatter_variable},
      {typeid(UpdateRows), lower_update_rows, can_update_rows},
      {typeid(Random<Uniform<float>>), lower_uniform<Uniform<float>>},
      {typeid(Random<Uniform<double>>), lower_uniform<Uniform<double>>},
      {typeid(Random<DropoutNoise<float>>), lower_uniform<DropoutNoise<float>>},
      {typeid(Random<DropoutNoise<double>>), lower_uniform<DropoutNoise<double>>},
      {typeid(Random<Normal<float, false>>), lower_normal<float, false>},
      {typeid(Random<Normal<double, false>>), lower_normal<double, false>},
      {typeid(Random<Normal<float, true>>), lower_normal<float, true>},
      {typeid(Random<Normal<double, true>>), lower_normal<double, true>},
  };
  const std::type_info& kind = dynamic_cast<const ReadView*>(&op) != nullptr ? typeid(ReadView) : op.kind();
  const auto found = std::ranges::find_if(rows, [&](const Lowering& row) { return row.kind == kind; });
  return found == rows.end() ? nullptr : &*found;
}

inline bool has_kernel(const Instruction& instruction, const DeviceInfo& device) {
  if (is_formula(instruction)) return FormulaPrinter::can_print(instruction, device);
  if (instruction.kernel.kind == Kernel::Kind::fold) return can_reduce(instruction);
  const Node& node = *instruction.nodes[0];
  const bool is_packed_for_cpu =
      instruction.kernel.call.is_preparation() || instruction.inputs.size() != node.inputs.size();
  const Lowering* const lowering = lowering_of(*node.op);
  return lowering != nullptr && !is_packed_for_cpu && lowering->accepts(instruction);
}

/// For the instructions of one step, each of which `has_kernel`.
inline void lower(const Instructions& instructions, Commands& commands) {
  if (instructions[0].is_fusable()) return lower_fused(instructions, commands);
  lowering_of(*instructions[0].nodes[0]->op)->add_commands({instructions[0], commands});
}

}  // namespace weft::detail::gpu
