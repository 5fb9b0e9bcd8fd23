#include "support/composite.hpp"

namespace test {

/// One attention with random options, and perhaps one NaN among its operands.
template <class T> void check_attention(Trial<T>& trial, int queries, int keys, bool is_broken) {
  const int batch = trial.pick(1, 2), groups = trial.pick(1, 2), heads = groups * trial.pick(1, 2);
  const int features = trial.pick(1, 20);
  tf::detail::Attention attrs{.causal = trial.chance(2),
                              .has_bias = trial.chance(3),
                              .has_mask = trial.chance(3),
                              .heads_first = trial.chance(4)};
  attrs.hides = (attrs.has_bias && attrs.has_mask) || !trial.chance(4);
  if (trial.chance(2)) attrs.scale = 1.5;
  const int broken = is_broken ? trial.pick(0, 2) : -1;
  tf::detail::Edges inputs;
  const auto add = [&](int positions, int count, int width) {
    auto values = uniform<T>(trial.random, attrs.heads_first ? Shape{batch, count, positions, width}
                                                             : Shape{batch, positions, count, width});
    if (std::ssize(inputs) == broken) values.flat(trial.random() % values.size()) = static_cast<T>(nan);
    inputs.push_back(tf::detail::edge_of(trial.operand(values)));
  };
  add(queries, heads, features);
  add(keys, groups, features);
  add(keys, groups, trial.pick(1, 20));
  const auto over_scores = [&] {
    Shape shape;
    for (const int size : {batch, heads, queries, keys}) shape.push_back(trial.chance(3) ? 1 : size);
    return uniform<T>(trial.random, tf::detail::sub_shape(shape, trial.pick(0, 3), 4), -3, 3);
  };
  if (attrs.has_bias) {
    xt::xarray<T> bias = over_scores();
    for (T& value : bias.storage()) value = value < -2 ? static_cast<T>(-inf) : value;
    inputs.push_back(tf::detail::edge_of(trial.operand(bias)));
  }
  if (attrs.has_mask) {
    const xt::xarray<bool> mask = over_scores() > static_cast<T>(trial.pick(-2, 2));
    inputs.push_back(tf::detail::edge_of(tf::constant(mask)));
  }
  const auto y = tf::detail::add_op<tf::Tensor<T>>(tf::detail::op_for<T>(attrs), inputs, {});
  INFO(queries << " queries, " << keys << " keys, NaN in " << broken << ", "
               << tf::detail::edge_of(y)->node->op->attributes().to_string());
  trial.check(y);
}

TEMPLATE_TEST_CASE("attention in blocks equals its definition", "", float, double) {
  std::mt19937 random(11);
  for (int i = 0; i < 60; ++i) {
    Trial<TestType> trial(random);
    const int queries = trial.pick(1, i % 6 == 0 ? 150 : i % 2 == 0 ? 40 : 5);
    check_attention(trial, queries, trial.pick(1, i % 3 == 0 ? 220 : 40), i % 5 == 0);
  }
}

TEST_CASE("causal attention skips hidden blocks, and threads share the one head of keys") {
  std::mt19937 random(12);
  for (const auto& [queries, keys] : {std::pair{200, 200}, {70, 210}, {210, 70}}) {
    Trial<float> trial(random);
    const auto q = trial.noise({1, queries, 2, 17}, 3), k = trial.noise({1, keys, 1, 17}, 3);
    trial.check(tf::nn::attention(q, k, trial.noise({1, keys, 1, 33}), {.causal = true}));
  }
}

TEST_CASE_METHOD(Fresh, "attention keeps the digits of a weight of nearly 1") {
  const tf::Tensor<float> q = tf::ones({1, 20, 1, 1}), k = tf::reshape(tf::constant({20.F, 0.F}), {1, 2, 1, 1});
  const auto [dk] = tf::gradients(tf::nn::attention(q, k, tf::Tensor<float>(tf::stop_gradient(k) + 3)), k);
  CHECK(near(session.run(tf::reshape(dk, {2})), {400 * std::exp(-20.0), -400 * std::exp(-20.0)}));
}

TEST_CASE_METHOD(Fresh, "attention and its gradient do not hold all scores", "[cpu]") {
  const auto bytes_for = [&](int length) {
    const tf::Tensor<float> x = tf::random_normal({1, length, 2, 8});
    const auto y = tf::nn::attention(x, x, x, {.mask = tf::random_normal({length}) > 0, .causal = true});
    return session.explain(std::get<0>(tf::gradients(tf::square(y), x))).arena_bytes;
  };
  CHECK(bytes_for(16'000) < 5 * bytes_for(4'000));
}

TEST_CASE_METHOD(Fresh, "attention is mapped over examples, and expanded in a finalized graph") {
  std::mt19937 random(13);
  const tf::Tensor<double> xs = tf::constant(uniform(random, {3, 1, 4, 2, 3}));
  const auto slope = [](const tf::Tensor<double>& x) -> tf::Tensor<double> {
    return std::get<0>(tf::gradients(tf::nn::attention(x, x, x, {.causal = true}), x));
  };
  CHECK(near(session.run(tf::vectorized_map(slope, xs)), session.run(tf::map_fn(slope, xs)), cancelling(1e-12)));

  const tf::Tensor<double> x = xs[0], y = tf::nn::attention(x, x, x);
  graph.finalize();
  const auto expand = [&] { return tf::detail::expansion_of(*tf::detail::edge_of(y)->node).results.at(0); };
  CHECK(expand() == expand());
  CHECK(near(session.run(tf::detail::Handles::wrap<tf::Tensor<double>>(expand())), session.run(y), cancelling(1e-12)));
  CHECK_FAILS(FailedPreconditionError, "finalized", tf::identity(y));
}

}  // namespace test
