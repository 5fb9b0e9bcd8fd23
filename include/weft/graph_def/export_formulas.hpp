#pragma once

#include "weft/graph_def/export_ops.hpp"
#include "weft/ops/in_top_k.hpp"
#include "weft/ops/random.hpp"

// Losses, masks and random values, most of which take several of TensorFlow's ops.
namespace weft::detail::exports {

inline void huber(ExportedNode& n) {
  const Exported size = n.apply("Abs", {n.input(0)}), bounded = n.apply("Minimum", {size, n.input(1)});
  const Exported rest = n.apply("Sub", {size, n.apply("Mul", {bounded, n.scalar(n.dtype(), 0.5)})});
  n.finish("Mul", {bounded, rest}, {{"T", n.dtype()}});
}

inline void logistic_loss(ExportedNode& n) {
  const Exported logits = n.input(1), zero = n.scalar(n.dtype(), 0), size = n.apply("Abs", {logits});
  const Exported negative = n.apply("Sub", {n.scalar(n.dtype(), 1), n.input(0)});
  const Exported positive = n.node.inputs.size() > 2 ? n.apply("Mul", {n.input(2), n.input(0)}) : n.input(0);
  // The weight of the class that the logit speaks against. If that is 0, the logit may be infinite.
  const Exported against = n.apply("SelectV2", {n.compare("Greater", logits, zero), negative, positive});
  const Exported linear =
      n.apply("SelectV2", {n.compare("Equal", against, zero), zero, n.apply("Mul", {against, size})});
  const Exported curved =
      n.apply("Mul", {n.apply("AddV2", {positive, negative}), n.apply("Softplus", {n.apply("Neg", {size})})});
  n.finish("AddV2", {linear, curved}, {{"T", n.dtype()}});
}

/// TensorFlow's own ops take only matrices, and give NaN for a logit of minus infinity whose label is 0.
inline void class_loss(ExportedNode& n) {
  const DType dtype = n.dtype();
  const Exported logs = n.apply("LogSoftmax", {n.input(0)}), zero = n.scalar(dtype, 0);
  Exported labels = n.input(1);
  if (!is_floating(labels.dtype)) {
    const Exported classes = export_size(n, n.node.inputs[0], n.rank(0) - 1);
    labels =
        n.helper("OneHot", dtype, {labels, classes, n.scalar(dtype, 1), zero}, {{"T", dtype}, {"TI", labels.dtype}});
  }
  const auto row_sums = [&](const Exported& x, bool keepdims) {
    return n.helper("Sum", dtype, {x, n.integers({-1})}, {{"T", dtype}, {"keep_dims", keepdims}});
  };
  const Exported terms = n.apply("SelectV2", {n.compare("Equal", labels, zero), zero, n.apply("Mul", {labels, logs})});
  const Exported loss = n.apply("Neg", {row_sums(terms, false)});
  n.finish_as_identities(
      {loss, n.apply("Sub", {n.apply("Mul", {n.apply("Exp", {logs}), row_sums(labels, true)}), labels})});
}

/// What a norm divides by, so that the squares neither overflow nor vanish.
inline void unit(ExportedNode& n) {
  const Exported largest = n.input(0), is_finite = n.helper("IsFinite", DType::boolean, {largest}, {{"T", n.dtype()}});
  const Exported is_regular =
      n.helper("LogicalAnd", DType::boolean, {is_finite, n.compare("Greater", largest, n.scalar(n.dtype(), 0))}, {});
  n.finish("SelectV2", {is_regular, largest, n.scalar(n.dtype(), 1)}, {{"T", n.dtype()}});
}

inline void in_top_k(ExportedNode& n) {
  if (n.rank(0) != 2 || n.node.inputs[0]->dtype != DType::float32)
    n.refuse("TensorFlow's op takes only a matrix of floats");
  const Exported targets = as_int64(n, n.input(1));
  n.finish("InTopKV2", {n.input(0), targets, n.integers({n.attrs<InTopK>().count}, {}, true)}, {{"T", DType::int64}});
}

inline void band_part(ExportedNode& n) {
  const auto [lower, upper] = n.attrs<BandPart>();
  // TensorFlow refuses a band that is wider than the matrix.
  const auto within = [&](Dim count, int axis) {
    const Exported size = as_int64(n, export_size(n, n.node.inputs[0], n.rank(0) + axis));
    return n.apply("Minimum", {n.integers({count}, {}, true), size});
  };
  n.finish("MatrixBandPart", {n.input(0), within(lower, -2), within(upper, -1)}, {{"T", n.dtype()}});
}

inline void reverse_sequence(ExportedNode& n) {
  const auto [dtype, steps, batch] = n.attrs<ReverseSequence>();
  const Shape shape = Shape::unknown(n.rank(0));
  with_attrs(n, {{"seq_dim", normalize_axis(steps, shape)},
                 {"batch_dim", normalize_axis(batch, shape)},
                 {"Tlen", n.node.inputs[1]->dtype}});
}

/// Draws from the standard form of a distribution, and then scales and shifts.
inline void draw(ExportedNode& n, const char* type, const Shape& given, double scale, double shift) {
  const auto of_input = [&](int axis) { return export_size(n, n.node.inputs[0], n.rank(0) - given.rank() + axis); };
  const Exported shape = given.has_rank() ? export_result_shape(n, of_input) : export_shape(n, n.node.inputs[0]);
  const Attrs attrs{{"T", shape.dtype}, {"dtype", n.dtype()}};
  if (scale == 1 && shift == 0) return n.finish(type, {shape}, attrs);
  const Exported scaled = n.apply("Mul", {n.helper(type, n.dtype(), {shape}, attrs), n.scalar(n.dtype(), scale)});
  n.finish("AddV2", {scaled, n.scalar(n.dtype(), shift)}, {{"T", n.dtype()}});
}

inline void random_reals(ExportedNode& n) {
  visit_dtype(n.dtype(), floating_dtypes, [&]<class T>(T /*zero*/) {
    const Op& op = *n.node.op;
    const auto normal = [&](const auto& law) {
      draw(n, op.type.c_str(), law.shape, law.distribution.stddev, law.distribution.mean);
    };
    if (const auto* law = op.as<Random<Normal<T, false>>>()) return normal(*law);
    if (const auto* law = op.as<Random<Normal<T, true>>>()) return normal(*law);
    if (const auto* law = op.as<Random<DropoutNoise<T>>>()) return draw(n, "RandomUniform", law->shape, 1, 0);
    const auto& law = n.attrs<Random<Uniform<T>>>();
    draw(n, "RandomUniform", law.shape, law.distribution.high - law.distribution.low, law.distribution.low);
  });
}

}  // namespace weft::detail::exports
