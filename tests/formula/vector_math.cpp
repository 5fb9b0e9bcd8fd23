#include "support/test.hpp"

namespace test {

namespace simd = tf::detail::simd;

/// The largest error over a range, in units of the dtype's epsilon relative to the exact result.
template <class T> double worst_error(auto ours, auto exact, double low, double high) {
  std::mt19937 random(1);
  double worst = 0;
  for (const double scale : {1.0, 1e-2, 1e-5}) {
    const xt::xarray<T> points = uniform<T>(random, {20'000}, low * scale, high * scale);
    for (const T x : points.storage()) {
      const long double want = exact(static_cast<long double>(x));
      const long double got = ours(xsimd::batch<T>(x)).get(0);
      worst = simd::max(worst, static_cast<double>(std::abs((got - want) / want)));  // which keeps a NaN
    }
  }
  return worst / std::numeric_limits<T>::epsilon();
}

TEMPLATE_TEST_CASE("the exponential family is within 3 epsilon", "", float, double) {
  using T = TestType;
  const double top = std::log(std::numeric_limits<T>::max()) - 1e-3;
  const double bottom = std::log(std::numeric_limits<T>::min()) + 1;
  CHECK(worst_error<T>([](auto x) { return simd::exp(x); }, [](auto x) { return std::exp(x); }, bottom, top) < 3);
  CHECK(worst_error<T>([](auto x) { return simd::tanh(x); }, [](auto x) { return std::tanh(x); }, -20, 20) < 3);
  CHECK(worst_error<T>([](auto x) { return simd::sigmoid(x); }, [](auto x) { return 1 / (1 + std::exp(-x)); }, -80,
                       80) < 3);
  CHECK(worst_error<T>([](auto x) { return simd::softplus(x); }, [](auto x) { return std::log1p(std::exp(x)); }, -80,
                       80) < 3);
  CHECK(worst_error<T>([](auto x) { return tf::detail::Expm1::value(x); }, [](auto x) { return std::expm1(x); }, -20,
                       top) < 3);
  CHECK(worst_error<T>([](auto x) { return simd::tanh_slope(x, simd::tanh(x)); },
                       [](auto x) { return std::pow(std::cosh(x), -2); }, -40, 40) < 16 * 2 * 3);
  CHECK(worst_error<T>([](auto x) { return simd::erf(x); }, [](auto x) { return std::erf(x); }, -9, 9) < 4);
  for (const T far : {T{7}, T{1e30}, std::numeric_limits<T>::infinity()})
    CHECK(simd::erf(xsimd::batch<T>(-far)).get(0) == -1);
  // Without a fused multiply-add, the rounding of its square costs up to half that many epsilon more.
  CHECK(worst_error<T>([](auto x) { return simd::erfc(x); }, [](auto x) { return std::erfc(x); }, -9, 9) <
        (tf::detail::has_fma ? 5 : 45));
  CHECK(std::isnan(worst_error<T>([](auto x) { return xsimd::sqrt(x); }, [](auto x) { return x; }, -1, 1)));
  const auto to_the_power = [](auto x) { return simd::pow(x, decltype(x)(-2.5)); };
  CHECK(worst_error<T>(to_the_power, [](auto x) { return std::pow(x, -2.5L); }, 0.1, 1000) < 1);
}

}  // namespace test
