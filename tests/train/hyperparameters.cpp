#include "support/test.hpp"

namespace test {

TEST_CASE("Adam's steps along a constant gradient are its learning rate, whatever its betas") {
  for (const double beta : {0.0, 0.9, 0.9999, 0.999999, 1 - 1e-9}) {
    Fresh fresh;
    const tf::Variable w(0.0F);
    const auto step =
        tf::train::AdamOptimizer(1, {.beta1 = beta, .beta2 = beta, .epsilon = 0}).minimize(tf::Scalar<float>(w * 3));
    fresh.initialize();
    for (int taken = 1; taken <= 20; ++taken) {
      fresh.session.run(step);
      CHECK(near(fresh.session.run(w), -taken, 2e-6));
    }
  }
}

TEST_CASE_METHOD(Fresh, "a moving average takes 1 - decay before it rounds") {
  constexpr double decay = 0.999999;
  const tf::Variable plain(0.0F), fed(0.0F), debiased(0.0F);
  const auto moves = tf::group(tf::train::assign_moving_average(plain, 1.0F, decay, {.zero_debias = false}),
                               tf::train::assign_moving_average(fed, 1.0F, tf::constant(decay), {.zero_debias = false}),
                               tf::train::assign_moving_average(debiased, 1.0F, decay));
  initialize();
  for (int step = 0; step < 3; ++step) session.run(moves);
  CHECK(near(session.run(plain), 1 - std::pow(decay, 3), 1e-6));
  CHECK(near(session.run(fed), 1 - std::pow(decay, 3), 1e-6));
  CHECK(near(session.run(debiased), 1, 1e-6));
}

}  // namespace test
