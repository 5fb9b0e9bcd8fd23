// Trains a network to mask the noise in a spectrogram, and then streams audio through it as a plug-in would: in blocks
// of any size up to a limit, on one thread, and with no allocation.
#include <weft/signal.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <numbers>
#include <random>
#include <span>
#include <tuple>
#include <vector>

#include "support/allocations.hpp"
#include "support/arguments.hpp"
#include "support/draws.hpp"
#include "support/progress.hpp"

namespace {

namespace tf = weft;
using Signal = tf::Tensor<float>;
using Samples = std::vector<float>;

constexpr std::size_t sample_rate = 8000;
constexpr int frame_length = 256, hop = 64;
/// A sample is finished when the last frame that holds it is complete.
constexpr int latency = frame_length - 1;

struct Recording {
  Samples clean, noisy;
};

/// Plucked notes of random pitch, in white noise that is about as loud.
Recording record(std::size_t length, std::mt19937& random) {
  constexpr std::size_t note_length = sample_rate / 4;
  Recording recording{Samples(length), Samples(length)};
  double hertz = 0;
  for (std::size_t i = 0; i < length; ++i) {
    if (i % note_length == 0) hertz = 200 * std::exp2(example::uniform(random, 0, 2));
    const double time = static_cast<double>(i % note_length) / sample_rate;
    double tone = 0;
    for (int harmonic = 1; harmonic <= 4; ++harmonic) {
      tone += std::sin(2 * std::numbers::pi * harmonic * hertz * time) / harmonic;
    }
    recording.clean[i] = static_cast<float>(tone * std::min(100 * time, std::exp(-14 * time)));
    recording.noisy[i] = recording.clean[i] + static_cast<float>(example::normal(random, 0.3));
  }
  return recording;
}

/// The share of each bin to keep, judged from its neighbours in the same frame.
Signal mask_for(const tf::signal::Spectrum<float>& spectrum) {
  const tf::VariableScope scope("mask", tf::Reuse::automatic);
  const Signal loudness = tf::expand_dims(tf::log1p(spectrum.power()) * 0.25F, -1);
  const Signal hidden =
      tf::layers::conv1d(loudness, 16, 9, {.padding = tf::Padding::same, .activation = tf::nn::relu, .name = "hidden"});
  return tf::squeeze(tf::sigmoid(tf::layers::dense(hidden, 1, {.name = "share"})), {-1});
}

/// Masks each frame of a signal, and adds them up again. `weights` has a row with one number for each frame.
Signal denoise(const Signal& noisy, const Signal& weights) {
  const auto spectrum = tf::signal::stft(noisy, frame_length, hop);
  const Signal mask = mask_for(spectrum) * weights;
  return tf::signal::inverse_stft({spectrum.real * mask, spectrum.imag * mask}, frame_length, hop,
                                  {.window_fn = tf::signal::inverse_stft_window_fn(hop)});
}

/// The next block of the denoised stream, and the op that moves the stream's state on. No shape here depends on that
/// state, only on the size of the block, which is what lets `reserve` plan every call.
std::tuple<Signal, tf::Operation> stream(const Signal& block) {
  const tf::Variable<float> heard(tf::zeros({latency}), {.name = "heard", .trainable = false});
  const tf::Variable<float> overlap(tf::zeros({latency}), {.name = "overlap", .trainable = false});
  // The position in this block of the sample that completes the next frame.
  const tf::Variable wait(hop - 1, {.name = "wait", .trainable = false});

  // The frames start `wait` samples into the input. The last one counts only if this block completes it.
  const Signal input = tf::concat({heard, block}, 0);
  const auto length = tf::shape(block)[0], span = tf::shape(input)[0];
  const Signal aligned = tf::slice(tf::pad(input, {{0, hop}}), {wait}, {span});
  const tf::Tensor<int> frame_ends = tf::expand_dims(tf::range(0, length, hop), 1) + wait;
  const Signal denoised = denoise(aligned, tf::cast<float>(frame_ends < length));
  const Signal moved_back = tf::slice(tf::pad(denoised, {{hop, hop}}), {hop - wait}, {span});
  const Signal output = moved_back + tf::concat({overlap, tf::zeros_like(block)}, 0);

  const auto tail = [&](const Signal& x) { return tf::slice(x, {length}, {latency}); };
  return {tf::slice(output, {0}, {length}), tf::group(heard.assign(tail(input)), overlap.assign(tail(output)),
                                                      wait.assign(tf::floormod(wait - length, hop)))};
}

/// The ratio of signal to noise in decibels.
double decibels(std::span<const float> found, std::span<const float> clean) {
  double signal = 0, noise = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    signal += std::pow(clean[i], 2);
    noise += std::pow(found[i] - clean[i], 2);
  }
  return 10 * std::log10(signal / noise);
}

void run(int argc, char** argv) {
  std::size_t steps = 300, seconds = 10, largest_block = 512;
  example::Arguments arguments("Trains a spectral denoiser, and streams audio through it in blocks of random sizes.");
  arguments.option("--steps", steps, "the number of training steps", 1)
      .option("--seconds", seconds, "the length of the stream", 1)
      .option("--block", largest_block, "the most samples in a block", 1);
  if (!arguments.parse(argc, argv)) return;

  tf::set_random_seed(1);
  const auto noisy = tf::placeholder<float, tf::None>("noisy");
  const auto clean = tf::placeholder<float, tf::None>("clean");
  const Signal whole = denoise(noisy, tf::ones({1, 1}));
  const auto loss = tf::reduce_mean(tf::square(whole - clean));
  const auto train = tf::train::AdamOptimizer(0.02).minimize(loss);
  const auto block = tf::placeholder<float, tf::None>("block");
  const auto streaming = stream(block);

  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  std::mt19937 random(1);
  example::Progress progress("training", steps);
  const auto step = session.make_callable(std::tuple{loss, train}, noisy, clean);
  for (std::size_t i = 0; i < steps; ++i) {
    const Recording lesson = record(std::size_t{60} * hop, random);
    float error = 0;
    step.run_into(error, lesson.noisy, lesson.clean);
    progress.step(error);
  }

  auto process = session.make_callable(streaming, block);
  process.reserve(tf::Shape{largest_block});
  const Recording concert = record(seconds * sample_rate, random);
  Samples played(concert.noisy.size());
  const std::size_t allocations = example::allocations_in([&] {
    for (std::size_t done = 0; done < played.size();) {
      const std::size_t size = std::min<std::size_t>(random() % (largest_block + 1), played.size() - done);
      process.run_into(std::span(played).subspan(done, size), std::span(concert.noisy).subspan(done, size));
      done += size;
    }
  });

  // The stream began with frames of silence, which the whole recording lacks.
  const auto streamed = std::span(played).subspan(latency);
  const auto at_once = session.run(whole, {{noisy, concert.noisy}});
  float difference = 0;
  for (std::size_t i = frame_length; i < streamed.size(); ++i) {
    difference = std::max(difference, std::abs(streamed[i] - at_once(i)));
  }
  std::printf("largest difference from one call for all: %.6f\n", difference);
  std::printf("gain: %.1f dB\n", decibels(streamed, concert.clean) - decibels(concert.noisy, concert.clean));
  std::printf("allocations: %zu\n", allocations);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
