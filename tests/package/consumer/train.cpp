// Trains a network of its own and one from the ONNX file that its argument names, uses the optional parts, and prints
// what worked.
#include <weft/model.hpp>
#include <weft/weft.hpp>
#ifdef WITH_IO
#include <weft/checkpoint.hpp>
#include <weft/io.hpp>
#endif
#ifdef WITH_LINALG
#include <weft/linalg.hpp>
#endif
#ifdef WITH_SIGNAL
#include <weft/signal.hpp>
#endif
#ifdef WITH_MPI
#include <weft/distribute.hpp>
#endif
#ifdef WEFT_COMPILED_GPU
#include <weft/gpu.hpp>
#endif
#ifdef OP_LIBRARY
#include <weft/plugin.hpp>
#endif

#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

namespace tf = weft;

bool learns_exclusive_or() {
  auto x = tf::placeholder<float, tf::None, 2>("x");
  auto y = tf::placeholder<float, tf::None, 1>("y");
  auto hidden = tf::tanh(tf::matmul(x, tf::get_variable<float, 2, 16>("w1")) + tf::get_variable<float, 16>("b1"));
  auto loss = tf::reduce_mean(tf::square(tf::matmul(hidden, tf::get_variable<float, 16, 1>("w2")) - y));
  auto train = tf::train::AdamOptimizer(0.02).minimize(loss);

  tf::Session session;
  session.run(tf::global_variables_initializer());
  const xt::xarray<float> inputs{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const std::vector<float> labels{0, 1, 1, 0};
  for (int step = 0; step < 500; ++step) session.run(train, {{x, inputs}, {y, labels}});
  return session.run(loss, {{x, inputs}, {y, labels}})() < 0.01F;
}

/// Teaches the classifier to give every class a logit of 1.
bool tunes(const char* file) {
  const tf::Model model = tf::import_model(file, {.trainable = true});
  auto loss = tf::reduce_mean(tf::square(model.output<float>("logits") - 1));
  auto train = tf::train::AdamOptimizer(0.02).minimize(loss);

  tf::Session session;
  session.run(tf::global_variables_initializer());
  auto images = xt::xarray<float>::from_shape({2, 3, 10, 10});
  for (std::size_t i = 0; i < images.size(); ++i) images.flat(i) = std::sin(static_cast<float>(i));
  const auto image = model.input<float>("image");
  const float before = session.run(loss, {{image, images}})();
  for (int step = 0; step < 100; ++step) session.run(train, {{image, images}});
  return session.run(loss, {{image, images}})() < before / 100;
}

int main(int, char** argv) {
  tf::set_random_seed(1);
  std::cout << WEFT_VERSION_MAJOR << '.' << WEFT_VERSION_MINOR << '.' << WEFT_VERSION_PATCH;
  if (learns_exclusive_or()) std::cout << " trained";
  if (tunes(argv[1])) std::cout << " onnx";
#ifdef WITH_IO
  auto pixel = xt::xarray<std::uint8_t>::from_shape({1, 1, 1});
  pixel.fill(128);
  tf::io::write_npz("arrays.npz", {{"pixel", pixel}});
  tf::io::write_safetensors("weights.safetensors", {{"w", 2}});
  tf::io::write_file("table.csv", "X\n3\n");
  if (tf::io::read_npz("arrays.npz").contains("pixel") && tf::io::read_csv("table.csv").column<int>("x")(0) == 3 &&
      tf::io::read_safetensors("weights.safetensors").at("w").as<int>()() == 2 &&
      tf::image::decode_image(tf::image::encode_png(pixel))(0, 0, 0) == 128 &&
      tf::image::decode_image(tf::image::encode_jpeg(pixel))(0, 0, 0) == 128) {
    std::cout << " io";
  }
#endif
#ifdef WITH_LINALG
  if (tf::Session().run(tf::linalg::cholesky(tf::eye(2) * 4))(1, 1) == 2) std::cout << " linalg";
#endif
#ifdef WITH_SIGNAL
  if (tf::Session().run(tf::signal::rfft(tf::ones({4})).real)(0) == 4) std::cout << " signal";
#endif
#ifdef WITH_MPI
  if (tf::distribute::World().sum(2) == 2) std::cout << " mpi";
#endif
#ifdef WEFT_COMPILED_GPU
  if (tf::gpu::devices().why_empty.find("WEFT_GPU") != std::string::npos)
    std::cout << " gpu";  // run.sh sets it to none
#endif
#ifdef OP_LIBRARY
  const auto twice = tf::load_op_library(OP_LIBRARY).op("Twice")({{"x", tf::ones({1})}}).get<float>("y");
  if (tf::Session().run(twice)(0) == 2) std::cout << " ops";
#endif
  std::cout << '\n';
}
