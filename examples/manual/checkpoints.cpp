#include <weft/checkpoint.hpp>
#include <weft/supervisor.hpp>

#include "page.hpp"

namespace test {

TEST_CASE_METHOD(TrainingPage, "checkpoints: a saver") {
  session.run(train);
  const int step = 100;
  // [saver]
  tf::train::Saver saver({.max_to_keep = 3});
  saver.save(session, "run/model", {.global_step = step});  // a number or a variable; gives "run/model-100"
  if (const auto latest = tf::train::latest_checkpoint("run")) saver.restore(session, *latest);
  // [saver]
  CHECK(tf::train::latest_checkpoint("run") == "run/model-100");
  CHECK(tf::train::load_variable("run", "weight").as<float>()(0) == 1.5F);
}

TEST_CASE_METHOD(Page, "checkpoints: PyTorch's layout") {
  tf::layers::dense(tf::layers::flatten(tf::layers::conv2d(tf::ones({1, 4, 4, 1}), 32, 3)), 10);
  tf::io::write_safetensors("model.safetensors", {{"conv1.weight", Floats(xt::ones<float>({32, 1, 3, 3}))},
                                                  {"conv1.bias", Floats(xt::ones<float>({32}))},
                                                  {"fc.weight", Floats(xt::arange<float>(1280).reshape({10, 128}))},
                                                  {"fc.bias", Floats(xt::ones<float>({10}))}});
  // [torch]
  tf::io::TorchLayout layout;  // PyTorch's module, then weft's variable scope
  layout.conv("conv1", "conv2d").linear("fc", "dense", {.flattened_channels = 32});
  tf::train::restore_safetensors(session, "model.safetensors", {.layout = layout});  // gives the unused names
  tf::train::save_safetensors(session, "tuned.safetensors", {.layout = layout});     // for load_state_dict
  // [torch]
  CHECK(tf::io::read_safetensors("tuned.safetensors") == tf::io::read_safetensors("model.safetensors"));
}

TEST_CASE("checkpoints: layouts that compose") {
  using tf::io::AnyArray;
  // [compose]
  tf::io::TorchLayout block, model;
  block.norm("ln", "rms_normalization").linear("mlp.0", "dense");
  for (const std::string i : {"0", "1"}) model.include("blocks." + i, "block_" + i, block);

  const auto negated = [](const AnyArray& x) -> AnyArray { return -x.as<float>(); };
  model.transform("threshold", "offset", negated, negated);  // from PyTorch, and back
  // [compose]
  tf::io::NamedArrays tensors{{"threshold", Floats{2}}};
  for (const std::string module : {"blocks.0.", "blocks.1."})
    tensors.insert({{module + "ln.weight", Floats{1, 2}}, {module + "mlp.0.weight", Floats{{3, 4}}}});
  const tf::io::NamedArrays ours = model.from_torch(tensors);
  CHECK(ours.at("block_1/dense/kernel").shape() == Shape{2, 1});
  CHECK(ours.at("offset") == AnyArray(Floats{-2}));
  CHECK(model.to_torch(ours) == tensors);
}

TEST_CASE_METHOD(TrainingPage, "checkpoints: a supervisor") {
  // [supervisor]
  tf::train::Supervisor supervisor({.logdir = "run", .save_summaries_secs = 120, .save_model_secs = 600});
  auto managed = supervisor.managed_session();  // restores or initializes, and starts the queue runners
  for (int step = 0; step < 100 && !supervisor.should_stop(); ++step) managed.run(train);
  supervisor.stop();  // saves, and throws any thread's error; the session's end would only warn of it
  // [supervisor]
  CHECK(near(tf::train::load_variable("run", "weight").as<float>(), {3}));
}

}  // namespace test
