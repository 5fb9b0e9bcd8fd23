#include "../support/matrix_ops.hpp"
#include "harness.hpp"

namespace conformance {
namespace {

template <class T> void add_linalg_ops(Ops& ops) {
  namespace linalg = tf::linalg;
  using Tensor = tf::Tensor<T>;
  ops.add("matrix_diag", [](Case& c) { return linalg::diag(c.input<T>(0), c.attr("k", 0)); });
  ops.add("matrix_diag_part", [](Case& c) { return linalg::diag_part(c.input<T>(0), c.attr("k", 0)); });
  ops.add("matrix_set_diag", [](Case& c) { return linalg::set_diag(c.input<T>(0), c.input<T>(1), c.attr("k", 0)); });
  ops.add("diag", [](Case& c) { return tf::diag(c.input<T>(0)); });
  ops.add("diag_part", [](Case& c) { return tf::diag_part(c.input<T>(0)); });
  ops.add("trace", [](Case& c) { return linalg::trace(c.input<T>(0)); });
  ops.add("matrix_transpose", [](Case& c) { return linalg::matrix_transpose(c.input<T>(0)); });

  ops.add("solve",
          [](Case& c) { return linalg::solve(c.input<T>(0), c.input<T>(1), {.adjoint = c.attr("adjoint", false)}); });
  ops.add("inv", [](Case& c) { return linalg::inv(c.input<T>(0), {.adjoint = c.attr("adjoint", false)}); });
  ops.add("triangular_solve", [](Case& c) {
    return linalg::triangular_solve(c.input<T>(0), c.input<T>(1),
                                    {.lower = c.attr<bool>("lower"), .adjoint = c.attr<bool>("adjoint")});
  });
  ops.add("cholesky", [](Case& c) { return linalg::cholesky(c.input<T>(0)); });
  ops.add("cholesky_solve", [](Case& c) { return linalg::cholesky_solve(c.input<T>(0), c.input<T>(1)); });
  ops.add("logdet", [](Case& c) { return linalg::logdet(c.input<T>(0)); });
  ops.add("det", [](Case& c) { return linalg::det(c.input<T>(0)); });
  ops.add("slogdet", [](Case& c) {
    const auto [sign, logarithm] = linalg::slogdet(c.input<T>(0));
    return Outputs{sign, logarithm};
  });

  ops.add("qr", [](Case& c) {
    const auto [q, r] = linalg::qr(c.input<T>(0), {.full_matrices = c.attr("full_matrices", false)});
    return Outputs{q, r};
  });
  ops.add("eigvalsh", [](Case& c) { return linalg::eigvalsh(c.input<T>(0)); });
  // The records hold functions of the vectors that do not depend on their signs.
  ops.add("eigh", [](Case& c) {
    const auto [e, v] = linalg::eigh(c.input<T>(0));
    return Outputs{e, Tensor(tf::square(v))};
  });
  ops.add("svd", [](Case& c) {
    const auto [s, u, v] = linalg::svd(c.input<T>(0));
    return Outputs{s, Tensor(tf::square(u)), Tensor(tf::square(v)), tf::matmul(u, v, {.transpose_b = true})};
  });
}

const Family linalg_family(&add_linalg_ops<float>, &add_linalg_ops<double>);

}  // namespace
}  // namespace conformance
