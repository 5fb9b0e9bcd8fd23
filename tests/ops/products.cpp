#include "support/derivatives.hpp"

namespace test {

TEST_CASE("cumprod has derivatives of every order, at zeros too") {
  for (const bool exclusive : {false, true}) {
    for (const bool reverse : {false, true}) {
      const auto products = [&](const Inputs& in) {
        // The constant moves some elements to exactly zero, where the derivatives are then checked.
        std::mt19937 same_as_the_check(7);
        const Doubles at = uniform(same_as_the_check, {3, 4}, -1.5, 1.5);
        const Doubles shift = at * Doubles{{0, 0, 0, 0}, {0, 1, 0, 0}, {1, 0, 1, 0}};
        return tf::cumprod(in[0] - shift, {.axis = -1, .exclusive = exclusive, .reverse = reverse});
      };
      check_derivatives(products, {{{3, 4}}});
    }
  }
}

TEST_CASE_METHOD(Fresh, "cumprod's slopes divide by nothing, and a zero gradient stays zero") {
  const auto x = tf::constant({2.0, 0.0, 3.0, 0.0, 5.0});
  CHECK(near(session.run(std::get<0>(tf::gradients(tf::cumprod(x), x))), {1, 8, 0, 0, 0}));
  const auto broken = tf::constant({2.0, 3.0, inf, nan});
  CHECK(near(session.run(tf::cumprod(broken)), {2, 6, inf, nan}));
  CHECK(near(session.run(std::get<0>(tf::gradients(tf::gather(tf::cumprod(broken), 1), broken))), {3, 2, 0, 0}));
  CHECK(session.run(tf::cumprod(tf::constant({2, -3, 4}), {.exclusive = true, .reverse = true})) == Ints{-12, 4, 1});
  CHECK_FAILS(InvalidArgumentError, "axis 1 is out of range", tf::cumprod(x, {.axis = 1}));
}

TEST_CASE_METHOD(Fresh, "divide_no_nan is 0 with zero slopes at a zero divisor") {
  const auto a = tf::constant({3.0, 0.0, inf, nan, 1.0}), b = tf::constant({2.0, 0.0, -0.0, 1.0, nan});
  const tf::Tensor<double> quotient = tf::divide_no_nan(a, b);
  const auto [da, db] = tf::gradients(quotient, a, b);
  CHECK(near(session.run(quotient), {1.5, 0, 0, nan, nan}));
  CHECK(near(session.run(da), {0.5, 0, 0, 1, nan}));
  CHECK(near(session.run(db), {-0.75, 0, 0, nan, nan}));
  check_derivatives([](const Inputs& in) { return tf::divide_no_nan(in[0], in[1]); }, {{{2, 1}, {3}}, 0.5, 2});
}

}  // namespace test
