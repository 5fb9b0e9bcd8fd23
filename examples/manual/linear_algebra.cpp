#include "page.hpp"
#include "support/matrix_ops.hpp"

namespace test {

TEST_CASE_METHOD(Page, "linear algebra: diagonals") {
  // [diagonals]
  const auto x = tf::constant(xt::xarray<float>{{1, 2, 3}, {4, 5, 6}});
  const auto above = tf::matrix_diag_part(x, 1);               // 2, 6
  const auto hollow = tf::matrix_set_diag(x, tf::zeros({2}));  // {0, 2, 3}, {4, 0, 6}
  const auto identities = tf::eye(3, {.batch_shape = {10}});   // shape (10, 3, 3)
  // [diagonals]
  CHECK(near(session.run(above), {2, 6}));
  CHECK(near(session.run(hollow), {{0, 2, 3}, {4, 0, 6}}));
  CHECK(identities.shape() == Shape{10, 3, 3});
}

TEST_CASE_METHOD(Page, "linear algebra: a Gaussian's likelihood") {
  const auto y = tf::reshape(tf::constant(Floats{2, 4}), {2, 1});
  const auto kernel = tf::constant(Floats{{3, 2}, {2, 2}});
  // [gaussian]
  const auto factor = tf::linalg::cholesky(kernel + tf::eye(2));
  const auto whitened = tf::linalg::triangular_solve(factor, y);
  const auto loss = tf::nn::l2_loss(whitened) + tf::reduce_sum(tf::log(tf::linalg::diag_part(factor)));
  const auto [slope] = tf::gradients(loss, kernel);
  // [gaussian]
  CHECK(near(session.run(loss), 2.75 + std::log(8) / 2));
  CHECK(near(session.run(slope), {{0.15625, 0.0625}, {0.0625, -0.875}}));
}

}  // namespace test
