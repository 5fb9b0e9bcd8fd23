#include <weft/graph_def.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(Page, "graph files: export and import") {
  const auto x = tf::placeholder<float, None, 2>("x");
  const auto logits = tf::identity(tf::layers::dense(x, 3), "logits");
  const auto probabilities = tf::identity(tf::nn::softmax(logits), "probabilities");
  initialize();
  // [export]
  const tf::GraphDef frozen = tf::graph_util::convert_variables_to_constants(session, {probabilities, "logits"});
  tf::io::write_graph(frozen, "model.pb");
  // [export]

  const Floats batch{{1, 2}};
  // [import]
  tf::import_graph_def(tf::io::read_graph("model.pb"), tf::standard_ops());
  const auto scores = session.run<float>("import/probabilities:0", {{"import/x:0", batch}});
  // [import]
  CHECK(near(scores, session.run(probabilities, {{x, batch}})));
}

TEST_CASE_METHOD(Page, "graph files: another op") {
  // [table]
  tf::OpTable ops = tf::standard_ops();
  ops.add("Softsign", [](const tf::ImportedNode& node) {
    const auto x = node.input<float>(0);
    return x / (tf::abs(x) + 1);
  });
  // [table]
  tf::GraphDef file = tf::graph_util::convert_variables_to_constants(session, {tf::constant(3.0F, "three")});
  file.node.push_back({.name = "soft", .op = "Softsign", .input = {"three"}});
  tf::import_graph_def(file, ops);
  CHECK(session.run<float>("import/soft:0")() == 0.75F);
}

}  // namespace test
