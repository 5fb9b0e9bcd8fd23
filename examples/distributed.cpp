// Trains the Fashion-MNIST perceptron on several processes: mpirun -n 2 distributed --data DIR
// The five numbered lines are all that differ from a program for one process.
#include <weft/data.hpp>
#include <weft/distribute.hpp>
#include <weft/weft.hpp>

#include <cstdint>
#include <cstdio>
#include <string>

#include "support/arguments.hpp"
#include "support/fashion_mnist.hpp"
#include "support/session_flags.hpp"

namespace {

namespace tf = weft;

tf::Tensor<float> perceptron(const tf::Tensor<std::uint8_t>& pixels) {
  tf::Tensor<float> x = tf::cast<float>(tf::reshape(pixels, {-1, 784})) / 255;
  for (const int units : {256, 128}) x = tf::nn::relu(tf::layers::dense(x, units));
  return tf::layers::dense(x, 10);
}

auto rows_of(const example::Images& images) {
  auto rows = xt::xarray<std::uint8_t>::from_shape({images.size(), example::Images::pixels_each});
  std::ranges::copy(images.pixels, rows.data());
  return rows;
}

void run(int argc, char** argv) {
  std::string folder, logdir;
  std::int64_t epochs = 10, batch = 256;
  example::Arguments arguments("Trains a perceptron on Fashion-MNIST under mpirun, and prints its test accuracy.");
  arguments.option("--data", folder, "a folder with the four IDX files, plain or gzipped")
      .option("--epochs", epochs, "passes over the training images", 1)
      .option("--batch", batch, "images in a step, on all ranks together", 1)
      .option("--logdir", logdir, "a folder for checkpoints, from which a restart resumes");
  example::SessionFlags flags(arguments, 1);
  if (!arguments.parse(argc, argv)) return;

  const tf::distribute::World world;  // 1. Join the other ranks.
  const example::FashionMnist data(folder);
  const std::int64_t steps_in_epoch = (std::ssize(data.train.labels) - 1) / batch + 1;
  tf::set_random_seed(1);

  const auto examples = tf::data::from_tensor_slices(rows_of(data.train), data.train.labels);
  auto batches = examples.shuffle(10000).batch(batch).repeat();
  batches = tf::distribute::split_batches(batches);  // 2. Take a part of each batch.
  const auto [images, classes] = batches.make_one_shot_iterator().get_next();
  const auto logits = perceptron(images);
  const auto labels = tf::cast<std::int64_t>(classes);
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
  const auto accuracy = tf::reduce_mean(tf::cast<float>(tf::argmax(logits, 1) == labels));

  const auto step = tf::train::get_or_create_global_step();
  const tf::train::AdamOptimizer adam(tf::train::cosine_decay(3e-3, step, epochs * steps_in_epoch));
  tf::distribute::DistributedOptimizer optimizer(adam);  // 3. Average the gradients.
  const auto train = optimizer.minimize(loss, {.global_step = step});
  const tf::distribute::Saver saver;  // 4. Have the chief write the checkpoints.

  tf::Session session(flags.options());
  if (logdir.empty() || !saver.restore_latest(session, logdir)) session.run(tf::global_variables_initializer());
  for (std::int64_t done = session.run(step)(); done < epochs * steps_in_epoch;) {
    session.run(train);
    if (++done % steps_in_epoch == 0 && !logdir.empty()) saver.save(session, logdir + "/model", {.global_step = step});
  }

  if (!world.is_chief()) return;  // 5. Report once.
  std::printf("test accuracy: %.4f\n",
              session.run(accuracy, {{images, rows_of(data.test)}, {classes, data.test.labels}})());
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
