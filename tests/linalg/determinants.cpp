#include "support.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "determinants have signs, and do not overflow on the way") {
  const Matrices batch = tf::constant(Doubles{{{1, 2}, {3, 4}}, {{1, 2}, {2, 4}}, {{2, 0}, {0, 3}}});
  CHECK(near(session.run(linalg::det(batch)), {-2, 0, 6}));
  const auto [sign, logarithm] = linalg::slogdet(batch);
  CHECK(near(session.run(sign), {-1, 0, 1}));
  CHECK(near(session.run(logarithm), {std::log(2), -inf, std::log(6)}));

  CHECK(near(session.run(linalg::det(tf::diag(tf::constant({1e200, 1e200, 1e-300})))), 1e100));
  const Matrices huge = tf::diag(tf::constant({1e300, -1e300, 1e300}));
  CHECK(near(session.run(linalg::det(huge)), -inf));
  CHECK(near(session.run(linalg::slogdet(huge).log_abs_determinant), 900 * std::log(10), 1e-14));
  CHECK(session.run(linalg::det(tf::zeros({0, 0})))() == 1);
  CHECK_FAILS(InvalidArgumentError, "must be square", linalg::det(tf::zeros({2, 3})));
}

TEST_CASE("determinants have derivatives") {
  check_derivatives([](const Inputs& in) { return linalg::det(in[0]); }, {{{2, 3, 3}}});
  check_derivatives([](const Inputs& in) { return linalg::det(in[0]); }, {{{4, 4}}, -1, 1});
  check_derivatives([](const Inputs& in) { return linalg::slogdet(dominant(in[0], 3)).log_abs_determinant; },
                    {{{2, 3, 3}}});
}

TEST_CASE("the determinant has derivatives at matrices of every rank") {
  std::mt19937 random(3);
  for (const tf::Dim rank : {0, 1, 2, 3}) {
    INFO("rank " << rank);
    // Small integers, so that the matrix is singular exactly.
    const Doubles left = xt::round(uniform(random, {4, rank}, -3, 3));
    const Doubles right = xt::round(uniform(random, {4, rank}, -3, 3));
    check_derivatives(
        [&](const Inputs& in) {
          const Matrices singular = outer_product(tf::constant(left), tf::constant(right));
          return linalg::det(Matrices(singular + in[0]));
        },
        {{{4, 4}}, 0, 0});
  }
}

TEST_CASE_METHOD(Fresh, "the determinant's derivatives go on to any order") {
  // The determinant of t a is t^5 det(a), so at t = 0 its fifth derivative is the first that is not zero.
  std::mt19937 random(4);
  const Matrices a = tf::constant(uniform(random, {5, 5}));
  const Matrices t = tf::constant(0.0);
  Matrices derivative = linalg::det(Matrices(t * a));
  for (int order = 1; order <= 6; ++order) {
    derivative = slope_of(derivative, t);
    CHECK(near(session.run(derivative), order == 5 ? 120 * session.run(linalg::det(a))() : 0.0, rounding));
  }
}

}  // namespace test
