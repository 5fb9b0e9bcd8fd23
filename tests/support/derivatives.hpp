#pragma once

#include <functional>
#include <random>
#include <vector>

#include "support/test.hpp"

namespace test {

using Inputs = std::vector<tf::Tensor<double>>;

/// The arguments at which derivatives are checked: their shapes, and a range in which the function is smooth.
struct Domain {
  std::vector<Shape> shapes;
  double low = -1.5, high = 1.5;
};

/// Checks a function's derivatives up to third order. Each order is contracted with random weights into a scalar,
/// whose symbolic gradient is compared with central differences for every element of every input.
inline void check_derivatives(const std::function<tf::Tensor<double>(const Inputs&)>& function, const Domain& domain) {
  Fresh fresh;
  tf::set_random_seed(7);
  std::mt19937 random(7);
  Inputs inputs;
  std::vector<Doubles> values;
  for (const Shape& shape : domain.shapes) {
    inputs.push_back(tf::placeholder<double>(Shape::unknown(shape.rank())));
    values.push_back(uniform(random, shape, domain.low, domain.high));
  }
  tf::Feeds feeds;
  for (std::size_t i = 0; i < inputs.size(); ++i) feeds.emplace_back(inputs[i], values[i]);

  Inputs results{function(inputs)};
  fresh.initialize();
  for (int order = 1; order <= 3; ++order) {
    tf::Tensor<double> scalar = tf::constant(0.0);
    for (const auto& result : results) {
      const Shape shape(fresh.session.run(result, feeds).shape());
      // The square gives even a linear op's gradient rule a gradient of its own to pass on.
      scalar = scalar + tf::reduce_sum((result + 0.125 * result * result) * uniform(random, shape));
    }
    results = tf::gradients(scalar, inputs, {.unconnected_gradients = tf::UnconnectedGradients::zero});
    const std::vector<Doubles> symbolic = fresh.session.run(results, feeds);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      Doubles numeric = values[i];
      for (std::size_t k = 0; k < numeric.size(); ++k) {
        constexpr double step = 1e-5;
        const double centre = values[i].flat(k);
        const auto at = [&](double offset) {
          values[i].flat(k) = centre + offset;
          return fresh.session.run(scalar, feeds)();
        };
        numeric.flat(k) = (8 * (at(step) - at(-step)) - (at(2 * step) - at(-2 * step))) / (12 * step);
        values[i].flat(k) = centre;
      }
      INFO("order " << order << ", input " << i);
      CHECK(xt::all(xt::isfinite(numeric)));
      // Rounding in the differences is relative to the largest slope, not to each.
      double largest = 1;
      for (const double slope : numeric.storage()) largest = std::max(largest, std::abs(slope));
      CHECK(near(symbolic[i], numeric, cancelling(1e-6, largest)));
    }
  }
}

}  // namespace test
