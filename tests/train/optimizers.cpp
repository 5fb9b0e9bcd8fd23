#include "support/test.hpp"

namespace test {

TEMPLATE_TEST_CASE_SIG("Adam places epsilon as asked", "", ((bool AsPyTorch), AsPyTorch), false, true) {
  Fresh fresh;
  constexpr double rate = 0.1, epsilon = 0.5;
  const auto placement = AsPyTorch ? tf::train::EpsilonPlacement::pytorch : tf::train::EpsilonPlacement::tensorflow;
  const tf::Variable w(3.0);
  const auto train =
      tf::train::AdamOptimizer(rate, {.epsilon = epsilon, .epsilon_placement = placement}).minimize(w * w);
  fresh.initialize();
  double value = 3, m = 0, v = 0;
  for (int t = 1; t <= 5; ++t) {
    m = 0.9 * m + 0.1 * 2 * value;
    v = 0.999 * v + 0.001 * 4 * value * value;
    const double correction = std::sqrt(1 - std::pow(0.999, t));
    value -=
        rate * m / (1 - std::pow(0.9, t)) / (std::sqrt(v) / correction + (AsPyTorch ? epsilon : epsilon / correction));
    fresh.session.run(train);
    CHECK(near(fresh.session.run(w), value, cancelling(1e-12)));
  }
}

TEST_CASE_METHOD(Fresh, "Adam fits a line", "[gpu]") {
  auto x = tf::placeholder<float, None, 1>("x");
  auto y = tf::placeholder<float, None, 1>("y");
  auto w = tf::get_variable<float, 1, 1>("w", tf::zeros_initializer());
  auto b = tf::get_variable<float, 1>("b", tf::zeros_initializer());
  const auto step = session.make_callable(
      tf::train::AdamOptimizer(0.05f).minimize(tf::reduce_mean(tf::square(tf::matmul(x, w) + b - y))), x, y);
  initialize();
  const Floats xs = xt::arange<float>(4).reshape({4, 1});
  for (int i = 0; i < 1000; ++i) step(xs, 2 * xs + 1);
  CHECK(std::abs(session.run(w)(0, 0) - 2) < 1e-2);
  CHECK(std::abs(session.run(b)(0) - 1) < 1e-2);
}

TEST_CASE_METHOD(Fresh, "an update is one pass in place", "[cpu]") {
  auto w = tf::get_variable<float, 100'000>("w");
  auto g = tf::placeholder<float, 100'000>("g");
  const auto train = tf::train::AdamOptimizer().apply_gradients<float>({{g, w}});
  const tf::Explanation plan = session.explain(train, {{g, std::vector<float>(100'000)}});
  CHECK(plan.kernels.size() == 4);  // the two bias corrections, the scalars, then the elements
  CHECK(plan.arena_bytes < 10'000);
}

TEST_CASE_METHOD(Fresh, "optimizers name their state as TensorFlow does") {
  const tf::VariableScope scope("foo");
  auto w = tf::get_variable<float, 1>("w");
  tf::train::AdamOptimizer first;
  CHECK(first.minimize(w * w).name() == "foo/Adam");
  CHECK(tf::train::AdamOptimizer().minimize(w * w).name() == "foo/Adam_1");
  CHECK(first.get_slot(w, "v").name() == "foo/foo/w/Adam_1:0");
  std::string names;
  for (const auto& variable : tf::global_variables()) names += variable.op().name() + " ";
  CHECK(names ==
        "foo/w foo/beta1_power foo/beta2_power foo/foo/w/Adam foo/foo/w/Adam_1 "
        "foo/beta1_power_1 foo/beta2_power_1 foo/foo/w/Adam_2 foo/foo/w/Adam_3 ");
}

TEST_CASE_METHOD(Fresh, "minimize takes a variable list, a global step and a tensor as its rate") {
  const tf::Variable w(3.f), frozen(1.f);
  const tf::Variable step(0, {.trainable = false});
  auto rate = tf::placeholder<double>("rate");
  const auto train =
      tf::train::GradientDescentOptimizer(rate).minimize(w * w * frozen, {.global_step = step, .var_list = {w}});
  initialize();
  session.run(train, {{rate, 0.25}});
  CHECK(session.run(w)() == 1.5);
  CHECK(session.run(frozen)() == 1);
  CHECK(session.run(step)() == 1);
}

TEST_CASE_METHOD(Fresh, "minimize refuses a loss that it cannot lower") {
  tf::train::GradientDescentOptimizer optimizer(0.1);
  CHECK_FAILS(InvalidArgumentError, "no variables", optimizer.minimize(tf::constant(1.f)));
  const tf::Variable w(1.f, {.name = "w"});
  CHECK_FAILS(InvalidArgumentError, "none of the variables [w]", optimizer.minimize(tf::constant(1.f)));
  CHECK_FAILS(InvalidArgumentError, "'w' is float32", optimizer.minimize(tf::cast<double>(w)));
}

}  // namespace test
