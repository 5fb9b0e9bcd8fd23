#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "weft/onnx/message.hpp"

namespace weft::detail::onnx {

/// The most inputs that each op has in any opset. Those that take any number are not listed.
inline const std::map<std::string_view, std::size_t>& most_inputs() {
  // A space ends each name.
  static constexpr std::array<std::string_view, 10> ops_by_count{
      "Constant RandomNormal RandomUniform SequenceEmpty ",  // 0
      "Abs Acos Acosh ArgMax ArgMin Asin Asinh Atan Atanh AveragePool Bernoulli BitCast BitwiseNot "
      "BlackmanWindow Cast Ceil Celu ConcatFromSequence ConstantOfShape Cos Cosh DepthToSpace Det "
      "DynamicQuantizeLinear Elu Erf Erfc Exp Expm1 EyeLike Flatten Floor Gelu GlobalAveragePool GlobalLpPool "
      "GlobalMaxPool HammingWindow HannWindow HardSigmoid HardSwish Hardmax Identity If IsInf IsNaN LRN "
      "LeakyRelu Log Log1p LogCumSumExp LogSoftmax LpNormalization LpPool MaxPool MeanVarianceNormalization Mish "
      "Multinomial Neg NonZero Not Optional OptionalGetElement OptionalHasElement RandomNormalLike "
      "RandomUniformLike Reciprocal Relu Round Selu SequenceLength Shape Shrink Sigmoid Sign Sin Sinh Size "
      "Softmax Softplus Softsign SpaceToDepth Sqrt StringNormalizer StringSplit Swish Tan Tanh TfIdfVectorizer "
      "ThresholdedRelu Transpose Unique ai.onnx.ml.Binarizer ai.onnx.ml.LabelEncoder ai.onnx.ml.Scaler "
      "com.microsoft.Gelu com.microsoft.QuickGelu ",  // 1
      "Add AffineGrid And BitShift BitwiseAnd BitwiseOr BitwiseXor CastLike CenterCropPad Compress CumProd "
      "CumSum Div Equal Expand Gather GatherElements GatherND GeGLU Greater GreaterOrEqual GridSample Less "
      "LessOrEqual MatMul Mod Mul Or PRelu Pow RMSNormalization ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp "
      "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Reshape ReverseSequence SequenceAt "
      "SequenceErase SimplifiedLayerNormalization Split SplitToSequence Squeeze StringConcat Sub SwiGLU TopK "
      "Trilu Unsqueeze Upsample Xor ai.onnx.ml.ArrayFeatureExtractor com.microsoft.BiasGelu "
      "com.microsoft.FastGelu com.microsoft.FusedMatMul ",  // 2
      "Clip Col2Im Conv ConvTranspose DFT DequantizeLinear Dropout Gemm GroupNormalization InstanceNormalization "
      "LayerNormalization MaxUnpool NegativeLogLikelihoodLoss OneHot QuantizeLinear Range RoiAlign Scatter "
      "ScatterElements ScatterND SequenceInsert SoftmaxCrossEntropyLoss TensorScatter Tile Where "
      "ai.onnx.preview.FlexAttention com.microsoft.FusedGemm ",  // 3
      "CausalConvWithState ConvInteger GroupedMatMul MatMulInteger Pad Resize RotaryEmbedding STFT "
      "com.microsoft.FusedConv com.microsoft.SkipSimplifiedLayerNormalization ",  // 4
      "BatchNormalization DeformConv MelWeightMatrix NonMaxSuppression Slice "
      "com.microsoft.SkipLayerNormalization ",               // 5
      "GRU LinearAttention RNN ",                            // 6
      "Attention com.microsoft.Attention ",                  // 7
      "LSTM QLinearMatMul ",                                 // 8
      "QLinearConv com.microsoft.EmbedLayerNormalization ",  // 9
  };
  static const std::map<std::string_view, std::size_t> counts = [] {
    std::map<std::string_view, std::size_t> all;
    for (std::size_t count = 0; count < ops_by_count.size(); ++count) {
      for (std::string_view rest = ops_by_count[count]; !rest.empty(); rest.remove_prefix(rest.find(' ') + 1))
        all[rest.substr(0, rest.find(' '))] = count;
    }
    return all;
  }();
  return counts;
}

/// A row would pass over such an input, though the file's writer meant something by it.
inline void require_no_surplus_inputs(const NodeProto& node) {
  const auto most = most_inputs().find(node.op.key());
  if (most == most_inputs().end()) return;
  for (std::size_t i = most->second; i < node.inputs.size(); ++i) {
    if (!node.inputs[i].empty()) fail("it takes at most ", most->second, " inputs, but has ", node.inputs.size());
  }
}

}  // namespace weft::detail::onnx
