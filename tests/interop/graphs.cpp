// weft's side of graphs.py and events.py. Arrays travel as the constants of a GraphDef.
//
//   graphs export FOLDER               writes NAME.pb, NAME.feeds.pb and NAME.results.pb for each model
//   graphs run GRAPH FEEDS RESULTS     imports GRAPH, and replaces the values in RESULTS with what it computes
//   graphs events FOLDER               trains a small model, and logs it
#include <weft/graph_def.hpp>
#include <weft/graph_def/image_ops.hpp>
#include <weft/weft.hpp>

#include <iostream>
#include <string>
#include <vector>

#include "../graph_def/cases.hpp"
#include "events.hpp"

namespace {

namespace tf = weft;
using namespace test::exported;

tf::NodeDef named_array(const std::string& name, const tf::io::AnyArray& value) {
  return {name, "Const", {}, {{"value", value}}};
}

void export_model(const std::string& path, tf::Session& session, const F& x, const xt::xarray<float>& value,
                  const Results& outputs) {
  tf::io::write_graph(tf::graph_util::convert_variables_to_constants(session, outputs), path + ".pb");
  tf::io::write_graph({{named_array(x.name(), value)}}, path + ".feeds.pb");
  tf::GraphDef results;
  const auto computed = session.run(outputs, {{x, value}});
  for (std::size_t i = 0; i < outputs.size(); ++i) results.node.push_back(named_array(outputs[i].name(), computed[i]));
  tf::io::write_graph(results, path + ".results.pb");
}

void export_cases(const std::string& folder) {
  for (const auto& [name, build] : cases) {
    for (std::size_t known = 0; known < declared_shapes.size(); ++known) {
      tf::reset_default_graph();
      const F x = tf::placeholder<float>(declared_shapes[known], "x");
      const Results outputs = build(x);
      tf::Session session;
      session.run(tf::global_variables_initializer());
      export_model(folder + "/" + name + std::to_string(known), session, x, noise(input_shape), outputs);
    }
  }
}

/// Exports a classifier after some training, by when its moving statistics differ from any batch's.
void export_trained(const std::string& path, const tf::Shape& batch, F (*model)(F, tf::Scalar<bool>)) {
  tf::reset_default_graph();
  tf::set_random_seed(1);
  const F x = tf::placeholder<float>(batch.with(0, None), "x");
  const tf::Scalar<bool> training = tf::placeholder_with_default(false, "training");
  const F logits = model(x, training);
  const F loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant({0, 1, 2, 1}), logits));
  const tf::Operation train = tf::train::GradientDescentOptimizer(0.05).minimize(loss);
  tf::Session session;
  session.run(tf::global_variables_initializer());
  for (unsigned step = 0; step < 20; ++step) session.run(train, {{x, noise(batch, step)}, {training, true}});
  export_model(path, session, x, noise(batch.with(0, 7), 100), {logits, tf::nn::softmax(logits)});
}

void run_graph(const std::string& graph, const std::string& feeds_path, const std::string& results_path) {
  tf::import_graph_def(tf::io::read_graph(graph), tf::standard_ops().add(tf::image_ops()), {.name = ""});
  tf::Feeds feeds;
  for (const tf::NodeDef& feed : tf::io::read_graph(feeds_path).node) {
    const auto value = feed.attr.at("value").as<tf::io::AnyArray>();
    value.dtype() == tf::DType::string ? feeds.emplace_back(feed.name, value.as<std::string>())
                                       : feeds.emplace_back(feed.name, value.as<float>());
  }
  tf::Session session;
  tf::GraphDef results = tf::io::read_graph(results_path);
  for (tf::NodeDef& result : results.node) result = named_array(result.name, session.run<float>(result.name, feeds));
  tf::io::write_graph(results, results_path);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "export") {
    export_cases(words[1]);
    export_trained(words[1] + "/mlp", {4, 10}, perceptron);
    export_trained(words[1] + "/cnn", {4, 12, 12, 3}, convolutional);
  } else if (words.size() == 4 && words[0] == "run") {
    run_graph(words[1], words[2], words[3]);
  } else if (words.size() == 2 && words[0] == "events") {
    interop::write_events(words[1]);
  } else {
    std::cerr << "usage: graphs export FOLDER | run GRAPH FEEDS RESULTS | events FOLDER\n";
    return 2;
  }
  return 0;
}
