#include "support/test.hpp"

namespace test::streaming {

namespace metrics = tf::metrics;

TEST_CASE_METHOD(Fresh, "a metric starts at 0, masks what has no weight, and shows any other NaN") {
  const auto labels = tf::placeholder<double, None>(), scores = tf::placeholder<double, None>();
  const auto weights = tf::placeholder<double, None>();
  const std::vector<std::pair<metrics::Metric, double>> all{
      {metrics::auc(labels, scores, {.weights = weights}), 0.5},
      {metrics::precision(labels, scores, {.weights = weights, .threshold = 0.3}), 1.0 / 3},
      {metrics::recall(labels, scores, {.weights = weights, .threshold = 0.3}), 0.5},
      {metrics::mean_absolute_error(labels, scores, {.weights = weights}), 0.5},
      {metrics::mean_squared_error(labels, scores, {.weights = weights}), 0.375},
      {metrics::root_mean_squared_error(labels, scores, {.weights = weights}), std::sqrt(0.375)}};
  session.run(tf::local_variables_initializer());
  CHECK(tf::global_variables().empty());
  for (const auto& [metric, score] : all) {
    const auto update = [&, op = metric.update_op](const Doubles& y, const Doubles& p, const Doubles& w) {
      return session.run(op, {{labels, y}, {scores, p}, {weights, w}});
    };
    const Doubles nothing = xt::zeros<double>({0});
    CHECK(session.run(metric.value)() == 0);
    CHECK(update(nothing, nothing, nothing)() == 0);
    update({1, 0, nan}, {1, 0.5, 1}, {1, 2, 0});
    CHECK(near(update({1, 1}, {0, nan}, {1, 0}), score));
    CHECK(near(session.run(metric.value), score));
    CHECK_FAILS(InvalidArgumentError, "metrics.cpp", update({1, 1, 1}, {0, 1}, {1, 1}));
    CHECK(near(update({0}, {nan}, {1}), nan));
  }
}

TEST_CASE_METHOD(Fresh, "auc is the chance that a positive outranks a negative") {
  std::mt19937 random(4);
  const Doubles labels = xt::round(uniform(random, {200}, 0, 1));
  const Doubles scores = xt::round(uniform(random, {200}, 0, 60) + 40 * labels) / 100;
  double wins = 0, pairs = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    for (std::size_t j = 0; j < labels.size(); ++j) {
      if (labels(i) <= labels(j)) continue;
      wins += scores(i) > scores(j) ? 1 : scores(i) == scores(j) ? 0.5 : 0;
      ++pairs;
    }
  }
  const auto area = metrics::auc(tf::constant(labels), tf::constant(scores));
  const auto of_logits = metrics::auc(tf::constant(labels), tf::constant(Doubles(scores - 2)));
  session.run(tf::local_variables_initializer());
  CHECK(near(session.run(area.update_op), wins / pairs));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 1]", session.run(of_logits.update_op));
  CHECK_FAILS(InvalidArgumentError, "at least 2",
              metrics::auc(tf::constant(labels), tf::constant(scores), {.num_thresholds = 1}));
}

TEST_CASE_METHOD(Fresh, "precision and recall take masks, and counts keep their digits") {
  const auto labels = tf::constant({true, true, false, false});
  const auto guesses = tf::constant({1, 0, -1, 7});
  const auto precision = metrics::precision(labels, guesses), recall = metrics::recall(labels, guesses);
  const auto weighted = metrics::recall(labels, guesses, {.weights = tf::constant({1.0, 1e9, 0.0, 0.0})});
  session.run(tf::local_variables_initializer());
  CHECK(session.run(precision.update_op)() == 1.0 / 3);
  CHECK(session.run(recall.update_op)() == 0.5);
  CHECK(session.run(weighted.update_op)() == 1 / (1e9 + 1));
}

}  // namespace test::streaming
