#pragma once

#include <weft/graph/composite.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

#include "support/test.hpp"

namespace test {

/// The operands of one trial of a composite op, in a graph of their own.
template <class T> struct Trial : Fresh {
  explicit Trial(std::mt19937& its_random) : random(its_random) {}

  int pick(int low, int high) { return low + static_cast<int>(random() % static_cast<unsigned>(high - low + 1)); }
  bool chance(int one_in) { return pick(1, one_in) == 1; }

  /// An operand whose gradient is checked. The graph knows its shape, or only its rank.
  tf::Tensor<T> operand(const xt::xarray<T>& values) {
    const Shape shape(values.shape());
    operands.push_back(tf::placeholder<T>(knows_shapes ? shape : Shape::unknown(shape.rank())));
    feeds.emplace_back(operands.back(), xt::xarray<T>(values));
    return operands.back();
  }
  tf::Tensor<T> noise(const Shape& shape, double bound = 1) {
    return operand(uniform<T>(random, shape, -bound, bound));
  }

  /// Compares the results of the composite op that made `output`, and the gradients of the operands, with those of
  /// the op's definition. Errors are relative to the largest finite element.
  void check(const tf::AnyTensor& output, double share = sizeof(T) == 4 ? 1e-4 : 1e-12) {
    const tf::detail::Node& node = *tf::detail::edge_of(output)->node;
    REQUIRE(tf::detail::as_composite(node) != nullptr);
    auto plain = tf::detail::wrap_all<tf::Tensor<T>>(tf::detail::expansion_of(node).results);
    auto fast = tf::detail::wrap_all<tf::Tensor<T>>(tf::detail::outputs_from(node, 0));
    fast.resize(plain.size());
    tf::Session threaded(graph, on_test_device(pick(1, 3)));
    const std::vector<xt::xarray<T>> alone = threaded.run(fast, feeds);

    tf::GradientOptions options{.unconnected_gradients = tf::UnconnectedGradients::zero};
    for (const auto& result : alone)
      options.grad_ys.emplace_back(tf::constant(uniform<T>(random, Shape(result.shape()))));
    for (auto* results : {&plain, &fast}) {
      for (const auto& slope : tf::gradients(*results, operands, options)) results->push_back(slope);
    }
    const std::vector<xt::xarray<T>> got = threaded.run(fast, feeds),
                                     want = tf::Session(graph, {.threads = 1}).run(plain, feeds);
    for (std::size_t i = 0; i < want.size(); ++i) {
      double largest = 1;
      for (const double element : want[i].storage())
        largest = std::isfinite(element) ? std::max(largest, std::abs(element)) : largest;
      INFO("result or gradient " << i << " of shape " << Shape(want[i].shape()));
      CHECK(near(got[i], Doubles(want[i]), cancelling(share, largest)));
      if (i < alone.size()) CHECK(near(alone[i], Doubles(want[i]), cancelling(share, largest)));
    }
  }

  std::mt19937& random;
  bool knows_shapes = chance(2);
  std::vector<tf::Tensor<T>> operands;
  tf::Feeds feeds;
};

}  // namespace test
