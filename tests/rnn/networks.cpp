#include "support/derivatives.hpp"

namespace test {

namespace rnn = tf::rnn;
using Sequence = tf::Tensor<double>;

/// A cell as a user would write it: a sum that leaks at a learned rate.
class LeakySum : public rnn::RNNCell<LeakySum> {
 public:
  explicit LeakySum(tf::Dim units) : RNNCell("leaky_sum"), units_(units) {}
  tf::Dim state_size() const { return units_; }

  template <tf::Floating T>
  rnn::Step<T, tf::Tensor<T>> call(const tf::Tensor<T>& input, const tf::Tensor<T>& state) const {
    const tf::Tensor<T> next = tf::get_variable<T>("kept", {units_}, tf::constant_initializer(0.5)) * state + input;
    return {next, next};
  }

 private:
  tf::Dim units_;
};

TEST_CASE_METHOD(Fresh, "a user's cell runs in both directions, and keeps its variables") {
  const LeakySum cell(1);
  const auto x = tf::reshape(tf::constant({4.0, 2.0, nan}), {1, 3, 1});
  const auto lengths = tf::constant({2});
  const auto [outputs, states] = tf::nn::bidirectional_dynamic_rnn(cell, cell, x, {.sequence_length = lengths});
  REQUIRE(tf::global_variables().size() == 1);
  CHECK(tf::global_variables()[0].name() == "bidirectional_rnn/fw/leaky_sum/kept:0");
  const auto slope = tf::gradients(outputs.first, tf::trainable_variables<double>())[0];
  initialize();
  CHECK(near(session.run(tf::squeeze(outputs.first)), {4, 4, 0}));
  CHECK(near(session.run(tf::squeeze(outputs.second)), {5, 2, 0}));
  CHECK(session.run(states.second)(0, 0) == 5);
  CHECK(session.run(slope)(0) == 4);
}

TEST_CASE("an LSTM layer as one op equals its steps, for any sizes, lengths and threads") {
  std::mt19937 random(5);
  for (int trial = 0; trial < 16; ++trial) {
    const auto size = [&](unsigned most) { return static_cast<tf::Dim>(1 + random() % most); };
    const tf::Dim batch = size(trial < 3 ? 170 : 9), steps = trial < 14 ? size(5) : 40, depth = size(6),
                  units = size(37);
    INFO(batch << " x " << steps << " x " << depth << " with " << units << " units");
    Fresh fresh;
    tf::Session session(fresh.graph, on_test_device(1 + trial % 3));
    const Sequence x = tf::constant(uniform(random, {steps, batch, depth}));
    const rnn::LSTMStateTuple<Sequence> first{tf::constant(uniform(random, {batch, units})),
                                              tf::constant(uniform(random, {batch, units}))};
    const tf::AnyTensor lengths = trial % 2 == 0
                                      ? tf::AnyTensor()
                                      : tf::constant(uniform<int>(random, {batch}, 0, static_cast<double>(steps) + 2));
    const rnn::LSTMCell cell(units);
    const auto whole = tf::nn::dynamic_rnn(cell, x, {lengths, first, true});
    const auto stepped = tf::nn::static_rnn(cell, tf::unstack(x), {first, lengths});
    const auto with_gradients = [&](const Sequence& outputs, const rnn::LSTMStateTuple<Sequence>& last) {
      Inputs sources{x, first.c, first.h, tf::trainable_variables<double>()[0], tf::trainable_variables<double>()[1]};
      Inputs all = tf::gradients(tf::reduce_sum(tf::sin(outputs)) + tf::reduce_sum(last.c * last.h), sources);
      all.insert(all.end(), {outputs, last.c, last.h});
      return all;
    };
    const std::tuple both{with_gradients(whole.outputs, whole.state),
                          with_gradients(tf::stack(stepped.outputs), stepped.state)};
    session.run(tf::global_variables_initializer());
    const auto [got, want] = session.run(both);
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(near(got[i], want[i], cancelling(1e-11)));
    // The kernel leaves out the gradients that nothing reads.
    const std::size_t alone = static_cast<std::size_t>(trial) % 5;
    CHECK(near(session.run(std::get<0>(both)[alone]), want[alone], cancelling(1e-11)));
  }
}

TEST_CASE("recurrent networks have derivatives of higher order") {
  const auto through = [](const rnn::AnyCell<double>& cell) {
    return [cell](const Inputs& v) -> Sequence {
      v[0].set_shape({None, None, 2});
      const auto [outputs, state] = tf::nn::dynamic_rnn(cell, v[0], {.sequence_length = tf::constant({2, 1})});
      return outputs + tf::expand_dims(state[0], 1);
    };
  };
  check_derivatives(through(rnn::LSTMCell(2)), {{{2, 2, 2}}});
  check_derivatives(through(rnn::GRUCell(2, {.reset_after = true})), {{{2, 2, 2}}});
}

TEST_CASE_METHOD(Fresh, "the Hessian of an LSTM's weights is that of its steps") {
  std::mt19937 random(2);
  const Sequence x = tf::constant(uniform(random, {3, 2, 1}));
  const rnn::LSTMCell cell(2);
  const auto curvature = [&](const Sequence& h) {
    const auto weights = tf::trainable_variables<double>();
    const Inputs slopes = tf::gradients(tf::reduce_sum(tf::square(h)), weights);
    return tf::gradients(tf::reduce_sum(tf::sin(slopes[0])) + tf::reduce_sum(tf::sin(slopes[1])), weights);
  };
  const Inputs whole = curvature(tf::nn::dynamic_rnn(cell, x, {.time_major = true}).state.h);
  const Inputs stepped = curvature(tf::nn::static_rnn(cell, tf::unstack(x)).state.h);
  initialize();
  for (std::size_t i = 0; i < 2; ++i) CHECK(near(session.run(whole[i]), session.run(stepped[i]), cancelling(1e-11)));
}

TEST_CASE_METHOD(Fresh, "the reset-after GRU follows PyTorch's equations") {
  const rnn::GRUCell cell(1, {.reset_after = true});
  const auto [output, state] = cell(tf::fill({1, 1}, 2.0), tf::fill({1, 1}, 0.5));
  const auto weights = tf::trainable_variables<double>();
  CHECK(weights[1].name() == "gru_cell/recurrent_kernel:0");
  weights[0].load(Doubles{{0.1, 0.2, 0.3}}, session);
  weights[1].load(Doubles{{0.4, 0.5, 0.6}}, session);
  weights[2].load(Doubles{{0.01, 0.02, 0.03}, {0.04, 0.05, 0.06}}, session);
  const auto sigmoid = [](double v) { return 1 / (1 + std::exp(-v)); };
  const double z = sigmoid(0.2 + 0.01 + 0.2 + 0.04), r = sigmoid(0.4 + 0.02 + 0.25 + 0.05);
  CHECK(near(session.run(tf::squeeze(state)), z * 0.5 + (1 - z) * std::tanh(0.6 + 0.03 + r * (0.3 + 0.06)), 1e-12));
}

TEST_CASE_METHOD(Fresh, "a stack of different cells has a tuple as its state, and takes empty inputs") {
  const rnn::MultiRNNCell stack(rnn::GRUCell(2), rnn::LSTMCell(3), rnn::LSTMCell(4, {.num_proj = 1}));
  auto x = tf::placeholder<double, None, None, 1>("x");
  const auto [outputs, state] = tf::nn::dynamic_rnn(stack, x);
  CHECK(stack.output_size() == 1);
  CHECK(std::get<2>(stack.zero_state<double>(5)).c.shape() == Shape{5, 4});
  const auto train = tf::train::GradientDescentOptimizer(1).minimize(tf::reduce_sum(outputs));
  initialize();
  const auto before = session.run(tf::trainable_variables<double>());
  for (const auto& [batch, steps] : {std::pair<std::size_t, std::size_t>{0, 1}, {2, 0}}) {
    const auto [y, last, done] =
        session.run(std::tuple{outputs, state, train}, {{x, Doubles::from_shape({batch, steps, 1})}});
    CHECK(Shape(y.shape()) == Shape{batch, steps, 1});
    CHECK(std::get<1>(last).h == xt::zeros<double>({batch, std::size_t{3}}));
  }
  CHECK(session.run(tf::trainable_variables<double>()) == before);
}

TEST_CASE_METHOD(Fresh, "a state that mixes tuples and vectors starts at zero") {
  const rnn::MultiRNNCell stack(LeakySum(1), rnn::AnyCell<double>(LeakySum(1)));
  const auto [outputs, state] = tf::nn::dynamic_rnn(stack, tf::ones<double>({1, 2, 1}));
  initialize();
  CHECK(near(session.run(tf::squeeze(outputs)), {1, 2}));
  CHECK(std::get<1>(state).size() == 1);
}

TEST_CASE_METHOD(Fresh, "stacked bidirectional networks agree, static or dynamic") {
  std::mt19937 random(4);
  const Sequence x = tf::constant(uniform(random, {4, 3, 2}));
  const std::vector forward{rnn::LSTMCell(2), rnn::LSTMCell(3)};
  const std::vector backward{rnn::BasicRNNCell(1), rnn::BasicRNNCell(2)};
  const auto lengths = tf::constant({4, 0, 2});
  const auto whole =
      rnn::stack_bidirectional_dynamic_rnn(forward, backward, x, {.sequence_length = lengths, .time_major = true});
  const auto stepped = rnn::stack_bidirectional_rnn(forward, backward, tf::unstack(x), {.sequence_length = lengths});
  const auto first =
      tf::nn::static_bidirectional_rnn(forward[0], backward[0], tf::unstack(x), {.sequence_length = lengths});
  REQUIRE(tf::global_variables().size() == 8);
  CHECK(tf::global_variables()[6].name() ==
        "stack_bidirectional_rnn/cell_1/bidirectional_rnn/bw/basic_rnn_cell/kernel:0");
  CHECK(whole.outputs.shape() == Shape{4, 3, 5});
  initialize();
  CHECK(near(session.run(tf::stack(stepped.outputs)), session.run(whole.outputs), cancelling(1e-12)));
  CHECK(near(session.run(first.state_bw), session.run(whole.state_bw[0]), cancelling(1e-12)));
}

TEST_CASE_METHOD(Fresh, "dropout around a cell is new in each step, and spares an LSTM's memory") {
  const auto x = tf::ones<double>({1, 2, 500});
  const auto outputs =
      tf::nn::dynamic_rnn(rnn::DropoutWrapper(LeakySum(500), {.output_keep_prob = 0.5, .seed = 1}), x).outputs;
  const rnn::DropoutWrapper lstm(rnn::LSTMCell(50), {.state_keep_prob = 0.5, .seed = 1});
  const auto state = tf::nn::dynamic_rnn(lstm, x, {.scope = "lstm"}).state;
  initialize();
  const Doubles y = session.run(outputs);
  int differ = 0;
  for (std::size_t i = 0; i < 500; ++i) {
    CHECK((y(0, 1, i) == 0 || y(0, 1, i) == 3));
    differ += (y(0, 0, i) == 0) != (y(0, 1, i) == 0) ? 1 : 0;
  }
  CHECK(std::abs(differ - 250) < 50);
  const auto [c, h] = session.run(state);
  CHECK(std::count(c.begin(), c.end(), 0.0) == 0);
  CHECK(std::count(h.begin(), h.end(), 0.0) > 10);
}

TEST_CASE("seeded dropout around a cell differs between unrolled steps, and repeats in a new graph") {
  const rnn::DropoutWrapper cell(LeakySum(64), {.output_keep_prob = 0.5, .seed = 1});
  const auto kept = [&] {
    Fresh fresh;
    const auto outputs = tf::nn::static_rnn(cell, Inputs(2, tf::ones<double>({1, 64}))).outputs;
    fresh.initialize();
    return fresh.session.run(std::vector<Sequence>{tf::sign(outputs[0]), tf::sign(outputs[1])});
  };
  const auto first = kept();
  CHECK(first[0] != first[1]);
  CHECK(kept() == first);
}

TEST_CASE_METHOD(Fresh, "memory grows with the length in a line, and a warm step allocates nothing") {
  auto x = tf::placeholder<double, None, 4, 3>("x");
  const rnn::MultiRNNCell stack(rnn::LSTMCell(8), rnn::GRUCell(8));
  const auto loss = tf::reduce_sum(tf::nn::dynamic_rnn(stack, x, {.time_major = true}).outputs);
  const auto train = tf::train::GradientDescentOptimizer(1e-3).minimize(loss);
  const auto step = session.make_callable(std::tuple{loss, train}, x);
  initialize();
  const auto arena = [&](std::size_t steps) {
    return session.explain(train, {{x, std::vector<double>(12 * steps)}}).arena_bytes;
  };
  CHECK(arena(1000) <= 10 * arena(100));
  const std::vector<double> inputs(std::size_t{12} * 50, 0.5);
  double value = 0;
  step.run_into(value, inputs);
  CHECK(allocations_in([&] { step.run_into(value, inputs); }) == 0);
}

TEST_CASE_METHOD(Fresh, "a recurrent network names what is wrong with its arguments") {
  const rnn::LSTMCell cell(2);
  auto x = tf::placeholder<double, None, None, 1>("x");
  auto lengths = tf::placeholder<int, None>("lengths");
  CHECK_FAILS(InvalidArgumentError, "num_units must be positive", rnn::GRUCell(0));
  CHECK_FAILS(InvalidArgumentError, "must be below 2^31", rnn::LSTMCell(tf::Dim{1} << 62));
  CHECK_FAILS(InvalidArgumentError, "[batch, time, depth]", tf::nn::dynamic_rnn(cell, tf::zeros<double>({2, 2})));
  CHECK_FAILS(InvalidArgumentError, "must be int32 or int64", tf::nn::dynamic_rnn(cell, x, {.sequence_length = x}));
  CHECK_FAILS(InvalidArgumentError, "networks.cpp",
              tf::nn::dynamic_rnn(cell, x, {.initial_state = rnn::LSTMCell(3).zero_state<double>(1)}));
  const auto outputs = tf::nn::dynamic_rnn(cell, x, {.sequence_length = lengths}).outputs;
  CHECK_FAILS(AlreadyExistsError, "rnn/lstm_cell/kernel", tf::nn::dynamic_rnn(rnn::LSTMCell(2), x));
  initialize();
  const Doubles two = xt::zeros<double>({2, 3, 1});
  CHECK_FAILS(InvalidArgumentError, "sequence_length[1] is -1", session.run(outputs, {{x, two}, {lengths, {1, -1}}}));
  CHECK_FAILS(InvalidArgumentError, "the batch has 2 sequences",
              session.run(outputs, {{x, two}, {lengths, {1, 1, 1}}}));
}

}  // namespace test
