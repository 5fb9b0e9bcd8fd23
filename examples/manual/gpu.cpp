#include <weft/gpu.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "GPUs: training on one if there is one") {
  const std::vector<float> inputs{1, 0, 0, 1}, targets{2, 3};
  // [train]
  const auto on_gpu = tf::device("/gpu:0");
  const auto x = tf::placeholder<float, tf::None, 2>("x");
  const auto y = tf::placeholder<float, tf::None, 1>("y");
  const auto loss = tf::reduce_mean(tf::square(tf::layers::dense(x, 1) - y));
  const auto train = tf::train::GradientDescentOptimizer(0.25).minimize(loss);

  tf::Session session({.allow_soft_placement = true, .devices = tf::gpu::devices()});  // the CPU, if there is no GPU
  session.run(tf::global_variables_initializer());
  for (int step = 0; step < 100; ++step) session.run(train, {{x, inputs}, {y, targets}});
  // [train]
  CHECK(session.run(loss, {{x, inputs}, {y, targets}})() < 1e-6);
}

}  // namespace test
