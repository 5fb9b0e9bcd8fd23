#include "weft/backend/cpu/gemm/gemm.hpp"
#include "weft/system/buffer.hpp"

#include "support/test.hpp"

namespace test {

/// Through pointers, since without optimization an array's accessors would take most of the suite's time.
template <class T> Doubles naive_product(const tf::detail::GemmSizes& sizes, const T* a, const T* b) {
  const auto [m, n, k, transpose_a, transpose_b] = sizes;
  const std::size_t a_step = transpose_a ? m : 1, b_step = transpose_b ? 1 : n;
  Doubles product = Doubles::from_shape({m * n});
  double* const sums = product.data();
  for (std::size_t i = 0; i < m * n; ++i) {
    const std::size_t row = i / n * (transpose_a ? 1 : k), column = i % n * (transpose_b ? k : 1);
    double sum = 0;
    for (std::size_t l = 0; l < k; ++l) sum += static_cast<double>(a[row + l * a_step]) * b[column + l * b_step];
    sums[i] = sum;
  }
  return product;
}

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

    const Doubles want = naive_product({m, n, k, transpose_a, transpose_b}, a.data(), b.data());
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
    // Only what exceeds 4 MB is streamed row by row.
    const std::size_t scale = transpose_b || packs ? 1 : 4;
    const std::size_t m = 9, n = (trial < 4 ? 259 : 8203) * scale + 1, k = trial < 4 ? 1021 : 35;
    const Floats a = uniform<float>(random, {m * k}), b = uniform<float>(random, {k * n});
    const tf::detail::Gemm<float> gemm({m, n, k, false, transpose_b}, trial % 3 == 0 ? 2 : 1, packs);
    REQUIRE(gemm.takes_packed() == packs);
    REQUIRE(tf::detail::GemmPlan<float>({m, n, k, false, transpose_b}, 1, packs).streams == !packs);
    const tf::detail::Buffer scratch(gemm.scratch_bytes()), packed(gemm.packed_size() * sizeof(float));
    if (packs) gemm.pack(b.data(), packed.as<float>());
    Floats c = uniform<float>(random, {m * n});
    gemm.run(a.data(), packs ? packed.as<float>() : b.data(), c.data(), scratch.data(), pool);

    const Doubles want = naive_product({m, n, k, false, transpose_b}, a.data(), b.data());
    CAPTURE(trial);
    CHECK(near(c, want, cancelling(1e-4)));
  }
}

}  // namespace test
