#pragma once

#include <cstddef>
#include <string>

#include "weft/gpu/kernels/commands.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/random_op.hpp"

// Random floats from the bits that the CPU would use. The host keeps each op's place in its stream.
namespace weft::detail::gpu {

/// A thread draws a group of `values` from blocks of bits that start `stride` blocks after those of the group before.
inline void add_draws(const Task& task, Source source, std::size_t stride, const char* draw) {
  RandomStream* const stream =
      static_cast<const RandomOp&>(task.op()).stream_of(*task.instruction.nodes[0], task.commands.resources);
  const std::size_t count = count_of(task.output_shape());
  const auto add = [&](const char* name, auto get) {
    source.number(name, DType::int64,
                  Parameter{.from_host = [get](const Frame& /*frame*/) { return Argument::of(get()); }});
  };
  add("key", [stream] { return stream->key.load(); });
  add("stream", [stream] { return stream->stream.load(); });
  add("start", [stream, count] { return stream->used.fetch_add(256 * count); });
  source.writes("y", task.output()).size("count", count).size("stride", stride);
  task.commands.for_each(source, ceil_div(count, 16 / size_of(task.dtype())),
                         concat(R"(
    #define TOGETHER ((int)(16 / sizeof(T)))
    #define UNIFORM() uniform$(key, stream, &position, block, &used)
    u64 position = (u64)start + (u64)i * stride;
    u32 block[4];
    int used = 4;
    T values[TOGETHER];
    )",
                                draw, R"(
    for (int k = 0; k < TOGETHER && i * TOGETHER + k < count; ++k) y[i * TOGETHER + k] = values[k];)"));
}

template <class Distribution> void lower_uniform(const Task& task) {
  const auto& range = task.attrs<Random<Distribution>>().distribution;
  add_draws(task, Source(task.dtype()).number("low", task.dtype(), range.low).number("high", task.dtype(), range.high),
            Distribution::stride, R"(
    #define SPREAD(share) (isfinite(high - low) ? share * (high - low) + low : share * high + (1 - share) * low)
    #define DRAW(value) { const T share = UNIFORM(); value = SPREAD(share); }
    for (int k = 0; k < TOGETHER; ++k) DRAW(values[k]);
    position = (u64)start + count + (u64)128 * TOGETHER * i;
    for (int k = 0; k < TOGETHER; ++k) {
      while (low < high ? values[k] >= high : low > high && values[k] <= high) DRAW(values[k]);
    })");
}

template <class T, bool Truncated> void lower_normal(const Task& task) {
  const auto [mean, stddev] = task.attrs<Random<Normal<T, Truncated>>>().distribution;
  add_draws(task,
            Source(task.dtype())
                .number("mean", task.dtype(), mean)
                .number("stddev", task.dtype(), stddev)
                .size("truncated", Truncated),
            Normal<T, Truncated>::stride, R"(
    for (int k = 0; k < TOGETHER;) {
      const T radius = sqrt(-2 * log(fmax(UNIFORM(), (T)1e-7)));
      const T angle = (T)((wide)6.283185307179586 * UNIFORM());
      for (int second = 0; second < 2; ++second) {
        const T value = radius * (second ? cos(angle) : sin(angle));
        if (k < TOGETHER && (!truncated || fabs(value) < 2)) values[k++] = value * stddev + mean;
      }
    })");
}

}  // namespace weft::detail::gpu
