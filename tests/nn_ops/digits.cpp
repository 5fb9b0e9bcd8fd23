#include "support/test.hpp"

// Results keep their digits in tails, at limits, and in long sums.
namespace test::digits {

using Tensor = tf::Tensor<float>;

template <class T> tf::Tensor<T> slope_of(const tf::Tensor<T>& y, const tf::Tensor<T>& x) {
  return std::get<0>(tf::gradients(y, x));
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

TEST_CASE_METHOD(Fresh, "activations and their slopes keep their tails, and their limits at infinity", "[gpu]") {
  struct Case {
    std::function<Tensor(const Tensor&)> op;
    double (*value)(double), (*slope)(double);
    Doubles limits, limit_slopes;
  };
  const std::vector<Case> cases{{[](const Tensor& x) { return tf::tanh(x); },
                                 [](double x) { return std::tanh(x); },
                                 [](double x) { return std::pow(std::cosh(x), -2); },
                                 {-1, 1},
                                 {0, 0}},
                                {[](const Tensor& x) { return tf::sigmoid(x); },
                                 logistic,
                                 [](double x) { return logistic(x) * logistic(-x); },
                                 {0, 1},
                                 {0, 0}},
                                {[](const Tensor& x) { return tf::softplus(x); },
                                 [](double x) { return std::log1p(std::exp(x)); },
                                 logistic,
                                 {0, inf},
                                 {0, 1}},
                                {[](const Tensor& x) { return tf::nn::elu(x); },
                                 [](double x) { return x < 0 ? std::expm1(x) : x; },
                                 [](double x) { return std::exp(std::min(x, 0.0)); },
                                 {-1, inf},
                                 {0, 1}},
                                {[](const Tensor& x) { return tf::nn::silu(x); },
                                 [](double x) { return x * logistic(x); },
                                 [](double x) { return logistic(x) * (1 + x * logistic(-x)); },
                                 {0, inf},
                                 {0, 1}},
                                {[](const Tensor& x) { return tf::nn::leaky_relu(x, 0); },
                                 [](double x) { return std::max(x, 0.0); },
                                 [](double x) { return x > 0 ? 1.0 : 0.0; },
                                 {0, inf},
                                 {0, 1}},
                                {[](const Tensor& x) { return tf::nn::gelu(x); },
                                 [](double x) { return x * normal_cdf(x); },
                                 [](double x) {
                                   return normal_cdf(x) +
                                          x * std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
                                 },
                                 {0, inf},
                                 {0, 1}}};
  const Doubles points = xt::arange(-12.0, 12.5, 0.5);
  const Tensor x = tf::placeholder<float>({None});
  for (const auto& [op, value, slope, limits, limit_slopes] : cases) {
    const Tensor y = op(x);
    const auto both = session.make_callable(std::tuple{y, slope_of(y, x)}, x);
    const auto applied = [&](double (*function)(double)) {
      Doubles results = points;
      for (double& each : results) each = function(each);
      return results;
    };
    CAPTURE(y.name());
    CHECK(near(std::get<0>(both(points)), applied(value), 2e-5));  // Rounding an argument of erfc costs x^2 epsilon.
    CHECK(near(std::get<1>(both(points)), applied(slope), 2e-5));
    CHECK(near(std::get<0>(both(Doubles{-inf, inf})), limits));
    CHECK(near(std::get<1>(both(Doubles{-inf, inf})), limit_slopes));
    CHECK(near(std::get<0>(both(Doubles{nan})), {nan}));
  }
  const Tensor approximate = tf::nn::gelu(x, {.approximate = true});
  const auto [y, slope] = session.run(std::tuple{approximate, slope_of(approximate, x)}, {{x, Doubles{-inf, -6, inf}}});
  CHECK(near(y, {0, -6 * logistic(-2 * std::sqrt(2 / std::numbers::pi) * (6 + 0.044715 * 216)), inf}));
  CHECK((slope(0) == 0 && slope(2) == 1));
}

TEST_CASE_METHOD(Fresh, "a confident softmax keeps the tail in its logarithm, its loss and their slopes", "[gpu]") {
  const double tail = std::exp(-30.0);
  const Tensor logits = tf::constant(Floats{{0, -30}}), first = tf::constant(Floats{{1, 0}});
  const auto check = [&](const Tensor& y, double sign) {
    CHECK(near(session.run(tf::reduce_sum(y)), sign * tail));
    CHECK(near(session.run(slope_of(y, logits)), {{-sign * tail, sign * tail}}));
  };
  check(tf::nn::log_softmax(logits) * first, -1);
  check(tf::nn::softmax_cross_entropy_with_logits(first, logits), 1);
  check(tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant({0}), logits), 1);
  CHECK(near(session.run(tf::reduce_logsumexp(logits)), tail));
  CHECK(near(session.run(slope_of<float>(tf::nn::softmax(logits) * first, logits)), {{tail, -tail}}));
  const Tensor flipped = -logits;
  CHECK(
      near(session.run(slope_of<float>(tf::nn::sigmoid_cross_entropy_with_logits(tf::ones({1, 2}), flipped), flipped)),
           {{-0.5, -tail}}));

  const Tensor masked = tf::constant<float>(Doubles{{-inf, -inf}, {0, 0}}), sums = tf::reduce_logsumexp(masked, 1);
  CHECK(near(session.run(sums), {-inf, std::numbers::ln2}));
  CHECK(near(session.run(slope_of(sums, masked)), {{0, 0}, {0.5, 0.5}}));
}

TEST_CASE_METHOD(Fresh, "cross entropy has the derivatives of its definition for labels of any sum") {
  std::mt19937 random(1);
  const tf::Tensor<double> labels = tf::constant(uniform(random, {3, 4})),
                           logits = tf::constant(uniform(random, {3, 4}, -4, 4));
  const auto derivatives = [&](const tf::Tensor<double>& loss) {
    const auto [of_labels, of_logits] = tf::gradients(loss, labels, logits);
    const auto [mixed, second] = tf::gradients(tf::Tensor<double>(tf::square(of_logits)), labels, logits);
    return session.run(std::vector<tf::Tensor<double>>{of_labels, of_logits, mixed, second});
  };
  const auto got = derivatives(tf::nn::softmax_cross_entropy_with_logits_v2(labels, logits));
  const auto want = derivatives(labels * (tf::log(tf::reduce_sum(tf::exp(logits), 1, {.keepdims = true})) - logits));
  for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], want[i], cancelling(1e-12)));
}

TEST_CASE_METHOD(Fresh, "a weight of 0 masks any value, in each loss and in its gradient") {
  const Tensor labels = tf::placeholder<float>({2, 2}), guess = tf::placeholder<float>({2, 2});
  const Tensor weights = tf::constant(Floats{{1, 1}, {0, 0}}), of_rows = tf::constant(Floats{1, 0});
  namespace losses = tf::losses;
  for (const Tensor& loss :
       {losses::mean_squared_error(labels, guess, {weights}), losses::absolute_difference(labels, guess, {weights}),
        losses::huber_loss(labels, guess, {weights}), losses::hinge_loss(labels, guess, {weights}),
        losses::log_loss(labels, guess, {weights}), losses::sigmoid_cross_entropy(labels, guess, {weights}),
        losses::softmax_cross_entropy(labels, guess, {of_rows, 0.1}),
        losses::sparse_softmax_cross_entropy(tf::constant({0, 1}), guess, {of_rows})}) {
    const auto both = session.make_callable(std::tuple{loss, slope_of(loss, guess)}, labels, guess);
    const auto ending_in = [](double last) { return Doubles{{0.25, 0.75}, {0.5, last}}; };
    const Doubles truth{{1, 0}, {0, 1}};
    const auto clean = both(truth, ending_in(0.5));
    for (const double broken : {nan, inf, -inf}) {
      CHECK(both(truth, ending_in(broken)) == clean);
      CHECK(both(Doubles{{1, 0}, {0, broken}}, ending_in(0.5)) == clean);
    }
  }
}

TEST_CASE_METHOD(Fresh, "a mean lies between its terms, however large", "[gpu]") {
  const auto check = [&]<class T>(T value) {
    const tf::Tensor<T> x = tf::fill({64, 32}, value);
    CHECK(session.run(tf::reduce_mean(x))() == value);
    for (const int axis : {0, 1}) CHECK(session.run(tf::reduce_mean(x, axis))(5) == value);
  };
  check(3e38F);
  check(0x1.8p1023);
  check(std::numeric_limits<int>::max());
  check(std::numeric_limits<std::int64_t>::min() + 1);
  for (const float value : {0.1F, 3e38F}) {
    const Tensor pooled = tf::nn::avg_pool(tf::fill({1, 3, 3, 9}, value), 3, 1, tf::Padding::same);
    CHECK(session.run(tf::reduce_all(pooled == value))());
  }
}

TEST_CASE_METHOD(Fresh, "variances and normalizations survive large, nearly equal values", "[gpu]") {
  const Tensor neighbours = tf::constant(Floats{{1e8F, 1e8F + 8}});  // no float lies between them
  const Tensor by_layer = tf::layers::layer_normalization(neighbours, {.epsilon = 0});
  const Tensor by_batch =
      tf::layers::batch_normalization(tf::transpose(neighbours), {.epsilon = 0, .training = tf::constant(true)});
  const Tensor flat = tf::layers::layer_normalization(tf::fill({1, 768}, 1234.567F), {.epsilon = 1e-5});
  const tf::Tensor<double> flat_doubles = tf::fill({777}, 1e9 + 0.1);
  initialize();
  CHECK(session.run(tf::nn::moments(neighbours, 1).variance)(0) == 16);
  CHECK(session.run(tf::nn::moments(flat_doubles, 0).variance)() == 0);
  CHECK(near(session.run(by_layer), {{-1, 1}}));
  CHECK(near(session.run(tf::transpose(by_batch)), {{-1, 1}}));
  CHECK(session.run(tf::reduce_max(tf::abs(flat)))() == 0);
  CHECK(session.run(tf::image::per_image_standardization(tf::reshape(neighbours, {1, 2, 1})))(0, 1, 0) == 1);
}

TEST_CASE_METHOD(Fresh, "the sums inside products and convolutions keep their digits", "[gpu]") {
  const auto tenths = [](const Shape& shape) { return tf::fill(shape, 0.1F); };
  const auto check = [&](const Tensor& sums, double terms) {
    CAPTURE(sums.name());
    CHECK(near(session.run(tf::reduce_max(sums)), terms / 100));
  };
  constexpr tf::Dim many = 1 << 20;
  check(tf::matmul(tenths({1, many}), tenths({many, 1})), many);
  check(tf::matmul(tenths({many, 2}), tenths({many, 1}), {.transpose_a = true}), many);
  check(tf::matmul(tenths({many, 2}), tenths({many, 2}), {.transpose_a = true}), many);
  check(tf::nn::conv2d(tenths({1, 1, 1 << 15, 2}), tenths({1, 1 << 15, 2, 9})), 1 << 16);
  check(tf::nn::depthwise_conv2d(tenths({1, 1, 1 << 15, 1}), tenths({1, 1 << 15, 1, 1})), 1 << 15);
  const Tensor signal = tenths({1, 1, many, 1}), tap = tenths({1, 1, 1, 1});
  check(slope_of<float>(tf::nn::conv2d(signal, tap) * 0.1F, tap), many);
  check(slope_of<float>(tf::nn::depthwise_conv2d(signal, tap) * 0.1F, tap), many);
  const Tensor step = tf::concat({tf::zeros({1, 1, 1, 1}), signal}, 2);
  CHECK(near(session.run(tf::reduce_max(tf::nn::avg_pool(step, {1, many + 1}, 1, tf::Padding::valid))), 0.1));
}

TEST_CASE_METHOD(Fresh, "a fast convolution takes a value that is not finite to the results that the plain one does") {
  const Tensor images = tf::placeholder<float>({1, 16, 16, 16}), filter = tf::placeholder<float>({3, 3, 16, 16});
  const Tensor upstream = tf::placeholder<float>({1, 16, 16, 16});
  const Tensor features = tf::nn::conv2d(images, filter, 1, tf::Padding::same);
  const auto [of_images, of_filter] = tf::gradients(Tensor(features * upstream), images, filter);
  const auto count = [](const Floats& x, double wanted) {
    return std::ranges::count_if(x, [&](float each) { return Tolerance().allows(each, wanted); });
  };
  for (const double broken : {inf, nan}) {
    Floats pixels = xt::ones<float>({1, 16, 16, 16}), weights = xt::ones<float>({3, 3, 16, 16}), slopes = pixels;
    const auto run = [&](const Tensor& fetch) {
      return session.run(fetch, {{images, pixels}, {filter, weights}, {upstream, slopes}});
    };
    pixels(0, 15, 8, 0) = static_cast<float>(broken);
    CHECK(count(run(features), broken) == 6L * 16);
    CHECK(count(run(of_filter), broken) == 6L * 16);
    slopes.fill(0);  // Skipping zeros changes nothing either.
    CHECK(count(run(of_filter), nan) == 6L * 16);
    slopes(0, 7, 7, 0) = static_cast<float>(broken);
    CHECK(count(run(of_images), broken) == 9L * 16);
  }
}

}  // namespace test::digits
