#include "support/derivatives.hpp"

namespace test {

TEST_CASE("softmax and its cross entropies have the right derivatives up to third order") {
  const Domain rows{{{2, 3}, {2, 3}}};
  check_derivatives([](const Inputs& x) { return tf::nn::softmax(x[0]); }, rows);
  check_derivatives([](const Inputs& x) { return tf::nn::log_softmax(x[0]); }, rows);
  check_derivatives([](const Inputs& x) { return tf::nn::softmax(x[0], {.axis = 0}); }, rows);
  check_derivatives(
      [](const Inputs& x) { return tf::nn::softmax_cross_entropy_with_logits_v2(tf::nn::softmax(x[0]), x[1]); }, rows);
  check_derivatives(
      [](const Inputs& x) { return tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant({2, 0}), x[0]); },
      rows);
}

TEST_CASE_METHOD(Fresh, "softmax equals its definition for any number of classes") {
  std::mt19937 random(6);
  for (const int classes : {1, 3, 8, 10, 67, 5000}) {
    const Doubles logits = uniform(random, {150, classes}, -5, 5);
    const Doubles want = xt::exp(logits) / xt::eval(xt::sum(xt::eval(xt::exp(logits)), {1}, xt::keep_dims));
    CHECK(near(tf::Session(on_test_device(2)).run(tf::nn::softmax(tf::constant(logits) + 1000)), want, 1e-12));
  }
}

TEST_CASE_METHOD(Fresh, "a masked class costs nothing, and a bad label is refused") {
  auto logits = tf::constant<float>({-inf, 0.0});
  auto loss = tf::nn::softmax_cross_entropy_with_logits(tf::constant({0.f, 1.f}), logits);
  CHECK(session.run(loss)() == 0);
  CHECK(near(session.run(std::get<0>(tf::gradients(loss, logits))), {0, 0}));
  CHECK(near(session.run(tf::nn::softmax(tf::constant<float>({nan, 0.0}))), {nan, nan}));
  CHECK_FAILS(InvalidArgumentError, "label -1 is not in [0, 2)",
              session.run(tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant(-1), logits)));
  CHECK_FAILS(InvalidArgumentError, "do not fit",
              tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant({0, 1}), logits));
}

}  // namespace test
