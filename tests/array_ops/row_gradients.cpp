#include <weft/ops/array_ops.hpp>

#include "support/test.hpp"

namespace test {
namespace {

/// Two look-ups with repeated rows and indices of different ranks.
tf::Tensor<double> two_lookups(const tf::Tensor<double>& table, const tf::Tensor<int>& ids) {
  return tf::reduce_sum(tf::sin(tf::nn::embedding_lookup(table, ids))) + tf::nn::l2_loss(tf::gather(table, 1));
}

bool scatters_densely(const tf::Explanation& plan) {
  return std::any_of(plan.kernels.begin(), plan.kernels.end(),
                     [](const tf::PlannedKernel& kernel) { return kernel.types.back() == "GatherGrad"; });
}

}  // namespace

TEMPLATE_TEST_CASE("an update by rows equals the dense one", "[gpu]", tf::train::GradientDescentOptimizer,
                   tf::train::AdamOptimizer) {
  Fresh fresh;
  std::mt19937 random(3);
  const Doubles initial = uniform(random, {6, 2, 9});
  const tf::Variable by_rows(initial), dense(initial);
  const auto ids = tf::placeholder<int, None, 2>();
  const tf::Tensor<double> loss = two_lookups(by_rows, ids);
  const auto row_step = TestType(0.1).minimize(loss);
  const auto dense_step = TestType(0.1).minimize(two_lookups(dense * tf::ones_like(dense), ids));
  fresh.initialize();
  for (const Ints& batch : {Ints{{0, 4}, {4, 1}}, Ints{{5, 5}}, Ints::from_shape({0, 2})}) {
    CHECK(!scatters_densely(fresh.session.explain(row_step, {{ids, batch}})));
    CHECK(scatters_densely(fresh.session.explain(dense_step, {{ids, batch}})));
    const Doubles before = fresh.session.run(by_rows);
    const auto results = fresh.session.run(std::tuple{by_rows, row_step, dense_step}, {{ids, batch}});
    CHECK(near(std::get<0>(results), before, 0));
    CHECK(near(fresh.session.run(by_rows), fresh.session.run(dense), cancelling(1e-12)));
  }

  const Doubles before = fresh.session.run(by_rows);
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 6)", fresh.session.run(row_step, {{ids, Ints{{0, 6}}}}));
  CHECK(near(fresh.session.run(by_rows), before, 0));
}

TEMPLATE_TEST_CASE("the gradient of a big embedding is never made dense", "", tf::train::GradientDescentOptimizer,
                   tf::train::AdamOptimizer) {
  Fresh fresh;
  const tf::Variable table(tf::zeros<double>({100'000, 16}));
  const auto ids = tf::placeholder<int, None>();
  const tf::ControlDependencies reads_afresh({tf::no_op()});
  const auto step = TestType(0.1).minimize(two_lookups(table, ids));
  const tf::Explanation plan = fresh.session.explain(step, {{ids, Ints{3, 99'999, 3}}});
  INFO(plan);
  CHECK(!scatters_densely(plan));
  CHECK(plan.arena_bytes < 100'000);
}

TEST_CASE_METHOD(Fresh, "gradients stay rows when they are scaled, or clipped by their global norm") {
  std::mt19937 random(5);
  const Doubles initial = uniform(random, {20'000, 4});
  const tf::Variable by_rows(initial), dense(initial);
  const auto ids = tf::constant({7, 1, 7, 19'999});
  const auto clipped_step = [&](const tf::Tensor<double>& table, const tf::Variable<double>& variable) {
    const auto [slope] = tf::gradients(two_lookups(table, ids), variable);
    const auto [clipped, norm] = tf::clip_by_global_norm({3 * slope / 2}, 0.5);
    const tf::train::GradientPairs<double> pairs{{clipped[0], variable}};
    return std::tuple{norm, tf::train::GradientDescentOptimizer(1).apply_gradients(pairs)};
  };
  const auto row_step = clipped_step(by_rows, by_rows);
  const auto dense_step = clipped_step(dense * tf::ones_like(dense), dense);
  initialize();
  CHECK(session.explain(row_step).arena_bytes < 100'000);
  CHECK(near(std::get<0>(session.run(row_step)), std::get<0>(session.run(dense_step)), cancelling(1e-12)));
  CHECK(near(session.run(by_rows), session.run(dense), cancelling(1e-12)));
}

TEST_CASE_METHOD(Fresh, "a step through the array ops allocates nothing after its first call") {
  const tf::Variable table(tf::ones({50, 4}));
  const auto ids = tf::placeholder<int, None>();
  const auto rows = tf::pad(tf::transpose(tf::nn::embedding_lookup(table, ids)), {{1, 0}, {0, 1}});
  const auto parts = tf::split(tf::cumsum(tf::tile(rows, {2, 1})), 2);
  const auto flat = tf::reshape(tf::concat({parts[1], parts[0]}, 1), tf::stack({2 * tf::size(rows)}));
  tf::train::AdamOptimizer optimizer;
  auto pairs = optimizer.compute_gradients(tf::reduce_prod(tf::nn::top_k(flat, 3).values));
  pairs[0].first = tf::clip_by_global_norm({pairs[0].first}, 1).list_clipped[0];
  const auto step = session.make_callable(optimizer.apply_gradients(pairs), ids);
  initialize();
  const Ints batch{4, 9, 4};
  step(batch);
  CHECK(allocations_in([&] { step(batch); }) == 0);
}

TEST_CASE_METHOD(Fresh, "Adam moves the rows that were not looked up, as TensorFlow's does") {
  const tf::Variable table(Floats{0, 0});
  const auto index = tf::placeholder<int>(Shape{});
  const auto step = tf::train::AdamOptimizer(1.0).minimize(tf::gather(table, index));
  initialize();
  for (const int i : {0, 1}) session.run(step, {{index, i}});
  CHECK(near(session.run(table), {-1.6701, -0.7441}, 1e-4));
}

TEST_CASE_METHOD(Fresh, "a table that is also used whole, or along another axis, gets a dense update") {
  const tf::Variable shared(Doubles{1, 2}), columns(Doubles{{1, 2}, {3, 4}});
  const auto loss =
      tf::gather(shared, 0) + tf::nn::l2_loss(shared) + tf::reduce_sum(tf::gather(columns, 1, {.axis = 1}));
  const auto step = tf::train::GradientDescentOptimizer(0.5).minimize(loss);
  initialize();
  session.run(step);
  CHECK(near(session.run(shared), {0, 1}));
  CHECK(near(session.run(columns), {{1, 1.5}, {3, 3.5}}));
}

TEST_CASE_METHOD(Fresh, "a gradient that is applied as rows can be fetched, but not fed") {
  const tf::Variable table(Doubles{1, 2});
  tf::train::GradientDescentOptimizer optimizer(1);
  const auto pairs = optimizer.compute_gradients(tf::gather(table, {1, 1}));
  const auto step = optimizer.apply_gradients(pairs);
  initialize();
  CHECK(near(session.run(pairs[0].first), {0, 2}));
  CHECK_THROWS_AS(session.run(step, {{pairs[0].first, Doubles{1, 1}}}), tf::InvalidArgumentError);
}

}  // namespace test
