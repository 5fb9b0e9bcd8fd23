#include <weft/graph_def.hpp>

#include "cases.hpp"
#include "support/files.hpp"
#include "support/test.hpp"

namespace test::exported {
namespace {

using tf::graph_util::convert_variables_to_constants;

/// Imports a GraphDef's bytes into a graph of its own.
tf::Session session_on(const tf::GraphDef& def) {
  const tf::Graph graph;
  const auto as_default = graph.as_default();
  tf::import_graph_def(tf::GraphDef::parse(def.serialize()), tf::standard_ops(), {.name = ""});
  return tf::Session(graph, {.threads = 1});
}

std::size_t count_ops(const tf::GraphDef& def, const std::string& op) {
  return std::count_if(def.node.begin(), def.node.end(), [&](const tf::NodeDef& node) { return node.op == op; });
}

}  // namespace

TEST_CASE("what weft exports, weft imports", "[graph_def]") {
  for (const auto& [name, build] : cases) {
    for (const Shape& declared : declared_shapes) {
      INFO(name << " of " << declared);
      Fresh fresh;
      const F x = tf::placeholder<float>(declared, "x");
      const Results outputs = build(x);
      fresh.initialize();
      const auto expected = fresh.session.run(outputs, {{x, noise(input_shape)}});
      tf::Session imported = session_on(convert_variables_to_constants(fresh.session, outputs));
      std::vector<std::string> names;
      for (const F& output : outputs) names.push_back(output.name());
      tf::Session twice = session_on(convert_variables_to_constants(imported, names));
      for (std::size_t i = 0; i < names.size(); ++i) {
        INFO(names[i]);
        CHECK(near(imported.run<float>(names[i], {{"x:0", noise(input_shape)}}), expected[i], cancelling()));
        CHECK(near(twice.run<float>(names[i], {{"x:0", noise(input_shape)}}), expected[i], cancelling()));
      }
    }
  }
}

TEST_CASE_METHOD(Fresh, "a frozen model keeps nothing of its training", "[graph_def]") {
  const F x = tf::placeholder<float>({None, 10}, "x");
  const tf::Scalar<bool> training = tf::placeholder<bool>(Shape{}, "training");
  const F y = tf::identity(perceptron(x, training), "y");
  CHECK_FAILS(FailedPreconditionError, "is not initialized",
              convert_variables_to_constants(session, {y}, {.constants = {{training, false}}}));
  initialize();
  CHECK(count_ops(convert_variables_to_constants(session, {y}), "If") == 1);

  const tf::GraphDef def = convert_variables_to_constants(session, {"y"}, {.constants = {{training, false}}});
  CHECK(count_ops(def, "Placeholder") == 1);
  CHECK(count_ops(def, "Mean") + count_ops(def, "RandomUniform") + count_ops(def, "SelectV2") == 0);
  const Floats batch = noise({3, 10});
  CHECK(near(session_on(def).run<float>("y:0", {{"x:0", batch}}), session.run(y, {{x, batch}, {training, false}})));
}

TEST_CASE_METHOD(Fresh, "export cuts the graph at inputs and constants", "[graph_def]") {
  const auto parts = tf::split(tf::random_gamma({4}, 2.F), 2, 0, "parts");
  const F keep = tf::placeholder<float>(Shape{}, "keep");
  const F y = tf::identity(tf::nn::dropout(parts[1], keep), "y");
  CHECK_FAILS(UnimplementedError, "RandomGamma 'random_gamma/RandomGamma': cannot be exported",
              convert_variables_to_constants(session, {y}));
  const tf::GraphDef def =
      convert_variables_to_constants(session, {"y:0"}, {.inputs = {parts[1]}, .constants = {{keep, 1}}});
  CHECK(near(session_on(def).run<float>("y:0", {{"parts/output_1:0", Floats{3, 4}}}), {3, 4}));
  CHECK_FAILS(InvalidArgumentError, "cannot feed a value of shape (2)",
              convert_variables_to_constants(session, {y}, {.constants = {{keep, Floats{1, 1}}}}));
}

TEST_CASE_METHOD(Fresh, "export names what it cannot write", "[graph_def]") {
  const F x = tf::placeholder<float>("x");
  const tf::Variable v(1.F, {.name = "v"});
  initialize();
  const auto refusal = [&](const tf::Operation& output) {
    return message_of<tf::UnimplementedError>([&] { convert_variables_to_constants(session, {output}); });
  };
  CHECK_THAT(refusal(tf::map_elements([](float value) { return value; }, x, "mine")),
             ContainsSubstring("MapElements 'mine'"));
  CHECK_THAT(refusal(v.assign(2.F)), ContainsSubstring("no variables to write"));
  CHECK_THAT(refusal(tf::transpose(x)), ContainsSubstring("the rank of 'x:0' is unknown"));
  CHECK_THAT(refusal(tf::nn::depthwise_conv2d(x, weights({2, 2, 1, 1}), {.dilations = 2})),
             ContainsSubstring("does not dilate"));
  const F counted = tf::map_fn([&](const F& row) { return F(row * v.assign_add(1.F)); }, x);
  CHECK_THAT(refusal(counted), ContainsSubstring("Scan 'map': AssignAdd 'map/AssignAdd': cannot be exported"));
  CHECK_FAILS(NotFoundError, "no operation 'nothing'", convert_variables_to_constants(session, {"nothing"}));
}

TEST_CASE_METHOD(Fresh, "a long chain is exported and imported without recursion", "[graph_def]") {
  F y = tf::constant(2.F);
  for (int i = 0; i < 20'000; ++i) y = tf::identity(y);
  tf::GraphDef def = convert_variables_to_constants(session, {y});
  std::reverse(def.node.begin(), def.node.end());
  CHECK(session_on(def).graph().get_operations().size() == 20'001);
}

TEST_CASE("a graph that the first release exported still runs", "[graph_def]") {
  // y = relu(matmul(x, {{1, -2}, {3, 4}}) + {0.5, -20})
  tf::Session session = session_on(tf::io::read_graph(stored_file("frozen_graph.pb")));
  CHECK(near(session.run<float>("y:0", {{"x:0", Floats{{1, 2}, {0, 6}}}}), {{7.5, 0}, {18.5, 4}}));
}

}  // namespace test::exported
