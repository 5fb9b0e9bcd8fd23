#include "support/test.hpp"

namespace test {

// [lion]
/// Chen's Lion, as a user would add it.
class Lion : public tf::train::Optimizer<Lion> {
 public:
  explicit Lion(tf::Hyperparameter rate) : Optimizer("Lion"), rate_(std::move(rate)) {}

  template <tf::Floating T> void update(const tf::train::GradientPairs<T>& pairs) {
    const auto rule = [](auto value, auto m, auto g, auto rate) {
      return std::tuple{value - rate * tf::sign(0.9_k * m + 0.1_k * g), 0.99_k * m + 0.01_k * g};
    };
    for (const auto& [gradient, variable] : pairs)
      apply_rule(rule, std::tuple{variable, slot(variable, "m")}, gradient, rate_.as<T>());
  }

 private:
  tf::Hyperparameter rate_;
};
// [lion]

using Minimizer = std::function<tf::Operation(const tf::Tensor<float>&, const tf::train::MinimizeOptions&)>;

std::vector<Minimizer> all_optimizers() {
  using namespace tf::train;
  const auto of = [](auto optimizer) -> Minimizer {
    return [optimizer](const tf::Tensor<float>& loss, const MinimizeOptions& options) {
      return decltype(optimizer)(optimizer).minimize(loss, options);
    };
  };
  return {of(GradientDescentOptimizer(0.1)),
          of(MomentumOptimizer(0.1, 0.9)),
          of(MomentumOptimizer(0.1, 0.9, {.use_nesterov = true})),
          of(AdagradOptimizer(0.1)),
          of(RMSPropOptimizer(0.1)),
          of(RMSPropOptimizer(0.1, {.momentum = 0.5, .centered = true})),
          of(AdadeltaOptimizer(1.0)),
          of(Lion(0.1)),
          of(AdamOptimizer(0.1)),
          of(AdamWOptimizer(0.1, {.weight_decay = 0.5}))};
}

TEST_CASE("every optimizer's update is one pass in place, with or without the check for finite gradients") {
  for (const Minimizer& minimize : all_optimizers()) {
    for (const bool skips : {false, true}) {
      Fresh fresh;
      auto w = tf::get_variable<float, 100'000>("w");
      auto x = tf::placeholder<float, 100'000>("x");
      const tf::Operation train = minimize(tf::reduce_sum(w * x), {.skip_non_finite = skips});
      const tf::Explanation plan = fresh.session.explain(train, {{x, std::vector<float>(100'000)}});
      INFO(plan);
      CHECK(plan.arena_bytes < 900'000);  // the gradient and what it is made from, but no next value or slot
    }
  }
}

TEST_CASE("rows that are looked up move as under a dense gradient, and the others only under Adam") {
  const std::vector<Minimizer> optimizers = all_optimizers();
  for (std::size_t i = 0; i < optimizers.size(); ++i) {
    INFO("optimizer " << i);
    Fresh fresh;
    std::mt19937 random(3);
    const Floats start = uniform<float>(random, {5, 11});
    const tf::Variable by_rows(start), dense(start);
    auto ids = tf::placeholder<int, None>();
    const auto loss_of = [](const tf::Tensor<float>& rows) { return tf::reduce_sum(tf::square(rows)); };
    const auto train = tf::group(optimizers[i](loss_of(tf::gather(by_rows, ids)), {.var_list = {by_rows}}),
                                 optimizers[i](loss_of(tf::gather(tf::identity(dense), ids)), {.var_list = {dense}}));
    fresh.initialize();
    fresh.session.run(train, {{ids, {3, 0, 3}}});
    const Floats first = fresh.session.run(by_rows);
    fresh.session.run(train, {{ids, {3}}});
    const auto [sparse, full] = fresh.session.run(std::tuple{by_rows, dense});
    const bool is_adam = i + 2 >= optimizers.size();
    for (std::size_t k = 0; k < sparse.size(); ++k)
      CHECK(std::abs(sparse.flat(k) - (is_adam || k / 11 == 3 ? full : first).flat(k)) < 1e-6);
  }
}

TEST_CASE("a step with a gradient that is not finite changes nothing") {
  for (const Minimizer& minimize : all_optimizers()) {
    Fresh fresh;
    auto x = tf::placeholder<float, None, 3>("x");
    const tf::Tensor<float> rows = tf::layers::embedding(tf::constant({1, 0}), 4, 3) * x;
    const auto loss = tf::reduce_sum(tf::square(tf::layers::batch_normalization(rows, {.training = true}) - 1));
    const auto step = tf::train::get_or_create_global_step();
    const tf::Operation train = minimize(loss, {.global_step = step, .skip_non_finite = true});
    fresh.initialize();
    fresh.session.run(train, {{x, Floats{{1, 2, 3}, {4, 5, 7}}}});
    const std::vector<Floats> before = fresh.session.run(tf::global_variables<float>());
    for (const double bad : {inf, nan}) fresh.session.run(train, {{x, Doubles{{1, 2, 3}, {4, bad, 7}}}});
    CHECK(fresh.session.run(tf::global_variables<float>()) == before);
    CHECK(fresh.session.run(step)() == 1);
    fresh.session.run(train, {{x, Floats{{1, 2, 3}, {4, 5, 7}}}});
    CHECK(fresh.session.run(tf::global_variables<float>()) != before);
  }
}

TEST_CASE_METHOD(Fresh, "AdamW decays the listed variables in step with the learning rate") {
  const tf::Variable decayed(2.f, {.name = "decayed"}), spared(2.f);
  tf::train::AdamWOptimizer optimizer(0.1, {.weight_decay = 0.5, .decay_var_list = {decayed}});
  const auto train = optimizer.minimize(decayed + spared);
  initialize();
  session.run(train);
  CHECK(near(session.run(decayed), 2 - 0.1 * 0.5 * 2 - 0.1));
  CHECK(near(session.run(spared), 2 - 0.1));
  CHECK(optimizer.get_slot(decayed, "v").name() == "decayed/AdamW_1:0");
}

TEST_CASE_METHOD(Fresh, "a rate warms up and then decays") {
  auto step = tf::placeholder<std::int64_t>(Shape{});
  const auto cosine = tf::train::cosine_decay(2.0, step, 10, {.warmup_steps = 4});
  const auto pieces = tf::train::piecewise_constant(step, {1, 6}, {8.0, 4.0, 1.0}, {.warmup_steps = 4});
  const auto at = [&](const tf::Scalar<double>& rate, std::int64_t now) { return session.run(rate, {{step, now}}); };
  for (const auto& [now, want] : {std::pair{0, 0.0}, {1, 0.5}, {4, 2}, {9, 1}, {14, 0}, {99, 0}})
    CHECK(near(at(cosine, now), want));
  for (const auto& [now, want] : {std::pair{1, 2.0}, {2, 2}, {6, 4}, {7, 1}}) CHECK(near(at(pieces, now), want));
  // A float could not tell these steps apart.
  const auto stairs = tf::train::exponential_decay(1.f, step, 1LL << 30, 0.5, {.staircase = true});
  CHECK(session.run(stairs, {{step, (1LL << 30) - 1}})() == 1);
  CHECK_FAILS(InvalidArgumentError, "decay_steps must be positive", tf::train::cosine_decay(1.0, step, 0));
  CHECK_FAILS(InvalidArgumentError, "one more value", tf::train::piecewise_constant(step, {1, 2}, {1.0, 2.0}));
}

TEST_CASE_METHOD(Fresh, "averages follow a step, and stand in for their variables in a restore") {
  const tf::Variable w(4.f, {.name = "w"});
  const tf::Variable count(0, {.name = "count", .trainable = false});
  tf::train::ExponentialMovingAverage averages(0.75);
  CHECK(averages.variables_to_restore().at("w/ExponentialMovingAverage").is(w));
  CHECK(averages.variables_to_restore().at("count").is(count));
  const tf::ControlDependencies after({w.assign(8)});
  const auto update = averages.apply();
  const tf::ControlDependencies lifted(std::nullopt);
  initialize();
  session.run(update);
  CHECK(session.run(averages.average(w))() == 5);
}

TEST_CASE_METHOD(Fresh, "L-BFGS finds the floor of Rosenbrock's valley, and says why it stops") {
  using enum tf::train::StopReason;
  const tf::Variable x(-1.2), y(1.0);
  const tf::Tensor<double> bend = y - x * x;
  const tf::Scalar<double> loss = 100 * tf::square(bend) + tf::square(1 - x);
  const auto from_the_start = [&](const tf::train::LBFGSOptimizer<double>& optimizer,
                                  const std::function<bool(const tf::train::LBFGSResult&)>& callback = {}) {
    session.run(std::vector{x.initializer(), y.initializer()});
    return optimizer.minimize(session, {}, callback);
  };
  const tf::train::LBFGSOptimizer plain(loss);
  const tf::train::LBFGSOptimizer brief(loss, {.max_iterations = 3});
  const tf::train::LBFGSOptimizer content(loss, {.loss_tolerance = 0.05});
  const tf::train::LBFGSOptimizer undefined(tf::sqrt(x));
  // The first trial of this one is outside the logarithm's domain.
  const tf::train::LBFGSOptimizer walled(-tf::log(y - 0.5) + 20 * y);
  const tf::train::LBFGSOptimizer lying(tf::stop_gradient(2 * tf::square(x)) - tf::square(x));

  const tf::train::LBFGSResult result = from_the_start(plain);
  CHECK(result.reason == gradient_is_small);
  CHECK(result.evaluations < 70);
  CHECK(near(session.run(x), 1, 1e-7));
  CHECK(from_the_start(brief).reason == iteration_limit);
  CHECK(from_the_start(content).reason == loss_has_settled);
  CHECK(from_the_start(undefined).reason == not_finite);
  CHECK(from_the_start(plain, [](const auto& so_far) { return so_far.iterations < 2; }).iterations == 2);
  CHECK(from_the_start(walled).converged());
  CHECK(near(session.run(y), 0.55, 1e-7));
  CHECK(from_the_start(lying).reason == line_search_failed);
  CHECK(session.run(x)() == -1.2);
}

}  // namespace test
