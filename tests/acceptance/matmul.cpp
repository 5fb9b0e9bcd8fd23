// Matrix products against a plain loop, at sizes around every vector and tile width.
#include <weft/weft.hpp>

#include <array>

#include "check.hpp"

template <class T> void products_equal_a_loop() {
  Random random;
  constexpr std::array sizes{0, 1, 1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 31, 33, 64, 65, 100, 129, 257, 450};
  const auto size = [&] { return sizes[random.between(0, sizes.size() - 1)]; };
  for (int trial = 0; trial < 300; ++trial) {
    FRESH_GRAPH;
    const int m = size(), n = size(), k = size();
    const bool transpose_a = random.coin(), transpose_b = random.coin();
    const auto a = random.array<T>(transpose_a ? weft::Shape{k, m} : weft::Shape{m, k});
    const auto b = random.array<T>(transpose_b ? weft::Shape{n, k} : weft::Shape{k, n});
    const auto bias = random.array<T>({n});
    set_case(8 * sizeof(T), " bits, ", m, " x ", n, " x ", k, ", transposes ", transpose_a, transpose_b);

    Doubles product = filled({m, n}), layer = product;
    const T *left = a.data(), *right = b.data();
    for (int i = 0; i < m * n; ++i) {
      const int row = i / n, column = i % n;
      double sum = 0;
      for (int l = 0; l < k; ++l) {
        sum += double{left[transpose_a ? l * m + row : row * k + l]} *
               right[transpose_b ? column * k + l : l * n + column];
      }
      product.data()[i] = sum;
      layer.data()[i] = std::max(sum + bias.data()[column], 0.0);
    }

    const weft::Tensor<T> c =
        weft::matmul(weft::constant(a), weft::constant(b), {.transpose_a = transpose_a, .transpose_b = transpose_b});
    weft::Session session({.threads = 1 + trial % 3});
    CHECK(near(session.run(c), product, cancelling(200 * epsilon<T>)));
    CHECK(near(session.run(weft::nn::relu(c + weft::constant(bias))), layer, cancelling(200 * epsilon<T>)));
  }
}

int main() {
  products_equal_a_loop<float>();
  products_equal_a_loop<double>();
  return report();
}
