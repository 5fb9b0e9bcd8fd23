#include <weft/graph_def/import.hpp>
#include <weft/graph_def/linalg_ops.hpp>

#include "support.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "TensorFlow's solves and factorizations are imported") {
  const auto column = [](Doubles values) { return values.reshape({-1, 1}); };
  const auto imported = [&](const char* op, const Doubles& a, decltype(tf::NodeDef::attr) attributes = {},
                            const char* output = "y:0") {
    tf::NodeDef node{"y", op, {"a"}, std::move(attributes)};
    if (node.op.ends_with("Solve")) node.input.emplace_back("b");
    const tf::ImportOptions options{.input_map = {{"a", tf::constant(a)}, {"b", tf::constant(column({2, 7}))}},
                                    .outputs = {output}};
    const tf::GraphDef def{{{"a", "Placeholder"}, {"b", "Placeholder"}, node}};
    return session.run(tf::import_graph_def(def, tf::linalg_ops(), options).at(0).as<double>());
  };
  const Doubles upper{{2, 1}, {0, -3}}, symmetric{{4, 2}, {2, 10}};
  CHECK(near(imported("Cholesky", symmetric), {{2, 0}, {1, 3}}));
  CHECK(near(imported("MatrixDeterminant", upper), -6));
  CHECK(near(imported("LogMatrixDeterminant", upper), -1));
  CHECK(near(imported("LogMatrixDeterminant", upper, {}, "y:1"), std::log(6)));
  CHECK(near(imported("MatrixInverse", upper, {{"adjoint", true}}), {{0.5, 0}, {1. / 6, -1. / 3}}, cancelling()));
  CHECK(near(imported("MatrixSolve", upper, {{"adjoint", true}}), column({1, -2})));
  CHECK(near(imported("MatrixTriangularSolve", upper, {{"lower", false}, {"adjoint", true}}), column({1, -2})));
  CHECK(near(Doubles(xt::abs(imported("Qr", upper, {}, "y:1"))), {{2, 1}, {0, 3}}, cancelling()));
  for (const bool vectors : {false, true}) {
    CHECK(near(imported("SelfAdjointEigV2", {{2, 1}, {1, 2}}, {{"compute_v", vectors}}), {1, 3}));
    CHECK(near(imported("Svd", {{2, 1}, {1, 2}}, {{"compute_uv", vectors}}), {3, 1}));
  }
}

}  // namespace test
