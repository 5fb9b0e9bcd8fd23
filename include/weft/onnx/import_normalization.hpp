#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

inline double epsilon_of(const OnnxNode& n) { return n.attr<float>("epsilon", 1e-5F); }

/// The axes from `first` up to but not including `last`.
inline Axes axes_between(int first, int last) {
  std::vector<Dim> axes;
  for (int axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

/// The axes from the node's `axis` on. The default needs no rank.
inline Axes normalized_axes(const OnnxNode& n) {
  const Dim first = n.attr<Dim>("axis", -1);
  return first == -1 ? Axes(-1) : axes_between(n[0].axis(first), n[0].rank());
}

/// A vector with an element for each channel of `x`, which has them last.
inline Value per_channel(const Value& vector, const Value& x) {
  return cast(vector.set_shape({x.rank() > 1 ? x.size(-1) : 1}), x.dtype());
}

inline Values import_batch_normalization(const OnnxNode& n) {
  const bool has_channels = n[0].rank() > 1;
  const Value x = has_channels ? channels_last(n[0]) : expand_dims(n[0], -1);
  const auto restored = [&](const Value& y) { return has_channels ? channels_first(y) : squeeze(y, -1); };
  const Value scale = per_channel(n[1], x), offset = per_channel(n[2], x);
  const Value mean = n.statistic(3), variance = n.statistic(4);
  const double epsilon = epsilon_of(n), momentum = n.attr<float>("momentum", 0.9F);
  // Before opset 14, a node trains if it has more than one output.
  if (!n.attr<bool>("training_mode", n.opset() < 14 && n.output_count() > 1))
    return restored(batch_normalization(x, per_channel(mean, x), per_channel(variance, x), offset, scale, epsilon));
  if (n.wants(3) || n.wants(4)) fail<UnimplementedError>("weft does not give the saved mean and variance");
  const Axes pixels = axes_between(0, x.rank() - 1);
  const Moments moments(x, pixels);
  const auto moved = [&](const Value& running, const Value& seen) {
    return running * momentum + cast(squeeze(seen, pixels), running.dtype()) * (1 - momentum);
  };
  return {restored(moments.normalized(offset, scale, epsilon)), moved(mean, moments.mean),
          moved(variance, moments.variance)};
}

inline Values import_layer_normalization(const OnnxNode& n) {
  const auto stash = n.attr<DType>("stash_type", DType::float32);
  const Value offset = n.has(2) ? n[2] : Value();
  if (n.output_count() == 1 && is_last_axis(n.attr<Dim>("axis", -1), n[0].shape()))
    return layer_normalization(n[0], offset, n[1], epsilon_of(n));
  const Moments moments(n[0], normalized_axes(n));
  const Value y = moments.normalized(offset, n[1], epsilon_of(n));
  if (n.output_count() == 1) return y;
  return {y, cast(moments.mean, stash), cast(rsqrt(moments.variance + epsilon_of(n)), stash)};
}

inline Values import_rms_normalization(const OnnxNode& n) {
  n.ignore("stash_type");  // The statistics are never less exact than the input.
  if (n[0].dtype() == n[1].dtype()) return rms_normalization(n[0], {normalized_axes(n), n[1], epsilon_of(n)});
  return cast(rms_normalization(n[0], {normalized_axes(n), {}, epsilon_of(n)}), n[1].dtype()) * n[1];
}

inline Value import_instance_normalization(const OnnxNode& n) {
  // PyTorch writes a group norm as this op between two reshapes, where transposes would cancel with nothing.
  if (n[0].rank() == 3) {
    const auto column = [&](std::size_t i) { return expand_dims(n[i].set_shape({n[0].size(1)}), 1); };
    return Moments(n[0], 2).normalized(column(2), column(1), epsilon_of(n));
  }
  const Value x = channels_last(n[0]);
  const Moments moments(x, axes_between(1, x.rank() - 1));
  return channels_first(moments.normalized(per_channel(n[2], x), per_channel(n[1], x), epsilon_of(n)));
}

inline Value import_group_normalization(const OnnxNode& n) {
  const Value x = channels_last(n[0]);
  const Dim groups = checked_count(n.attr<Dim>("num_groups"), "num_groups");
  n.ignore("stash_type");  // The statistics are never less exact than the input.
  // Before opset 21, all channels of a group share one scale and one offset.
  const auto affine = [&](std::size_t i) {
    if (n.opset() >= 21) return per_channel(n[i], x);
    const Value channels = size_along(x, -1);
    return gather(n[i].set_shape({groups}), floordiv(range(channels) * groups, channels));
  };
  return channels_first(group_normalization(x, groups, {affine(1), affine(2), epsilon_of(n)}));
}

inline Value import_lp_normalization(const OnnxNode& n) {
  const Dim axis = n.attr<Dim>("axis", -1), p = n.attr<Dim>("p", 2);
  if (p != 1 && p != 2) fail("p must be 1 or 2, but is ", p);
  const Value length = p == 1 ? reduce_sum(abs(n[0]), axis, true) : reduce_norm(n[0], axis, true);
  return n[0] / where(length == 0, 1, length);
}

inline Values import_dropout(const OnnxNode& n) {
  const Value x = n[0];
  const Seed seed = n.has_attr("seed") ? Seed(n.attr<Dim>("seed")) : std::nullopt;
  n.ignore("ratio");  // It was an attribute while the op could not train.
  const DType mask_dtype = n.opset() < 10 ? x.dtype() : DType::boolean;
  if (!n.has(2) || n.constant(2) == io::AnyArray(false))
    return {x, n.wants(1) ? broadcast_like(scalar(mask_dtype, 1), x) : Value()};
  const Value ratio = n.has(1) ? cast(reshape(n.statistic(1), {}), DType::float64) : scalar(DType::float64, 0.5);
  const nn::DropoutOptions options{.rate = where(reshape(n[2], {}), ratio, 0).as<double>(), .seed = seed};
  if (!n.wants(1)) return dropout(x, options);
  const Value factors = dropout(ones_like(x), options), kept = factors != 0;
  return {where(kept, x * factors, 0), kept};
}

inline void add_normalization_ops(OnnxTable& table) {
  table["BatchNormalization"] = import_batch_normalization;
  table["LayerNormalization"] = import_layer_normalization;
  table["InstanceNormalization"] = [](const OnnxNode& n) -> Values { return import_instance_normalization(n); };
  table["GroupNormalization"] = [](const OnnxNode& n) -> Values { return import_group_normalization(n); };
  table["LpNormalization"] = [](const OnnxNode& n) -> Values { return import_lp_normalization(n); };
  table["RMSNormalization"] = &import_rms_normalization;
  table["MeanVarianceNormalization"] = [](const OnnxNode& n) -> Values {
    const std::vector<Dim> axes = n.attr<std::vector<Dim>>("axes", {0, 2, 3});
    const Moments moments(n[0], axes.empty() ? Axes::all() : Axes(axes));
    const Value deviation = where(moments.variance == 0, 0, sqrt(moments.variance));
    return (moments.deviations - moments.residual) / (deviation + n.attr<float>("epsilon", 1e-9F));
  };
  table["LRN"] = [](const OnnxNode& n) -> Values {
    const Dim size = checked_count(n.attr<Dim>("size"), "size");
    const double alpha = n.attr<float>("alpha", 1e-4F) / static_cast<double>(size);
    return channels_first(local_response_normalization(channels_last(n[0]), (size - 1) / 2, size / 2,
                                                       n.attr<float>("bias", 1), alpha, n.attr<float>("beta", 0.75F)));
  };
  table["Dropout"] = import_dropout;
}

}  // namespace weft::detail::onnx
