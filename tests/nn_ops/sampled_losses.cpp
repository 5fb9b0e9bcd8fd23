#include <cstdint>
#include <set>

#include "support/derivatives.hpp"

namespace test::sampled_losses {

using Longs = xt::xarray<std::int64_t>;

/// Classes 4, 1 and 0, as if each had been expected half a time.
inline tf::nn::SampledValues given_sample(const Shape& labels) {
  return {tf::constant(Longs{4, 1, 0}), tf::fill(labels, 0.5F), tf::fill({3}, 0.5F)};
}

TEST_CASE("the sampled losses have derivatives, also with an accidental hit") {
  const Domain model{{{5, 2}, {5}, {2, 2}}};
  check_derivatives(
      [](const Inputs& in) {
        return tf::nn::nce_loss(
            in[0], in[1], tf::constant(Ints{{1, 2}, {3, 3}}), in[2], 3, 5,
            {.num_true = 2, .sampled_values = given_sample({2, 2}), .remove_accidental_hits = true});
      },
      model);
  check_derivatives(
      [](const Inputs& in) {
        return tf::nn::sampled_softmax_loss(in[0], in[1], tf::constant(Ints{1, 3}), in[2], 3, 5,
                                            {.sampled_values = given_sample({2})});
      },
      model);
}

TEST_CASE_METHOD(Fresh, "with every class as its sample, sampled_softmax_loss is the full softmax") {
  std::mt19937 random(1);
  const auto weights = tf::constant(uniform(random, {7, 3})), biases = tf::constant(uniform(random, {7}));
  const auto inputs = tf::constant(uniform(random, {4, 3}));
  const auto labels = tf::constant(Ints{6, 0, 2, 2});
  const auto all = tf::nn::uniform_candidate_sampler(labels, 1, 7, true, 7);
  const auto full = tf::nn::sparse_softmax_cross_entropy_with_logits(
      labels, tf::Tensor<double>(tf::matmul(inputs, weights, {.transpose_b = true}) + biases));
  CHECK(near(session.run(tf::nn::sampled_softmax_loss(weights, biases, labels, inputs, 7, 7, {.sampled_values = all})),
             session.run(full), 1e-12));
}

TEST_CASE_METHOD(Fresh, "a step on a sampled loss touches only its rows, allocates nothing, and learns") {
  tf::set_random_seed(1);
  constexpr int classes = 500;
  const tf::Variable weights(tf::zeros<double>({classes, 4})), biases(tf::zeros<double>({classes}));
  const auto inputs = tf::constant(Doubles{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}});
  const auto labels = tf::constant(Ints{0, 17, 499});
  const auto loss = tf::nn::sampled_softmax_loss(weights, biases, labels, inputs, 10, classes) +
                    tf::nn::nce_loss(weights, biases, labels, inputs, 10, classes);
  CHECK(loss.shape() == Shape{3});
  const auto step = tf::train::GradientDescentOptimizer(0.5).minimize(tf::reduce_sum(loss));
  initialize();
  for (const tf::PlannedKernel& kernel : session.explain(step).kernels) CHECK(kernel.types.back() != "GatherGrad");

  auto train = session.make_callable(step);
  train();
  const Doubles moved = session.run(biases);
  CHECK(std::count_if(moved.begin(), moved.end(), [](double bias) { return bias != 0; }) <= 23);
  train();
  CHECK(allocations_in([&] { train(); }) == 0);
  for (int i = 0; i < 300; ++i) train();
  const tf::Tensor<double> logits = tf::matmul(inputs, weights, {.transpose_b = true}) + biases;
  CHECK(xt::all(session.run(tf::nn::in_top_k(logits, labels, 1))));
}

TEST_CASE_METHOD(Fresh, "the sampled losses draw what log_uniform_candidate_sampler does") {
  std::mt19937 random(2);
  const auto weights = tf::constant(uniform(random, {30, 3})), biases = tf::constant(uniform(random, {30}));
  const auto inputs = tf::constant(uniform(random, {2, 3}));
  const auto labels = tf::constant(Ints{0, 29});
  const auto drawn = tf::nn::log_uniform_candidate_sampler(labels, 1, 6, true, 30, {.seed = 5});
  CHECK(session.run(tf::nn::nce_loss(weights, biases, labels, inputs, 6, 30, {.seed = 5})) ==
        session.run(tf::nn::nce_loss(weights, biases, labels, inputs, 6, 30, {.sampled_values = drawn})));
}

TEST_CASE_METHOD(Fresh, "a sampler draws each class as often as it says") {
  const auto labels = tf::constant(Ints{0, 1, 2, 3, 4, 5});
  const auto [drawn, expected, of_drawn] = session.run([&] {
    const auto sample = tf::nn::log_uniform_candidate_sampler(labels, 1, 20000, false, 6, {.seed = 1});
    return std::tuple{sample.sampled_candidates, sample.true_expected_count, sample.sampled_expected_count};
  }());
  for (int c = 0; c < 6; ++c) {
    const auto count = static_cast<float>(std::count(drawn.begin(), drawn.end(), c));
    CHECK(std::abs(count - expected(c)) < 5 * std::sqrt(expected(c)));
  }
  CHECK(of_drawn(0) == expected(drawn(0)));

  const auto unique = tf::nn::log_uniform_candidate_sampler(labels, 1, 100, true, 100).sampled_candidates;
  const Longs first = session.run(unique);
  CHECK(std::set(first.begin(), first.end()).size() == 100);
  CHECK(session.run(unique) != first);
}

TEST_CASE_METHOD(Fresh, "the sampled losses say what does not fit, and hide nothing") {
  const auto weights = tf::ones<double>({5, 2}), biases = tf::ones<double>({5}), inputs = tf::ones<double>({2, 2});
  const auto labels = tf::constant(Ints{1, 3});
  using tf::nn::nce_loss;
  CHECK_FAILS(InvalidArgumentError, "cannot draw 6 different classes of 5",
              nce_loss(weights, biases, labels, inputs, 6, 5));
  CHECK_FAILS(InvalidArgumentError, "cannot draw 0", nce_loss(weights, biases, labels, inputs, 0, 5));
  CHECK_FAILS(InvalidArgumentError, "the weights have shape (5, 2)", nce_loss(weights, biases, labels, inputs, 2, 6));
  CHECK_FAILS(InvalidArgumentError, "the biases have shape", nce_loss(weights, weights, labels, inputs, 2, 5));
  CHECK_FAILS(InvalidArgumentError, "a row for each of the labels", nce_loss(weights, biases, labels, weights, 2, 5));
  CHECK_FAILS(InvalidArgumentError, "num_true of 2", nce_loss(weights, biases, labels, inputs, 2, 5, {.num_true = 2}));
  CHECK_FAILS(InvalidArgumentError, "sampled_losses.cpp",
              nce_loss(weights, biases, labels, inputs, 2, 5, {.sampled_values = given_sample({2})}));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 3)", session.run(nce_loss(weights, biases, labels, inputs, 2, 3)));

  const auto nobody = nce_loss(weights, biases, tf::zeros<int>({0}), tf::zeros<double>({0, 2}), 2, 5);
  CHECK(session.run(nobody).size() == 0);
  const auto broken = tf::constant(Doubles{1, 1, 1, 1, nan});
  const auto loss =
      tf::nn::sampled_softmax_loss(weights, broken, labels, inputs, 3, 5, {.sampled_values = given_sample({2})});
  CHECK(near(session.run(loss), {nan, nan}));
}

TEST_CASE_METHOD(Fresh, "weighted_cross_entropy_with_logits weights the positive class") {
  using tf::nn::weighted_cross_entropy_with_logits;
  const auto labels = tf::constant(Doubles{1, 0, 1, 0, 1, 0, 0});
  const auto logits = tf::constant(Doubles{0, 0, inf, -inf, -inf, -50, nan});
  const auto loss = weighted_cross_entropy_with_logits(labels, logits, 3);
  CHECK(near(session.run(loss), {3 * std::log(2.0), std::log(2.0), 0, 0, inf, std::exp(-50.0), nan}));
  CHECK(near(session.run(std::get<0>(tf::gradients(loss, logits))), {-1.5, 0.5, 0, 0, -3, std::exp(-50.0), nan}));
  CHECK_FAILS(InvalidArgumentError, "broadcast",
              weighted_cross_entropy_with_logits(labels, logits, tf::ones<double>({2, 7})));
  check_derivatives([](const Inputs& in) { return weighted_cross_entropy_with_logits(in[0], in[1], in[2]); },
                    {{{2, 3}, {2, 3}, {3}}});
}

TEST_CASE_METHOD(Fresh, "in_top_k ranks masked classes last, and refuses a target that is no class") {
  const auto scores = tf::constant(Doubles{{{1, -inf, 2}, {1, -inf, 2}}, {{inf, inf, inf}, {3, 1, nan}}});
  const auto is_right = tf::nn::in_top_k(scores, tf::constant(Ints{{0, 1}, {0, 0}}), 2);
  CHECK(is_right.shape() == Shape{2, 2});
  CHECK(session.run(is_right) == xt::xarray<bool>{{true, false}, {false, false}});
  CHECK_FAILS(InvalidArgumentError, "targets[1] = 3 is not in [0, 3)",
              session.run(tf::nn::in_top_k(scores, tf::constant(Ints{{0, 3}, {0, 0}}), 1)));
  CHECK_FAILS(InvalidArgumentError, "k must be at least 0", tf::nn::in_top_k(scores, tf::zeros<int>({2, 2}), -1));
}

}  // namespace test::sampled_losses
