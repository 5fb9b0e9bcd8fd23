#include <xtensor/containers/xtensor.hpp>

#include <array>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "a callable returns values, or writes into the caller's buffers") {
  auto x = tf::placeholder<float, None>("x");
  auto scale = tf::placeholder<float>(Shape{}, "scale");
  const auto step = session.make_callable(std::tuple{x * scale, tf::no_op(), tf::argmax(x)}, x, scale);
  CHECK(near(std::get<0>(step(Floats{1, 2}, 3)), {3, 6}));

  std::array<float, 2> scaled{};
  std::int64_t best = 0;
  step.run_into(std::tie(scaled, best), Floats{1, 2}, 2);
  CHECK(scaled == std::array{2.f, 4.f});
  CHECK(best == 1);
  Floats resized;
  step.run_into(std::tie(resized, best), Floats{3, 2, 1}, 2);
  CHECK(near(resized, {6, 4, 2}));
  xt::xtensor<float, 1> ranked;
  step.run_into(std::tie(ranked, best), Floats{3, 2, 1}, 2);
  CHECK(near<float>(ranked, {6, 4, 2}));
  CHECK_FAILS(InvalidArgumentError, "does not fit", step.run_into(std::tie(scaled, best), Floats{3, 2, 1}, 2));
}

TEST_CASE_METHOD(Fresh, "a buffer may be both fed and filled") {
  auto state = tf::placeholder<float, 1, 2>("state");
  const auto swap = session.make_callable(tf::matmul(state, tf::constant(Floats{{0, 1}, {1, 0}})) + state, state);
  Floats value{{1, 2}};
  swap.run_into(value, value);
  CHECK(near(value, {{3.0, 3.0}}));
}

TEST_CASE_METHOD(Fresh, "a warmed-up training step allocates nothing") {
  auto x = tf::placeholder<float, None, 20>("x");
  auto labels = tf::placeholder<int, None>("labels");
  auto hidden = tf::tanh(tf::matmul(x, tf::get_variable<float, 20, 33>("w1")) + tf::get_variable<float, 33>("b1"));
  auto logits = tf::matmul(hidden, tf::get_variable<float, 33, 3>("w2"));
  auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
  const auto step =
      session.make_callable(std::tuple{loss, logits, tf::train::AdamOptimizer().minimize(loss)}, x, labels);
  initialize();

  std::mt19937 random(1);
  const Floats batch = uniform<float>(random, {5, 20});
  const std::vector<int> classes{0, 1, 2, 1, 0};
  float first = 0, last = 0;
  Floats scores;
  CHECK(allocations_in([&] { step.run_into(std::tie(first, scores), batch, classes); }) > 0);
  const auto train = [&] {
    for (int i = 0; i < 20; ++i) step.run_into(std::tie(last, scores), batch, classes);
  };
  CHECK(allocations_in(train) == 0);
  CHECK(last < first);
}

}  // namespace test
