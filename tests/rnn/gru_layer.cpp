#include "support/composite.hpp"

namespace test {

template <class T> void check_gru(Trial<T>& trial, int steps, int batch, int depth, int units, bool reset_after) {
  INFO(steps << " steps, " << batch << " sequences, " << depth << " inputs, " << units << " units, " << reset_after);
  const tf::Tensor<T> xs = trial.noise({steps, batch, depth}, 2);
  std::vector<tf::Tensor<T>> operands{xs, trial.noise({batch, units})};
  const Shape first = reset_after ? Shape{depth, 3 * units} : Shape{depth + units, 2 * units};
  const Shape second = reset_after ? Shape{units, 3 * units} : Shape{depth + units, units};
  for (const Shape& shape : {first, second, Shape{first[1]}, Shape{second[1]}}) {
    operands.push_back(trial.noise(shape, 2 / std::sqrt(depth + units)));
    operands.back().set_shape(shape);
  }
  tf::detail::Edges inputs = tf::detail::edges_of(operands, {});
  if (trial.chance(2)) {
    const Ints lengths = uniform<int>(trial.random, {batch}, 0, steps + 2);
    inputs.push_back(tf::detail::edge_of(tf::detail::live_steps(tf::constant(lengths), xs, {})));
  }
  trial.check(tf::detail::add_op<tf::Tensor<T>>(tf::detail::op_for<T>(tf::detail::BlockGru{reset_after}), inputs, {}));
}

TEMPLATE_TEST_CASE("a GRU layer equals the loop over its steps", "", float, double) {
  std::mt19937 random(21);
  for (int i = 0; i < 24; ++i) {
    Trial<TestType> trial(random);
    const int steps = trial.pick(i < 2 ? 0 : 1, 6), batch = i % 3 == 0 ? 1 : trial.pick(i < 4 ? 0 : 2, 9);
    const int depth = trial.pick(1, 20);
    check_gru(trial, steps, batch, depth, trial.pick(1, i % 3 == 0 ? 80 : 24), i % 2 == 0);
  }
  // Too few rows to pack the weights, several chunks of steps, several groups of sequences, and no steps.
  for (const auto& [steps, batch] : {std::pair{1, 1}, {2, 1}, {140, 1}, {30, 13}, {3, 150}, {0, 2}, {2, 0}}) {
    for (const bool reset_after : {false, true}) {
      Trial<TestType> trial(random);
      check_gru(trial, steps, batch, 9, 19, reset_after);
    }
  }
}

TEST_CASE("threads that share out the weights of a GRU on one sequence give the bits of one thread", "[cpu]") {
  for (const bool reset_after : {false, true}) {
    const Fresh fresh;
    tf::set_random_seed(1);
    const tf::Tensor<float> xs = tf::random_uniform<float>({1, 5, 7});
    const auto outputs = tf::nn::dynamic_rnn(tf::rnn::GRUCell(187, {.reset_after = reset_after}), xs).outputs;
    const auto on = [&](int threads) {
      tf::Session session({.threads = threads});
      session.run(tf::global_variables_initializer());
      return session.run(outputs);
    };
    CHECK(on(3) == on(1));
  }
}

TEST_CASE("a network of GRU cells runs as one op, with the variables of its single steps") {
  std::mt19937 random(22);
  for (int options = 0; options < 4; ++options) {
    Fresh fresh;
    const tf::rnn::GRUCell cell(5, {.bias_initializer = tf::random_uniform_initializer(-1, 1),
                                    .reset_after = options % 2 == 0,
                                    .use_bias = options < 2});
    const tf::Tensor<double> xs = tf::constant(uniform(random, {4, 3, 2}));
    const tf::Tensor<double> layer = tf::nn::dynamic_rnn(cell, xs, {.time_major = true}).outputs;
    const tf::Tensor<double> steps = tf::stack(tf::nn::static_rnn(cell, tf::unstack(xs)).outputs);
    fresh.initialize();
    CHECK(layer.op().inputs().at(0).op().type() == "BlockGRU");
    CHECK(near(fresh.session.run(layer), fresh.session.run(steps), cancelling(1e-12)));
  }
}

TEST_CASE_METHOD(Fresh, "feeding a recurrent layer's outputs leaves its states alone") {
  std::mt19937 random(1);
  const tf::Tensor<double> x = tf::placeholder<double>({4, 2, 3});
  const tf::Tensor<double> y = tf::nn::dynamic_rnn(tf::rnn::GRUCell(5), x, {.time_major = true}).outputs;
  const tf::Tensor<double> slope = std::get<0>(tf::gradients(y, x));
  const Doubles inputs = uniform(random, {4, 2, 3});
  initialize();
  CHECK(near(session.run(slope, {{x, inputs}, {y, uniform(random, {4, 2, 5})}}), session.run(slope, {{x, inputs}})));
}

}  // namespace test
