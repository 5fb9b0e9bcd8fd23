#include <array>
#include <tuple>
#include <vector>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "fetches in braces give an array, with an empty value for each operation") {
  const auto x = tf::placeholder<float, 2>();
  tf::Variable<float> total(0.F);
  initialize();
  const auto [doubled, sum] = session.run({x * 2, tf::reduce_sum(x)}, {{x, {1, 2}}});
  CHECK(near(doubled, {2, 4}));
  CHECK(near(sum, 3));
  const tf::Operation add = total.assign_add(1).op();
  const auto [nothing, before] = session.run({add, total});
  CHECK(nothing.size() == 0);
  CHECK(near(before, 0));
  session.run({add, tf::no_op()});
  CHECK(near(session.run({total})[0], 2));
  CHECK(near(session.run({tf::size(x), tf::rank(x)}, {{x, {1, 2}}})[1], 1));
}

TEST_CASE_METHOD(Fresh, "a state is fed in the structure in which it was fetched") {
  const auto x = tf::placeholder<float, 1, None, 1>();
  const tf::rnn::MultiRNNCell cell(std::vector{tf::rnn::LSTMCell(2), tf::rnn::LSTMCell(3)});
  const auto start = cell.zero_state<float>(1);
  const auto end = tf::nn::dynamic_rnn(cell, x, {.initial_state = start}).state;
  initialize();
  const std::array<float, 2> both{1, 2};
  const std::array<float, 1> first{1}, second{2};
  const auto whole = session.run(end, {{x, both}});
  const auto resumed = session.run(end, {{x, second}, {start, session.run(end, {{x, first}})}});
  CHECK(near(resumed[1].h, whole[1].h));
  CHECK_FAILS(InvalidArgumentError, "1 values for 2 tensors",
              session.run(end, {{x, second}, {start, std::vector{whole[0]}}}));

  const auto step = session.make_callable(end[0], x, start[0]);
  auto state = session.run(end[0], {{x, first}});
  step.run_into(state, second, state);
  CHECK(near(state.c, whole[0].c));
}

}  // namespace test
