// weft's side of checkpoints.py, records.py, torch_weights.py and torch_layers.py.
//
//   checkpoints train FOLDER           saves a model after 3 steps of Adam in FOLDER/early, and after 6 in FOLDER/late
//   checkpoints copy FROM TO           reads a checkpoint's tensors, and writes them twice under another prefix
//   checkpoints records FROM TO KIND   parses examples, and writes them with their position as a further feature
//   checkpoints torch FOLDER           runs torch.safetensors on inputs.safetensors, and writes outputs and weights
//   checkpoints layers FOLDER          the same for single layers from shards, before and after a step of training
#include <weft/checkpoint.hpp>
#include <weft/io/example.hpp>
#include <weft/io/tfrecord.hpp>
#include <weft/weft.hpp>

#include <iostream>
#include <string>
#include <vector>

#include "torch_layers.hpp"

namespace {

namespace tf = weft;
using Floats = tf::Tensor<float>;

void train(const std::string& folder) {
  const xt::xarray<float> spread = xt::linspace<float>(-3, 0, 600);
  const auto kernel = tf::get_variable<float>("dense/kernel", {300, 2}, tf::constant_initializer(spread));
  const auto step = tf::train::get_or_create_global_step();
  const Floats loss = tf::reduce_sum(tf::square(kernel - 1));
  // TensorFlow rounds the betas before it subtracts them from 1, so these are exact as floats.
  const tf::Operation update =
      tf::train::AdamOptimizer(0.1, {.beta1 = 0.875, .beta2 = 0.984375}).minimize(loss, {.global_step = step});
  const tf::train::Saver saver;
  tf::Session session;
  session.run(tf::global_variables_initializer());
  for (const char* prefix : {"/early/mod\u00e8le \"1\"", "/late/model"}) {
    for (int i = 0; i < 3; ++i) session.run(update);
    saver.save(session, folder + prefix, {.global_step = step});
  }
}

void copy_checkpoint(const std::string& from, const std::string& to) {
  const tf::train::CheckpointReader reader = tf::train::load_checkpoint(from);
  tf::io::NamedArrays tensors;
  for (const auto& [name, shape] : reader.get_variable_to_shape_map()) tensors[name] = reader.get_tensor(name);
  for (int i = 0; i < 2; ++i) tf::detail::CheckpointFolder(tf::detail::folder_of(to)).write(to, {tensors}, {to, {to}});
}

void copy_records(const std::string& from, const std::string& to, const std::string& kind) {
  using enum tf::io::Compression;
  const tf::io::TFRecordOptions options{.compression = kind == "GZIP" ? gzip : kind == "ZLIB" ? zlib : none};
  tf::io::TFRecordReader reader(from, options);
  tf::io::TFRecordWriter writer(to, options);
  for (std::int64_t position = 0; const auto record = reader.read(); ++position) {
    writer.write(tf::io::Example::parse(*record).set_int64s("position", {position}).serialize());
    if (position % 7 == 0) writer.flush();
  }
  writer.close();
}

Floats image_model(Floats x) {
  x = tf::layers::conv2d(x, 4, {3, 2});
  x = tf::nn::relu(tf::layers::batch_normalization(x, {.epsilon = 1e-5}));
  x = tf::layers::conv2d_transpose(x, 5, 2, {.strides = 2});
  return tf::layers::dense(tf::layers::flatten(x), 6);
}

Floats sequence_model(Floats x) {
  x = tf::layers::conv1d(x, 5, 2);
  x = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(4), x, {.scope = "first"}).outputs;
  x = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(4, {.forget_bias = 0}), x, {.scope = "second"}).outputs;
  x = tf::nn::dynamic_rnn(tf::rnn::GRUCell(3, {.reset_after = true}), x).outputs;
  return tf::layers::dense(x, 2, {.name = "head"});
}

void run_torch_weights(const std::string& folder) {
  const tf::io::NamedArrays inputs = tf::io::read_safetensors(folder + "/inputs.safetensors");
  const Floats of_images = image_model(tf::constant(inputs.at("images").as<float>()));
  const Floats of_sequences = sequence_model(tf::constant(inputs.at("sequences").as<float>()));
  tf::io::TorchLayout layout;
  layout.conv("conv", "conv2d").norm("norm", "batch_normalization").conv("up", "conv2d_transpose");
  layout.linear("fc", "dense", {.flattened_channels = 5}).conv("filter", "conv1d").lstm("lstm", "first/lstm_cell");
  layout.lstm("lstm", "second/lstm_cell", {.suffix = "_l1", .forget_bias = 0});
  layout.gru("gru", "rnn/gru_cell").linear("head", "head");

  tf::Session session;
  tf::train::restore_safetensors(session, folder + "/torch.safetensors", {.layout = layout});
  tf::train::save_safetensors(session, folder + "/weft.safetensors",
                              {.layout = layout, .metadata = {{"format", "pt"}}});
  tf::io::NamedArrays outputs = inputs;
  outputs["images"] = session.run(of_images);
  outputs["sequences"] = session.run(of_sequences);
  tf::io::write_safetensors(folder + "/outputs.safetensors", outputs);
}

}  // namespace

int main(int count, char** values) {
  const std::vector<std::string> arguments(values + 1, values + count);
  const auto is = [&](const char* command, int operands) { return count == operands + 2 && arguments[0] == command; };
  if (is("train", 1)) return train(arguments[1]), 0;
  if (is("copy", 2)) return copy_checkpoint(arguments[1], arguments[2]), 0;
  if (is("records", 3)) return copy_records(arguments[1], arguments[2], arguments[3]), 0;
  if (is("torch", 1)) return run_torch_weights(arguments[1]), 0;
  if (is("layers", 1)) return interop::run_torch_layers(arguments[1]), 0;
  std::cerr << "usage: checkpoints train FOLDER | copy FROM TO | records FROM TO KIND | torch FOLDER | layers FOLDER\n";
  return 2;
}
