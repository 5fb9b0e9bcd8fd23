#include <weft/ops/nn_ops.hpp>

#include <numbers>

#include "support/derivatives.hpp"

namespace test {

TEST_CASE("lgamma and atan2 have derivatives of every order") {
  check_derivatives([](const Inputs& x) { return tf::lgamma(x[0]); }, {{{9}}, 0.3, 20});
  check_derivatives([](const Inputs& x) { return tf::lgamma(x[0]); }, {{{5}}, -2.8, -2.2});
  check_derivatives([](const Inputs& x) { return tf::polygamma(3, x[0]); }, {{{5}}, 1, 3});
  check_derivatives([](const Inputs& x) { return tf::atan2(x[0], x[1]); }, {{{3, 1}, {4}}});
}

TEST_CASE_METHOD(Fresh, "the gamma family has its known values and poles") {
  using std::numbers::egamma, std::numbers::ln2, std::numbers::pi;
  const auto x = tf::constant({1.0, 0.5, -0.5, 0.0, -3.0, inf, nan});
  CHECK(near(session.run(tf::lgamma(x)), {0, std::log(pi) / 2, std::log(4 * pi) / 2, inf, inf, inf, nan}, 1e-14));
  CHECK(
      near(session.run(tf::digamma(x)), {-egamma, -egamma - 2 * ln2, 2 - egamma - 2 * ln2, nan, nan, inf, nan}, 1e-14));
  CHECK(near(session.run(tf::polygamma(1, x)), {pi * pi / 6, pi * pi / 2, pi * pi / 2 + 4, inf, inf, 0, nan}, 1e-14));
  CHECK(near(session.run(tf::polygamma(tf::constant({3.0, -1.0, 0.5, inf}), 1)), {std::pow(pi, 4) / 15, nan, nan, nan},
             1e-14));
  CHECK(near(session.run(tf::lgamma(tf::constant({5.0F, 1e30F}))), {std::log(24.0), std::lgamma(1e30)}));
}

TEMPLATE_TEST_CASE("lgamma and atan2 agree with the C library whatever shares a vector", "", float, double) {
  Fresh fresh;
  std::mt19937 random(8);
  const double tolerance = 8 * std::numeric_limits<TestType>::epsilon();
  for (const double scale : {1e-6, 1.0, 15.0, 1e6}) {
    const auto a = uniform<TestType>(random, {4096}, 0, scale);
    const auto x = uniform<TestType>(random, {4096}), y = uniform<TestType>(random, {4096}, -scale, scale);
    CHECK(near(fresh.session.run(tf::lgamma(tf::constant(a))), xt::lgamma(Doubles(a)), tolerance));
    CHECK(near(fresh.session.run(tf::atan2(tf::constant(y), x)), xt::atan2(Doubles(y), Doubles(x)), tolerance));
  }
}

TEST_CASE_METHOD(Fresh, "atan2 has finite slopes at the origin, near it and at infinity") {
  using std::numbers::pi;
  const auto y = tf::constant<float>({0.0, 1e-25, inf, 0.0});
  const auto x = tf::constant<float>({0.0, 1e-25, inf, -2.0});
  const tf::Tensor<float> angle = tf::atan2(y, x);
  const auto [dy, dx] = tf::gradients(angle, y, x);
  CHECK(near(session.run(angle), {0, pi / 4, pi / 4, pi}));
  CHECK(near(session.run(dy), {0, 5e24, 0, -0.5}));
  CHECK(near(session.run(dx), {0, -5e24, 0, 0}));
  CHECK(session.run(std::get<0>(tf::gradients(dy, x)))(0) == 0);
}

}  // namespace test
