// Gives a pretrained image classifier a new head, trains both on Fashion-MNIST, and exports the result.
#include <weft/image.hpp>
#include <weft/model.hpp>
#include <weft/weft.hpp>

#include <iostream>
#include <string>
#include <vector>

#include "support/fashion_task.hpp"

namespace {

namespace tf = weft;

/// Grey pixels as an ImageNet classifier takes them: three standardized channels, which come first.
tf::Tensor<float> as_photos(const tf::Tensor<std::uint8_t>& pixels, tf::Dim side) {
  const tf::Tensor<float> grey = tf::reshape(tf::cast<float>(pixels) / 255, {-1, 28, 28, 1});
  const tf::Tensor<float> large = tf::image::resize_bilinear(grey, {side, side}, {.half_pixel_centers = true});
  const std::vector<float> mean{0.485F, 0.456F, 0.406F}, deviation{0.229F, 0.224F, 0.225F};
  return tf::transpose((large - tf::constant(mean)) / tf::constant(deviation), {0, 3, 1, 2});
}

void run(int argc, char** argv) {
  example::Arguments arguments("Fine-tunes a pretrained classifier on Fashion-MNIST and prints its test accuracy.");
  example::FashionTask task(arguments, 2, 32, 1e-3);
  std::string path, input = "image", features = "features", exported = "tuned.onnx";
  tf::Dim side = 64;
  double backbone_share = 0.02;
  arguments.option("MODEL", path, "a classifier of NCHW images, such as the ResNet-18 of the preset `pretrained`")
      .option("--input", input, "the name of its input")
      .option("--features", features, "the name of the tensor that its own head reads; `run_model --find` lists names")
      .option("--side", side, "the images are enlarged to this height and width", 1)
      .option("--backbone-share", backbone_share, "the pretrained weights learn at this share of the rate")
      .option("--export", exported, "the ONNX file to write");
  if (!arguments.parse(argc, argv)) return;
  task.load();

  const tf::Model backbone = tf::import_model(
      path, {.trainable = true, .input_map = {{input, as_photos(task.images, side)}}, .outputs = {features}});
  const auto pretrained = tf::trainable_variables();
  const auto logits = tf::layers::dense(tf::layers::flatten(backbone.output<float>()), 10, {.name = "head"});
  const auto loss = tf::losses::sparse_softmax_cross_entropy(task.labels, logits);

  const auto head_step =
      tf::train::AdamOptimizer(task.rate())
          .minimize(loss, {.global_step = task.global_step, .var_list = tf::trainable_variables("head")});
  const auto backbone_step =
      tf::train::AdamOptimizer(task.rate() * backbone_share).minimize(loss, {.var_list = pretrained});
  tf::Session session = task.fit(logits, loss, tf::group(head_step, backbone_step));

  tf::export_onnx(session, exported, {{"images", task.images}}, {{"logits", logits}});
  std::cout << "wrote " << exported << '\n';
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
