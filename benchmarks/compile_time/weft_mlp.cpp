// Trains a 784-256-128-10 perceptron with Adam, as torch_mlp.cpp does.
#include <weft/weft.hpp>

#include <cstdio>
#include <vector>

int main() {
  namespace tf = weft;
  auto x = tf::placeholder<float, tf::None, 784>("x");
  auto y = tf::placeholder<int, tf::None>("y");
  auto logits = tf::layers::dense<10>(tf::nn::relu(tf::layers::dense<128>(tf::nn::relu(tf::layers::dense<256>(x)))));
  auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(y, logits));
  auto train = tf::train::AdamOptimizer(1e-3).minimize(loss);

  tf::Session session;
  session.run(tf::global_variables_initializer());
  const std::vector<float> images(std::size_t{128} * 784, 0.5f);
  const std::vector<int> labels(128, 3);
  for (int step = 0; step < 10; ++step)
    std::printf("%f\n", std::get<0>(session.run(std::tuple{loss, train}, {{x, images}, {y, labels}}))());
}
