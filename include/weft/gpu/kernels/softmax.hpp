#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "weft/gpu/kernels/reduction.hpp"
#include "weft/ops/cross_entropy.hpp"

namespace weft::detail::gpu {

/// Measures a row of `LOGIT(j)`, whose softmax is then `exp(LOGIT(j) - top) / sum`. The largest terms are counted apart
/// from the `rest`, so that a probability near 1 keeps the digits of its distance from 1.
inline constexpr const char* measure_softmax = R"(
    T top = -INFINITY;
    FOR_ROW(j) top = fmax(top, LOGIT(j));
    top = (T)ROW_MAX(top);
    wide ties = 0, rest = 0;
    FOR_ROW(j) {
      const T below = LOGIT(j) - top;
      if (below == 0) ties += 1; else rest += exp(below);
    }
    ties = ROW_SUM(ties);
    rest = ROW_SUM(rest);
    const T sum = (T)(ties + rest), log_sum = log1p((T)(ties - 1 + rest));
)";

inline void for_each_softmax(const Task& task, Source source, const char* body) {
  const AxisSplit split(task.shape(0), -1);
  for_each_row(
      task.commands, source.reads("logits", task.input(0)), split.outer, split.length,
      concat("const Index first = row * row_length;\n#define LOGIT(j) logits[first + j]\n", measure_softmax, body));
}

inline void lower_softmax(const Task& task) {
  for_each_softmax(
      task, Source(task.dtype()).writes("y", task.output()).size("logarithm", task.attrs<SoftmaxOfRows>().logarithm),
      "FOR_ROW(j) y[first + j] = logarithm ? LOGIT(j) - top - log_sum : exp(LOGIT(j) - top) / sum;");
}

inline void lower_cross_entropy(const Task& task) {
  const SlotRef& labels = task.instruction.inputs[1];
  const Source source = Source(task.dtype())
                            .reads("labels", task.input(1))
                            .writes("losses", task.output(0))
                            .writes("slopes", task.output(1));
  if (is_floating(labels.dtype)) {
    for_each_softmax(task, source, R"(
      wide loss = 0, mass = 0;
      FOR_ROW(j) {
        loss += times$(labels[first + j], log_sum - (LOGIT(j) - top));
        mass += labels[first + j];
      }
      loss = ROW_SUM(loss);
      mass = ROW_SUM(mass);
      if (is_leader) losses[row] = (T)loss + 0 * log_sum;
      FOR_ROW(j) {
        const T below = LOGIT(j) - top, label = labels[first + j];
        if (below == 0 && ties == 1) slopes[first + j] = (T)(mass - label - rest / sum * mass);
        else slopes[first + j] = exp(below) / sum * (T)mass - label;
      })");
    return;
  }
  task.commands.checks.emplace_back(
      [slot = task.commands.host_input(labels), labels, classes = task.shape(0)[-1]](const Frame& frame) {
        visit_dtype(labels.dtype, index_dtypes, [&]<class Label>(Label /*zero*/) {
          for (const Label label : std::span(static_cast<const Label*>(frame.addresses[slot]), count_of(labels.shape)))
            require_label(label, classes);
        });
      });
  for_each_softmax(task, source, R"(
    const Index label = (Index)labels[row];
    if (is_leader) losses[row] = log_sum - (LOGIT(label) - top);
    FOR_ROW(j) {
      const T below = LOGIT(j) - top;
      slopes[first + j] = j == label && below == 0 && ties == 1 ? -(T)rest / sum : exp(below) / sum - (j == label);
    })");
}

}  // namespace weft::detail::gpu
