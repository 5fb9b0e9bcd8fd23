#include <weft/signal.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "signals: transforms") {
  // [fft]
  const auto wave = tf::constant({1.0F, 2.0F, 3.0F, 4.0F});
  const auto [real, imag] = tf::signal::rfft(wave);  // 10, -2, -2 and 0, 2, 0
  const auto half = tf::signal::irfft({real * 0.5, imag * 0.5});
  // [fft]
  CHECK(near(session.run(real), {10, -2, -2}));
  CHECK(near(session.run(imag), {0, 2, 0}));
  CHECK(near(session.run(half), {0.5, 1, 1.5, 2}));
}

TEST_CASE_METHOD(Page, "signals: spectrograms") {
  const auto audio = tf::ones({2, 1200});
  // [mel]
  const auto spectrum = tf::signal::stft(audio, 400, 160);  // 257 bins for each frame
  const auto weights = tf::signal::linear_to_mel_weight_matrix(80, 257, 16000, 80, 7600);
  const auto log_mel = tf::log(tf::matmul(spectrum.magnitude(), weights) + 1e-6);
  // [mel]
  // [inverse]
  const auto restored =
      tf::signal::inverse_stft(spectrum, 400, 160, {.window_fn = tf::signal::inverse_stft_window_fn(160)});
  // [inverse]
  CHECK(log_mel.shape() == Shape{2, 6, 80});
  CHECK(near(session.run(tf::slice(restored, {0, 240}, {2, 720})), xt::ones<double>({2, 720})));
}

}  // namespace test
