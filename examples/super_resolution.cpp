// Shi's sub-pixel network (ESPCN) learns what bicubic enlargement misses, with the recipe of Kim's VDSR: a residual
// target, momentum, a rate that decays in steps, and gradients clipped to theta / rate.
#include <weft/weft.hpp>

#include <cstddef>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "support/arguments.hpp"
#include "support/photos.hpp"
#include "support/progress.hpp"
#include "support/session_flags.hpp"

namespace {

namespace tf = weft;
using example::Floats;
using example::Photo;
using tf::None;

/// What the network's three convolutions cut off each side of their input.
constexpr std::size_t margin = 4;

/// From brightness in [0, 255], what to add to its bicubic enlargement, in units of 255.
tf::Tensor<float> network(const tf::Tensor<float>& brightness, tf::Dim scale) {
  const tf::layers::ArgScope defaults(tf::layers::ConvOptions{.kernel_initializer = tf::he_normal_initializer()});
  tf::Tensor<float> x = tf::nn::relu(tf::layers::conv2d(brightness / 255 - 0.5, 64, 5));
  x = tf::nn::relu(tf::layers::conv2d(x, 32, 3));
  return tf::layers::subpixel_conv2d(x, 1, 3, scale, {.kernel_initializer = tf::zeros_initializer()});
}

void run(int argc, char** argv) {
  std::string training = WEFT_EXAMPLE_DATA "/photos/train", unseen = WEFT_EXAMPLE_DATA "/photos/test";
  std::string comparison = "comparison.png", input, output = "enlarged.png";
  std::size_t scale = 3, steps = 6000;
  double first_rate = 0.1, theta = 1e-4;
  example::Arguments arguments("Learns to enlarge photos, and scores itself against bicubic enlargement.");
  arguments.option("--photos", training, "a folder of JPEG or PNG files to train on")
      .option("--test", unseen, "a folder of other photos to score on")
      .option("--scale", scale, "the factor for each side", 2)
      .option("--steps", steps, "batches to train on", 3)
      .option("--rate", first_rate, "the first learning rate", 1e-9)
      .option("--theta", theta, "the most that one gradient moves a weight")
      .option("--comparison", comparison, "gets bicubic, result and original side by side")
      .option("--enlarge", input, "a photo of your own to enlarge after training")
      .option("--output", output, "gets that photo's enlargement");
  example::SessionFlags flags(arguments);
  if (!arguments.parse(argc, argv)) return;
  constexpr std::size_t batch = 16, patch = 24;
  const std::vector<Photo> photos = example::read_photos(training, 1, patch * scale);
  const std::vector<Photo> tests = example::read_photos(unseen, 3, scale);
  const Photo own = input.empty() ? Photo() : tf::image::read_image(input, {.channels = 3});

  tf::set_random_seed(1);
  auto small = tf::placeholder<float, None, None, None, 1>("small");
  auto missing = tf::placeholder<float, None, None, None, 1>("missing");
  const tf::Tensor<float> detail = network(small, static_cast<tf::Dim>(scale));
  auto loss = tf::reduce_sum(tf::square(detail - missing / 255)) / (2 * batch);
  auto global_step = tf::train::get_or_create_global_step();
  auto rate = tf::train::exponential_decay(static_cast<float>(first_rate), global_step,
                                           static_cast<tf::Dim>(steps + 2) / 3, 0.1, {.staircase = true});
  const tf::Tensor<float> bound = theta / rate;
  tf::train::MomentumOptimizer optimizer(rate, 0.9);
  auto pairs = optimizer.compute_gradients(loss);
  for (auto& [gradient, variable] : pairs) gradient = tf::clip_by_value(gradient, -bound, bound);
  auto train = optimizer.apply_gradients(pairs, {.global_step = global_step});

  tf::Session session(flags.options());
  session.run(tf::global_variables_initializer());
  const auto step = session.make_callable(std::tuple{loss, train}, small, missing);
  std::mt19937 random(1);
  example::Progress progress("training", steps);
  for (std::size_t i = 0; i < steps; ++i) {
    const Floats sharp = example::random_patches(photos, batch, patch * scale, random);
    const Floats shrunk = example::bicubic(sharp, patch, patch);
    const Floats lost = sharp - example::bicubic(shrunk, patch * scale, patch * scale);
    progress.step(std::get<0>(step(shrunk, example::without_border(lost, margin * scale)))());
  }

  const auto add_detail = session.make_callable(detail * 255, small);
  double gain = 0;
  for (const Photo& test : tests) {
    const auto [original, shrunk] = example::with_shrunk(test, scale);
    const Photo plain = example::enlarge(shrunk, scale, margin, {});
    const Photo learned = example::enlarge(shrunk, scale, margin, add_detail);
    const double before = example::brightness_psnr(plain, original),
                 after = example::brightness_psnr(learned, original);
    std::printf("unseen photo: bicubic %.2f dB, network %.2f dB\n", before, after);
    gain += (after - before) / static_cast<double>(tests.size());
    if (&test == &tests[0]) tf::image::write_image(comparison, example::side_by_side({plain, learned, original}));
  }
  if (!input.empty()) tf::image::write_image(output, example::enlarge(own, scale, margin, add_detail));
  std::printf("wrote %s%s\ngain over bicubic: %.2f dB\n", comparison.c_str(),
              input.empty() ? "" : (" and " + output).c_str(), gain);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
