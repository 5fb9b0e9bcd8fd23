#include <weft/graph_def.hpp>
#include <weft/graph_def/image_ops.hpp>
#include <weft/summary.hpp>

#include "harness.hpp"

namespace conformance::graph_files {
namespace {

Value value_of(const tf::io::AnyArray& array) {
  const auto numbers = array.as<double>();
  return {array.dtype(), array.shape(), {numbers.begin(), numbers.end()}};
}

xt::xarray<double> array_of(const Json& tensor) {
  const Value value = Value::parse(tensor);
  tf::io::AnyArray array(value.elements);
  array.reshape(value.shape);
  return array.as<double>();
}

void require_equal(const std::string& what, const Json& got, const Json& want) {
  if (got != want) throw Failure(what + " is " + got.dump() + ", not " + want.dump());
}

Json describe(const tf::GraphDef& graph) {
  Json nodes = Json::array();
  for (const tf::NodeDef& node : graph.node)
    nodes.push_back({{"name", node.name}, {"op", node.op}, {"inputs", node.input}});
  return nodes;
}

Json describe(const tf::summary::Value& value) {
  Json json{{"tag", value.tag}};
  if (value.simple_value) json["simple_value"] = *value.simple_value;
  if (const auto& h = value.histo) {
    json["histo"] = {{"min", h->min},
                     {"max", h->max},
                     {"num", h->num},
                     {"sum", h->sum},
                     {"sum_squares", h->sum_squares},
                     {"bucket_limit", h->bucket_limit},
                     {"bucket", h->bucket}};
  }
  if (const auto& image = value.image) {
    const Value pixels = value_of(tf::image::decode_png(image->encoded_image_string));
    const Json tensor{
        {"dtype", "uint8"}, {"shape", Dims(pixels.shape.begin(), pixels.shape.end())}, {"values", pixels.elements}};
    json["image"] = {
        {"height", image->height}, {"width", image->width}, {"colorspace", image->colorspace}, {"pixels", tensor}};
  }
  if (value.tensor) {
    const auto texts = value.tensor->values<std::string>();
    json["tensor"] = {{"plugin_name", value.plugin_name}, {"string_val", std::vector(texts.begin(), texts.end())}};
  }
  return json;
}

/// What weft's own op makes of the input from which TensorFlow made `want`.
tf::Scalar<std::string> summary_like(const Json& want, const Json& histogram_input) {
  const auto tag = want.at("tag").get<std::string>();
  if (want.contains("simple_value")) return tf::summary::scalar(tag, want["simple_value"].get<float>());
  if (want.contains("histo")) return tf::summary::histogram(tag, array_of(histogram_input));
  if (want.contains("tensor"))
    return tf::summary::text(tag, want["tensor"]["string_val"][0].get<std::string>(), {.markdown = true});
  const auto batch = tf::expand_dims(tf::constant<std::uint8_t>(array_of(want.at("image").at("pixels"))), 0);
  return tf::summary::image(tag.substr(0, tag.rfind("/image")), batch, {.max_outputs = 1});
}

void check_events(const std::filesystem::path& path, const Json& expected) {
  std::size_t count = 0;
  for (const tf::summary::Event& event : tf::train::summary_iterator(path)) {
    Json want = expected.at("events").at(count++);
    want.erase("meta_graph_def");
    Json got{{"wall_time", event.wall_time}, {"step", event.step}};
    if (event.file_version) got["file_version"] = *event.file_version;
    if (event.graph_def) got["graph_def"] = describe(tf::GraphDef::parse(*event.graph_def));
    for (const tf::summary::Value& value : event.summary) got["summary"].push_back(describe(value));
    require_equal("an event", got, want);

    for (const Json& value : want.value("summary", Json::array())) {
      const auto as_default = tf::Graph().as_default();
      const std::string own = tf::Session({.threads = 1}).run(summary_like(value, expected.at("histogram_input")))();
      require_equal("weft's own summary", describe(tf::summary::parse(own).at(0)), value);
    }
  }
  require_equal("the number of events", count, expected.at("events").size());
}

void check_graph(const std::filesystem::path& path, const Json& expected) {
  const tf::GraphDef def = tf::io::read_graph(path);
  require_equal("the list of nodes", describe(def), expected.at("nodes"));
  const auto as_default = tf::Graph().as_default();
  tf::import_graph_def(def, tf::standard_ops().add(tf::image_ops()), {.name = ""});
  tf::Session session;

  tf::Feeds feeds;
  for (const auto& [name, input] : expected.at("inputs").items()) {
    if (input.contains("file"))
      feeds.emplace_back(name, tf::io::read_file(path.parent_path() / input["file"].get<std::string>()));
    if (!input.contains("file")) feeds.emplace_back(name, array_of(input));
  }
  const Json& outputs = expected.at("outputs");
  if (const std::string name = "DecodeJpeg:0"; outputs.contains(name)) {
    // Builds of libjpeg differ by a few levels. With such a one, the network gets TensorFlow's pixels.
    const xt::xarray<double> pixels = session.run<std::uint8_t>(name, feeds), want = array_of(outputs[name]);
    if (pixels.shape() != want.shape() || xt::amax(xt::abs(pixels - want))() > 4) throw Failure("the pixels differ");
    if (pixels != want) feeds.emplace_back(name, xt::xarray<double>(want));
  }
  for (const auto& [name, output] : outputs.items()) {
    const Value want = Value::parse(output);
    if (want.dtype == tf::DType::float32)
      require_near(name, value_of(session.run<float>(name, feeds)), want, test::cancelling(1e-5));
  }
}

const FileCheck events("events\\.out\\.tfevents", &check_events);
const FileCheck graphs(".*\\.pb", &check_graph);

}  // namespace
}  // namespace conformance::graph_files
