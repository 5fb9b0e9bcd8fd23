#include "support/derivatives.hpp"

namespace test {

// [values]
TEST_CASE_METHOD(Fresh, "matrix_band_part keeps a band of each matrix") {
  const auto x = tf::constant(Doubles{{1, nan, 3}, {4, 5, 6}});
  CHECK(near(session.run(tf::matrix_band_part(x, -1, 0)), {{1, 0, 0}, {4, 5, 0}}));
  CHECK(near(session.run(tf::matrix_band_part(x, 0, 1)), {{1, nan, 0}, {0, 5, 6}}));
  CHECK_FAILS(InvalidArgumentError, "needs two axes", tf::matrix_band_part(tf::zeros({3}), 0, 0));
  check_derivatives([](const Inputs& in) { return tf::matrix_band_part(in[0], 1, 0); }, {{{2, 4, 3}}});
}
// [values]

TEST_CASE_METHOD(Fresh, "matrix_band_part takes batches, empty matrices and a rank that only the run knows") {
  const auto x = tf::placeholder<int>("x");
  const auto diagonal = tf::matrix_band_part(x, 0, 0);
  CHECK(session.run(diagonal, {{x, Ints{{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}}}}) ==
        Ints{{{1, 0}, {0, 4}}, {{5, 0}, {0, 8}}});
  CHECK(session.run(diagonal, {{x, Ints::from_shape({2, 0})}}).size() == 0);
  CHECK_FAILS(InvalidArgumentError, "needs two axes", session.run(diagonal, {{x, Ints{1, 2}}}));
}

}  // namespace test
