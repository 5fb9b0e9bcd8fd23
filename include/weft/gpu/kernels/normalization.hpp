#pragma once

#include <cstddef>

#include "weft/gpu/kernels/reduction.hpp"
#include "weft/ops/batch_norm_op.hpp"
#include "weft/ops/layer_norm_op.hpp"

// Statistics are measured from the first value, since the rounded mean of large, nearly equal values is as far off as
// they are apart.
namespace weft::detail::gpu {

inline constexpr const char* measure_layer = R"(
    const Index first = row * row_length;
    const wide origin = x[first];
    wide offset = 0, square = 0;
    FOR_ROW(j) offset += x[first + j] - origin;
    offset = ROW_SUM(offset) / row_length;
    #define DEVIATION(j) (x[first + j] - origin - offset)
    FOR_ROW(j) square += DEVIATION(j) * DEVIATION(j);
    const wide scale = 1 / sqrt(ROW_SUM(square) / row_length + epsilon);
    #define NORMALIZED(j) ((T)(DEVIATION(j) * scale))
)";

inline Source layer_norm_source(const Task& task, double epsilon) {
  return Source(task.dtype())
      .reads("x", task.input(0))
      .reads("gamma", task.input(1))
      .number("epsilon", task.commands.wide(), epsilon);
}

template <class Attributes> void lower_layer_norm(const Task& task) {
  const AxisSplit split(task.shape(0), -1);
  for_each_row(
      task.commands,
      layer_norm_source(task, task.attrs<Attributes>().epsilon).reads("beta", task.input(2)).writes("y", task.output()),
      split.outer, split.length,
      concat(measure_layer, "FOR_ROW(j) y[first + j] = NORMALIZED(j) * gamma[j] + beta[j];"));
}

inline void lower_layer_norm_gradient(const Task& task) {
  Commands& commands = task.commands;
  const AxisSplit split(task.shape(0), -1);
  Source source = layer_norm_source(task, task.attrs<LayerNormGrad>().forward.epsilon);
  source.reads("of_y", task.input(3))
      .writes("of_x", task.output(0))
      .writes("of_gamma", task.output(1))
      .writes("of_beta", task.output(2));
  source.writes("offsets", commands.scratch(commands.wide(), split.outer))
      .writes("scales", commands.scratch(commands.wide(), split.outer));
  for_each_row(commands, source, split.outer, split.length, concat(measure_layer, R"(
    if (is_leader) offsets[row] = offset, scales[row] = scale;
    wide level = 0, tilt = 0;
    FOR_ROW(j) {
      level += of_y[first + j] * gamma[j];
      tilt += times$(of_y[first + j], NORMALIZED(j)) * gamma[j];
    }
    level = ROW_SUM(level) / row_length;
    tilt = ROW_SUM(tilt) / row_length;
    FOR_ROW(j) {
      const T centred = of_y[first + j] * gamma[j] - (T)level - times$((T)tilt, NORMALIZED(j));
      of_x[first + j] = times$(centred, (T)scale);
    })"));
  add_reduction(commands, source,
                {split.length,
                 split.outer,
                 false,
                 {{commands.wide()}, {commands.wide()}},
                 R"(
    const T slope = of_y[at * outputs + out];
    const wide deviation = x[at * outputs + out] - (wide)x[at * outputs] - offsets[at];
    const wide term0 = times$(slope, (T)(deviation * scales[at])), term1 = slope;)",
                 "of_gamma[out] = (T)total0; of_beta[out] = (T)total1;"});
}

/// Its kernels know whether the statistics `are_measured`, or else given.
inline Source batch_norm_source(const Task& task, const BatchNorm& attrs) {
  Source source(task.dtype());
  source.reads("x", task.input(norm_x)).reads("gamma", task.input(norm_gamma));
  source.divisor("features", static_cast<std::size_t>(task.shape(norm_x)[-1]));
  if (attrs.has_flag) source.reads("training", task.input(norm_training));
  return source.number("epsilon", task.commands.wide(), attrs.epsilon)
      .declares(attrs.has_flag ? "const int are_measured = *training;" : "const int are_measured = 1;");
}

inline void lower_batch_norm(const Task& task) {
  const auto& attrs = task.attrs<BatchNorm>();
  Commands& commands = task.commands;
  const AxisSplit split(task.shape(norm_x), -1);
  Source source = batch_norm_source(task, attrs);
  source.writes("mean", task.output(1)).writes("variance", task.output(2)).writes("residual", task.output(3));
  source.reads("given_mean", attrs.has_flag ? task.input(norm_mean) : task.output(1))
      .reads("given_variance", attrs.has_flag ? task.input(norm_variance) : task.output(2));
  source.reads("beta", task.input(norm_beta));
  for (const char* name : {"factors", "shifts"}) source.writes(name, commands.scratch(task.dtype(), split.length));
  constexpr const char* store_variance = R"(
    const T its_variance = are_measured ? (T)measured : given_variance[out];
    const T factor = gamma[out] / sqrt(its_variance + (T)epsilon);
    variance[out] = its_variance, factors[out] = factor, shifts[out] = beta[out] - times$(residual[out], factor);)";
  add_reduction(commands, source,
                {split.length,
                 split.outer,
                 false,
                 {{commands.wide()}, {commands.wide()}},
                 "const wide term0 = are_measured ? x[at * features + out] - (wide)x[out] : 0, term1 = term0 * term0;",
                 concat(R"(
    const wide origin = x[out], offset = total0 / terms;
    const wide excess = total1 / terms - offset * offset, measured = excess < 0 ? 0 : excess;
    const T rounded = are_measured ? (T)(origin + offset) : given_mean[out];
    mean[out] = rounded;
    residual[out] = are_measured ? (T)(origin - rounded + offset) : (T)0;)",
                        store_variance)});
  // That difference of squares cancels digits, which only a wider type has to spare.
  if (commands.wide() == task.dtype()) {
    add_reduction(commands, source,
                  {split.length,
                   split.outer,
                   false,
                   {{commands.wide()}},
                   R"(
      const wide deviation = are_measured ? x[at * features + out] - mean[out] - residual[out] : 0;
      const wide term0 = deviation * deviation;)",
                   concat("const wide measured = total0 / terms;", store_variance)});
  }
  if (!task.needs(0)) return;
  commands.for_each(source.writes("y", task.output(0)), split.outer * split.length, R"(
    const Index c = REMAINDER(i, features);
    y[i] = (x[i] - mean[c]) * factors[c] + shifts[c];)");
}

/// The gradient of `x` is `factor * of_y + slope * (x - mean) + level`, as in `BatchNormBackward`.
inline void lower_batch_norm_gradient(const Task& task) {
  const BatchNorm& attrs = task.attrs<BatchNormGrad>().forward;
  Commands& commands = task.commands;
  const AxisSplit split(task.shape(norm_x), -1);
  Source source = batch_norm_source(task, attrs);
  std::size_t next = task.input_count() - 6;
  for (const char* name : {"of_y", "of_mean", "of_variance", "mean", "variance", "residual"})
    source.reads(name, task.input(next++));
  for (const char* name : {"factors", "slopes", "levels"})
    source.writes(name, commands.scratch(task.dtype(), split.length));
  Source of_columns =
      Source(source).writes("of_gamma", task.output(norm_gamma)).writes("of_beta", task.output(norm_beta));
  if (attrs.has_flag)
    of_columns.writes("of_given_mean", task.output(norm_mean)).writes("of_given_variance", task.output(norm_variance));
  add_reduction(commands, of_columns,
                {split.length,
                 split.outer,
                 false,
                 {{commands.wide()}, {commands.wide()}},
                 R"(
    const T slope = of_y[at * features + out];
    const wide term0 = slope, term1 = times$(slope, x[at * features + out] - mean[out]);)",
                 concat(R"(
    #define TIMES(gradient, partial) ((gradient) == 0 ? (wide)0 : (gradient) * (partial))
    const wide scale = 1 / sqrt(variance[out] + epsilon), factor = scale * gamma[out];
    const wide of_factor = total1 - TIMES(total0, residual[out]), to_mean = of_mean[out] - TIMES(total0, factor);
    const wide to_variance = of_variance[out] - TIMES(of_factor, factor * scale * scale / 2);
    const T slope = are_measured ? (T)(2 * to_variance / terms) : (T)0;
    of_beta[out] = (T)total0;
    of_gamma[out] = (T)TIMES(of_factor, scale);
    factors[out] = (T)factor;
    slopes[out] = slope;
    levels[out] = are_measured ? (T)(to_mean / terms - TIMES(slope, (wide)residual[out])) : (T)0;
    )",
                        attrs.has_flag ? "of_given_mean[out] = are_measured ? (T)0 : (T)to_mean; "
                                         "of_given_variance[out] = are_measured ? (T)0 : (T)to_variance;"
                                       : "")});
  if (!task.needs(norm_x)) return;
  commands.for_each(source.writes("of_x", task.output(norm_x)), split.outer * split.length, R"(
    const Index c = REMAINDER(i, features);
    of_x[i] = times$(of_y[i], factors[c]) + (times$(slopes[c], x[i] - mean[c]) + levels[c]);)");
}

}  // namespace weft::detail::gpu
