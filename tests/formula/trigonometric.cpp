#include <numbers>

#include "support/derivatives.hpp"

namespace test {

/// Arguments of every magnitude, beside 1, at multiples of pi / 2, where cosh overflows, and special ones, shuffled so
/// that all kinds share vectors.
template <class T> std::vector<T> hard_arguments() {
  using Limits = std::numeric_limits<T>;
  std::mt19937 random(3);
  std::uniform_real_distribution<double> unit(0, 1);
  const double top = std::log(Limits::max());
  std::vector<T> points;
  for (int i = 0; i < 800; ++i) {
    const double special = std::array<double, 5>{0, 1, inf, nan, Limits::max()}[static_cast<std::size_t>(i % 5)];
    for (const double x : {unit(random), 12 * unit(random), std::exp(top * (1.9 * unit(random) - 0.9)),
                           1 + (unit(random) - 0.5) * std::pow(Limits::epsilon(), unit(random)),
                           i * std::numbers::pi / 2, top + 2 * unit(random) - 1, special}) {
      points.insert(points.end(), {static_cast<T>(x), static_cast<T>(-x)});
    }
  }
  std::shuffle(points.begin(), points.end(), random);
  points.resize(points.size() / xsimd::batch<T>::size * xsimd::batch<T>::size);
  return points;
}

/// The first argument at which an op is more than 3 epsilon from the exact result, in words, or nothing.
template <class Op, class T> std::string first_miss(const std::vector<T>& points, long double (*exact)(long double)) {
  using Batch = xsimd::batch<T>;
  const Tolerance tolerance(3 * std::numeric_limits<T>::epsilon());
  for (std::size_t i = 0; i < points.size(); ++i) {
    const T got = Op::value(Batch::load_unaligned(&points[i - i % Batch::size])).get(i % Batch::size);
    const auto want = static_cast<T>(exact(points[i]));
    if (!tolerance.allows(got, want)) return tf::detail::concat("at ", points[i], " it is ", got, ", not ", want);
  }
  return {};
}

// MinGW's long double functions lose digits: the tangent for large arguments, and the other two beside 1.
long double exact_tan(long double x) {
#ifdef __MINGW32__
  return std::tan(static_cast<double>(x));
#else
  return std::tan(x);
#endif
}
long double exact_acos(long double x) { return std::atan2(std::sqrt((1 - x) * (1 + x)), x); }
long double exact_acosh(long double x) { return std::asinh(std::sqrt(x - 1) * std::sqrt(x + 1)); }

TEMPLATE_TEST_CASE("the trigonometric and hyperbolic functions are within 3 epsilon everywhere", "", float, double) {
  namespace ops = tf::detail;
  const std::vector<TestType> points = hard_arguments<TestType>();
  CHECK(first_miss<ops::Tan>(points, exact_tan) == "");
  CHECK(first_miss<ops::Asin>(points, [](long double x) { return std::asin(x); }) == "");
  CHECK(first_miss<ops::Acos>(points, exact_acos) == "");
  CHECK(first_miss<ops::Atan>(points, [](long double x) { return std::atan(x); }) == "");
  CHECK(first_miss<ops::Sinh>(points, [](long double x) { return std::sinh(x); }) == "");
  CHECK(first_miss<ops::Cosh>(points, [](long double x) { return std::cosh(x); }) == "");
  CHECK(first_miss<ops::Asinh>(points, [](long double x) { return std::asinh(x); }) == "");
  CHECK(first_miss<ops::Acosh>(points, exact_acosh) == "");
  CHECK(first_miss<ops::Atanh>(points, [](long double x) { return std::atanh(x); }) == "");
}

TEST_CASE("the trigonometric and hyperbolic functions have derivatives of every order") {
  const auto all = [](const Inputs& in) {
    const tf::Tensor<double>& x = in[0];
    return tf::stack({tf::tan(x), tf::asin(x), tf::acos(x), tf::atan(x), tf::sinh(x), tf::cosh(x), tf::asinh(x),
                      tf::acosh(in[1]), tf::atanh(x), tf::erfc(x)});
  };
  check_derivatives([&](const Inputs& in) { return all({in[0], in[0] + 2}); }, {{{5}}, -0.8, 0.8});
}

TEST_CASE_METHOD(Fresh, "their slopes keep their digits at the ends of their domains") {
  const auto slope = [](const tf::Tensor<double>& y, const tf::Tensor<double>& x) {
    return std::get<0>(tf::gradients(y, x));
  };
  const auto edge = tf::constant({1 - 0x1p-40, 1.0, 2.0}), far = tf::constant({1e200, inf});
  CHECK(near(session.run(slope(tf::asin(edge), edge)), {1 / std::sqrt(0x1p-39 - 0x1p-80), inf, nan}, 1e-15));
  CHECK(near(session.run(slope(tf::asinh(far), far)), {1e-200, 0}, 1e-15));
  CHECK(near(session.run(slope(tf::acosh(far), far)), {1e-200, 0}, 1e-15));
  CHECK(near(session.run(slope(tf::atan(far), far)), {0, 0}));
  const auto tiny = tf::constant({1e-30});
  CHECK(near(session.run(slope(slope(tf::atanh(tiny), tiny), tiny)), {2e-30}, 1e-15));
  const tf::Tensor<double> guarded = tf::where(edge < 1, tf::asin(edge), edge);
  CHECK(session.run(slope(guarded, edge))(2) == 1);
  CHECK(tf::tan(tf::arg<0>)(0.5) == std::tan(0.5));
}

}  // namespace test
