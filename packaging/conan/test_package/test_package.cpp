#include <weft/weft.hpp>
#ifdef WITH_EIGEN
#include <weft/signal.hpp>
#endif
#ifdef WITH_IO
#include <weft/image.hpp>
#endif

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>

int main() {
  auto weight = weft::get_variable<float, 1>("weight");
  auto train = weft::train::GradientDescentOptimizer(0.1).minimize(weft::reduce_sum(weft::square(weight - 3)));
  weft::Session session;
  session.run(weft::global_variables_initializer());
  for (int step = 0; step < 100; ++step) session.run(train);
  const float learned = session.run(weight)(0);
  std::cout << "learned " << learned << '\n';
  if (!(std::abs(learned - 3) < 1e-3F)) return EXIT_FAILURE;

#ifdef WITH_EIGEN
  if (session.run(weft::signal::rfft(weft::ones({4})).real)(0) != 4) return EXIT_FAILURE;
  std::cout << "took an FFT\n";
#endif
#ifdef WITH_IO
  auto pixel = xt::xarray<std::uint8_t>::from_shape({1, 1, 1});
  pixel.fill(128);
  if (weft::image::decode_image(weft::image::encode_png(pixel))(0, 0, 0) != 128) return EXIT_FAILURE;
  std::cout << "read a PNG\n";
#endif
}
