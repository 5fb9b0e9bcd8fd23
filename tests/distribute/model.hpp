#pragma once

#include <weft/data.hpp>
#include <weft/distribute.hpp>
#include <weft/weft.hpp>
#include "support/compare.hpp"
#include "support/device.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace test {

namespace tf = weft;
using tf::None;
using Doubles = xt::xarray<double>;
using Tensor = tf::Tensor<double>;
using Values = std::map<std::string, Doubles>;

/// Rows of a fixed, endless table.
inline Doubles table(std::size_t first, std::size_t rows, std::size_t columns) {
  Doubles values = Doubles::from_shape({rows, columns});
  for (std::size_t i = 0; i < values.size(); ++i)
    values.flat(i) = std::sin(1.7 * static_cast<double>(first * columns + i + 1));
  return values;
}

/// Both sides often come from weft, so NaN in both is a failure and no agreement.
inline bool near(const Doubles& got, const Doubles& want, double tolerance = 1e-12) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  return std::ranges::none_of(got.storage(), is_nan) && test::mismatch(got, want, cancelling(tolerance)).empty();
}

/// Whether each of the values is near the one of its name.
inline bool all_near(const Values& got, const Values& want, double tolerance = 1e-12) {
  for (const auto& [name, value] : got) {
    if (!want.contains(name) || !near(value, want.at(name), tolerance)) return false;
  }
  return !got.empty();
}

struct Fresh {
  tf::Graph graph;
  decltype(graph.as_default()) as_default = graph.as_default();
  tf::Session session{graph, test::on_test_device()};
};

enum class Mode : std::uint8_t { alone, all_reduce, servers };

struct Setup {
  Mode mode = Mode::alone;
  bool clips = false, skips = false;
  std::size_t bucket_bytes = 64, hidden = 5;
};

/// A small regression that trains with Adam. Each rank starts from other weights.
class Model : public Fresh {
 public:
  /// The sizes of the combined batches, which leave some ranks fewer examples or none.
  static constexpr std::array<std::size_t, 6> batch_sizes{7, 6, 1, 2, 5, 12};

  Model(const tf::distribute::World& world, const Setup& setup)
      : rank_(setup.mode == Mode::alone ? 0 : world.rank()), ranks_(setup.mode == Mode::alone ? 1 : world.size()) {
    const auto placed = setup.mode == Mode::servers ? tf::device(tf::train::replica_device_setter()) : tf::device("");
    step = tf::train::get_or_create_global_step();
    const tf::Variable<double> first(table(rank_, 3, setup.hidden), {"first"});
    const tf::Variable<double> bias(table(rank_ + 5, 1, setup.hidden), {"bias"});
    const tf::Variable<double> second(table(rank_ + 9, setup.hidden, 2), {"second"});
    const tf::Variable<double> unused(table(rank_, 1, 1), {"unused"});
    const Tensor hidden = tf::tanh(tf::matmul(x, first) + bias);
    const Tensor error = tf::matmul(hidden, second) - y;
    const Tensor loss = tf::reduce_mean(Tensor(error * error)) + tf::reduce_sum(Tensor(second * second));
    tf::train::AdamOptimizer adam(0.05);
    if (setup.mode == Mode::alone) {
      build_step(adam, loss, setup);
    } else {
      tf::distribute::DistributedOptimizer optimizer(adam, {.bucket_bytes = setup.bucket_bytes});
      build_step(optimizer, loss, setup);
    }
    session.run(tf::global_variables_initializer());
  }

  /// Takes a step on this rank's part of the next batch, whose first row may be spoilt.
  void take_step(bool with_nan = false) {
    const std::size_t at = steps(), size = batch_sizes[at % batch_sizes.size()];
    const std::size_t first = size * rank_ / ranks_, rows = size * (rank_ + 1) / ranks_ - first;
    Doubles inputs = table(20 * at + first, rows, 3);
    if (with_nan && first == 0 && rows > 0) inputs(0, 0) = std::nan("");
    session.run(train, {{x, inputs}, {y, table(500 + 20 * at + first, rows, 2)}});
  }

  void train_until(std::size_t last) {
    while (steps() < last) take_step();
  }

  std::size_t steps() { return static_cast<std::size_t>(session.run(step)()); }

  Values values() {
    Values all;
    for (const auto& variable : graph.get_collection<tf::AnyVariable>(tf::GraphKeys::global_variables)) {
      if (variable.dtype() == tf::DType::float64) all[variable.op().name()] = session.run(variable.as<double>());
    }
    return all;
  }

  Tensor x = tf::placeholder<double>({None, 3}), y = tf::placeholder<double>({None, 2});
  tf::ScalarVariable<std::int64_t> step;
  tf::Operation train;

 private:
  void build_step(auto& optimizer, const Tensor& loss, const Setup& setup) {
    if (!setup.clips) {
      train = optimizer.minimize(loss, {.global_step = step, .skip_non_finite = setup.skips});
      return;
    }
    auto pairs = optimizer.compute_gradients(loss);
    std::erase_if(pairs, [](const auto& pair) { return !pair.first; });
    std::vector<Tensor> gradients;
    for (const auto& pair : pairs) gradients.push_back(pair.first);
    gradients = tf::clip_by_global_norm(gradients, 0.1).list_clipped;
    for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].first = gradients[i];
    train = optimizer.apply_gradients(pairs, {.global_step = step});
  }

  std::size_t rank_, ranks_;
};

}  // namespace test
