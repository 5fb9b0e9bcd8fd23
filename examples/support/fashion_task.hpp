#pragma once

#include <weft/summary/file_writer.hpp>
#include <weft/weft.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <iostream>
#include <optional>
#include <random>
#include <string>

#include "support/arguments.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"
#include "support/session_flags.hpp"

namespace example {

/// What the Fashion-MNIST examples share: their options, their inputs, and the loop that trains and scores a model.
class FashionTask {
 public:
  /// Declares the options, with the example's own defaults.
  FashionTask(Arguments& arguments, std::size_t epochs, std::size_t batch, double rate)
      : epochs_(epochs), batch_(batch), rate_(rate), flags_(arguments) {
    arguments.option("--data", folder_, "a folder with the four IDX files, plain or gzipped")
        .option("--epochs", epochs_, "passes over the training images", 1)
        .option("--batch", batch_, "images in a step", 1)
        .option("--rate", rate_, "the first learning rate, which decays to 0")
        .option("--validation", validation_, "hold out this many training images, and score on them instead")
        .option("--seed", seed_, "for the weights and the order of the images")
        .option("--logdir", logdir_, "a folder for a TensorBoard log");
  }

  /// Reads the images, once the options are parsed.
  void load() {
    std::cout << weft::build_info() << '\n';
    data_.emplace(folder_);
    if (validation_ > 0) data_->test = data_->train.split_off(validation_);
    weft::set_random_seed(seed_);
  }

  /// The learning rate, which falls along half a cosine.
  weft::Scalar<double> rate() const {
    return weft::train::cosine_decay(rate_, global_step, static_cast<std::int64_t>(epochs_ * steps_in_epoch()));
  }

  /// Runs `train` on every batch of every epoch, and prints the share of held-out images that `logits` gets right.
  /// The session that it gives has the trained variables.
  weft::Session fit(const weft::Tensor<float>& logits, const weft::Tensor<float>& loss, const weft::Operation& train) {
    const auto correct = weft::reduce_sum(weft::cast<int>(weft::argmax(logits, 1) == labels));
    weft::Session session(flags_.options());
    session.run(weft::global_variables_initializer());
    std::optional<weft::summary::FileWriter> log;
    if (!logdir_.empty()) log.emplace(logdir_, session.graph());

    const auto step = session.make_callable(std::tuple{loss, train}, images, labels, training);
    std::mt19937 random(seed_);
    std::int64_t steps = 0;
    for (std::size_t epoch = 1; epoch <= epochs_; ++epoch) {
      data_->train.shuffle(random);
      Progress progress("epoch " + std::to_string(epoch) + "/" + std::to_string(epochs_), steps_in_epoch());
      for (std::size_t at = 0; at < data_->train.size(); at += batch_) {
        const auto [pixels, classes] = data_->train.batch(at, batch_);
        float batch_loss = 0;
        step.run_into(batch_loss, pixels, classes, true);
        progress.step(batch_loss);
        if (log && steps % 10 == 0) log->add_scalar("loss", batch_loss, steps);
        ++steps;
      }
    }

    double right = 0;
    for (std::size_t at = 0; at < data_->test.size(); at += batch_) {
      const auto [pixels, classes] = data_->test.batch(at, batch_);
      right += session.run(correct, {{images, pixels}, {labels, classes}})();
    }
    const double accuracy = right / static_cast<double>(data_->test.size());
    if (log) {
      log->add_scalar("accuracy", accuracy, steps);
      std::cout << "To see the curves and the graph: tensorboard --logdir " << std::filesystem::absolute(logdir_)
                << '\n';
    }
    std::printf("%s accuracy: %.4f\n", validation_ > 0 ? "validation" : "test", accuracy);
    return session;
  }

  weft::Tensor<std::uint8_t, weft::None, 784> images = weft::placeholder<std::uint8_t, weft::None, 784>("images");
  weft::Tensor<std::int64_t, weft::None> labels = weft::placeholder<std::int64_t, weft::None>("labels");
  weft::Scalar<bool> training = weft::placeholder_with_default(false, "training");
  weft::ScalarVariable<std::int64_t> global_step = weft::train::get_or_create_global_step();

 private:
  std::size_t steps_in_epoch() const { return (data_->train.size() - 1) / batch_ + 1; }

  std::string folder_, logdir_;
  std::size_t epochs_, batch_, validation_ = 0;
  double rate_;
  unsigned seed_ = 1;
  SessionFlags flags_;
  std::optional<FashionMnist> data_;
};

}  // namespace example
