#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/ops/attention.hpp"
#include "weft/ops/convolution.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/example_normalization.hpp"
#include "weft/ops/layer_norm_op.hpp"
#include "weft/ops/loops.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/pooling.hpp"
#include "weft/ops/resize.hpp"
#include "weft/ops/statistics.hpp"

// The ops of neural networks on tensors of any dtype. As in all of weft, channels come last. A format that has them
// first puts transposes around each op, and those between neighbours cancel.
namespace weft::detail::untyped {

/// NCHW as NHWC, at any rank.
inline Value channels_last(const Value& x) { return move_axis(x, 1, -1); }
/// NHWC as NCHW, at any rank.
inline Value channels_first(const Value& x) { return move_axis(x, -1, 1); }

/// How many axes lie between the batch and the channels; throws unless there are 1, 2 or 3.
inline int spatial_rank(const Value& x) {
  if (x.rank() < 3) fail("a window needs a batch, channels and an axis to slide along, but the shape is ", x.shape());
  if (x.rank() > 5) fail<UnimplementedError>("a window slides along at most 3 axes, but the shape is ", x.shape());
  return x.rank() - 2;
}

inline Value convolve(const Convolution& attributes, const Value& source, const Value& filter) {
  require_same_dtype(source, filter);
  const int axes = spatial_rank(filter);
  if (axes == 3 && attributes.is_depthwise) fail<UnimplementedError>("weft has no depthwise 3-D convolution");
  const auto op_with = dispatch("convolution", source.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
    if (attributes.is_depthwise) return &convolution_op<T, DepthwiseFilter>;
    return axes == 3 ? &convolution_op<T, VolumeFilter> : &convolution_op<T, DenseFilter>;
  });
  return add_convolution(op_with, axes, attributes, source.edge(), filter.edge(), {});
}

/// A convolution or its transpose whose channels form `groups`. The filter is `[taps..., channels of the images in a
/// group, all channels of the features]`.
inline Value convolve_groups(Convolution attributes, const Value& source, const Value& filter, Dim groups) {
  // Each group takes nodes of its own, so a file must not ask for any number.
  constexpr Dim most_groups = 4096;
  if (groups < 1) fail("the number of groups must be positive, but is ", groups);
  if (groups == 1) return convolve(attributes, source, filter);
  if (filter.size(-2) == 1 && spatial_rank(filter) < 3) {
    if (filter.size(-1) != None && filter.size(-1) % groups != 0)
      fail("cannot split the ", filter.size(-1), " channels of a filter into ", groups, " groups");
    std::vector<Value> sizes = sizes_of(filter);
    sizes.end()[-2] = scalar_like(sizes.back(), groups);
    sizes.back() = floordiv(sizes.back(), groups);
    attributes.is_depthwise = true;
    return convolve(attributes, source, reshape(filter, sizes));
  }
  if (groups > most_groups) fail<UnimplementedError>("a convolution has ", groups, " groups, more than ", most_groups);
  std::vector<Value> parts = split(source, groups, -1);
  const std::vector<Value> filters = split(filter, groups, -1);
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = convolve(attributes, parts[i], filters[i]);
  return concat(parts, -1);
}

/// Slides a `[taps..., in channels / groups, out channels]` filter along 1, 2 or 3 axes.
inline Value convolution(const Value& x, const Value& filter, const Slide& slide, Dim groups = 1) {
  return convolve_groups({features_role, false, slide}, x, filter, groups);
}

/// Convolves each channel on its own with a `[taps..., channels, multiplier]` filter, along 1 or 2 axes.
inline Value depthwise_convolution(const Value& x, const Value& filter, const Slide& slide) {
  return convolve({features_role, true, slide}, x, filter);
}

/// The transpose of `convolution`, with the same filter. `shape` is what is known of the result, without its channels
/// if there are groups.
inline Value transposed_convolution(const Value& x, const Value& filter, const Slide& slide, Dim groups = 1,
                                    const Shape& shape = Shape::unknown()) {
  return convolve_groups({images_role, false, slide, shape}, x, filter, groups);
}

inline Value pool(const Pool& attributes, const Value& x) {
  const auto op_with = dispatch("pooling", x.dtype(), floating_dtypes, []<class T>(T /*zero*/) { return &pool_op<T>; });
  return add_pool(op_with, spatial_rank(x), attributes, x.edge(), {});
}

inline Value max_pool(const Value& x, const SpatialSizes& window, const SpatialSizes& strides,
                      const WindowPadding& padding) {
  return pool({PoolPass::maximum, window, {strides, padding}}, x);
}

inline Value avg_pool(const Value& x, const SpatialSizes& window, const SpatialSizes& strides,
                      const WindowPadding& padding, bool counts_padding = false) {
  return pool({PoolPass::average, window, {strides, padding}, counts_padding}, x);
}

inline Value bias_add(const Value& x, const Value& bias) {
  require_same_dtype(x, bias);
  return add_typed("BiasAdd", BiasAdd{}, numeric_dtypes, {x, bias});
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`; the offset and the scale may be absent.
inline Value batch_normalization(const Value& x, const Value& mean, const Value& variance, const Value& offset,
                                 const Value& scale, double epsilon) {
  return dispatch("normalization", x.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
    const auto if_given = [](const Value& operand) { return operand.has_value() ? operand.as<T>() : Tensor<T>(); };
    return Value(
        nn::batch_normalization(x.as<T>(), mean.as<T>(), variance.as<T>(), if_given(offset), if_given(scale), epsilon));
  });
}

/// The mean and the biased variance along some axes, which keep the size 1. See `Deviations` for why they stay exact.
struct Moments {
  Moments(const Value& x, const Axes& axes) {
    dispatch("moments", x.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
      const Deviations<T> spread(x.as<T>(), axes);
      mean = spread.mean;
      variance = spread.variance;
      deviations = spread.deviations;
      residual = spread.residual;
    });
  }

  /// `x` with mean 0 and variance 1, and then scaled and shifted by those of the two that are given.
  Value normalized(const Value& offset, const Value& scale, double epsilon) const {
    return batch_normalization(deviations, residual, variance, offset, scale, epsilon);
  }

  Value mean, variance, deviations, residual;
};

/// Normalizes along the last axis, in one op if the scale and the offset are plain vectors. The offset may be absent.
inline Value layer_normalization(const Value& x, const Value& offset, const Value& scale, double epsilon) {
  const Shape vector = scale.shape();
  const bool suits_op =
      x.shape().rank() > 0 && vector.rank() == 1 && vector[0] > 1 && (!offset.has_value() || offset.shape() == vector);
  if (!suits_op) return Moments(x, -1).normalized(offset, scale, epsilon);
  const Value shift = offset.has_value() ? offset : zeros(vector, x.dtype());
  require_same_dtype(x, scale);
  require_same_dtype(x, shift);
  return add_typed("LayerNorm", LayerNorm{epsilon}, floating_dtypes, {x, scale, shift});
}

inline Value group_normalization(const Value& x, Dim groups, const nn::GroupNormalizationOptions& options) {
  return dispatch("group_normalization", x.dtype(), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(nn::group_normalization(x.as<T>(), groups, options)); });
}

inline Value rms_normalization(const Value& x, const nn::RMSNormalizationOptions& options) {
  return dispatch("rms_normalization", x.dtype(), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(nn::rms_normalization(x.as<T>(), options)); });
}

/// `x / (bias + alpha * sum) ^ beta`, where `sum` adds the squares of a channel and of its neighbours `before` and
/// `after` it.
inline Value local_response_normalization(const Value& x, Dim before, Dim after, double bias, double alpha,
                                          double beta) {
  const WindowPadding padding{WindowPadding::Sides(before, after)};
  padding.per_axis(1);  // throws if a count is negative or too large to add up
  const Dim window = before + after + 1;
  const Value lines = expand_dims(as_matrix(square(x).edge()), -1);
  const Value means = reshape_like(avg_pool(lines, window, 1, padding, true), x);
  return x * pow(bias + alpha * static_cast<double>(window) * means, -beta);
}

inline Value dropout(const Value& x, const nn::DropoutOptions& options) {
  return dispatch("dropout", x.dtype(), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(nn::dropout(x.as<T>(), options)); });
}

/// On `[batch, position, head, feature]` tensors.
inline Value attention(const Value& query, const Value& key, const Value& value, const nn::AttentionOptions& options) {
  return dispatch("attention", query.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
    return Value(nn::attention(query.as<T>(), key.as<T>(), value.as<T>(), options));
  });
}

inline Value resize(const Value& images, const Resize& how) {
  return how.nearest ? add_typed("ResizeNearestNeighbor", how, numeric_dtypes, {images})
                     : add_typed("ResizeBilinear", how, floating_dtypes, {images});
}

/// A loop along the first axis of some sequences. `step(carries, slices)` gives the next carries and then what is to be
/// stacked, and the loop gives the last carries and then the stacks.
template <class Step>
std::vector<Value> scan_steps(const Step& step, const std::vector<Value>& initial,
                              const std::vector<Value>& sequences) {
  Edges inputs = to_edges(initial);
  LoopSpec spec{.body = {}, .carries = initial.size()};
  {
    BodyBuilder builder(sequences[0].graph());
    const std::vector<Value> carries = to_values(carry_parameters(builder, inputs));
    Edges slices = to_edges(sequences);
    for (Edge& slice : slices) slice = slice_parameter(builder, inputs.emplace_back(slice));
    spec.body = builder.finish(to_edges(step(carries, to_values(slices))));
  }
  const std::size_t count = spec.body.results.size();
  Edges results = outputs_from(add_loop(std::move(spec), std::move(inputs), "scan"), 0);
  results.resize(count);
  return to_values(results);
}

}  // namespace weft::detail::untyped
