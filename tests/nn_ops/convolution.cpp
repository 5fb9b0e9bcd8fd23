#include <weft/ops/nn_ops.hpp>

#include "acceptance/naive_convolution.hpp"
#include "support/derivatives.hpp"

namespace test {

/// Compares a convolution of random values, and both its gradients, with a naive loop.
template <class T>
void check_convolution(tf::Session& session, std::mt19937& random, const Shape& images, const Shape& filter,
                       const tf::nn::ConvolutionOptions& options, bool depthwise) {
  const auto x = tf::constant<T>(uniform<float>(random, images));
  const auto w = tf::constant<T>(uniform<float>(random, filter));
  const auto y = depthwise ? tf::nn::depthwise_conv2d(x, w, options) : tf::nn::conv2d(x, w, options);
  const auto g = tf::constant<T>(uniform<float>(random, y.shape(), -0.25, 0.25));
  const auto [dx, dw] = tf::gradients(y, std::tuple{x, w}, {.grad_ys = {g}});
  const auto got = session.run(std::vector{x, w, g, y, dx, dw});
  const NaiveConvolution want(got[0], got[1], got[2], options, depthwise);
  const Tolerance tolerance = cancelling(std::is_same_v<T, float> ? 1e-5 : 1e-12);
  CHECK(near(got[3], want.y, tolerance));
  CHECK(near(got[4], want.dx, tolerance));
  CHECK(near(got[5], want.dw, tolerance));
}

TEMPLATE_TEST_CASE("convolutions and their gradients equal a naive loop", "", float, double) {
  std::mt19937 random(3);
  const auto pick = [&](unsigned low, unsigned high) { return static_cast<int>(low + random() % (high - low + 1)); };
  for (int trial = 0; trial < 200; ++trial) {
    const Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(pick(1, 4)));
    const bool depthwise = trial % 3 == 0;
    const bool large = trial % 10 < 2;  // enough work to be shared out
    const tf::nn::ConvolutionOptions options{.strides = {pick(1, large ? 2 : 4), pick(1, 3)},
                                             .padding = pick(0, 1) == 0 ? tf::Padding::same : tf::Padding::valid,
                                             .dilations = {pick(1, 3), pick(1, 2)}};
    const auto channels = [&] { return large ? pick(16, 40) : pick(0, 2) == 0 ? pick(1, 3) : pick(1, 37); };
    const Shape filter{pick(1, 4), pick(1, 4), channels(), depthwise ? pick(1, 3) : channels()};
    const int least = options.padding == tf::Padding::valid ? 9 : 0;
    const unsigned most = trial % 20 == 1 ? 40 : large ? 20 : 7;
    const Shape images{pick(1, 3), least + pick(1, most), least + pick(1, most), filter[2]};
    INFO("trial " << trial << ": " << images << " with " << filter);

    check_convolution<TestType>(session, random, images, filter, options, depthwise);
  }
}

TEMPLATE_TEST_CASE("3x3 convolutions with many channels, which are transformed, equal a naive loop", "", float,
                   double) {
  std::mt19937 random(7);
  const auto pick = [&](unsigned low, unsigned high) { return static_cast<int>(low + random() % (high - low + 1)); };
  for (int trial = 0; trial < 16; ++trial) {
    const Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(1 + trial % 3));
    const tf::nn::ConvolutionOptions options{.padding = trial % 2 == 0 ? tf::Padding::same : tf::Padding::valid};
    const int wide = pick(16, trial < 4 ? 70 : 35), narrow = pick(8, 20);
    const Shape filter = trial % 4 < 2 ? Shape{3, 3, wide, narrow} : Shape{3, 3, narrow, wide};
    const Shape images = trial % 5 == 0 ? Shape{16, 6, 7, filter[2]} : Shape{2, pick(14, 19), pick(14, 17), filter[2]};
    INFO(images << " with " << filter);

    check_convolution<TestType>(session, random, images, filter, options, false);
  }
}

TEST_CASE("convolutions with explicit padding, also wider than the window, equal a naive loop") {
  std::mt19937 random(11);
  const auto pick = [&](unsigned low, unsigned high) { return static_cast<int>(low + random() % (high - low + 1)); };
  for (int trial = 0; trial < 120; ++trial) {
    const Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(pick(1, 3)));
    const bool transforms = trial % 8 == 1, depthwise = trial % 4 == 0;
    tf::nn::ConvolutionOptions options{.padding = {{pick(0, 3), pick(0, 5)}, {pick(0, 3), pick(0, 5)}}};
    if (!transforms) options.strides = {pick(1, 3), pick(1, 3)}, options.dilations = {pick(1, 2), pick(1, 2)};
    const Shape filter = transforms ? Shape{3, 3, pick(16, 18), pick(16, 18)}
                                    : Shape{pick(1, 3), pick(1, 3), pick(1, 20), pick(1, depthwise ? 2 : 20)};
    const int least = transforms ? 14 : 5;
    const Shape images{2, least + pick(0, 3), least + pick(0, 3), filter[2]};
    INFO("trial " << trial << ": " << images << " with " << filter);

    check_convolution<float>(session, random, images, filter, options, depthwise);
  }
}

TEST_CASE_METHOD(Fresh, "a NaN in an image reaches only the features whose window holds it") {
  Doubles image = xt::ones<double>({1, 16, 16, 16});
  image(0, 5, 8, 3) = nan;
  const Doubles features =
      session.run(tf::nn::conv2d(tf::constant(image), tf::ones<double>({3, 3, 16, 9}), 1, tf::Padding::same));
  CHECK(std::count_if(features.begin(), features.end(), [](double value) { return std::isnan(value); }) ==
        81);  // 3 x 3 pixels of 9 channels
  CHECK(std::isnan(features(0, 4, 9, 0)));
  CHECK(features(0, 7, 8, 0) == 9 * 16);
}

TEST_CASE("convolutions have derivatives of every order", "[gpu]") {
  const tf::nn::ConvolutionOptions options{.strides = {2, 1}, .padding = tf::Padding::same, .dilations = {1, 2}};
  const Domain domain{{{2, 3, 3, 2}, {2, 2, 2, 2}}};
  check_derivatives([&](const Inputs& x) { return tf::nn::conv2d(x[0], x[1], options); }, domain);
  check_derivatives([&](const Inputs& x) { return tf::nn::depthwise_conv2d(x[0], x[1], options); }, domain);
  check_derivatives(
      [](const Inputs& x) { return tf::nn::conv2d_transpose(x[0], x[1], {None, 5, None, None}, {.strides = 2}); },
      domain);
}

TEST_CASE_METHOD(Fresh, "convolutions keep what is known of a shape") {
  const auto x = tf::placeholder<float, None, 8, None, 3>();
  const auto w = tf::zeros({3, 3, 3, 5});
  CHECK(tf::nn::conv2d(x, w).shape() == Shape{None, 6, None, 5});
  CHECK(tf::nn::conv2d(x, w, {1, 2, 2, 1}, tf::Padding::same, "named").shape() == Shape{None, 4, None, 5});
  CHECK(tf::nn::depthwise_conv2d(x, w, 3, tf::Padding::same).shape() == Shape{None, 3, None, 15});
  CHECK(tf::nn::conv2d(tf::placeholder<float>(), w).shape() == Shape{None, None, None, 5});
  const auto up = tf::zeros({3, 3, 7, 3});
  CHECK(tf::nn::conv2d_transpose(x, up, Shape::unknown(), {.strides = 2}).shape() == Shape{None, 16, None, 7});
  CHECK(tf::nn::conv2d_transpose(x, up, Shape::unknown(4), 2, tf::Padding::valid).shape() == Shape{None, 17, None, 7});
}

TEST_CASE_METHOD(Fresh, "empty convolutions give zeros") {
  for (const Shape& shape : {Shape{0, 4, 4, 2}, Shape{1, 0, 4, 2}, Shape{1, 4, 4, 0}}) {
    const auto x = tf::ones(shape);
    const auto w = tf::ones({3, 3, shape[3], 2});
    for (const auto& y : {tf::nn::conv2d(x, w), tf::nn::depthwise_conv2d(x, w)}) {
      const auto [dx, dw] = tf::gradients(y, x, w);
      for (const Floats& value : session.run(std::vector{y, dx, dw})) {
        CHECK(std::count(value.begin(), value.end(), 0.0F) == std::ssize(value));
      }
    }
  }
}

TEST_CASE_METHOD(Fresh, "convolutions refuse bad arguments") {
  const auto x = tf::zeros({1, 4, 4, 2});
  const auto w = tf::zeros({3, 3, 2, 2});
  CHECK_FAILS(InvalidArgumentError, "strides must be positive", tf::nn::conv2d(x, w, {.strides = 0}));
  CHECK_FAILS(InvalidArgumentError, "{1, height, width, 1}", tf::nn::conv2d(x, w, {.strides = {2, 1, 1, 1}}));
  CHECK_FAILS(InvalidArgumentError, "below 2^31", tf::nn::conv2d(x, w, {.dilations = 1LL << 62}));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::nn::conv2d(x, w, {.dilations = 2}));
  CHECK_FAILS(InvalidArgumentError, "differ in their channels", tf::nn::conv2d(x, tf::zeros({3, 3, 1, 2})));
  CHECK_FAILS(InvalidArgumentError, "window is empty", tf::nn::conv2d(x, tf::zeros({0, 3, 2, 2})));
  CHECK_FAILS(InvalidArgumentError, "the filter must be", tf::nn::conv2d(x, tf::zeros({2, 2})));
  CHECK_FAILS(InvalidArgumentError, "gives (1, 5, 4, 2)", tf::nn::conv2d_transpose(x, w, {1, 9, 8, 2}, {.strides = 2}));
  CHECK_FAILS(InvalidArgumentError, "too many elements",
              session.run(tf::nn::conv2d(x, w, {.padding = tf::Padding::same, .dilations = 1 << 30})));
}

TEST_CASE_METHOD(Fresh, "a step through convolutions allocates nothing") {
  const auto w = tf::get_variable<float, 3, 3, 2, 2>("w");
  const auto y = tf::nn::depthwise_conv2d(tf::nn::conv2d(tf::ones({2, 9, 9, 2}), w, 2, tf::Padding::same), w);
  auto step = session.make_callable(
      tf::train::GradientDescentOptimizer(0.1).minimize(tf::nn::max_pool(y, 2, 1, tf::Padding::same)));
  initialize();
  step();
  CHECK(allocations_in([&] { step(); }) == 0);
}

TEST_CASE("a gradient that is mostly zeros gives what the dense product does") {
  std::mt19937 random(9);
  for (int trial = 0; trial < 16; ++trial) {
    const auto size = [&](unsigned least, unsigned most) {
      return static_cast<tf::Dim>(least + random() % (most - least + 1));
    };
    const Shape images{size(1, 3), size(6, 14), size(6, 14), 8 * size(2, 5)};
    const Shape filter{size(1, 3), size(2, 3), images[3], size(16, 19)};
    const tf::nn::ConvolutionOptions options{
        {size(1, 2), size(1, 2)},
        std::array<tf::WindowPadding, 3>{tf::Padding::same, tf::Padding::valid, {{4, 0}, {1, 6}}}.at(trial % 3),
        size(1, 2)};
    INFO(images << " with " << filter);
    Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(1 + trial % 3));
    const std::vector<tf::Tensor<double>> sources{tf::constant(uniform(random, images)),
                                                  tf::constant(uniform(random, filter))};
    const auto features = tf::nn::conv2d(sources[0], sources[1], options);
    const auto upstream = tf::placeholder<double>(features.shape());
    const auto slopes = tf::gradients(features, sources, {.grad_ys = {upstream}});
    const Doubles dense = uniform(random, features.shape());
    Doubles sparse = uniform(random, features.shape());
    for (double& value : sparse.storage()) value = random() % 6 == 0 ? value : 0;
    const auto got = session.run(slopes, {{upstream, sparse}});
    const auto with = session.run(slopes, {{upstream, Doubles(dense + sparse)}});
    const auto without = session.run(slopes, {{upstream, dense}});
    for (std::size_t i = 0; i < 2; ++i) CHECK(near(got[i], with[i] - without[i], cancelling(1e-11)));
  }
}

}  // namespace test
