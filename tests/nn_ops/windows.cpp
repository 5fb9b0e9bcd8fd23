// Windows along sequences and volumes, and explicit padding.
#include "support/derivatives.hpp"

namespace test {

TEST_CASE("a 3-D convolution and its gradients are sums of 2-D ones") {
  std::mt19937 random(2);
  const auto pick = [&](unsigned low, unsigned high) { return static_cast<int>(low + random() % (high - low + 1)); };
  for (int trial = 0; trial < 30; ++trial) {
    const Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(1 + trial % 3));
    const bool large = trial % 10 < 2;  // for Winograd's transform and for threads
    const int stride = pick(1, 3), dilation = pick(1, 2), before = pick(0, 3), after = pick(0, 3), taps = pick(1, 3);
    const int side = large ? 12 : pick(3, 5), in = large ? 17 : pick(1, 9), out = large ? 16 : pick(1, 5);
    const tf::Tensor<double> x = tf::constant(uniform(random, {2, pick(5, 7), side, side + 1, in}));
    const tf::Tensor<double> w = tf::constant(uniform(random, {taps, 3, large ? 3 : 2, in, out}));
    const auto y = tf::nn::conv3d(
        x, w, {.strides = {stride, 1, 1}, .padding = {{before, after}, 1, 0}, .dilations = {dilation, 1, 1}});

    const auto slices = tf::unstack(tf::pad(x, {{0, 0}, {before, after}, {0, 0}, {0, 0}, {0, 0}}), {.axis = 1});
    const auto filters = tf::unstack(w);
    std::vector<tf::Tensor<double>> sums;
    for (int first = 0; first + (taps - 1) * dilation < static_cast<int>(slices.size()); first += stride) {
      std::vector<tf::Tensor<double>> terms;
      for (int tap = 0, slice = first; tap < taps; ++tap, slice += dilation)
        terms.push_back(tf::nn::conv2d(slices.at(slice), filters.at(tap), {.padding = {1, 0}}));
      sums.push_back(tf::add_n(terms));
    }
    const tf::Tensor<double> g = tf::constant(uniform(random, y.shape()));
    const auto with_gradients = [&](const tf::Tensor<double>& result) {
      const auto [dx, dw] = tf::gradients(result, std::tuple{x, w}, {.grad_ys = {g}});
      return session.run(std::vector{result, dx, dw});
    };
    const auto got = with_gradients(y), want = with_gradients(tf::stack(sums, 1));
    INFO("trial " << trial);
    for (std::size_t i = 0; i < 3; ++i) CHECK(near(got[i], want[i], cancelling(1e-11)));
  }
}

TEST_CASE("windows along sequences and volumes have derivatives of every order") {
  const Domain sequences{{{2, 4, 2}, {2, 2, 2}}}, volumes{{{1, 3, 2, 2, 2}, {2, 1, 2, 2, 2}}};
  check_derivatives([](const Inputs& x) { return tf::nn::conv1d(x[0], x[1], 2, {{3, 1}}); }, sequences);
  check_derivatives([](const Inputs& x) { return tf::nn::conv3d(x[0], x[1], {2, 1, 1}, tf::Padding::same); }, volumes);
  check_derivatives(
      [](const Inputs& x) {
        return tf::nn::conv3d_transpose(x[0], x[1], Shape::unknown(),
                                        {.strides = 2, .padding = 1, .output_padding = 1});
      },
      volumes);
  check_derivatives([](const Inputs& x) { return tf::nn::avg_pool3d(x[0], 2, 2, 1); }, {{volumes.shapes[0]}});
  check_derivatives([](const Inputs& x) { return tf::nn::max_pool3d(x[0], 2, 1, {1, 0, 0}); }, {{volumes.shapes[0]}});
}

TEST_CASE_METHOD(Fresh, "the first of a volume's equal maxima gets the gradient") {
  const tf::Tensor<float> x = tf::constant(Floats{0, 1, 2, 2, 2, 0, 2, 1});
  const auto [slope] = tf::gradients(tf::nn::max_pool3d(tf::reshape(x, {1, 2, 2, 2, 1}), 2, 2, 0), x);
  CHECK(near(session.run(slope), {0, 0, 1, 0, 0, 0, 0, 0}));
}

TEST_CASE_METHOD(Fresh, "a stream's blocks may have any length, also 0") {
  const auto block = tf::placeholder<float, 1, None, 1>();
  const tf::Tensor<float> filter = tf::reshape(tf::constant({100.0F, 10.0F, 1.0F}), {3, 1, 1});
  const tf::Tensor<float> history = tf::reshape(tf::constant({1.0F, 2.0F}), {1, 2, 1});
  const tf::Tensor<float> joined = tf::concat({history, block}, 1);
  const auto causal = tf::nn::conv1d(block, filter, {.padding = tf::Padding::causal});
  const auto streamed = tf::nn::conv1d(joined, filter);
  const auto as_image = tf::squeeze(tf::nn::conv2d(tf::expand_dims(joined, 2), tf::expand_dims(filter, 1)), 2);
  const auto flat = [&](const tf::Tensor<float>& y, const std::vector<float>& samples) {
    return session.run(tf::reshape(y, {-1}), {{block, samples}});
  };
  CHECK(near(flat(causal, {3, 4}), {3, 34}));
  CHECK(near(flat(streamed, {3, 4}), {123, 234}));
  const tf::Feeds nothing{{block, Floats::from_shape({1, 0, 1})}};
  for (const auto& y : {causal, streamed, as_image, tf::nn::depthwise_conv1d(joined, filter),
                        tf::nn::conv1d(block, filter, 2, {{2, 0}})}) {
    CHECK(Shape(session.run(y, nothing).shape()) == Shape{1, 0, 1});
    const auto [slope] = tf::gradients(y, filter);
    CHECK(near(session.run(slope, nothing), xt::zeros<double>({3, 1, 1})));
  }
  for (const auto& y : {streamed, tf::nn::max_pool1d(joined, 3, 1, 0), tf::nn::avg_pool1d(joined, 3, 1, 0)}) {
    const auto [slope] = tf::gradients(y, history);
    CHECK(near(session.run(slope, nothing), xt::zeros<double>({1, 2, 1})));
  }
  CHECK(tf::nn::conv1d(history, filter).shape() == Shape{1, 0, 1});
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::nn::conv1d(tf::zeros({1, 1, 1}), filter));
}

TEST_CASE_METHOD(Fresh, "each spelling of explicit padding gives its shape") {
  const auto x = tf::placeholder<float, None, 8, 6, 1>();
  const tf::Tensor<float> w = tf::zeros({3, 3, 1, 1});
  CHECK(tf::nn::conv2d(x, w, {.padding = 2}).shape() == Shape{None, 10, 8, 1});
  CHECK(tf::nn::conv2d(x, w, {.padding = {2, 0}}).shape() == Shape{None, 10, 4, 1});
  CHECK(tf::nn::conv2d(x, w, {.padding = {{0, 1}, {2, 3}}}).shape() == Shape{None, 7, 9, 1});
  CHECK(tf::nn::conv2d(x, w, 1, {{0, 0}, {0, 1}, {2, 3}, {0, 0}}).shape() == Shape{None, 7, 9, 1});
  CHECK(tf::nn::max_pool(x, 3, 2, 1).shape() == Shape{None, 4, 3, 1});
  const auto transposed = [&](const tf::nn::TransposedConvolutionOptions& options) {
    return tf::nn::conv2d_transpose(x, w, Shape::unknown(), options).shape();
  };
  CHECK(transposed({.strides = 2, .padding = 1, .output_padding = {{1, 0}}}) == Shape{None, 16, 11, 1});
  CHECK(transposed({.strides = 4, .padding = tf::Padding::valid, .output_padding = 0}) == Shape{None, 31, 23, 1});
  CHECK(tf::nn::avg_pool3d(tf::placeholder<float, None, 5, None, 4, 3>(), 2, 2, 0).shape() ==
        Shape{None, 2, None, 2, 3});
  // Ops that differ only in their padding are not merged.
  const tf::Tensor<float> line = tf::reshape(tf::constant({1.0F, 2.0F}), {1, 2, 1});
  const tf::Tensor<float> gap = tf::nn::max_pool1d(line, 2, 1, {{0, 1}}) - tf::nn::max_pool1d(line, 2, 1, {{1, 0}});
  CHECK(near(session.run(tf::reshape(gap, {2})), {1, 0}));

  CHECK_FAILS(InvalidArgumentError, "padding must be in [0, 2^31)", tf::nn::conv2d(x, w, {.padding = -1}));
  CHECK_FAILS(InvalidArgumentError, "has 3 entries", tf::nn::conv2d(x, w, {.padding = {1, 1, 1}}));
  CHECK_FAILS(InvalidArgumentError, "has 4 entries", tf::nn::conv2d(x, w, {.padding = {1, 1, 1, 1}}));
  CHECK_FAILS(InvalidArgumentError, "smaller than its window", tf::nn::max_pool(x, 2, 1, 2));
  CHECK_FAILS(InvalidArgumentError, "less than the stride", transposed({.padding = 1, .output_padding = 1}));
  CHECK_FAILS(InvalidArgumentError, "needs explicit padding", transposed({.strides = 2, .output_padding = 1}));
  CHECK_FAILS(InvalidArgumentError, "leaves nothing", transposed({.padding = 4}));
}

TEST_CASE_METHOD(Fresh, "windows along sequences and volumes refuse bad arguments") {
  const tf::Tensor<float> x = tf::zeros({1, 4, 2}), volume = tf::zeros({1, 2, 4, 4, 1});
  CHECK_FAILS(InvalidArgumentError, "[batch, width, channels]", tf::nn::conv1d(volume, x));
  CHECK_FAILS(InvalidArgumentError, "windows.cpp", tf::nn::conv1d(x, volume));
  CHECK_FAILS(InvalidArgumentError, "has 2 entries", tf::nn::conv1d(x, tf::zeros({1, 2, 2}), {.padding = {1, 2}}));
  CHECK_FAILS(InvalidArgumentError, "use set_shape",
              tf::nn::conv1d(x, tf::placeholder<float>(), 1, tf::Padding::causal));
  CHECK_FAILS(InvalidArgumentError, "{depth, height, width}", tf::nn::max_pool3d(volume, {2, 2}, 1, 0));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::nn::max_pool3d(volume, 3, 1, 0));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::nn::conv3d(volume, tf::zeros({3, 3, 3, 1, 1})));
  CHECK_FAILS(InvalidArgumentError, "differ in their channels", tf::nn::conv3d(volume, tf::zeros({1, 1, 1, 2, 1})));
}

TEST_CASE_METHOD(Fresh, "volumes may be empty, and a step through them allocates nothing") {
  const auto w = tf::get_variable<float, 2, 2, 2, 2, 2>("w");
  const auto model = [&](const Shape& shape) {
    return tf::nn::max_pool3d(tf::nn::conv3d(tf::ones(shape), w, 1, tf::Padding::same), 2, 1, tf::Padding::same);
  };
  auto step = session.make_callable(tf::train::GradientDescentOptimizer(0.1).minimize(model({2, 3, 3, 3, 2})));
  initialize();
  step();
  CHECK(allocations_in([&] { step(); }) == 0);
  for (const Shape& shape : {Shape{0, 3, 3, 3, 2}, Shape{1, 0, 3, 3, 2}, Shape{1, 3, 0, 3, 2}}) {
    const auto y = model(shape);
    CHECK(Shape(session.run(y).shape()) == shape);
    CHECK(near(session.run(std::get<0>(tf::gradients(y, w))), xt::zeros<double>({2, 2, 2, 2, 2})));
  }
}

TEST_CASE_METHOD(Fresh, "pixel_shuffle has PyTorch's order of channels") {
  const auto x = tf::reshape(tf::range(8), {1, 1, 1, 8});
  const auto spread = tf::nn::pixel_shuffle(x, 2);
  CHECK(near(session.run(spread), {{{{0, 4}, {1, 5}}, {{2, 6}, {3, 7}}}}));
  CHECK(session.run(tf::nn::pixel_unshuffle(spread, 2)) == session.run(x));
  CHECK_FAILS(InvalidArgumentError, "not a multiple of 9", tf::nn::pixel_shuffle(x, 3));
  CHECK_FAILS(InvalidArgumentError, "at least 2", tf::nn::pixel_shuffle(x, 0));
  check_derivatives([](const Inputs& in) { return tf::nn::pixel_shuffle(in[0], 2); }, {{{1, 1, 2, 8}}});
}

}  // namespace test
