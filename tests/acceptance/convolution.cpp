// Convolutions, pooling and their gradients against plain loops.
#include <weft/weft.hpp>

#include <vector>

#include "check.hpp"
#include "naive_convolution.hpp"

/// `kept` is the share of the incoming gradient that is not zero.
template <class T>
void check_convolution(Random& random, const weft::Shape& images, const weft::Shape& filter,
                       const weft::nn::ConvolutionOptions& options, bool depthwise, double kept) {
  FRESH_GRAPH;
  set_case(8 * sizeof(T), " bits, ", images, " with ", filter, depthwise ? " depthwise" : "", ", kept ", kept);
  const auto x = weft::constant(random.array<T>(images)), w = weft::constant(random.array<T>(filter));
  const auto y = depthwise ? weft::nn::depthwise_conv2d(x, w, options) : weft::nn::conv2d(x, w, options);
  auto upstream = random.array<T>(y.shape(), -0.25, 0.25);
  for (T& value : upstream.storage()) value = random.between(0, 99) < 100 * kept ? value : 0;
  const auto g = weft::constant(upstream);
  const auto [dx, dw] = weft::gradients(y, std::tuple{x, w}, {.grad_ys = {g}});
  const auto got = weft::Session({.threads = random.between(1, 3)}).run(std::vector{x, w, y, dx, dw});
  const NaiveConvolution want(got[0], got[1], upstream, options, depthwise);
  const double tolerance = std::is_same_v<T, float> ? 1e-5 : 1e-12;
  CHECK(near(got[2], want.y, cancelling(tolerance)));
  CHECK(near(got[3], want.dx, cancelling(tolerance)));
  CHECK(near(got[4], want.dw, cancelling(tolerance)));
}

template <class T> void convolutions_equal_a_loop() {
  Random random;
  const auto channels = [&] { return random.between(1, random.between(0, 2) == 0 ? 3 : 70); };
  for (int trial = 0; trial < 60; ++trial) {
    const bool depthwise = trial % 4 == 0;
    const weft::nn::ConvolutionOptions options{.strides = {random.between(1, 3), random.between(1, 2)},
                                               .padding = random.coin() ? weft::Padding::same : weft::Padding::valid,
                                               .dilations = {random.between(1, 2), random.between(1, 2)}};
    const weft::Shape filter{random.between(1, 4), random.between(1, 4), channels(),
                             depthwise ? random.between(1, 3) : channels()};
    const int least = options.padding == weft::Padding::valid ? 7 : 1;
    const weft::Shape images{random.between(1, 3), random.between(least, 13), random.between(least, 13), filter[2]};
    check_convolution<T>(random, images, filter, options, depthwise, 1);
  }
}

/// These are the ones with paths of their own: 3 by 3, whole vectors of channels, and gradients that are mostly zero.
template <class T> void common_layers_equal_a_loop() {
  Random random;
  for (const auto& [in, out] : {std::pair{1, 32}, {32, 1}, {64, 3}, {16, 16}, {32, 64}, {64, 19}}) {
    for (const double kept : {1.0, 0.15}) {
      const weft::Padding padding = random.coin() ? weft::Padding::same : weft::Padding::valid;
      check_convolution<T>(random, {3, 12, 11, in}, {3, 3, in, out}, {.padding = padding}, false, kept);
    }
  }
}

void pooling_equals_a_loop() {
  Random random;
  for (const int channels : {1, 3, 4, 9, 16, 37}) {
    FRESH_GRAPH;
    set_case(channels, " channels");
    const Floats images = random.array<float>({1, 4, 6, channels});
    Doubles largest = filled({1, 2, 3, channels}, -1.0), mean = filled({1, 2, 3, channels});
    Doubles slope = filled({1, 4, 6, channels});
    for (const bool is_second_pass : {false, true}) {
      for (int i = 0; i < 4 * 6 * channels; ++i) {
        const int window = (i / channels / 12 * 3 + i / channels % 6 / 2) * channels + i % channels;
        const double value = images.flat(i);
        largest.flat(window) = std::max(largest.flat(window), value);
        if (!is_second_pass) continue;
        mean.flat(window) += value / 4;
        slope.flat(i) = value == largest.flat(window) ? 1.25 : 0.25;
      }
    }
    const auto x = weft::constant(images);
    const auto by_max = weft::nn::max_pool(x, 2, 2, weft::Padding::valid);
    const auto by_mean = weft::nn::avg_pool(x, 2, 2, weft::Padding::valid);
    const auto [dx] = weft::gradients(by_max + by_mean, x);
    const auto got = weft::Session().run(std::vector{by_max, by_mean, dx});
    CHECK(near(got[0], largest, 0) && near(got[1], mean, cancelling(2 * epsilon<float>)) && near(got[2], slope, 0));
  }
}

int main() {
  convolutions_equal_a_loop<float>();
  convolutions_equal_a_loop<double>();
  common_layers_equal_a_loop<float>();
  common_layers_equal_a_loop<double>();
  pooling_equals_a_loop();
  return report();
}
