#include <weft/io/npz.hpp>
#include <weft/model.hpp>

#include <filesystem>

#include "page.hpp"

namespace test {

namespace {

/// A small network that PyTorch exported, as "classifier.onnx", with a batch and its logits.
struct ModelPage : Page {
  ModelPage() { std::filesystem::copy_file(source + ".onnx", "classifier.onnx"); }

  std::string source = WEFT_TEST_DIR "/../examples/data/classifier/classifier";
  tf::io::NamedArrays torch = tf::io::read_npz(source + ".npz");
  Floats images = torch.at("image").as<float>();
  std::vector<int> classes{0, 2, 1, 2, 0};
};

}  // namespace

TEST_CASE_METHOD(ModelPage, "models: running") {
  // [run]
  const tf::Model model = tf::import_model("classifier.onnx");
  const auto scores = session.run(model.output<float>("logits"), {{model.input<float>("image"), images}});
  // [run]
  CHECK(near(scores, torch.at("logits").as<double>(), cancelling()));

  // [untyped]
  const tf::io::NamedArrays results = tf::run_model(session, model, {{"image", images}});
  // [untyped]
  CHECK(near(results.at("logits").as<float>(), scores));
}

TEST_CASE_METHOD(ModelPage, "models: training") {
  // [train]
  const tf::Model model = tf::import_model("classifier.onnx", {.trainable = true});  // or a .pb, or a SavedModel
  const auto image = model.input<float>("image"), logits = model.output<float>("logits");
  const auto labels = tf::placeholder<int, tf::None>("labels");
  const auto loss = tf::losses::sparse_softmax_cross_entropy(labels, logits);
  const auto step = tf::train::AdamOptimizer(0.02).minimize(loss);

  session.run(tf::global_variables_initializer());  // the file's weights
  for (int i = 0; i < 200; ++i) session.run(step, {{image, images}, {labels, classes}});
  tf::export_onnx(session, "tuned.onnx", {{"image", image}}, {{"logits", logits}});
  // [train]
  CHECK(session.run(loss, {{image, images}, {labels, classes}})() < 0.1);

  const tf::Model tuned = tf::import_model("tuned.onnx");
  CHECK(near(session.run(tuned.output<float>(), {{tuned.input<float>(), images}}),
             session.run(logits, {{image, images}}), cancelling(1e-4)));
}

TEST_CASE_METHOD(ModelPage, "models: variables have the file's names and layouts") {
  const tf::Model model = tf::import_model("classifier.onnx", {.trainable = true});
  const auto losses = tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant(classes), model.output<float>());
  const auto [slope] = tf::gradients(tf::reduce_mean(losses), model.variable<float>("conv.weight"));
  initialize();
  CHECK(near(session.run(slope, {{model.input<float>(), images}}), torch.at("conv.weight.grad").as<double>(),
             cancelling()));
}

TEST_CASE_METHOD(ModelPage, "models: a new head") {
  const auto pixels = tf::constant(Floats(images * 255));
  // [head]
  const tf::Model backbone = tf::import_model(
      "classifier.onnx",
      {.trainable = true, .input_map = {{"image", pixels / 255}}, .outputs = {"/ReduceMean_output_0"}});
  const auto logits = tf::layers::dense(backbone.output<float>(), 10, {.name = "new_head"});
  // [head]
  initialize();
  CHECK(Shape(session.run(logits).shape()) == Shape{5, 10});
  CHECK_FAILS(NotFoundError, "conv.weight", backbone.variable<float>("head.weight"));
}

}  // namespace test
