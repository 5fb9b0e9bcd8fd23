#include <array>
#include <span>
#include <thread>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "real time: a step allocates nothing, and another thread reads meanwhile") {
  const auto x = tf::placeholder<float, 1, 2>("x");
  const auto target = tf::placeholder<float, 1, 1>("target");
  const auto guess = tf::layers::dense<1>(x);
  const auto loss = tf::reduce_sum(tf::square(guess - target));
  const auto train = tf::train::GradientDescentOptimizer(0.05).minimize(loss);
  initialize();

  // [callable]
  const auto step = session.make_callable(std::tuple{loss, guess, train}, x, target);
  std::array<float, 2> sample{1, 2};
  std::array<float, 1> wanted{3}, guessed{};
  float error = 0;
  step.run_into(std::tie(error, guessed), sample, wanted);  // only the first call plans and allocates
  // [callable]
  CHECK(allocations_in([&] { step.run_into(std::tie(error, guessed), sample, wanted); }) == 0);

  // [threads]
  std::thread learner([&] {
    for (int i = 0; i < 100; ++i) step(sample, wanted);
  });
  const float so_far = session.run(guess, {{x, sample}})(0, 0);  // from between two whole steps
  learner.join();
  // [threads]
  CHECK(std::abs(so_far - 3) <= std::abs(guessed[0] - 3));
  CHECK(std::abs(session.run(guess, {{x, sample}})(0, 0) - 3) < 1e-5F);
}

TEST_CASE_METHOD(Page, "real time: blocks of any length pass through a causal convolution") {
  // [reserve]
  const auto block = tf::placeholder<float, 1, tf::None, 1>("block");
  const tf::Variable<float> history(tf::zeros({1, 2, 1}), {.trainable = false});
  const auto joined = tf::concat({history, block}, 1);
  const auto filtered = tf::layers::conv1d(joined, 1, 3);
  const auto shift = history.assign(tf::slice(joined, {0, tf::shape(block)[1], 0}, {1, 2, 1})).op();
  const auto process = session.make_callable(std::tuple{filtered, shift}, block);
  process.reserve({1, 512, 1});  // from here on, no call allocates
  // [reserve]
  initialize();

  const std::array<float, 5> in{1, 2, 3, 4, 5};
  const Floats whole = session.run(filtered, {{block, in}});
  Floats out = xt::zeros<float>({1, 5, 1});
  std::size_t done = 0;
  for (const std::size_t length : {1, 0, 3, 1}) {
    std::span result(out.data() + done, length);
    CHECK(allocations_in([&] { process.run_into(std::tie(result), std::span(in).subspan(done, length)); }) == 0);
    done += length;
  }
  CHECK(near(out, whole, cancelling(1e-6)));
}

}  // namespace test
