#include "support/derivatives.hpp"

namespace test {

/// Attention, one query at a time. The bias is `[batch, heads, queries, keys]`, and has the mask in it.
Doubles naive_attention(const Doubles& q, const Doubles& k, const Doubles& v, const Doubles& bias, double scale,
                        bool causal) {
  const std::size_t queries = q.shape(1), heads = q.shape(2), keys = k.shape(1);
  Doubles out = xt::zeros<double>({q.shape(0), queries, heads, v.shape(3)});
  for (std::size_t row = 0; row < q.shape(0) * queries * heads; ++row) {
    const std::size_t n = row / heads / queries, i = row / heads % queries, h = row % heads;
    const std::size_t group = h / (heads / k.shape(2));
    std::vector<double> weights(keys);
    double total = 0;
    for (std::size_t j = 0; j < keys; ++j) {
      double score = 0;
      for (std::size_t f = 0; f < q.shape(3); ++f) score += q(n, i, h, f) * k(n, j, group, f);
      total += weights[j] = causal && j + queries > i + keys ? 0 : std::exp(scale * score + bias(n, h, i, j));
    }
    for (std::size_t j = 0; j < keys && total > 0; ++j) {
      for (std::size_t f = 0; f < v.shape(3); ++f) out(n, i, h, f) += weights[j] / total * v(n, j, group, f);
    }
  }
  return out;
}

TEST_CASE("attention equals a naive loop, whatever is known of the shapes") {
  std::mt19937 random(5);
  const auto pick = [&](unsigned low, unsigned high) { return static_cast<int>(low + random() % (high - low + 1)); };
  for (int trial = 0; trial < 96; ++trial) {
    Fresh fresh;
    const int batch = pick(1, 2), queries = pick(1, 5), keys = pick(1, 6), groups = pick(1, 2), features = pick(1, 9);
    const int heads = groups * pick(1, 3);
    const Doubles q = uniform<float>(random, {batch, queries, heads, features});
    const Doubles k = uniform<float>(random, {batch, keys, groups, features});
    const Doubles v = uniform<float>(random, {batch, keys, groups, pick(1, 4)});
    const Doubles chance = uniform(random, {batch, heads, queries, keys});
    Doubles bias = xt::zeros_like(chance);
    tf::Feeds feeds;
    const auto fed = [&](const Doubles& values) {
      const Shape shape = trial % 3 == 0 ? Shape(values.shape()) : Shape::unknown(trial % 3 == 1 ? 4 : -1);
      const tf::Tensor<float> x = tf::placeholder<float>(shape);
      feeds.emplace_back(x, Floats(values));
      return x;
    };
    tf::nn::AttentionOptions options{.causal = (trial & 1) != 0};
    if ((trial & 2) != 0) options.bias = fed(bias = uniform<float>(random, chance.shape()));
    if ((trial & 4) != 0) options.scale = 0.75;
    if ((trial & 8) != 0) {
      options.mask = fed(chance) > 0;
      for (std::size_t i = 0; i < bias.size(); ++i) bias.flat(i) = chance.flat(i) > 0 ? bias.flat(i) : -inf;
    }
    INFO("trial " << trial);
    const auto y = tf::nn::attention(fed(q), fed(k), fed(v), options);
    const Doubles want =
        naive_attention(q, k, v, bias, options.scale.value_or(1 / std::sqrt(features)), options.causal);
    CHECK(near(fresh.session.run(y, feeds), want, cancelling()));
  }
}

TEST_CASE("attention has derivatives of every order") {
  const auto attend = [](const Inputs& x) {
    const tf::Tensor<bool> mask = tf::constant(Ints{{0, 0, 0}, {1, 0, 1}}) > 0;
    return tf::nn::attention(x[0], x[1], x[2], {.mask = mask, .bias = x[3], .causal = true});
  };
  check_derivatives(attend, {{{1, 2, 4, 2}, {1, 3, 2, 2}, {1, 3, 2, 1}, {4, 1, 3}}});
}

TEST_CASE_METHOD(Fresh, "a query that sees no key gives zeros and gets no gradient", "[gpu]") {
  const tf::Tensor<double> q = tf::ones<double>({1, 2, 1, 1}), k = tf::reshape(tf::constant({0.0, 1.0}), {1, 2, 1, 1});
  const tf::Tensor<double> bias = tf::constant(Doubles{{-inf, -inf}, {0, -1}});
  for (const tf::nn::AttentionOptions& options :
       {tf::nn::AttentionOptions{.bias = bias}, {.mask = bias > -5, .bias = tf::constant({0.0, -1.0})}}) {
    const auto y = tf::nn::attention(q, k, k, options);
    const auto [dq, dk] = tf::gradients(y, q, k);
    CHECK(near(session.run(tf::reshape(y, {2})), {0, 0.5}));
    CHECK(near(session.run(tf::reshape(dq, {2})), {0, 0.25}));
    CHECK(near(session.run(tf::reshape(dk, {2})), {0.25, 0.75}));
  }
  const auto broken = tf::nn::attention(q, k, k, {.bias = tf::constant(Doubles{{nan, -inf}, {0, -1}})});
  CHECK(near(session.run(tf::reshape(broken, {2})), {nan, 0.5}));
}

TEST_CASE_METHOD(Fresh, "attention keeps static sizes, takes empty inputs, and allocates nothing") {
  const auto q = tf::placeholder<float, None, None, 4, 3>();
  const auto k = tf::placeholder<float, None, None, 2, 3>();
  const auto y = tf::nn::attention(q, k, k, {.causal = true, .name = "mixed"});
  CHECK(y.shape() == Shape{None, None, 4, 3});
  CHECK(y.name() == "mixed:0");
  const auto ones = [](int batch, int positions, int heads) {
    return Floats(xt::ones<float>({batch, positions, heads, 3}));
  };
  CHECK(near(session.run(y, {{q, ones(1, 2, 4)}, {k, ones(1, 0, 2)}}), xt::zeros<double>({1, 2, 4, 3})));
  CHECK(Shape(session.run(y, {{q, ones(1, 0, 4)}, {k, ones(1, 2, 2)}}).shape()) == Shape{1, 0, 4, 3});
  CHECK(Shape(session.run(y, {{q, ones(0, 2, 4)}, {k, ones(0, 2, 2)}}).shape()) == Shape{0, 2, 4, 3});

  const auto cache = tf::get_variable<float, 1, 5, 2, 3>("cache");
  auto step = session.make_callable(tf::train::GradientDescentOptimizer(0.1).minimize(
      tf::nn::attention(tf::ones({1, 1, 4, 3}), cache, cache, {.causal = true})));
  initialize();
  step();
  CHECK(allocations_in([&] { step(); }) == 0);
}

TEST_CASE_METHOD(Fresh, "attention refuses shapes that do not fit") {
  const tf::Tensor<float> x = tf::zeros({1, 5, 4, 3});
  const auto with_keys = [&](const Shape& shape) { return tf::nn::attention(x, tf::zeros(shape), tf::zeros(shape)); };
  CHECK_FAILS(InvalidArgumentError, "the key must be [batch, position", with_keys({1, 5, 12}));
  CHECK_FAILS(InvalidArgumentError, "4 heads are not a multiple of the key's 3", with_keys({1, 5, 3, 3}));
  CHECK_FAILS(InvalidArgumentError, "differ in their batch or their features", with_keys({2, 5, 4, 3}));
  CHECK_FAILS(InvalidArgumentError, "attention.cpp", with_keys({1, 5, 4, 2}));
  CHECK_FAILS(InvalidArgumentError, "only in their features", tf::nn::attention(x, x, tf::zeros({1, 6, 4, 3})));
  CHECK_FAILS(InvalidArgumentError, "(1, 4, 5, 5)", tf::nn::attention(x, x, x, {.bias = tf::zeros({2, 1, 5, 5})}));
  CHECK_FAILS(InvalidArgumentError, "float64", tf::nn::attention(x, x, x, {.bias = tf::zeros<double>({5})}));
}

}  // namespace test
