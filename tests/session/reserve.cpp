#include <numeric>
#include <span>
#include <vector>

#include "support/test.hpp"

namespace test {
namespace {

using Signal = tf::Tensor<float>;

/// The allocations of calls with every length up to `largest`, in a seeded order.
template <class Call> std::size_t allocations_at_every_length(std::size_t largest, const Call& call) {
  std::vector<std::size_t> lengths(largest + 1);
  std::iota(lengths.begin(), lengths.end(), 0);
  std::shuffle(lengths.begin(), lengths.end(), std::mt19937(3));
  return allocations_in([&] {
    for (const std::size_t length : lengths) call(length);
  });
}

/// Checks that a callable of one block, whose result is as long, gives what a plain run does without allocating.
void check_reserved(tf::Session& session, const Signal& result, const Signal& block, std::size_t largest) {
  const auto process = session.make_callable(result, block);
  process.reserve(block.shape().with(block.shape().rank() / 2, static_cast<tf::Dim>(largest)));
  std::vector<float> in(largest), out(largest);
  std::iota(in.begin(), in.end(), -3.F);
  CHECK(allocations_at_every_length(largest, [&](std::size_t length) {
          process.run_into(std::span(out).first(length), std::span(in).first(length));
        }) == 0);
  process.run_into(std::span(out).first(7), std::span(in).first(7));
  const Floats plain = session.run(result, {{block, std::span(in).first(7)}});
  CHECK(std::equal(plain.begin(), plain.end(), out.begin()));
}

}  // namespace

TEST_CASE_METHOD(Fresh, "after reserve, no length up to the largest allocates") {
  const Signal block = tf::placeholder<float, None>();
  check_reserved(session, tf::cumsum(block * 2), block, 300);
}

TEST_CASE_METHOD(Fresh, "reserve plans past shapes that are computed from shapes") {
  const Signal block = tf::placeholder<float, None>();
  const Signal twice = tf::reshape(tf::concat({block, block}, 0), tf::stack({tf::constant(2), tf::size(block) + 0}));
  check_reserved(session, tf::reduce_sum(twice, 0), block, 40);
}

TEST_CASE_METHOD(Fresh, "reserve plans both branches, and the bodies of loops") {
  const Signal block = tf::placeholder<float, None>();
  const tf::Scalar<float> total = tf::reduce_sum(block);
  const Signal chosen = tf::cond(total > 0, [&] { return tf::cumsum(block); }, [&] { return tf::reverse(block, 0); });
  const auto halve = [](auto peak, Signal x) { return std::tuple{peak / 2, Signal(x / 2)}; };
  const Signal limited =
      std::get<1>(tf::while_loop([](auto peak, auto /*x*/) { return peak > 9; }, halve, std::tuple{total, chosen}));
  const Signal smoothed = tf::scan([](auto last, auto next) { return (last + next) / 2; }, limited, 0.F);
  check_reserved(session, smoothed, block, 40);
}

TEST_CASE_METHOD(Fresh, "a recurrent model learns from blocks of any length without allocating") {
  const Signal x = tf::placeholder<float, 1, None, 1>(), target = tf::placeholder<float, 1, None, 1>();
  const Signal hidden = tf::nn::dynamic_rnn(tf::rnn::GRUCell(4), tf::layers::dense(x, 3)).outputs;
  const Signal guess = tf::layers::dense(tf::nn::dynamic_rnn(tf::rnn::LSTMCell(4), hidden).outputs, 1);
  const auto train = tf::train::AdamOptimizer().minimize(tf::reduce_sum(tf::square(guess - target)));
  const auto step = session.make_callable(std::tuple{guess, train}, x, target);
  step.reserve({1, 24, 1}, {1, 24, 1});
  initialize();
  std::vector<float> in(24, 1), out(24);
  CHECK(allocations_at_every_length(24, [&](std::size_t length) {
          const std::span<float> result = std::span(out).first(length);
          step.run_into(std::tuple{result, tf::Done{}}, std::span(in).first(length), std::span(in).first(length));
          step.run_into(std::tuple{result, tf::Done{}}, std::span(in).first(length), std::span(in).first(1));
        }) == 0);
}

TEST_CASE_METHOD(Fresh, "reserve covers axes that vary apart, by a difference and by a ratio") {
  const Signal rows = tf::placeholder<float, None, None>(), longer = tf::placeholder<float, None>();
  const Signal doubled = tf::placeholder<float, None>(), mean = tf::reduce_sum(rows, 0);
  const Signal by_difference = tf::pad(mean, {{3, 0}}) * longer;
  const auto sum = session.make_callable(tf::reduce_sum(by_difference), rows, longer);
  const auto ratio = session.make_callable(tf::reduce_sum(tf::tile(mean, {2}) * doubled), rows, doubled);
  sum.reserve({5, 12}, {15});
  ratio.reserve({5, 12}, {24});
  const Floats ones = xt::ones<float>({24});
  float result = 0;
  for (std::size_t count = 0; count <= 5; ++count) {
    for (std::size_t width = 0; width <= 12; ++width) {
      const Floats given = xt::ones<float>({count, width});
      CHECK(allocations_in([&] {
              sum.run_into(result, given, std::span(ones.data(), width + 3));
              ratio.run_into(result, given, std::span(ones.data(), 2 * width));
            }) == 0);
      CHECK(result == static_cast<float>(2 * count * width));
    }
  }
}

TEST_CASE_METHOD(Fresh, "reserve changes no variable and draws no random number") {
  const Signal block = tf::placeholder<float, None>();
  tf::Variable<int> samples(0), longest(0);
  const auto counted = tf::cond(
      tf::size(block) > 1, [&] { return samples.assign_add(tf::size(block)); }, [&] { return samples.assign_add(1); });
  const auto fetch = std::tuple{counted, longest.assign(tf::size(block)), tf::random_uniform<float>({}, {.seed = 1})};
  const auto step = session.make_callable(fetch, block);
  initialize();
  step.reserve({9});
  CHECK(session.run(samples)() == 0);
  CHECK(session.run(longest)() == 0);
  CHECK(std::get<2>(step(Floats{1, 2})) == tf::Session(graph).run(std::get<2>(fetch)));
}

TEST_CASE_METHOD(Fresh, "a loop that updates rows for as long as it likes does not allocate") {
  const auto steps = tf::placeholder<int>(Shape{});
  const tf::Variable<float> table(tf::ones({40, 32}));
  const auto update = [&](auto i) {
    const tf::ControlDependencies after(
        {tf::train::GradientDescentOptimizer(0.1).minimize(tf::reduce_sum(tf::gather(table, tf::stack({i}))))});
    return i + 1;
  };
  const auto run = session.make_callable(tf::while_loop([&](auto i) { return i < steps; }, update, 0), steps);
  initialize();
  run.reserve({});
  int done = 0;
  CHECK(allocations_at_every_length(40, [&](std::size_t count) { run.run_into(done, static_cast<int>(count)); }) == 0);
}

TEST_CASE_METHOD(Fresh, "reserve says what it cannot prepare for") {
  const Signal block = tf::placeholder<float, None>(), images = tf::placeholder<float, None, None, None>();
  const auto reserve = [&](const auto& fetch) { session.make_callable(fetch, block).reserve({8}); };
  CHECK_FAILS(FailedPreconditionError, "its shape depends on values", reserve(tf::where(block > 0)));
  const auto uneven =
      tf::cond(tf::reduce_sum(block) > 0, [&] { return tf::identity(block); }, [&] { return tf::tile(block, {2}); });
  CHECK_FAILS(FailedPreconditionError, "branches give different shapes", reserve(uneven));
  const Signal grown =
      tf::while_loop([](Signal x) { return tf::reduce_sum(x) < 9; }, [](Signal x) { return Signal(x * x + 2); }, block);
  CHECK_FAILS(FailedPreconditionError, "number of steps", reserve(std::get<0>(tf::gradients(grown, block))));
  CHECK_FAILS(InvalidArgumentError, "cannot feed a value of shape (8, 2)",
              session.make_callable(block, block).reserve({8, 2}));
  CHECK_FAILS(InvalidArgumentError, "whole shapes", session.make_callable(block, block).reserve({None}));
  CHECK_FAILS(ResourceExhaustedError, "sets of shapes", session.make_callable(images, images).reserve({64, 64, 64}));
}

}  // namespace test
