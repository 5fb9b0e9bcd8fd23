// Trains a network, and prints what it was built with and what worked.
#include <weft/checkpoint.hpp>
#include <weft/weft.hpp>
#ifdef WITH_IO
#include <weft/io.hpp>
#endif
#ifdef WITH_MPI
#include <weft/distribute.hpp>
#endif

#include <cstdint>
#include <iostream>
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

/// Safetensors need no part but the core.
bool keeps_weights() {
  tf::io::write_safetensors("weights.safetensors", {{"w", 2}});
  return tf::io::read_safetensors("weights.safetensors").at("w").as<int>()() == 2;
}

int main() {
  std::cout << "xsimd-" << XSIMD_VERSION_MAJOR;
#ifdef XTENSOR_USE_XSIMD
  std::cout << " XTENSOR_USE_XSIMD";
#endif
  if (learns_exclusive_or() && keeps_weights()) std::cout << " trained";
#ifdef WITH_IO
  auto pixel = xt::xarray<std::uint8_t>::from_shape({1, 1, 1});
  pixel.fill(128);
  tf::io::write_npz("arrays.npz", {{"pixel", pixel}});
  tf::io::write_file("table.csv", "X\n3\n");
  if (tf::io::read_npz("arrays.npz").contains("pixel") && tf::io::read_csv("table.csv").column<int>("x")(0) == 3 &&
      tf::image::decode_image(tf::image::encode_png(pixel))(0, 0, 0) == 128 &&
      tf::image::decode_image(tf::image::encode_jpeg(pixel))(0, 0, 0) == 128) {
    std::cout << " io";
  }
#endif
#ifdef WITH_MPI
  if (tf::distribute::World().sum(2) == 2) std::cout << " mpi";
#endif
  std::cout << '\n';
}
