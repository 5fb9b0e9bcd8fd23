#include <numbers>
#include <sstream>

#include "support/test.hpp"

namespace test {
namespace {

using Wide4 = tf::Tensor<double>;

Wide4 to_nhwc(const Wide4& x) { return tf::transpose(x, {0, 2, 3, 1}); }
Wide4 to_nchw(const Wide4& x) { return tf::transpose(x, {0, 3, 1, 2}); }

/// A convolution of NCHW images with an OIHW filter, as an importer writes it.
Wide4 convolve_nchw(const Wide4& x, const Wide4& filter) {
  return to_nchw(tf::nn::conv2d(to_nhwc(x), tf::transpose(filter, {2, 3, 1, 0}), {.padding = tf::Padding::same}));
}

std::ptrdiff_t count_of_type(const std::vector<tf::PlannedKernel>& kernels, const std::string& type) {
  std::ptrdiff_t count = 0;
  for (const tf::PlannedKernel& kernel : kernels) count += std::ranges::count(kernel.types, type);
  return count;
}

/// A random graph whose values all have the shape [2, channels, 3, 3]. `steps` also has what lies between those.
struct RandomNetwork {
  static constexpr tf::Dim channels = 17;

  explicit RandomNetwork(unsigned seed) : random(seed) {
    values = {x, to_nchw(tf::tanh(to_nhwc(x)))};
    for (int i = 0; i < 10; ++i) {
      const Wide4 last = values.back();
      values.push_back(note(layer(random() % 4 == 0 ? any(values) : last, any(values))));
    }
  }

  Wide4 any(const std::vector<Wide4>& among) { return among[random() % among.size()]; }
  Wide4 note(const Wide4& step) { return steps.emplace_back(step); }

  Wide4 weights(const Shape& shape, double low = -0.4, double high = 0.4) {
    Doubles numbers = uniform(random, shape, low, high);
    if (random() % 60 == 0) numbers.flat(0) = std::array{0.0, inf, nan}[random() % 3];
    return note(random() % 2 == 0 ? Wide4(tf::constant(numbers)) : Wide4(tf::Variable<double>(numbers)));
  }

  /// Some of what may follow a product: a bias, a batch norm, a residual and an activation.
  Wide4 finish(Wide4 y, const Shape& per_channel, const Wide4& residual) {
    if (random() % 2 == 0) y = note(y + weights(per_channel));
    if (random() % 2 == 0) {
      const Wide4 mean = weights(per_channel), variance = weights(per_channel, 0.5, 2), offset = weights(per_channel);
      y = note(tf::nn::batch_normalization(y, mean, variance, offset, weights(per_channel, -2, 2), 0));
    }
    if (random() % 2 == 0) y = note(residual + y);
    switch (random() % 4) {
      case 0: return tf::nn::relu(y);
      case 1: return tf::nn::relu6(y);
      case 2: return tf::minimum(note(tf::maximum(y, -0.5)), weights({}, 0, 1));
      default: return y;
    }
  }

  static constexpr std::size_t layer_norm_spellings = 6, gelu_spellings = 4;

  /// As PyTorch's exporter, two users, weft's own moments, TensorFlow and Keras write it.
  Wide4 layer_norm(const Wide4& a, std::size_t spelling, const Shape& row = {3}, int axis = -1) {
    const tf::ReduceOptions each{.axis = axis, .keepdims = true};
    // With an infinite gamma, the last two subtract infinities.
    const Wide4 gamma = note(tf::constant(uniform(random, row))), beta = weights(row);
    const Wide4 mean = note(tf::reduce_mean(a, each)), centered = note(a - mean);
    const auto variance = [&](const Wide4& squares) { return note(note(tf::reduce_mean(note(squares), each)) + 0.01); };
    if (spelling == 0) return note(centered / note(tf::sqrt(variance(tf::pow(centered, 2))))) * gamma + beta;
    if (spelling == 1) return beta + gamma * (a - mean) / tf::sqrt(variance(centered * centered));
    if (spelling == 2) return gamma * (centered * tf::rsqrt(variance(tf::square(centered)))) + beta;
    if (spelling == 3) {
      const auto moments = tf::nn::moments(a, axis, {.keepdims = true});
      return tf::nn::batch_normalization(a, note(moments.mean), note(moments.variance), beta, gamma, 0.01);
    }
    const Wide4 scale = note(tf::rsqrt(variance(tf::squared_difference(a, tf::stop_gradient(mean)))) * gamma);
    return a * scale + (spelling == 4 ? note(beta - mean * scale) : note(-mean * scale + beta));
  }

  Wide4 gelu(const Wide4& a, std::size_t spelling, double cubic = 0.044715) {
    const double linear = std::sqrt(2 / std::numbers::pi);
    const auto gate = [&](const Wide4& inner) { return note(1 + note(tf::tanh(note(inner)))); };
    if (spelling == 0) return note(a * 0.5) * gate((a + note(tf::square(a) * a) * cubic) * linear);
    if (spelling == 1) return a * note(0.5 * gate(linear * (a + cubic * tf::pow(a, 3))));
    if (spelling == 2) return gate(a * linear * (1 + cubic * a * a)) * a / 2;
    return 0.5 * a * (1 + tf::tanh(linear * (a + cubic * a * a * a)));
  }

  Wide4 layer(const Wide4& a, const Wide4& b) {
    const tf::Dim taps = random() % 2 == 0 ? 1 : 3;
    switch (random() % 17) {
      case 0:
      case 1:
      case 2: return finish(note(convolve_nchw(a, weights({channels, channels, taps, taps}))), {channels, 1, 1}, b);
      case 3: {
        const Wide4 rows = note(to_nhwc(a)), matrix = weights({channels, channels});
        const Wide4 product = note(tf::matmul(rows, random() % 2 == 0 ? matrix : note(tf::transpose(matrix))));
        return to_nchw(note(finish(product, {channels}, to_nhwc(b))));
      }
      case 4: return tf::tanh(a * b + 0.5);
      case 5: return a * note(tf::sigmoid(tf::reduce_mean(b, {.axis = {2, 3}, .keepdims = true})));
      case 6: return a - note(tf::reduce_max(b, {0, 1}));
      case 7: return tf::slice(to_nchw(to_nhwc(note(tf::concat({a, b}, 1)))), {0, 5, 0, 0}, {-1, channels, 3, 3});
      case 8: {
        const Wide4 padded = note(tf::pad(a, {{0, 0}, {0, 0}, {1, 0}, {0, 1}}, {.constant_values = 0.25}));
        return to_nchw(tf::nn::avg_pool(to_nhwc(padded), 2, 1, tf::Padding::valid));
      }
      case 9: return tf::matmul(note(tf::matrix_transpose(a)), note(tf::transpose(to_nhwc(b), {0, 3, 2, 1})));
      case 10: return tf::transpose(note(tf::where(tf::transpose(a) > 0.1, tf::transpose(b), 0.5)));
      case 11: return tf::identity(a) + weights({3}) * tf::reduce_sum(b * 0.01);
      case 12: return tf::cond(flag, [&] { return to_nchw(to_nhwc(a + b) * 0.5); }, [&] { return b; });
      case 13:
      case 14: return layer_norm(a, random() % layer_norm_spellings);
      case 15: return gelu(a, random() % gelu_spellings);
      default: return note(tf::transpose(a, {0, 1, -1, -2})) + b;
    }
  }

  std::mt19937 random;
  Wide4 x = tf::placeholder<double>({None, channels, 3, 3});
  tf::Scalar<bool> flag = tf::placeholder<bool>(Shape{});
  std::vector<Wide4> values, steps;
};

}  // namespace

TEST_CASE("rewritten graphs equal plain ones, with feeds and fetches inside patterns, and with NaN and infinity") {
  std::size_t rewritten = 0, finite = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Fresh fresh;
    RandomNetwork network(seed);
    std::mt19937& random = network.random;
    tf::Session plain({.threads = 1, .fuse = false});
    plain.run(tf::global_variables_initializer());
    fresh.initialize();

    std::vector<Wide4> fetches{network.values.back()};
    for (unsigned i = 0; i < seed % 3; ++i) fetches.push_back(network.any(network.steps));
    if (seed % 5 == 0) fetches.emplace_back(std::get<0>(tf::gradients(fetches[0], network.x)));
    Doubles images = uniform(random, {2, RandomNetwork::channels, 3, 3});
    if (seed % 4 == 1) images.flat(random() % images.size()) = std::array{inf, -inf, nan}[random() % 3];
    tf::Feeds feeds{{network.x, images}, {network.flag, seed % 7 < 4}};
    if (seed % 2 == 0) {
      const Wide4 inside = network.any(network.steps);
      const Shape shape(plain.run(inside, feeds).shape());
      feeds.emplace_back(inside, uniform(random, shape, 0.5, 1));
    }

    rewritten += fresh.session.explain(fetches, feeds).rewritten.size();
    CHECK(plain.explain(fetches, feeds).rewritten.empty());
    const std::vector<Doubles> want = plain.run(fetches, feeds);
    for (int run = 0; run < 2; ++run) {
      const std::vector<Doubles> got = fresh.session.run(fetches, feeds);
      for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], want[i], cancelling(1e-9)));
    }
    finite += std::ranges::all_of(want[0], [](double value) { return std::isfinite(value); }) ? 1U : 0U;
  }
  CHECK(rewritten > 300);
  CHECK((finite > 20 && finite < 55));
}

TEST_CASE_METHOD(Fresh, "an NCHW network runs in NHWC from end to end, and so does its gradient") {
  std::mt19937 random(1);
  const Wide4 x = tf::placeholder<double>({None, 16, 4, 4}, "x");
  const auto block = [&](const Wide4& in) {
    const Wide4 bias = tf::Variable<double>(uniform(random, {16, 1, 1}));
    const Wide4 filter = tf::Variable<double>(uniform(random, {3, 3, 16, 16}));
    const Wide4 padded = tf::pad(in, {{0, 0}, {0, 0}, {1, 1}, {1, 1}});
    return Wide4(tf::nn::relu(to_nchw(tf::nn::conv2d(to_nhwc(padded), filter)) + bias + in));
  };
  const Wide4 first = to_nchw(tf::nn::max_pool(to_nhwc(x), 1, 1, tf::Padding::valid));
  const Wide4 last = block(block(first));
  const Wide4 pooled = tf::reduce_mean(tf::concat({last, first}, 1), {2, 3}, {.name = "pooled"});
  const tf::Feeds feeds{{x, uniform(random, {2, 16, 4, 4})}};
  const std::size_t size = graph.get_operations().size();

  const tf::Explanation plan = session.explain(pooled, feeds);
  CHECK(count_of_type(plan.kernels, "Transpose") == 1);
  CHECK(count_of_type(tf::Session({.fuse = false}).explain(pooled, feeds).kernels, "Transpose") == 6);
  CHECK(graph.get_operations().size() == size);
  std::ostringstream text;
  text << plan;
  CHECK_THAT(text.str(), ContainsSubstring("pooled works on the source of a transpose"));

  const auto step = tf::train::GradientDescentOptimizer(0.1).minimize(tf::reduce_sum(tf::reduce_mean(last, {2, 3})));
  const tf::Explanation training = session.explain(step, feeds);
  INFO(training);
  CHECK(count_of_type(training.kernels, "Transpose") + count_of_type(training.kernels, "TransposeGrad") <= 2);
}

TEST_CASE("attention in plain ops is one kernel wherever the shapes allow, with the same results") {
  std::mt19937 random(2);
  for (unsigned trial = 0; trial < 120; ++trial) {
    Fresh fresh;
    const unsigned layout = trial % 3, scaling = trial / 3 % 4, masking = trial / 12 % 5;
    const bool broadcasts = random() % 6 == 0, is_cut = random() % 6 == 0;
    const tf::Dim queries = random() % 2 == 0 ? 1 : 9, keys = 11;
    tf::Feeds feeds;
    const auto fed = [&](const Shape& shape, double special = 0.5) {
      Doubles numbers = uniform(random, shape);
      numbers.flat(random() % numbers.size()) = special;
      const Wide4 tensor = tf::placeholder<double>(shape.rank() == 0 ? shape : shape.with(0, None));
      feeds.emplace_back(tensor, std::move(numbers));
      return tensor;
    };
    const auto heads = [&](tf::Dim batch, tf::Dim positions) {
      const double special = std::array{inf, -inf, nan, 0.0}[std::min<std::size_t>(random() % 16, 3)];
      if (layout == 0) return tf::transpose(fed({batch, positions, 3, 4}, special), {0, 2, 1, 3});
      return fed(layout == 1 ? Shape{batch, 3, positions, 4} : Shape{batch, positions, 4}, special);
    };
    const Wide4 query = heads(broadcasts ? 1 : 2, queries), key = tf::matrix_transpose(heads(2, keys));
    Wide4 scores = scaling == 0 ? tf::matmul(query * 0.7, key * 0.7) : tf::matmul(query, key);
    if (scaling == 1) scores = scores / 2;
    if (scaling == 2) scores = fed({}) * scores;
    const Wide4 bias = fed({queries, keys}, -inf);
    if (masking == 1) scores = scores + bias;
    if (masking == 2) scores = bias + scores;
    if (masking == 3) scores = tf::where(bias > 0.7, scores, -inf);
    if (masking == 4) scores = tf::where(bias > 0, -inf, scores);
    const Wide4 weights = tf::nn::softmax(scores), mixed = tf::matmul(weights, heads(2, keys));
    std::vector<Wide4> fetches{layout == 0 ? tf::transpose(mixed, {0, 2, 1, 3}) : mixed};
    if (is_cut) fetches.push_back(weights);

    CAPTURE(trial, broadcasts, is_cut);
    const tf::Explanation plan = fresh.session.explain(fetches, feeds);
    CHECK(count_of_type(plan.kernels, "Attention") == (broadcasts || is_cut ? 0 : 1));
    if (!broadcasts && !is_cut) CHECK(count_of_type(plan.kernels, "Transpose") == 0);
    const std::vector<Doubles> want = tf::Session({.threads = 1, .fuse = false}).run(fetches, feeds);
    CHECK(near(fresh.session.run(fetches, feeds)[0], want[0], cancelling(1e-12)));
  }
}

TEST_CASE_METHOD(Fresh, "layer norm and GELU in plain ops are one kernel each, and what only resembles them is not") {
  RandomNetwork network(3);
  Doubles images = uniform(network.random, {2, RandomNetwork::channels, 3, 3}, -6, 6);
  images.flat(0) = inf, images.flat(4) = -inf, images.flat(8) = nan;
  const auto kernels_of = [&](const Wide4& y, const std::string& type, const Doubles& value, tf::Feeds feeds = {}) {
    feeds.emplace_back(network.x, value);
    tf::Session plain({.threads = 1, .fuse = false}), fused({.threads = 1});
    for (tf::Session* each : {&plain, &fused}) each->run(tf::global_variables_initializer());
    CHECK(near(fused.run(y, feeds), plain.run(y, feeds), cancelling(1e-12)));
    return count_of_type(fused.explain(y, feeds).kernels, type);
  };
  for (std::size_t spelling = 0; spelling < RandomNetwork::layer_norm_spellings; ++spelling) {
    CAPTURE(spelling);
    const Wide4 y = network.layer_norm(network.x, spelling);
    CHECK(kernels_of(y, "LayerNorm", images) == 1);
    CHECK(kernels_of(y, "LayerNorm", xt::zeros<double>({0, 17, 3, 3})) == 0);
    CHECK(kernels_of(network.layer_norm(network.x, spelling, {1, 1, 3}, 3), "LayerNorm", images) == 1);
    CHECK(kernels_of(network.layer_norm(network.x, spelling, {3}, 2), "LayerNorm", images) == 0);
    for (const Shape& other : {Shape{3, 1}, Shape{3, 3}, Shape{1}, Shape{}, Shape{1, 1, 1, 1, 3}})
      CHECK(kernels_of(network.layer_norm(network.x, spelling, other), "LayerNorm", images) == 0);
  }
  for (std::size_t spelling = 0; spelling < RandomNetwork::gelu_spellings; ++spelling) {
    CAPTURE(spelling);
    CHECK(kernels_of(network.gelu(network.x, spelling), "Gelu", images) == 1);
    CHECK(kernels_of(network.gelu(network.x, spelling, 0.0447), "Gelu", images) == 0);
  }
  const Wide4 x = network.x, half = tf::constant(0.5);
  const Wide4 y = half * x * (1 + tf::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  CHECK(kernels_of(y, "Gelu", images) == 1);
  CHECK(kernels_of(y, "Gelu", images, {{half, 0.25}}) == 0);
}

TEST_CASE("attention as PyTorch's exporter writes it is one kernel, unless its reshapes do more than transpose") {
  std::mt19937 random(4);
  for (unsigned trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    Fresh fresh;
    const tf::Dim queries = trial % 2 == 0 ? 1 : 9, keys = 6;
    const bool scrambles = trial % 5 == 0;
    tf::Feeds feeds;
    const auto heads = [&](tf::Dim positions) {
      Doubles numbers = uniform(random, {2, positions, 3, 4});
      if (random() % 2 == 0) numbers.flat(random() % numbers.size()) = std::array{inf, -inf, nan}[random() % 3];
      const Wide4 tensor = tf::placeholder<double>({None, positions, 3, 4});
      feeds.emplace_back(tensor, std::move(numbers));
      return tf::transpose(tensor, {0, 2, 1, 3});
    };
    const Wide4 query = heads(queries),
                joined = tf::reshape(heads(keys), {-1, scrambles ? 4 : keys, scrambles ? keys : 4});
    const Wide4 key = tf::reshape(tf::transpose(joined, {0, 2, 1}), {-1, 3, 4, keys});
    // Many queries see no key.
    const Wide4 bias =
        tf::where(tf::constant(uniform(random, {2, 1, queries, keys}, 0, 1)) > 0.8, tf::constant(0.0), -inf);
    const Wide4 weights = tf::nn::softmax(tf::matmul(query * 0.7, key * 0.7) + bias);
    const Wide4 y = tf::transpose(tf::matmul(tf::where(tf::is_nan(weights), 0, weights), heads(keys)), {0, 2, 1, 3});

    const tf::Explanation plan = fresh.session.explain(y, feeds);
    CHECK(count_of_type(plan.kernels, "Attention") == (scrambles ? 0 : 1));
    if (!scrambles) CHECK(count_of_type(plan.kernels, "Transpose") == 0);
    CHECK(
        near(fresh.session.run(y, feeds), tf::Session({.threads = 1, .fuse = false}).run(y, feeds), cancelling(1e-12)));
  }
}

TEST_CASE("each path of a product applies its epilogue, also when the product sums nothing") {
  std::mt19937 random(5);
  const auto check = [&](Fresh& fresh, const Wide4& product, const tf::Feeds& feeds) {
    const Wide4 y = tf::nn::relu(product + tf::constant(uniform(random, {product.shape()[-1]})));
    const Doubles want = tf::Session({.threads = 1, .fuse = false}).run(y, feeds);
    CHECK(near(fresh.session.run(y, feeds), want, cancelling(1e-11)));
    CHECK(near(tf::Session({.threads = 2}).run(y, feeds), want, cancelling(1e-11)));
  };
  for (const tf::Dim rows : {0, 1, 3, 50}) {
    for (const tf::Dim depth : {0, 1, 300}) {
      for (unsigned flags = 0; flags < 4; ++flags) {
        CAPTURE(rows, depth, flags);
        Fresh fresh;
        const bool a = flags % 2 == 1, b = flags >= 2;
        const Wide4 x = tf::placeholder<double>(Shape::unknown(2));
        const Wide4 w = tf::constant(uniform(random, b ? Shape{19, depth} : Shape{depth, 19}));
        check(fresh, tf::matmul(x, w, {.transpose_a = a, .transpose_b = b}),
              {{x, uniform(random, a ? Shape{depth, rows} : Shape{rows, depth})}});
      }
    }
  }
  for (const tf::Dim channels : {0, 1, 16}) {
    for (const tf::Dim taps : {1, 3}) {
      CAPTURE(channels, taps);
      Fresh fresh;
      const Wide4 x = tf::placeholder<double>({1, 11, 11, channels});
      const Wide4 filter = tf::constant(uniform(random, {taps, taps, channels, 17}));
      check(fresh, tf::nn::conv2d(x, filter, {.padding = tf::Padding::same}), {{x, uniform(random, x.shape())}});
    }
  }
}

TEST_CASE("epilogues in registers reach every element once, at any size", "[cpu]") {
  std::mt19937 random(6);
  const auto pick = [&](tf::Dim low, tf::Dim high) { return std::uniform_int_distribution(low, high)(random); };
  for (unsigned trial = 0; trial < 40; ++trial) {
    Fresh fresh;
    tf::Feeds feeds;
    const auto fixed = [&](const Shape& shape) -> Wide4 { return tf::constant(uniform(random, shape)); };
    const auto fed = [&](const Shape& shape) {
      const Wide4 tensor = tf::placeholder<double>(shape);
      feeds.emplace_back(tensor, uniform(random, shape));
      return tensor;
    };
    // Weights of over a megabyte that are not fixed are streamed.
    const bool streams = trial % 10 < 2, turns = trial % 2 == 1;
    const tf::Dim width = streams ? pick(370, 400) : pick(16, 80), depth = streams ? 370 : pick(1, 40);
    const tf::Dim height = pick(1, 4), length = pick(1, 12);
    const Wide4 x = fed({1, height, length, depth});
    const Wide4 product =
        streams ? tf::matmul(x, fed(turns ? Shape{width, depth} : Shape{depth, width}), {.transpose_b = turns})
        : turns ? tf::nn::conv2d(x, fixed({1, 1, depth, width}))
                : tf::nn::depthwise_conv2d(fed({2, height, 2 * length, width}), fixed({3, 3, width, 1}),
                                           {.strides = pick(1, 2), .padding = tf::Padding::same});
    Wide4 y = (product - fixed({width})) * fixed({width}) + fixed({width});
    y = tf::nn::relu6(y + fed(y.shape()));
    CAPTURE(trial, width, depth, height, length);
    CHECK(fresh.session.explain(y, feeds).kernels.size() == 1);
    const Doubles want = tf::Session({.threads = 1, .fuse = false}).run(y, feeds);
    CHECK(near(tf::Session({.threads = 1 + static_cast<int>(trial % 3)}).run(y, feeds), want, cancelling(1e-11)));
  }
}

TEST_CASE_METHOD(Fresh, "a product transposes its operands itself") {
  const Wide4 a = tf::placeholder<double, 2, 2>();
  const Wide4 turned = tf::transpose(a), product = tf::matmul(turned, turned);
  const Doubles value{{1, 2}, {3, 4}};
  CHECK(session.explain(product, {{a, value}}).kernels.size() == 1);
  CHECK(near(session.run(product, {{a, value}}), {{7, 15}, {10, 22}}));
  CHECK(near(session.run(product, {{turned, value}}), {{7, 10}, {15, 22}}));
}

TEST_CASE_METHOD(Fresh, "a rewritten op reports the shapes that the user wrote, and keeps set_shape's check") {
  const Wide4 a = tf::placeholder<double>(Shape::unknown(2)), b = tf::placeholder<double, None, 1>();
  Wide4 sum = tf::add(tf::transpose(a), b, "sum");
  const Wide4 back = tf::transpose(sum);
  const Doubles wide = xt::ones<double>({2, 3});
  CHECK_FAILS(InvalidArgumentError, "AddV2 'sum': shapes (3, 2) and (4, 1)",
              session.run(back, {{a, wide}, {b, xt::ones<double>({4, 1})}}));
  sum.set_shape({3, 5});
  CHECK_FAILS(InvalidArgumentError, "has shape (3, 2), not (3, 5)",
              session.run(back, {{a, wide}, {b, xt::ones<double>({3, 1})}}));
}

}  // namespace test
