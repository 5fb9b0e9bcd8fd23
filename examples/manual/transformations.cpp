#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "transformations: templates, gradients for each example, and forward mode") {
  using Tensor = tf::Tensor<float>;
  // [template]
  const auto network = [](const Tensor& x) -> Tensor { return tf::layers::dense(x, 2); };
  const auto online = tf::make_template("q", network), target = tf::make_template("q_target", network);
  const Tensor states = tf::ones({64, 3});
  const Tensor now = online(states), later = online(states * 2), goal = target(states);  // q/dense/kernel serves two
  // [template]

  // [map]
  const auto slopes = [&](const Tensor& state) {
    return tf::gradients(tf::square(online(tf::expand_dims(state, 0))), online.variables<float>());
  };
  const std::vector<Tensor> each = tf::vectorized_map(slopes, states);  // shapes (64, 3, 2) and (64, 2)
  // [map]

  // [jvp]
  const Tensor change = tf::jvp(now, states, tf::ones_like(states));  // if every input grew at the rate 1
  // [jvp]
  initialize();
  CHECK(tf::trainable_variables().size() == 4);
  CHECK(goal.shape() == Shape{64, 2});
  CHECK(each[0].shape() == Shape{64, 3, 2});
  CHECK(near(session.run(change), session.run(later - now), cancelling(1e-5)));
}

}  // namespace test
