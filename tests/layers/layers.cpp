#include <sstream>

#include "support/derivatives.hpp"

namespace test {

namespace layers = tf::layers;

std::string variable_names() {
  std::string names;
  for (const auto& variable : tf::global_variables())
    names += variable.op().name() + variable.shape().to_string() + " ";
  std::erase(names, ',');
  return names;
}

TEST_CASE_METHOD(Fresh, "layers name and shape their variables as TensorFlow does") {
  auto images = tf::placeholder<double, None, 8, 8, 3>("images");
  auto x = layers::conv2d(layers::conv2d(images, 4, 3), 5, {1, 2}, {.use_bias = false});
  x = layers::conv2d_transpose(layers::depthwise_conv2d(x, 2, 1), 2, 3, {.strides = 2});
  CHECK(x.shape() == Shape{None, 13, 11, 2});
  x = layers::subpixel_conv2d(layers::batch_normalization(x), 1, 1, 2, {.name = "up"});
  x = layers::layer_normalization(layers::dense(layers::flatten(layers::average_pooling2d(x, 2, 2)), 7));
  CHECK(variable_names() ==
        "conv2d/kernel(3 3 3 4) conv2d/bias(4) conv2d_1/kernel(1 2 4 5) depthwise_conv2d/depthwise_kernel(1 1 5 2) "
        "depthwise_conv2d/bias(10) conv2d_transpose/kernel(3 3 2 10) conv2d_transpose/bias(2) "
        "batch_normalization/gamma(2) batch_normalization/beta(2) batch_normalization/moving_mean(2) "
        "batch_normalization/moving_variance(2) up/kernel(1 1 2 4) up/bias(4) dense/kernel(143 7) dense/bias(7) "
        "layer_normalization/gamma(7) layer_normalization/beta(7) ");
  const layers::VariableTable table = layers::variable_table();
  CHECK(table.elements == table.trainable_elements + 4);
  std::ostringstream printed;
  printed << table;
  CHECK_THAT(printed.str(), ContainsSubstring("dense/bias") && ContainsSubstring("1001\n"));
}

TEST_CASE_METHOD(Fresh, "dense works along the last axis, keeps a static shape, and shares on request") {
  auto x = tf::placeholder<double, None, 2, 2>("x");
  auto y = layers::dense<1>(x, {.activation = tf::activations::relu,
                                .kernel_initializer = tf::constant_initializer({1, -1}),
                                .bias_initializer = tf::ones_initializer()});
  STATIC_CHECK(std::is_same_v<decltype(y), tf::Tensor<double, None, 2, 1>>);
  auto again = layers::dense(x, 1, {.reuse = tf::Reuse::yes});
  initialize();
  const Doubles input{{{1, 5}, {4, 1}}};
  CHECK(near(session.run(tf::reshape(y, {-1}), {{x, input}}), {0, 4}));
  CHECK(near(session.run(tf::reshape(again, {-1}), {{x, input}}), {-3, 4}));
  check_derivatives([](const Inputs& v) { return tf::matmul(v[0], v[1]); }, {{{2, 3, 2}, {2, 3}}});
}

TEST_CASE_METHOD(Fresh, "a causal convolution sees only the past") {
  auto x = tf::placeholder<double, 1, None, 1>("x");
  const layers::ArgScope weights(layers::ConvOptions{.kernel_initializer = tf::constant_initializer({10, 1})});
  auto causal = layers::conv1d(x, 1, 2, {.padding = tf::Padding::causal, .dilation_rate = 2});
  auto strided = layers::conv1d(x, 1, 2, {.strides = 2});
  initialize();
  const auto of = [&](const tf::Tensor<double>& y) {
    return session.run(tf::reshape(y, {-1}), {{x, std::vector<double>{1, 2, 3, 4, 5}}});
  };
  CHECK(near(of(causal), {1, 2, 13, 24, 35}));
  CHECK(near(of(strided), {12, 34}));
  CHECK(near(of(layers::max_pooling1d(x, 2, 2, {.padding = tf::Padding::same})), {2, 4, 5}));
  CHECK(near(of(layers::average_pooling1d(x, 2, 2)), {1.5, 3.5}));
  CHECK(tf::global_variables()[0].shape() == Shape{2, 1, 1});
}

TEST_CASE_METHOD(Fresh, "scoped defaults nest, yield to what is written, and end") {
  auto x = tf::placeholder<double, None, 6, 6, 1>("x");
  {
    const layers::ArgScope outer(
        layers::ConvOptions{.padding = tf::Padding::same, .kernel_regularizer = layers::l2_regularizer(2)},
        layers::PoolingOptions{.padding = tf::Padding::same});
    const layers::ArgScope inner(layers::ConvOptions{.strides = 2, .kernel_initializer = tf::ones_initializer()});
    CHECK(layers::conv2d(x, 1, 3).shape() == Shape{None, 3, 3, 1});
    CHECK(
        layers::conv2d(x, 1, 3, {.padding = tf::Padding::valid, .kernel_regularizer = layers::l1_l2_regularizer(1, 4)})
            .shape()[1] == 2);
    CHECK(layers::max_pooling2d(x, 4, 4).shape()[1] == 2);
  }
  CHECK(layers::conv2d(x, 1, 3).shape()[1] == 4);
  tf::losses::add_loss(tf::constant(100.0));
  const auto total = tf::losses::get_total_loss<double>();
  initialize();
  CHECK(session.run(total)() == 100 + 9 + (9 + 18));
}

TEST_CASE_METHOD(Fresh, "repeat and stack give Slim's names") {
  auto x = tf::placeholder<double, None, 1>("x");
  const layers::ArgScope plain(layers::DenseOptions{.use_bias = false});
  layers::repeat(
      x, 2, [](const tf::Tensor<double>& h, const std::string& name) { return layers::dense(h, 2, {.name = name}); },
      "fc");
  layers::stack(x, [](const tf::Tensor<double>& h, tf::Dim units) { return layers::dense(h, units); }, {3, 4});
  CHECK(variable_names() ==
        "fc/fc_1/kernel(1 2) fc/fc_2/kernel(2 2) Stack/dense/kernel(1 3) Stack/dense_1/kernel(3 4) ");
}

TEST_CASE_METHOD(Fresh, "a step moves the statistics of the normalizations behind it, once, and no others", "[gpu]") {
  auto x = tf::placeholder<double, None, 1>("x");
  auto training = tf::placeholder_with_default(true);
  const layers::ArgScope defaults(layers::BatchNormOptions{.momentum = 0.5, .training = training});
  const tf::Tensor<double> loss = tf::reduce_sum(tf::square(layers::batch_normalization(x, {.name = "used"}) - 1));
  layers::batch_normalization(tf::placeholder<double, None, 1>("never_fed"), {.name = "other"});
  tf::train::GradientDescentOptimizer optimizer(0);
  const auto train = optimizer.minimize(loss);
  const auto in_halves = optimizer.apply_gradients(optimizer.compute_gradients(loss));
  const auto without = optimizer.minimize(loss, {.update_statistics = false});
  const auto ported = tf::group(tf::group(tf::get_collection<tf::Operation>(tf::GraphKeys::update_ops, "used")), train);
  const auto mean = graph.get_tensor_by_name<double>("used/moving_mean:0");
  initialize();
  const std::vector<double> batch{6, 10};
  const auto after = [&](const tf::Operation& step, const tf::Feeds& feeds) {
    return session.run(step, feeds), session.run(mean)(0);
  };
  CHECK(after(train, {{x, batch}}) == 4);
  CHECK(after(in_halves, {{x, batch}}) == 6);
  CHECK(after(ported, {{x, batch}}) == 7);
  CHECK(after(without, {{x, batch}}) == 7);
  CHECK(after(train, {{x, batch}, {training, false}}) == 7);
  CHECK(after(train, {{x, Doubles::from_shape({0, 1})}}) == 7);
  CHECK(session.run(graph.get_tensor_by_name<double>("used/gamma:0"))(0) == 1);
}

TEST_CASE_METHOD(Fresh, "a normalization in a loop moves its statistics in each step", "[gpu]") {
  const auto step = [](const tf::Tensor<double>& /*last*/, const tf::Tensor<double>& batch) {
    return layers::batch_normalization(batch, {.momentum = 0.5, .training = true});
  };
  const auto all =
      tf::scan(step, tf::reshape(tf::constant({6.0, 10.0, 6.0, 10.0}), {2, 2, 1}), tf::zeros<double>({2, 1}));
  const auto train = tf::train::GradientDescentOptimizer(0.1).minimize(tf::reduce_sum(all));
  initialize();
  session.run(train);
  CHECK(session.run(tf::global_variables<double>(".*moving_mean")[0])(0) == 6);
}

TEST_CASE_METHOD(Fresh, "volumes average the unbiased variance, as images do") {
  const auto volumes = tf::reshape(tf::constant({1.0, 3.0}), {2, 1, 1, 1, 1});
  const auto y = layers::batch_normalization(volumes, {.momentum = 0.5, .training = true});
  const auto train = tf::train::GradientDescentOptimizer(0.1).minimize(tf::reduce_sum(y));
  initialize();
  session.run(train);
  CHECK(session.run(tf::global_variables<double>(".*moving_variance")[0])(0) == 1.5);
}

TEST_CASE_METHOD(Fresh, "normalizations take any axis") {
  const auto x = tf::constant(Doubles{{{1, 3}, {10, 30}}});
  const auto by_batch = layers::batch_normalization(x, {.axis = 1, .epsilon = 0, .training = true});
  const auto by_layer = layers::layer_normalization(x, {.epsilon = 0});
  initialize();
  CHECK(near(session.run(by_batch), {{{-1, 1}, {-1, 1}}}));
  CHECK(near(session.run(by_layer), {{{-1, 1}, {-1, 1}}}));
}

TEST_CASE_METHOD(Fresh, "dropout acts only while training, on values and gradients alike") {
  auto x = tf::placeholder<double, None>("x");
  auto training = tf::placeholder_with_default(false);
  auto y = layers::dropout(x, 0.75, {.seed = 1, .training = training});
  auto [slope] = tf::gradients(y, x);
  const Doubles ones = xt::ones<double>({4000});
  CHECK(session.run(y, {{x, ones}}) == ones);
  const auto [dropped, slopes] = session.run(std::tuple{y, slope}, {{x, ones}, {training, true}});
  CHECK(dropped == slopes);
  CHECK(std::abs(std::count(dropped.begin(), dropped.end(), 4.0) - 1000) < 100);
  CHECK(layers::dropout(x, {.training = false}).is(x));
}

TEST_CASE_METHOD(Fresh, "metrics stream, weigh and start again") {
  auto labels = tf::placeholder<int, None>();
  auto guesses = tf::placeholder<std::int64_t, None>();
  auto values = tf::placeholder<double, None>();
  const auto [accuracy, count_guesses] = tf::metrics::accuracy(labels, guesses);
  const auto mean = tf::metrics::mean(values, {.weights = tf::constant({1.0, 3.0, 0.0})});
  CHECK(tf::local_variables()[1].name() == "accuracy/count:0");
  const auto reset = tf::local_variables_initializer();
  session.run(reset);
  CHECK(session.run(count_guesses, {{labels, {1, 2, 3}}, {guesses, {1, 2, 3 + (1LL << 32)}}})() == 2.0 / 3);
  session.run(count_guesses, {{labels, {5}}, {guesses, {5}}});
  CHECK(session.run(accuracy)() == 0.75);
  CHECK(session.run(mean.update_op, {{values, {2, 6, nan}}})() == 5);
  session.run(reset);
  CHECK(session.run(accuracy)() == 0);
}

TEST_CASE_METHOD(Fresh, "losses have their defining values") {
  const auto labels = tf::constant(Doubles{{0, 1}});
  const auto logits = tf::constant(Doubles{{0, std::log(3.0)}});
  const double wrong = std::log(4.0), right = std::log(4.0 / 3), even = std::log(2.0);
  CHECK(near(session.run(tf::losses::softmax_cross_entropy(labels, logits, {.label_smoothing = 0.5})),
             0.25 * wrong + 0.75 * right));
  CHECK(near(session.run(tf::losses::sparse_softmax_cross_entropy(tf::constant({0}), logits, {.weights = 2})),
             2 * wrong));
  CHECK(near(session.run(tf::losses::sigmoid_cross_entropy(labels, logits)), (even + right) / 2));
  CHECK(near(session.run(tf::losses::log_loss(labels, tf::sigmoid(logits))), (even + right) / 2));
  CHECK(near(session.run(tf::losses::hinge_loss(labels, logits)), 0.5));
  CHECK(near(session.run(tf::losses::absolute_difference(labels, logits)), (std::log(3.0) - 1) / 2));
  CHECK(tf::losses::get_losses<double>().size() == 6);
}

TEST_CASE_METHOD(Fresh, "a layer names what is wrong with its arguments") {
  auto x = tf::placeholder<double, None, None>("x");
  auto images = tf::placeholder<double, None, 4, 4, 1>("images");
  CHECK_FAILS(InvalidArgumentError, "'x:0' has shape", layers::dense(x, 3));
  CHECK_FAILS(InvalidArgumentError, "layers.cpp", layers::dense(x, 3));
  CHECK_FAILS(InvalidArgumentError, "filters must be positive", layers::conv2d(images, 0, 3));
  CHECK_FAILS(InvalidArgumentError, "kernel_size must be positive", layers::conv2d(images, 1, -3));
  CHECK_FAILS(InvalidArgumentError, "only conv1d", layers::conv2d(images, 1, 3, {.padding = tf::Padding::causal}));
  CHECK_FAILS(InvalidArgumentError, "cannot use axis 4", layers::batch_normalization(images, {.axis = 4}));
  CHECK_FAILS(InvalidArgumentError, "momentum must be in [0, 1]",
              layers::batch_normalization(images, {.momentum = -0.9}));
  CHECK_FAILS(InvalidArgumentError, "epsilon must be", layers::batch_normalization(images, {.epsilon = -1}));
  CHECK_FAILS(InvalidArgumentError, "epsilon must be", layers::layer_normalization(images, {.epsilon = -1}));
  CHECK_FAILS(InvalidArgumentError, "decay must be in [0, 1]", tf::train::ExponentialMovingAverage(-0.9));
  CHECK_FAILS(InvalidArgumentError, "empty Initializer", tf::Initializer()({}, tf::DType::float32));
  for (const std::vector<int>& strides : {std::vector<int>{}, {2, 2, 5}})
    CHECK_FAILS(InvalidArgumentError, "strides must be one number",
                layers::conv1d(tf::zeros<double>({1, 4, 1}), 1, 1, {.strides = strides}));
  layers::dense(images, 1, {.name = "twice"});
  CHECK_FAILS(AlreadyExistsError, "twice/kernel", layers::dense(images, 1, {.name = "twice"}));
}

}  // namespace test
