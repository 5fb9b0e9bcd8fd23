// All that the library holds once for each instruction set. The bodies included here have only templates, since a plain
// function would be defined again in each copy.
#pragma once

#include <cstdint>

#include "weft/library/table.hpp"
#include "weft/ops/all_finite.ipp"
#include "weft/ops/attention_op.ipp"
#include "weft/ops/batch_norm_op.ipp"
#include "weft/ops/cast.ipp"
#include "weft/ops/convolution.ipp"
#include "weft/ops/cross_entropy.ipp"
#include "weft/ops/dropout.ipp"
#include "weft/ops/example_normalization.ipp"
#include "weft/ops/layer_norm_op.ipp"
#include "weft/ops/losses.ipp"
#include "weft/ops/matmul.ipp"
#include "weft/ops/norm.ipp"
#include "weft/ops/normalization.ipp"
#include "weft/ops/pooling.ipp"
#include "weft/ops/reduce.ipp"
#include "weft/ops/reduce_prod.ipp"
#include "weft/ops/resize.ipp"
#include "weft/ops/softmax.ipp"
#include "weft/ops/statistics.ipp"
#include "weft/rewrites/normalized_rows.hpp"
#include "weft/rnn/block_gru.ipp"
#include "weft/rnn/block_lstm.ipp"
#include "weft/variable/orthogonal.ipp"
#include "weft/variable/update_loop.ipp"
#include "weft/weft.hpp"

namespace weft::detail {

template <class Unused> BuildInfo kernels_build_info() { return own_build_info; }

inline namespace WEFT_ISA {

inline void list_kernels(const BuiltInList& list) {
  list.function<&kernels_build_info<>>();

  list.ops<MatMul>(signed_dtypes);
  list.ops<Convolution, DenseFilter>(floating_dtypes);
  list.ops<Convolution, DepthwiseFilter>(floating_dtypes);
  list.ops<Convolution, VolumeFilter>(floating_dtypes);
  list.ops<Pool>(floating_dtypes);
  list.ops<Resize>(numeric_dtypes);
  list.ops<BiasAdd>(numeric_dtypes);
  list.ops<Attention>(floating_dtypes);
  list.ops<AttentionGrad>(floating_dtypes);
  list.ops<BatchNorm>(floating_dtypes);
  list.ops<BatchNormGrad>(floating_dtypes);
  list.ops<BlockGru>(floating_dtypes);
  list.ops<BlockGruGrad>(floating_dtypes);
  list.ops<BlockLstm>(floating_dtypes);
  list.ops<BlockLstmGrad>(floating_dtypes);
  list.ops<LayerNorm>(floating_dtypes);
  list.ops<LayerNormGrad>(floating_dtypes);
  list.ops<NormalizedRows>(floating_dtypes);
  list.ops<SoftmaxOfRows, std::false_type>(floating_dtypes);
  list.ops<SoftmaxOfRows, std::true_type>(floating_dtypes);
  list.ops<CrossEntropy, std::int32_t>(floating_dtypes);
  list.ops<CrossEntropy, std::int64_t>(floating_dtypes);
  list.ops<DropoutRate>(floating_dtypes);
  list.ops<AllFinite>(floating_dtypes);
  list.ops<Orthogonalize>(floating_dtypes);

  list.ops<Reduce, SumRule>(numeric_dtypes);
  list.ops<Reduce, MeanRule>(numeric_dtypes);
  list.ops<Reduce, ProdRule>(numeric_dtypes);
  list.ops<Reduce, ExtremeRule<Maximum>>(numeric_dtypes);
  list.ops<Reduce, ExtremeRule<Minimum>>(numeric_dtypes);
  list.op<Reduce, bool, LogicalRule<true>>();
  list.op<Reduce, bool, LogicalRule<false>>();
  list.ops<ReducedCount>(floating_dtypes);
  list.ops<Recurrence>(floating_dtypes);

  for_each_dtype(element_dtypes, [&]<class From>(From /*zero*/) { list.ops<Cast, From>(element_dtypes); });

  for_each_dtype(numeric_dtypes, [&]<class T>(T /*zero*/) {
    list.function<&update_loop<T, Add>>();
    list.function<&update_loop<T, Sub>>();
  });

  for_each_dtype(floating_dtypes, [&]<class T>(T /*zero*/) {
    list.op<CrossEntropy, T, T>();
    list.function<&sum_reducer<T>>();
    list.function<&add_dropout<T>>();
    list.function<&euclidean_norm<T>>();
    list.function<&joint_norm<T>>();
    list.function<&logsumexp<T>>();

    list.function<&normalize<T>>();
    list.function<&normalize_groups<T>>();
    list.function<&normalize_rms<T>>();
    list.function<&plain_batch_norm<T>>();
    list.function<&softmax_along<false, T>>();
    list.function<&softmax_along<true, T>>();
    list.function<&vector_norm<T>>();
    list.function<&weighted_loss<T>>();
  });
}

}  // namespace WEFT_ISA
}  // namespace weft::detail
