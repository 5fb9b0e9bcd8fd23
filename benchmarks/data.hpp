#pragma once

#include <xtensor/containers/xarray.hpp>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

// The deterministic data that peers/README.md defines.
namespace bench {

using Floats = xt::xarray<float>;
using Sizes = std::vector<std::size_t>;

inline constexpr std::size_t batches = 8;
inline constexpr std::uint64_t first_input = 100, first_target = 200;

inline std::uint32_t bits(std::uint64_t tensor, std::uint64_t i) {
  std::uint64_t z = ((tensor << 32U) + i + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
  return static_cast<std::uint32_t>(z >> 40U);
}

inline Floats uniform(std::uint64_t tensor, const Sizes& shape, float scale = 1) {
  Floats values = Floats::from_shape(shape);
  for (std::size_t i = 0; i < values.size(); ++i)
    values.flat(i) = (static_cast<float>(bits(tensor, i)) / 8388608.f - 1) * scale;
  return values;
}

inline Floats weight(std::uint64_t layer, const Sizes& shape) {
  const std::size_t window = shape.size() == 4 ? shape[0] * shape[1] : 1;
  const auto fans = static_cast<double>(window * (shape[shape.size() - 2] + shape.back()));
  return uniform(layer, shape, static_cast<float>(std::sqrt(6 / fans)));
}

/// The batches of a workload: inputs, with targets or labels if it has any.
struct Data {
  static Data inputs_only(const Sizes& shape) {
    Data data;
    for (std::size_t n = 0; n < batches; ++n) data.inputs.push_back(uniform(first_input + n, shape));
    return data;
  }

  static Data with_targets(const Sizes& shape, const Sizes& target_shape, float scale) {
    Data data = inputs_only(shape);
    for (std::size_t n = 0; n < batches; ++n) data.targets.push_back(uniform(first_target + n, target_shape, scale));
    return data;
  }

  static Data with_labels(const Sizes& shape) {
    Data data = inputs_only(shape);
    for (std::size_t n = 0; n < batches; ++n) {
      std::vector<int>& labels = data.labels.emplace_back(shape[0]);
      for (std::size_t e = 0; e < labels.size(); ++e) labels[e] = static_cast<int>(bits(first_target + n, e) % 10);
      Floats& input = data.inputs[n];
      for (std::size_t i = 0; i < input.size(); ++i)
        input.flat(i) += (static_cast<float>(labels[i / (input.size() / shape[0])]) - 4.5f) / 8;
    }
    return data;
  }

  std::vector<Floats> inputs, targets;
  std::vector<std::vector<int>> labels;
};

}  // namespace bench
