#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "RMS and group normalization have their defining values") {
  const tf::Tensor<float> x = tf::constant(Floats{{{1, 7, 0, 0}}, {{2, -2, 4, 8}}});
  CHECK(
      near(session.run(tf::nn::rms_normalization(tf::constant({1.0F, 7.0F}), {.scale = tf::constant(5.0F)})), {1, 7}));
  CHECK(near(session.run(tf::nn::rms_normalization(tf::zeros({2}))), {0, 0}));
  const auto y = tf::nn::group_normalization(
      x, 2, {.scale = tf::constant({1.0F, 2.0F, 3.0F, 4.0F}), .offset = tf::constant(10.0F), .epsilon = 1e-9});
  CHECK(near(session.run(y), {{{9, 12, 10, 10}}, {{11, 8, 7, 14}}}));
  // Large, nearly equal values keep their differences.
  const auto close = tf::nn::group_normalization(tf::constant(Floats{{60000, 60001, 60002, 60003}}), 1, {.epsilon = 0});
  CHECK(near(session.run(close), Doubles{{-3, -1, 1, 3}} / std::sqrt(5.0)));
  CHECK(Shape(session.run(tf::nn::group_normalization(tf::zeros({2, 0, 4}), 2)).shape()) == Shape{2, 0, 4});
  CHECK(tf::nn::group_normalization(tf::placeholder<float, None, None, 3, 4>(), 2).shape() == Shape{None, None, 3, 4});

  CHECK_FAILS(InvalidArgumentError, "into 3 equal groups", tf::nn::group_normalization(x, 3));
  CHECK_FAILS(InvalidArgumentError, "into 0 equal groups", tf::nn::group_normalization(x, 0));
  CHECK_FAILS(InvalidArgumentError, "[batch, ..., channels]", tf::nn::group_normalization(tf::zeros({4}), 2));
  CHECK_FAILS(InvalidArgumentError, "epsilon must be", tf::nn::rms_normalization(x, {.epsilon = -1}));
}

TEST_CASE("RMS and group normalization have derivatives of every order") {
  const Domain domain{{{2, 2, 4}, {4}}};
  check_derivatives([](const Inputs& x) { return tf::nn::rms_normalization(x[0], {.scale = x[1]}); }, domain);
  check_derivatives(
      [](const Inputs& x) { return tf::nn::group_normalization(x[0], 2, {.scale = x[1], .offset = x[1]}); }, domain);
}

TEST_CASE_METHOD(Fresh, "l2_normalize takes its axes and epsilon by position") {
  const tf::Tensor<float> x = tf::constant(Floats{{3, 4}, {0, 12}});
  CHECK(near(session.run(tf::nn::l2_normalize(x, 1)), {{0.6, 0.8}, {0, 1}}));
  CHECK(near(session.run(tf::nn::l2_normalize(x, {0, 1})), Doubles{{3, 4}, {0, 12}} / 13));
  CHECK(near(session.run(tf::nn::l2_normalize(x, -1, 100, "floored")), {{0.3, 0.4}, {0, 1}}));
}

TEST_CASE_METHOD(Fresh, "layer and batch norm hold where the sum of the squares exceeds float") {
  Floats signs = xt::ones<float>({512, 512});
  for (std::size_t i = 0; i < signs.size(); ++i) signs.flat(i) = (i + i / 512) % 2 == 0 ? 1 : -1;
  const tf::Tensor<float> x = tf::constant(Floats(signs * 4e18F));
  const tf::Tensor<float> rows = tf::layers::layer_normalization(x);
  const tf::Tensor<float> columns = tf::layers::batch_normalization(x, {.training = true});
  initialize();
  CHECK(near(session.run(rows), Doubles(signs)));
  CHECK(near(session.run(columns), Doubles(signs)));
}

}  // namespace test
