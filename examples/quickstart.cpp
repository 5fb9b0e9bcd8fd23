#include <weft/weft.hpp>

#include <iostream>

int main() {
  namespace tf = weft;
  auto x = tf::placeholder<float, tf::None, 2>("x");
  auto y = tf::placeholder<float, tf::None, 1>("y");
  auto hidden = tf::tanh(tf::matmul(x, tf::get_variable<float, 2, 16>("w1")) + tf::get_variable<float, 16>("b1"));
  auto guess = tf::matmul(hidden, tf::get_variable<float, 16, 1>("w2"));  // a wrong size would not compile
  auto loss = tf::reduce_mean(tf::square(guess - y));
  auto train = tf::train::AdamOptimizer(0.02).minimize(loss);

  tf::Session session;
  session.run(tf::global_variables_initializer());
  const xt::xarray<float> inputs{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const std::vector<float> exclusive_or{0, 1, 1, 0};
  for (int step = 0; step < 500; ++step) session.run(train, {{x, inputs}, {y, exclusive_or}});
  for (const float value : session.run(tf::round(tf::abs(guess)), {{x, inputs}})) std::cout << value << ' ';  // 0 1 1 0
}
