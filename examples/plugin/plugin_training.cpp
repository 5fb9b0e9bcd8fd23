// Fits a linear model while an op from a shared library rewrites the gradients, so that a step moves two weights.
// Usage: plugin_training [LIBRARY]
#include <weft/plugin.hpp>
#include <weft/weft.hpp>

#include <cstdlib>
#include <exception>
#include <iostream>

namespace tf = weft;

int main(int argc, char** argv) try {
  const tf::CustomOp keep_largest = tf::load_op_library(argc > 1 ? argv[1] : GRADIENT_OPS).op("KeepLargest");

  tf::set_random_seed(1);
  const auto x = tf::random_normal({32, 8});
  const auto truth = tf::reshape(tf::constant<float>({1, -2, 3, -4, 5, -6, 7, -8}), {8, 1});
  const auto weights = tf::get_variable<float, 8, 1>("weights", tf::zeros_initializer());
  const auto loss = tf::reduce_mean(tf::square(tf::matmul(x, weights) - tf::matmul(x, truth)));

  tf::train::GradientDescentOptimizer optimizer(0.2);
  auto pairs = optimizer.compute_gradients(loss);
  for (auto& [gradient, variable] : pairs) {
    gradient = keep_largest({{"gradient", gradient}}, {{"count", 2}}).get<float>("sparse");
  }
  const auto train = optimizer.apply_gradients(pairs);

  tf::Session session;
  session.run(tf::global_variables_initializer());
  session.run(train);
  const int moved = session.run(tf::reduce_sum(tf::cast<int>(weights != 0)))();
  for (int step = 1; step < 200; ++step) session.run(train);
  const float final_loss = session.run(loss)();
  std::cout << "the first step moved " << moved << " of 8 weights; after 200 the loss is " << final_loss << '\n';
  return moved == 2 && final_loss < 1e-6F ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
