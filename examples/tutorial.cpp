// The program of docs/tutorial.md. Usage: tutorial [FOLDER]
// [includes]
#include <weft/checkpoint.hpp>
#include <weft/weft.hpp>
#include <xtensor/io/xio.hpp>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>
#include <tuple>
#include <vector>

namespace tf = weft;
// [includes]

namespace {

void first_tensors() {
  // [tensors]
  const auto a = tf::constant({1.0F, 2.0F, 3.0F});
  const auto b = a * a + 1;  // adds two ops to the graph, and computes nothing
  tf::Session session;
  std::cout << session.run(b) << '\n';  // 2, 5, 10
  // [tensors]

  // [gradients]
  const auto x = tf::placeholder<float>("x");
  const auto [slope] = tf::gradients(x * x * x, x);
  std::cout << session.run(slope, {{x, 2}})() << '\n';  // 12
  // [gradients]
}

// [model]
using Column = tf::Tensor<float, tf::None, 1>;  // any number of rows

Column model(const Column& x) {
  const auto hidden = tf::layers::dense<32>(x, {.activation = tf::activations::tanh, .name = "hidden"});
  return tf::layers::dense<1>(hidden, {.name = "output"});
}
// [model]

void train_and_save(const std::string& folder) {
  // [loss]
  const tf::Graph graph;
  const auto in_graph = graph.as_default();
  tf::set_random_seed(1);
  const Column x = tf::random_uniform({64, 1}, {.minval = -3, .maxval = 3});  // a new batch in each run
  const auto loss = tf::reduce_mean(tf::square(model(x) - tf::sin(x)));
  const auto step = tf::train::get_or_create_global_step();
  const auto rate = tf::train::cosine_decay(0.03, step, 2000);
  const auto train = tf::train::AdamOptimizer(rate).minimize(loss, {.global_step = step});
  // [loss]

  // [train]
  tf::Session session;
  session.run(tf::global_variables_initializer());
  for (int i = 0; i < 2000; ++i) {
    const auto [error, done] = session.run(std::tuple{loss, train});
    if (i % 500 == 0) std::cout << "step " << i << ": loss " << error() << '\n';
  }
  // [train]

  // [save]
  tf::train::Saver().save(session, folder + "/model");
  // [save]
}

void serve(const std::string& folder) {
  // [serve]
  const tf::Graph graph;
  const auto in_graph = graph.as_default();
  const auto x = tf::placeholder<float, tf::None, 1>("x");
  const Column y = model(x);

  tf::Session session({.threads = 1});
  tf::train::Saver().restore(session, folder + "/model");
  const auto predict = session.make_callable(y, x);
  std::cout << "sin(1) is about " << predict(std::vector{1.0F})(0, 0) << '\n';  // near 0.84
  // [serve]
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : "sine";
  first_tensors();
  train_and_save(folder);
  serve(folder);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return EXIT_FAILURE;
}
