#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "eye has ones on the diagonal of each matrix") {
  CHECK(near(session.run(tf::eye(2)), {{1, 0}, {0, 1}}));
  CHECK(near(session.run(tf::eye<int>(2, 3)), {{1, 0, 0}, {0, 1, 0}}));
  const auto batch = tf::eye(2, {.num_columns = 1, .batch_shape = {2}, .name = "pair"});
  CHECK(batch.name() == "pair:0");
  CHECK(batch.shape() == Shape{2, 2, 1});
  CHECK(near(session.run(tf::reshape(batch, {4})), {1, 0, 1, 0}));
  CHECK(session.run(tf::eye(0)).size() == 0);
  const auto n = tf::placeholder<int>(Shape{});
  CHECK(near(session.run(tf::eye(n), {{n, 2}}), {{1, 0}, {0, 1}}));
  CHECK_FAILS(InvalidArgumentError, "diagonals.cpp", tf::eye(-2));
  CHECK_FAILS(InvalidArgumentError, "fully defined", tf::eye(-1));
}

TEST_CASE_METHOD(Fresh, "diagonals are read and written at any offset") {
  const auto x = tf::constant(Floats{{1, 2, 3}, {4, 5, 6}});
  CHECK(near(session.run(tf::matrix_diag_part(x)), {1, 5}));
  CHECK(near(session.run(tf::matrix_diag_part(x, 1)), {2, 6}));
  CHECK(near(session.run(tf::matrix_diag_part(x, -1)), {4}));
  CHECK(session.run(tf::matrix_diag_part(x, 3)).size() == 0);
  CHECK(near(session.run(tf::matrix_set_diag(x, tf::constant(Floats{8, 9}), 1)), {{1, 8, 3}, {4, 5, 9}}));
  CHECK(near(session.run(tf::matrix_diag(tf::constant(Doubles{nan, inf}), -1)), {{0, 0, 0}, {nan, 0, 0}, {0, inf, 0}}));
  CHECK(near(session.run(tf::matrix_diag(tf::zeros({0}), 1)), xt::zeros<double>({1, 1})));
  CHECK(near(session.run(tf::matrix_transpose(x)), {{1, 4}, {2, 5}, {3, 6}}));
  CHECK(session.run(tf::trace(x))() == 6);
  CHECK(session.run(tf::trace(tf::zeros({0, 0})))() == 0);
  CHECK(near(session.run(tf::diag(tf::constant({1, 2}))), {{1, 0}, {0, 2}}));
  CHECK(session.run(tf::diag_part(tf::diag(x))) == session.run(x));
}

TEST_CASE_METHOD(Fresh, "diagonals have static shapes, and refuse bad ones") {
  const auto batch = tf::placeholder<float, None, 3, 5>();
  CHECK(tf::matrix_diag_part(batch, 3).shape() == Shape{None, 2});
  CHECK(tf::matrix_diag(batch, -2).shape() == Shape{None, 3, 7, 7});
  CHECK(tf::matrix_transpose(batch).shape() == Shape{None, 5, 3});
  CHECK(tf::trace(batch).shape() == Shape{None});
  CHECK(tf::diag_part(tf::placeholder<float, None, 4>()).shape() == Shape{4});
  CHECK_FAILS(InvalidArgumentError, "has no diagonal -4", tf::matrix_diag_part(batch, -4));
  CHECK_FAILS(InvalidArgumentError, "(None, 3), not (2, 4)", tf::matrix_set_diag(batch, tf::zeros({2, 4})));
  CHECK_FAILS(InvalidArgumentError, "needs two axes", tf::trace(tf::zeros({3})));
  CHECK_FAILS(InvalidArgumentError, "is a scalar", tf::matrix_diag(tf::constant(1.0F)));
  CHECK_FAILS(InvalidArgumentError, "sizes twice", tf::diag_part(tf::zeros({2, 3})));
  CHECK_FAILS(InvalidArgumentError, "too large", tf::matrix_diag(batch, std::numeric_limits<tf::Dim>::max()));
  CHECK_FAILS(InvalidArgumentError, "no matrix has", tf::matrix_diag(batch, std::numeric_limits<tf::Dim>::min()));
}

TEST_CASE("diagonals have derivatives") {
  check_derivatives([](const Inputs& in) { return tf::matrix_set_diag(in[0], in[1], 1); }, {{{2, 3, 3}, {2, 2}}});
  check_derivatives([](const Inputs& in) { return tf::matrix_diag(tf::trace(in[0]), -1); }, {{{2, 3, 2}}});
  check_derivatives([](const Inputs& in) { return tf::diag(tf::diag_part(tf::matrix_transpose(in[0]))); },
                    {{{2, 2, 2, 2}}});
}

}  // namespace test
