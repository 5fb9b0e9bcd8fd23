#include <sstream>

#include "support/test.hpp"

namespace test {

constexpr auto x0 = tf::arg<0>;
constexpr auto x1 = tf::arg<1>;

template <class A, class B> constexpr bool same(A /*a*/, B /*b*/) { return std::is_same_v<A, B>; }

TEST_CASE("the compiler differentiates and evaluates formulas") {
  STATIC_CHECK(tf::derivative(x0 * x0 * x0, x0)(2.0) == 12.0);
  STATIC_CHECK(tf::derivative(tf::derivative(x0 * x0 * x1, x0), x1)(5, 7) == 10.0);
  STATIC_CHECK(tf::derivative(x0 / x1, x1)(1.f, 2.f) == -0.25f);
  STATIC_CHECK(tf::where(x0 > x1, x0, -x1)(1.0, 2.0) == -2.0);
  CHECK(std::abs(tf::derivative(sin(x0) * exp(x0), x0)(0.5) - std::exp(0.5) * (std::sin(0.5) + std::cos(0.5))) < 1e-15);
}

TEST_CASE("derivatives fold ones, zeros and absent gradients") {
  STATIC_CHECK(same(tf::derivative(3_k * x0 + 0.5_k, x0), 3_k));
  STATIC_CHECK(same(tf::derivative(x0 * x1, x0), x1));
  STATIC_CHECK(same(tf::derivative(tanh(x1), x0), 0_k));
  STATIC_CHECK(same(tf::derivative(x0 + x0 - x0 * 2_k, x0), 0_k));
  STATIC_CHECK(same(tf::derivative(pow(x0, 3_k), x0), 3_k * pow(x0, 2_k)));
  STATIC_CHECK(same(tf::derivative(tanh(x0), x0), tf::detail::call<tf::detail::TanhSlope>(x0, tanh(x0))));
}

TEST_CASE("a user's zero does not fold, and where selects") {
  CHECK(std::isnan((0_k * x0)(inf)));
  CHECK(tf::derivative(tf::where(x0 > 0_k, sqrt(x0), x0), x0)(-4.0) == 1);
}

template <int Depth> constexpr auto nested(auto h) {
  if constexpr (Depth == 0) {
    return h;
  } else {
    return nested<Depth - 1>(h + tanh(h * x1));
  }
}

TEST_CASE("shared subformulas keep a derivative linear in size") {
  constexpr auto slope = tf::derivative(nested<8>(x0), x0);
  STATIC_CHECK(tf::detail::StepsOf<std::remove_const_t<decltype(slope)>>::operations <= std::size_t{8} * 8);
}

TEST_CASE("constants equal the compiler's own literals") {
  STATIC_CHECK((0.1_k)() == 0.1);
  STATIC_CHECK((1e-8_k)() == 1e-8);
  STATIC_CHECK((6.02214076e23_k)() == 6.02214076e23);
  STATIC_CHECK((1.0507009873554804934193349852946_k)() == 1.0507009873554804934193349852946);
  STATIC_CHECK((9007199254740993_k)() == 9007199254740992.0);
  STATIC_CHECK((1'000_k)() == 1000);
  STATIC_CHECK((.5_k)() == 0.5);
}

TEST_CASE("formulas print with no more brackets than they need") {
  std::ostringstream text;
  text << tf::derivative(tanh(x0) * x1, x0);
  CHECK(text.str() == "x1 * tanhslope(x0, tanh(x0))");
  CHECK_THAT(tf::to_string(x0 - (x1 - 0.5_k) / -(x0 + x1)), Catch::Matchers::Equals("x0 - (x1 - 0.5) / -(x0 + x1)"));
  CHECK_THAT(tf::to_string(tf::where(x0 > 0_k && x1 < 1_k, x0, x1)),
             Catch::Matchers::Equals("where(x0 > 0 && x1 < 1, x0, x1)"));
}

}  // namespace test
