#include "weft/backend/cpu/gemm/gemm.hpp"

#include "support/test.hpp"

namespace test {

TEMPLATE_TEST_CASE("every path of the matrix product equals the naive loop", "", float, double) {
  using T = TestType;
  std::mt19937 random(3);
  const std::vector<std::size_t> sizes{0, 1, 1, 2, 3, 4, 7, 8, 10, 13, 16, 31, 33, 64, 100, 257, 450};
  tf::detail::ThreadPool pool(3);
  for (int trial = 0; trial < 600; ++trial) {
    const auto size = [&] { return sizes[random() % sizes.size()]; };
    const std::size_t m = size(), n = size(), k = size();
    const bool transpose_a = random() % 2 == 0, transpose_b = random() % 2 == 0;
    const xt::xarray<T> a = uniform<T>(random, {m * k}), b = uniform<T>(random, {k * n});
    const auto multiply = [&](std::size_t threads) {
      const tf::detail::Gemm<T> gemm({m, n, k, transpose_a, transpose_b}, threads);
      const tf::detail::Buffer scratch(gemm.scratch_bytes());
      xt::xarray<T> c = uniform<T>(random, {m * n});
      gemm.run(a.data(), b.data(), c.data(), scratch.data(), pool);
      return c;
    };

    Doubles want = uniform(random, {m * n}, 0, 0);
    for (std::size_t i = 0; i < m * n; ++i) {
      for (std::size_t l = 0; l < k; ++l) {
        want.flat(i) += static_cast<double>(a.flat(transpose_a ? l * m + i / n : i / n * k + l)) *
                        b.flat(transpose_b ? i % n * k + l : l * n + i % n);
      }
    }
    CAPTURE(m, n, k, transpose_a, transpose_b);
    const Tolerance tolerance = cancelling(200 * std::numeric_limits<T>::epsilon());
    REQUIRE(near(multiply(1), want, tolerance));
    REQUIRE(near(multiply(3), want, tolerance));
  }
}

TEST_CASE("a few rows times a large matrix equal the naive loop, streamed or packed") {
  std::mt19937 random(4);
  tf::detail::ThreadPool pool(2);
  for (int trial = 0; trial < 8; ++trial) {
    const bool transpose_b = trial % 2 == 0, packs = trial / 2 % 2 == 0;
    const std::size_t m = 9, n = trial < 4 ? 259 : 8203, k = trial < 4 ? 1021 : 35;
    const Floats a = uniform<float>(random, {m * k}), b = uniform<float>(random, {k * n});
    const tf::detail::Gemm<float> gemm({m, n, k, false, transpose_b}, trial % 3 == 0 ? 2 : 1, packs);
    REQUIRE(gemm.takes_packed() == packs);
    const tf::detail::Buffer scratch(gemm.scratch_bytes()), packed(gemm.packed_size() * sizeof(float));
    if (packs) gemm.pack(b.data(), packed.as<float>());
    Floats c = uniform<float>(random, {m * n});
    gemm.run(a.data(), packs ? packed.as<float>() : b.data(), c.data(), scratch.data(), pool);

    Doubles want = uniform(random, {m * n}, 0, 0);
    const float *left = a.data(), *right = b.data();
    for (std::size_t i = 0; i < m * n; ++i) {
      double sum = 0;
      for (std::size_t l = 0; l < k; ++l)
        sum += static_cast<double>(left[i / n * k + l]) * right[transpose_b ? i % n * k + l : l * n + i % n];
      want.flat(i) = sum;
    }
    CAPTURE(trial);
    CHECK(near(c, want, cancelling(1e-4)));
  }
}

}  // namespace test
