#include "support.hpp"

namespace test {

/// Whether the columns of each matrix are orthonormal.
bool has_orthonormal_columns(tf::Session& session, const Matrices& q) {
  const Matrices gram = tf::matmul(q, q, {.transpose_a = true});
  const Matrices identity = tf::matrix_diag(tf::ones_like(tf::matrix_diag_part(gram)));
  return near(session.run(gram), session.run(identity), rounding);
}

/// `u diag(s) v'`.
Matrices recomposed(const Matrices& u, const Matrices& s, const Matrices& v) {
  return outer_product(tf::matmul(u, tf::matrix_diag(s)), v);
}

TEST_CASE_METHOD(Fresh, "factors multiply to their matrix, at any size") {
  std::mt19937 random(5);
  for (const Shape& shape :
       {Shape{1, 1}, {2, 5, 3}, {2, 3, 5}, {4, 1}, {20, 20}, {50, 17}, {3, 0}, {0, 2}, {0, 2, 2}}) {
    INFO("shape " << shape);
    const Doubles values = uniform(random, shape);
    const Matrices a = tf::constant(values);
    for (const bool full : {false, true}) {
      const auto [q, r] = linalg::qr(a, {.full_matrices = full});
      CHECK(q.shape()[-1] == (full ? shape[-2] : std::min(shape[-2], shape[-1])));
      CHECK(has_orthonormal_columns(session, q));
      CHECK(near(session.run(tf::matmul(q, linalg::band_part(r, 0, -1))), values, rounding));
      CHECK(session.run(r) == session.run(linalg::band_part(r, 0, -1)));
    }
    const auto [s, u, v] = linalg::svd(a);
    CHECK(near(session.run(recomposed(u, s, v)), values, rounding));
    const auto full = linalg::svd(a, {.full_matrices = true});
    CHECK(has_orthonormal_columns(session, full.u));
    CHECK(has_orthonormal_columns(session, full.v));
    const Matrices middle = tf::matrix_set_diag(tf::zeros_like(a), full.s);
    CHECK(near(session.run(outer_product(tf::matmul(full.u, middle), full.v)), values, rounding));

    const Matrices gram = outer_product(a, a);
    const auto [e, vectors] = linalg::eigh(gram);
    CHECK(has_orthonormal_columns(session, vectors));
    CHECK(near(session.run(recomposed(vectors, e, vectors)), session.run(gram), rounding));
  }
}

TEST_CASE_METHOD(Fresh, "spectra are sorted, and huge or tiny matrices keep their digits") {
  for (const double unit : {1.0, 1e200, 1e-200}) {
    const Matrices a = tf::constant(Doubles{{0, 4 * unit}, {4 * unit, -6 * unit}});
    CHECK(near(session.run(linalg::eigvalsh(a)), {-8 * unit, 2 * unit}));
    CHECK(near(session.run(linalg::svd(a, {.compute_uv = false}).s), {8 * unit, 2 * unit}));
    CHECK(near(session.run(linalg::qr(a).r), {{-4 * unit, 6 * unit}, {0, -4 * unit}}));
  }
  CHECK(!linalg::svd(tf::eye(2), {.compute_uv = false}).u);
}

TEST_CASE("factorizations have derivatives") {
  for (const Shape& shape : {Shape{3, 3}, {2, 3, 2}, {2, 4}}) {
    INFO("shape " << shape);
    check_derivatives(
        [](const Inputs& in) {
          const auto [q, r] = linalg::qr(in[0]);
          return flattened({q, r});
        },
        {{shape}});
    // Squares do not depend on the signs of the vectors.
    check_derivatives(
        [](const Inputs& in) {
          const auto [s, u, v] = linalg::svd(in[0]);
          return flattened({s, tf::square(u), tf::square(v), outer_product(u, v)});
        },
        {{shape}});
  }
  check_derivatives([](const Inputs& in) { return linalg::svd(in[0]).s; }, {{{2, 3}}});
  check_derivatives([](const Inputs& in) { return linalg::eigvalsh(in[0]); }, {{{2, 3, 3}}});
  check_derivatives([](const Inputs& in) { return tf::square(linalg::eigh(in[0]).v); }, {{{3, 3}}});
  // The projection on the added columns does not depend on their choice.
  check_derivatives(
      [](const Inputs& in) {
        const auto [q, r] = linalg::qr(in[0], {.full_matrices = true});
        const Matrices added = tf::slice(q, {0, 2}, {4, 2});
        return flattened({tf::slice(q, {0, 0}, {4, 2}), outer_product(added, added), r});
      },
      {{{4, 2}}});
}

TEST_CASE_METHOD(Fresh, "gradients are right at repeated values if the function does not tell them apart") {
  std::mt19937 random(6);
  const Doubles weights = uniform(random, {3, 3});
  const Matrices turn = linalg::qr(tf::constant(uniform(random, {3, 3}))).q;
  const Doubles repeated = session.run(recomposed(turn, tf::constant({1.0, 1.0, 3.0}), turn));
  const auto x = tf::placeholder<double, 3, 3>();
  const auto [e, vectors] = linalg::eigh(x);
  const auto [s, u, v] = linalg::svd(x);
  const Matrices eigenspace = tf::slice(vectors, {0, 0}, {3, 2});
  const Inputs functions{tf::square(e), outer_product(eigenspace, eigenspace), tf::square(s), outer_product(u, v)};
  for (const Matrices& function : functions) {
    const Matrices y = function.shape().rank() == 1 ? tf::reduce_sum(function) : tf::reduce_sum(function * weights);
    Doubles numeric = repeated;
    for (std::size_t i = 0; i < repeated.size(); ++i) {
      Doubles above = repeated, below = repeated;
      above.flat(i) += 1e-5;
      below.flat(i) -= 1e-5;
      numeric.flat(i) = (session.run(y, {{x, above}})() - session.run(y, {{x, below}})()) / 2e-5;
    }
    const Matrices slope = slope_of(y, x);
    CHECK(near(session.run(slope, {{x, repeated}}), numeric, cancelling(1e-8)));
    for (const Doubles& flat : {Doubles(xt::zeros<double>({3, 3})), Doubles(xt::eye<double>(3))}) {
      CHECK(xt::all(xt::isfinite(session.run(slope_of(tf::square(slope), x), {{x, flat}}))));
    }
  }
}

TEST_CASE_METHOD(Fresh, "NaN spoils its own matrix, and no gradient if where does not take it") {
  const auto x = tf::placeholder<double, 2, 2, 2>();
  const Matrices b = tf::ones<double>({2, 1});
  const Inputs results{linalg::cholesky(x), linalg::solve(x, b), linalg::triangular_solve(x, b),
                       linalg::det(x),      linalg::qr(x).r,     linalg::slogdet(x).log_abs_determinant,
                       linalg::eigvalsh(x), linalg::eigh(x).v,   linalg::qr(x, {.full_matrices = true}).q,
                       linalg::svd(x).s,    linalg::svd(x).u};
  const auto is_second = tf::constant(xt::xarray<bool>{false, true});
  for (const Matrices& result : results) {
    INFO(result.name());
    const Matrices sums = tf::reduce_sum(tf::reshape(result, {2, -1}), 1);
    const Matrices slope = slope_of(tf::where(is_second, sums, 0), x);
    for (const double broken : {nan, inf}) {
      const Doubles batch{{{1, 0}, {broken, 1}}, {{3, 1}, {1, 2}}};
      const Doubles found = session.run(sums, {{x, batch}});
      CHECK((std::isnan(found(0)) && std::isfinite(found(1))));
      const Doubles slopes = session.run(slope, {{x, batch}});
      CHECK(xt::all(xt::isfinite(slopes)));
      CHECK(slopes(0, 1, 0) == 0);
    }
  }
  const Matrices singular = tf::zeros<double>({2, 2});
  const Matrices logarithm = linalg::slogdet(singular).log_abs_determinant;
  const Matrices guarded = tf::where(tf::is_finite(logarithm), logarithm, 0);
  CHECK(near(session.run(slope_of(guarded, singular)), {{0, 0}, {0, 0}}));
}

}  // namespace test
