#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "a read sees the value from before the run") {
  const tf::Variable w(3.f);
  auto loss = tf::square(w - 1.f);
  auto train = tf::train::GradientDescentOptimizer(0.25f).minimize(loss);
  initialize();
  auto [done, loss_before, w_before] = session.run(std::tuple{train, loss, w});
  CHECK(loss_before() == 4);
  CHECK(w_before() == 3);
  CHECK(session.run(w * w.assign_add(1))() == 2 * 3);
}

TEST_CASE_METHOD(Fresh, "writes run in creation order, and each result keeps its own value") {
  const tf::Variable a(Ints{1, 2}), b(Ints{10, 20});
  auto swap = tf::group(a.assign(b), b.assign(a));
  auto first = a.assign_add(Ints{1, 1});
  auto second = a.assign(first * 2);
  initialize();
  session.run(swap);
  CHECK(near(session.run(a), {10, 20}));
  CHECK(near(session.run(b), {1, 2}));
  auto [doubled, bumped, again] = session.run(std::tuple{second, first, first});
  CHECK(near(doubled, {22, 42}));
  CHECK(near(bumped, {11, 21}));
  CHECK(near(again, {11, 21}));
}

TEST_CASE_METHOD(Fresh, "control dependencies record a fresh read") {
  const tf::Variable w(98.f);
  initialize();
  const tf::Tensor<float> before = w * 1;
  const tf::ControlDependencies after({w.assign_add(2)});
  auto [old_value, new_value, fused] =
      session.run(std::tuple{before, w * 1, tf::fuse([](auto v) { return v * v + v; }, w)});
  CHECK(old_value() == 98);
  CHECK(new_value() == 100);
  CHECK(fused() == 10100);
}

TEST_CASE_METHOD(Fresh, "a run that throws changes no variable") {
  const tf::Variable counter(0), unset(5);
  const tf::Variable logits(Floats{1, 2});
  auto label = tf::placeholder<int>(Shape{}, "label");
  auto bump = counter.assign_add(1);
  auto independent = tf::nn::sparse_softmax_cross_entropy_with_logits(label, logits);
  auto dependent = tf::nn::sparse_softmax_cross_entropy_with_logits(label, logits.assign(logits * 2));
  session.run(tf::group(counter.initializer(), logits.initializer()));

  CHECK_FAILS(InvalidArgumentError, "label 7", session.run(std::tuple{bump, independent}, {{label, 7}}));
  CHECK_FAILS(InvalidArgumentError, "label 7",
              session.run(std::tuple{bump, unset.initializer(), dependent}, {{label, 7}}));
  CHECK_FAILS(FailedPreconditionError, "not initialized", session.run(std::tuple{bump, unset.assign_add(1)}));
  CHECK(session.run(counter)() == 0);
  CHECK(near(session.run(logits), {1, 2}));
}

TEST_CASE_METHOD(Fresh, "a variable is not copied to cross an op whose shape depends on data") {
  const tf::Variable w(tf::ones({100'000}));
  auto scale = tf::cond(tf::constant(true), [] { return 2.f; }, [] { return 3.f; });
  CHECK(session.explain(w.assign(w * scale)).arena_bytes < 1000);
}

TEST_CASE("random programs of reads and writes equal a sequential model") {
  std::mt19937 random(2);
  for (int trial = 0; trial < 800; ++trial) {
    Fresh fresh;
    const Shape shape{random() % 2 == 0 ? 3 : 5000};
    std::vector<Doubles> now{uniform(random, shape), uniform(random, shape)};
    const std::vector<tf::Variable<double>> variables{tf::Variable(now[0]), tf::Variable(now[1])};
    fresh.initialize();
    std::vector<tf::Tensor<double>> tensors(variables.begin(), variables.end());
    std::vector<Doubles> values = now;
    std::vector<tf::Operation> writes;
    for (int step = 0; step < 8; ++step) {
      const std::size_t v = random() % 2, i = random() % tensors.size(), j = random() % tensors.size();
      const auto record = [&](const tf::Tensor<double>& tensor, Doubles value, bool is_write) {
        tensors.push_back(tensor);
        values.push_back(value);
        if (is_write) writes.emplace_back(tensor);
        if (is_write) now[v] = std::move(value);
      };
      switch (random() % 8) {
        case 0: record(variables[v].assign(tensors[i]), values[i], true); break;
        case 1: record(variables[v].assign(tensors[i] * 0.5 - tensors[j]), values[i] * 0.5 - values[j], true); break;
        case 2: record(variables[v].assign_sub(tensors[i]), now[v] - values[i], true); break;
        case 3: record(variables[v].read_value(), now[v], false); break;
        case 4: record(tensors[i] - tf::reduce_mean(tensors[j]), values[i] - xt::mean(values[j])(), false); break;
        case 5:  // an op whose shape depends on data, which ends a stage
          record(
              tf::cond(tf::constant(true), [&] { return tensors[i]; }, [&] { return tensors[j]; }), values[i], false);
          break;
        case 6:
          record(
              tf::cond(
                  tf::constant(true), [&] { return variables[v].assign_add(tensors[i]); }, [&] { return tensors[j]; }),
              now[v] + values[i], true);
          break;
        default: record(tensors[i] * tensors[j], values[i] * values[j], false);
      }
    }
    CAPTURE(trial);
    const std::size_t fetched = random() % tensors.size();
    REQUIRE(
        near(std::get<0>(fresh.session.run(std::tuple{tensors[fetched], writes})), values[fetched], cancelling(1e-12)));
    for (std::size_t v = 0; v < 2; ++v) REQUIRE(near(fresh.session.run(variables[v]), now[v], cancelling(1e-12)));
  }
}

}  // namespace test
