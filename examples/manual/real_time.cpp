#include <array>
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

}  // namespace test
