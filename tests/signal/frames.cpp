#include <weft/signal.hpp>

#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "frame cuts an axis, and overlap_and_add joins it") {
  const auto x = tf::constant({1, 2, 3, 4, 5});
  CHECK(near(session.run(tf::signal::frame(x, 3, 2)), {{1, 2, 3}, {3, 4, 5}}));
  CHECK(near(session.run(tf::signal::frame(x, 2, 4, {.pad_end = true, .pad_value = 9})), {{1, 2}, {5, 9}}));
  CHECK(near(session.run(tf::signal::overlap_and_add(tf::signal::frame(x, 3, 2), 2)), {1, 2, 6, 4, 5}));
  CHECK(near(session.run(tf::signal::overlap_and_add(tf::signal::frame(x, 1, 3), 3)), {1, 0, 0, 4}));
  const auto stereo = tf::constant(Floats{{1, 2}, {3, 4}, {5, 6}});
  CHECK(near(session.run(tf::signal::frame(stereo, 2, 1, {.axis = 0})), {{{1, 2}, {3, 4}}, {{3, 4}, {5, 6}}}));

  const auto none = tf::signal::frame(x, 6, 2);
  CHECK(Shape(session.run(none).shape()) == Shape{0, 6});
  CHECK(near(session.run(tf::signal::overlap_and_add(none, 2)), {0, 0, 0, 0}));
  CHECK(session.run(tf::signal::frame(x, 5, std::numeric_limits<tf::Dim>::max())).size() == 5);
}

TEST_CASE_METHOD(Fresh, "frames have static shapes, and refuse bad ones") {
  const auto x = tf::placeholder<float, None, 100>();
  CHECK(tf::signal::frame(x, 30, 20).shape() == Shape{None, 4, 30});
  CHECK(tf::signal::frame(x, 30, 20, {.axis = 0}).shape() == Shape{None, 30, 100});
  const auto spectrum = tf::signal::stft(x, 30, 20, {.pad_end = true});
  CHECK(spectrum.real.shape() == Shape{None, 5, 17});
  CHECK(tf::signal::inverse_stft(spectrum, 30, 20).shape() == Shape{None, 110});
  CHECK_FAILS(InvalidArgumentError, "frame_step must be positive", tf::signal::frame(x, 3, 0));
  CHECK_FAILS(InvalidArgumentError, "frame_length must be", tf::signal::stft(x, -3, 1));
  CHECK_FAILS(InvalidArgumentError, "axis 2 is out of range", tf::signal::frame(x, 3, 1, {.axis = 2}));
  CHECK_FAILS(InvalidArgumentError, "need two axes", tf::signal::overlap_and_add(tf::zeros({3}), 1));
  CHECK_FAILS(InvalidArgumentError, "too many", tf::signal::overlap_and_add(tf::zeros({4, 1}), tf::Dim{1} << 62));
  CHECK_FAILS(InvalidArgumentError, "frames.cpp",
              tf::signal::stft(x, 8, 4, {.window_fn = [](tf::Dim /*length*/) { return tf::ones({1}); }}));
}

TEST_CASE_METHOD(Fresh, "overlapping floats keep their digits") {
  Floats frames = xt::ones<float>({5, 5});
  frames(0, 4) = 1 << 24;
  CHECK(session.run(tf::signal::overlap_and_add(tf::constant(frames), 1))(4) == (1 << 24) + 4);
}

TEST_CASE("frames and short-time transforms have derivatives") {
  check_derivatives([](const Inputs& in) { return tf::signal::frame(in[0], 3, 2); }, {{{2, 6}}});
  check_derivatives(
      [](const Inputs& in) { return tf::signal::frame(in[0], 3, 2, {.pad_end = true, .pad_value = 1, .axis = -2}); },
      {{{5, 2}}});
  check_derivatives([](const Inputs& in) { return tf::signal::overlap_and_add(in[0], 2); }, {{{2, 3, 3}}});
  // The second input is a window that could be learned.
  check_derivatives(
      [](const Inputs& in) {
        const tf::signal::WindowFn window = [&](tf::Dim /*length*/) { return in[1]; };
        const auto spectrum = tf::signal::stft(in[0], 3, 2, {.window_fn = window});
        return tf::signal::inverse_stft<double>({spectrum.real, spectrum.magnitude()}, 3, 2,
                                                {.window_fn = tf::signal::inverse_stft_window_fn(2, window)});
      },
      {{{7}, {3}}, 0.5, 1.5});
}

TEST_CASE_METHOD(Fresh, "inverse_stft undoes stft where all frames overlap") {
  std::mt19937 random(3);
  const auto x = tf::constant(uniform(random, {2, 120}));
  const std::vector<tf::signal::WindowFn> windows{
      {tf::signal::hann_window}, {tf::signal::blackman_window}, nullptr, [](tf::Dim length) {
        return tf::signal::kaiser_window(length, 5);
      }};
  for (const auto& window : windows) {
    for (const auto& [length, step] : {std::pair{16, 4}, {21, 8}}) {
      const auto spectrum = tf::signal::stft(x, length, step, {.window_fn = window, .pad_end = true});
      const auto back = tf::signal::inverse_stft(spectrum, length, step,
                                                 {.window_fn = tf::signal::inverse_stft_window_fn(step, window)});
      const auto middle = [&](const auto& y) { return session.run(tf::slice(y, {0, 21}, {2, 99})); };
      CHECK(near(middle(back), middle(x), cancelling(1e-13)));
    }
  }
}

TEST_CASE("a window joins the graph of its signal") {
  tf::Tensor<float> x;
  {
    const Fresh fresh;
    x = tf::ones({4});
  }
  const auto spectrum = tf::signal::stft(x, 4, 4, {.window_fn = tf::signal::hamming_window});
  CHECK(near(tf::Session(x.graph()).run(tf::signal::inverse_stft(spectrum, 4, 4)), {0, 0.27, 1, 0.27}, cancelling()));
}

TEST_CASE_METHOD(Fresh, "windows and mel weights have their shapes, and refuse bad sizes") {
  CHECK(near(session.run(tf::signal::hann_window(4)), {0, 0.5, 1, 0.5}));
  CHECK(near(session.run(tf::signal::hann_window(4, {.periodic = false})), {0, 0.75, 0.75, 0}));
  CHECK(near(session.run(tf::signal::blackman_window(4)), {0, 0.34, 1, 0.34}, cancelling()));
  CHECK(session.run(tf::signal::hann_window(1)) == Floats{1});
  CHECK(session.run(tf::signal::hamming_window(0)).size() == 0);
  CHECK(tf::signal::linear_to_mel_weight_matrix().shape() == Shape{129, 20});
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", tf::signal::hann_window(-1));
  for (const double beta : {nan, inf, 1000.0}) {
    CHECK_FAILS(InvalidArgumentError, "beta must be", tf::signal::kaiser_window(4, beta));
  }
  CHECK_FAILS(InvalidArgumentError, "half the sample rate", tf::signal::linear_to_mel_weight_matrix(4, 9, 4000));
  CHECK_FAILS(InvalidArgumentError, "must be positive", tf::signal::linear_to_mel_weight_matrix(0));
}

}  // namespace test
