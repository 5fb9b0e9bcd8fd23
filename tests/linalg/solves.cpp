#include <thread>

#include "support.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "solves invert their matrices, at any size") {
  std::mt19937 random(1);
  for (const tf::Dim n : {1, 2, 7, 40}) {
    INFO("n = " << n);
    const Matrices a = tf::constant(uniform(random, {2, 1, n, n}));
    const Matrices b = tf::constant(uniform(random, {3, n, 2}));
    const Doubles wanted = session.run(tf::broadcast_to(b, tf::constant(std::vector<tf::Dim>{2, 3, n, 2})));
    const auto solves = [&](const Matrices& matrix, const Matrices& x) {
      return near(session.run(tf::matmul(matrix, x)), wanted, cancelling(1e-10));
    };
    CHECK(solves(a, linalg::solve(a, b)));
    CHECK(solves(tf::matrix_transpose(a), linalg::solve(a, b, {.adjoint = true})));
    CHECK(solves(a, tf::matmul(linalg::inv(a), b)));
    const Matrices d = dominant(a, n), s = positive_definite(a, n);
    CHECK(solves(linalg::band_part(d, -1, 0), linalg::triangular_solve(d, b)));
    CHECK(solves(tf::matrix_transpose(linalg::band_part(d, 0, -1)),
                 linalg::triangular_solve(d, b, {.lower = false, .adjoint = true})));
    CHECK(solves(s, linalg::cholesky_solve(linalg::cholesky(s), b)));
  }
}

TEST_CASE("solves have derivatives") {
  for (const bool adjoint : {false, true}) {
    const Domain broadcast{{{2, 1, 2, 2}, {2, 2, 1}}};
    check_derivatives([=](const Inputs& in) { return linalg::solve(dominant(in[0], 2), in[1], {.adjoint = adjoint}); },
                      broadcast);
    for (const bool lower : {false, true}) {
      check_derivatives(
          [=](const Inputs& in) {
            return linalg::triangular_solve(dominant(in[0], 3), in[1], {.lower = lower, .adjoint = adjoint});
          },
          {{{3, 3}, {3, 2}}});
    }
  }
  check_derivatives([](const Inputs& in) { return linalg::inv(dominant(in[0], 3)); }, {{{3, 3}}});
  check_derivatives([](const Inputs& in) { return linalg::cholesky(positive_definite(in[0], 3)); }, {{{2, 3, 3}}});
  check_derivatives([](const Inputs& in) { return linalg::logdet(positive_definite(in[0], 3)); }, {{{3, 3}}});
}

TEST_CASE_METHOD(Fresh, "a singular or indefinite matrix is an error that names it") {
  const Matrices batch = tf::constant(Doubles{{{1, 0}, {0, 1}}, {{1, 2}, {2, 4}}});
  CHECK_FAILS(InvalidArgumentError, "matrix 1 of the batch is singular", session.run(linalg::inv(batch)));
  CHECK_FAILS(InvalidArgumentError, "1 of the batch is not positive definite", session.run(linalg::cholesky(batch)));
  CHECK_FAILS(InvalidArgumentError, "solves.cpp", session.run(linalg::logdet(batch)));
  const Matrices rounded = tf::constant(Doubles{{0.1, 0.2, 0.3}, {0.4, 0.5, 0.6}, {0.7, 0.8, 0.9}});
  CHECK_FAILS(InvalidArgumentError, "the matrix is singular", session.run(linalg::inv(rounded)));
  const Matrices triangle = tf::constant(Doubles{{1, 0}, {5, 0}});
  CHECK_FAILS(InvalidArgumentError, "element 1 of its diagonal",
              session.run(linalg::triangular_solve(triangle, batch)));
  const Matrices overflowing = tf::constant(Doubles{{1e-300, 0, 0}, {0, 1, 0}, {1e300, 0, 1}});
  CHECK_FAILS(InvalidArgumentError, "not positive definite", session.run(linalg::cholesky(overflowing)));

  const Matrices badly_scaled = tf::constant(Doubles{{2e100, 1e100}, {1e-100, 1e-100}});
  CHECK(near(session.run(linalg::inv(badly_scaled)), {{1e-100, -1e100}, {-1e-100, 2e100}}));
}

TEST_CASE_METHOD(Fresh, "solves have static shapes, and refuse bad ones") {
  const auto a = tf::placeholder<float, None, 3, None>();
  CHECK(linalg::solve(a, tf::placeholder<float, 4, 1, None, 2>()).shape() == Shape{4, None, 3, 2});
  CHECK(linalg::cholesky(a, "factor").name() == "factor:0");
  CHECK(linalg::cholesky(a).shape() == Shape{None, 3, 3});
  CHECK_FAILS(InvalidArgumentError, "must be square", linalg::inv(tf::zeros({2, 3})));
  CHECK_FAILS(InvalidArgumentError, "needs two axes", linalg::solve(a, tf::zeros({3})));
  CHECK_FAILS(InvalidArgumentError, "equally many rows", linalg::solve(a, tf::zeros({2, 1})));
  CHECK_FAILS(InvalidArgumentError, "do not broadcast", linalg::solve(tf::zeros({2, 1, 1}), tf::zeros({3, 1, 1})));
}

TEST_CASE_METHOD(Fresh, "a triangle that is not read may hold anything") {
  const Matrices a = tf::constant(Doubles{{4, nan}, {2, 2}});
  const Matrices b = tf::constant(Doubles{{4, 0}, {6, 2}});
  CHECK(near(session.run(linalg::cholesky(a)), {{2, 0}, {1, 1}}));
  CHECK(near(session.run(linalg::triangular_solve(a, b)), {{1, 0}, {2, 1}}));
  CHECK(near(session.run(linalg::triangular_solve(tf::matrix_transpose(a), b, {.lower = false})),
             {{-0.5, -0.5}, {3, 1}}));
  CHECK(near(session.run(linalg::eigvalsh(a)), {3 - std::sqrt(5), 3 + std::sqrt(5)}));
}

TEST_CASE_METHOD(Fresh, "float matrices are solved in double") {
  // Hilbert's matrix of order 6 times 27720 is exact in float, and has a condition number of 15 million.
  Floats hilbert = xt::zeros<float>({6, 6});
  Floats sums = xt::zeros<float>({6, 1});
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j < 6; ++j) sums(i, 0) += hilbert(i, j) = 27720.0F / static_cast<float>(i + j + 1);
  }
  CHECK(near(session.run(linalg::solve(tf::constant(hilbert), tf::constant(sums))), xt::ones<double>({6, 1}), 1e-6));
}

TEST_CASE("threads share out a batch, and concurrent runs have their own memory") {
  Fresh fresh;
  std::mt19937 random(2);
  const auto a = tf::placeholder<double>();
  const Matrices inverse = linalg::inv(a);
  const Doubles first = uniform(random, {150, 8, 8}), second = uniform(random, {150, 8, 8});
  const Doubles of_first = fresh.session.run(inverse, {{a, first}});
  const Doubles of_second = fresh.session.run(inverse, {{a, second}});
  tf::Session shared(fresh.graph, {.threads = 3});
  const auto agrees = [&](const Doubles& given, const Doubles& wanted) {
    bool all = true;
    for (int run = 0; run < 3; ++run) all = all && shared.run(inverse, {{a, given}}) == wanted;
    return all;
  };
  bool other_agrees = false;
  std::thread other([&] { other_agrees = agrees(second, of_second); });
  CHECK(agrees(first, of_first));
  other.join();
  CHECK(other_agrees);
}

}  // namespace test
