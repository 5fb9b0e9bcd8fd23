// All that the library holds once, whatever the CPU.
#pragma once

#include <cstdint>

#include "weft/backend/arena.ipp"
#include "weft/backend/cpu/thread_pool.ipp"
#include "weft/core/attributes.ipp"
#include "weft/core/axes.ipp"
#include "weft/core/list.ipp"
#include "weft/core/location.ipp"
#include "weft/core/name_pattern.ipp"
#include "weft/core/shape.ipp"
#include "weft/core/text.ipp"
#include "weft/core/warning.ipp"
#include "weft/graph/apply.ipp"
#include "weft/graph/broadcasting.ipp"
#include "weft/graph/builder.ipp"
#include "weft/graph/collections.ipp"
#include "weft/graph/constant.ipp"
#include "weft/graph/control.ipp"
#include "weft/graph/device.ipp"
#include "weft/graph/device_spec.ipp"
#include "weft/graph/elementwise.ipp"
#include "weft/graph/gradient_rules.ipp"
#include "weft/graph/gradients.ipp"
#include "weft/graph/graph.ipp"
#include "weft/graph/graphviz.ipp"
#include "weft/graph/loop_spec.ipp"
#include "weft/graph/names.ipp"
#include "weft/graph/node.ipp"
#include "weft/graph/op.ipp"
#include "weft/graph/op_with.ipp"
#include "weft/graph/operation.ipp"
#include "weft/graph/placer.ipp"
#include "weft/graph/region.ipp"
#include "weft/graph/scoped.ipp"
#include "weft/graph/store.ipp"
#include "weft/graph/subgraph.ipp"
#include "weft/graph/tensor.ipp"
#include "weft/graph/variant.ipp"
#include "weft/layers/attention.ipp"
#include "weft/layers/convolution.ipp"
#include "weft/layers/core.ipp"
#include "weft/layers/layer.ipp"
#include "weft/layers/metrics.ipp"
#include "weft/layers/normalization.ipp"
#include "weft/layers/variable_table.ipp"
#include "weft/library/table.hpp"
#include "weft/ops/argmax.ipp"
#include "weft/ops/arguments.ipp"
#include "weft/ops/array_access.ipp"
#include "weft/ops/attention.ipp"
#include "weft/ops/band_part.ipp"
#include "weft/ops/boolean_mask.ipp"
#include "weft/ops/candidate_sampler.ipp"
#include "weft/ops/concat.ipp"
#include "weft/ops/cond.ipp"
#include "weft/ops/cumsum.ipp"
#include "weft/ops/custom.ipp"
#include "weft/ops/custom_gradient.ipp"
#include "weft/ops/custom_signature.ipp"
#include "weft/ops/depth_to_space.ipp"
#include "weft/ops/diagonal.ipp"
#include "weft/ops/einsum.ipp"
#include "weft/ops/gather.ipp"
#include "weft/ops/hyperparameter.ipp"
#include "weft/ops/in_top_k.ipp"
#include "weft/ops/integer_arguments.ipp"
#include "weft/ops/jacobian.ipp"
#include "weft/ops/jvp.ipp"
#include "weft/ops/known_integers.ipp"
#include "weft/ops/loop_op.ipp"
#include "weft/ops/loops.ipp"
#include "weft/ops/map_elements.ipp"
#include "weft/ops/one_hot.ipp"
#include "weft/ops/pad.ipp"
#include "weft/ops/pixel_shuffle.ipp"
#include "weft/ops/placeholder_with_default.ipp"
#include "weft/ops/print.ipp"
#include "weft/ops/random.ipp"
#include "weft/ops/random_op.ipp"
#include "weft/ops/random_seed.ipp"
#include "weft/ops/range.ipp"
#include "weft/ops/reshape.ipp"
#include "weft/ops/reverse_sequence.ipp"
#include "weft/ops/roll.ipp"
#include "weft/ops/row_gradient.ipp"
#include "weft/ops/row_joiner.ipp"
#include "weft/ops/sampled_losses.ipp"
#include "weft/ops/sampling.ipp"
#include "weft/ops/scatter.ipp"
#include "weft/ops/segment.ipp"
#include "weft/ops/shape.ipp"
#include "weft/ops/shape_carrier.ipp"
#include "weft/ops/slice.ipp"
#include "weft/ops/slice_at.ipp"
#include "weft/ops/sliding_window.ipp"
#include "weft/ops/sort.ipp"
#include "weft/ops/sources.ipp"
#include "weft/ops/split.ipp"
#include "weft/ops/strided_view.ipp"
#include "weft/ops/subscript.ipp"
#include "weft/ops/tensor_array.ipp"
#include "weft/ops/tile.ipp"
#include "weft/ops/top_k.ipp"
#include "weft/ops/touched_rows.ipp"
#include "weft/ops/transpose.ipp"
#include "weft/ops/unique.ipp"
#include "weft/ops/vectorized_map.ipp"
#include "weft/ops/where.ipp"
#include "weft/ops/window_ops.ipp"
#include "weft/rewrites/attention.ipp"
#include "weft/rewrites/gelu.ipp"
#include "weft/rewrites/layer_norm.ipp"
#include "weft/rewrites/transposes.ipp"
#include "weft/rnn/flat_cell.ipp"
#include "weft/session/callable.ipp"
#include "weft/session/explanation.ipp"
#include "weft/session/feed.ipp"
#include "weft/session/profile.ipp"
#include "weft/session/session.ipp"
#include "weft/session/session_state.ipp"
#include "weft/session/subrun.ipp"
#include "weft/session/variable_lock.ipp"
#include "weft/system/buffer.ipp"
#include "weft/train/adam.ipp"
#include "weft/train/in_double.ipp"
#include "weft/train/lbfgs_search.ipp"
#include "weft/train/line_search.ipp"
#include "weft/train/moving_averages.ipp"
#include "weft/train/optimizer.ipp"
#include "weft/train/step.ipp"
#include "weft/variable/get_variable.ipp"
#include "weft/variable/global_step.ipp"
#include "weft/variable/initializers.ipp"
#include "weft/variable/lists.ipp"
#include "weft/variable/make_template.ipp"
#include "weft/variable/scope.ipp"
#include "weft/variable/statistics.ipp"
#include "weft/variable/variable.ipp"
#include "weft/variable/variable_ops.ipp"
#include "weft/variable/variable_scatter.ipp"
#include "weft/weft.hpp"

namespace weft::detail {

inline void list_portable(const BuiltInList& list) {
  list.function<&match_starts<>>();
  list.function<&streaming_auc<double>>();
  list.function<&streaming_error<double>>();
  list.function<&streaming_mean<double>>();
  list.function<&streaming_rate<double>>();

  list.untyped_ops<AddVariants, AllPlaces, ArraySize, BorrowedShape, BroadcastLike, BroadcastTo, CandidateSampler,
                   CheckBegin, CheckIndices, CheckSegments, Choose, CollectArray, ConfusionCounts, ConfusionScore,
                   ConstantPad, CountStep, CustomGradient, EraseArray, ExampleShape, FirstOccurrences, FlatIndices,
                   Gather, Identity, InitializedValue, IsInRun, IsVariableInitialized, Join, KeepLastRows, LiveSteps,
                   MarkRows, MarkedRows, MirroredPositions, NdRows, NewArray, NoOp, OneHot, PaddedShape, Parameter,
                   Permute, Placeholder, PlaceholderWithDefault, Print, RandomShuffle, ReadArray, ReadArrayGradient,
                   ReadBlock, ReadVariable, RepeatMiddle, RepeatMiddleByCarrier, ReverseSequence, Roll, RowIndex,
                   RowNumbers, ScatterSum, SetDiagonal, SliceShape, SortedSegments, Split, SumLike, TruePositions,
                   WithShape, WriteArray, WriteBlock, WriteView, ZeroState, ZeroVariants, ZerosAroundDiagonal>();

  list.ops<ArgExtreme, std::int32_t>(numeric_dtypes);
  list.ops<ArgExtreme, std::int64_t>(numeric_dtypes);
  list.ops<BandPart>(element_dtypes);
  list.ops<Categorical>(floating_dtypes);
  list.ops<Cumprod>(numeric_dtypes);
  list.ops<Cumsum>(numeric_dtypes);
  list.ops<InTopK>(floating_dtypes);
  list.ops<Largest>(numeric_dtypes);
  list.ops<MoveBlocks>(element_dtypes);
  list.op<NumberDistinct, std::string>();
  list.ops<NumberDistinct>(element_dtypes);
  list.ops<Progression>(numeric_dtypes);
  list.ops<RandomGamma>(floating_dtypes);
  list.ops<Scatter>(element_dtypes);
  list.ops<ScatterVariable>(element_dtypes);
  list.ops<SearchSorted>(numeric_dtypes);
  list.ops<SegmentRecurrence>(floating_dtypes);
  list.ops<SegmentReduce>(numeric_dtypes);
  list.ops<ShapeOf>(index_dtypes);
  list.ops<SortOrder>(numeric_dtypes);
  list.ops<SpreadSegments>(floating_dtypes);

  for_each_dtype(index_dtypes, [&]<class T>(T /*zero*/) {
    list.op<Random<UniformInteger<T>>, T>();
    list.op<Random<UniformIntegerBetweenInputs<T>>, T>();
  });
  for_each_dtype(floating_dtypes, [&]<class T>(T /*zero*/) {
    list.function<&add_attention<T>>();
    list.function<&attention_layer<T>>();
    list.function<&batch_normalization_layer<T>>();
    list.function<&convolution_layer<T, DenseFilter>>();
    list.function<&convolution_layer<T, DepthwiseFilter>>();
    list.function<&convolution_layer<T, VolumeFilter>>();
    list.function<&dense_layer<T>>();
    list.function<&dropout_layer<T>>();
    list.function<&fuse_attention<T>>();
    list.function<&fuse_gelu<T>>();
    list.function<&fuse_layer_norm<T>>();
    list.function<&gradient_pairs<T>>();
    list.function<&group_normalization_layer<T>>();
    list.function<&layer_normalization_layer<T>>();
    list.function<&sampled_logits<T>>();
    list.function<&rms_normalization_layer<T>>();
    list.function<&transposed_convolution_layer<T, DenseFilter>>();
    list.function<&transposed_convolution_layer<T, VolumeFilter>>();
    list.function<&built_in_step<train::AdadeltaOptimizer, T>>();
    list.function<&built_in_step<train::AdagradOptimizer, T>>();
    list.function<&built_in_step<train::AdamOptimizer, T>>();
    list.function<&built_in_step<train::GradientDescentOptimizer, T>>();
    list.function<&built_in_step<train::MomentumOptimizer, T>>();
    list.function<&built_in_step<train::RMSPropOptimizer, T>>();
    list.op<Random<Uniform<T>>, T>();
    list.op<Random<DropoutNoise<T>>, T>();
    list.op<Random<Normal<T, false>>, T>();
    list.op<Random<Normal<T, true>>, T>();
  });
}

}  // namespace weft::detail
