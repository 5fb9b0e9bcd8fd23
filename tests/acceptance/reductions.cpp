// Reductions, broadcasting and softmax against plain loops.
#include <weft/weft.hpp>

#include <cmath>
#include <limits>
#include <vector>

#include "check.hpp"

template <class T> void reductions_equal_a_loop() {
  Random random;
  for (int trial = 0; trial < 64; ++trial) {
    FRESH_GRAPH;
    const int rows = random.between(1, 40), columns = random.between(1, trial < 32 ? 20 : 300);
    const weft::Shape shape{random.between(1, 20), rows, columns};
    std::vector<int> axes;
    weft::Shape kept = shape;
    for (int axis = 0; axis < 3; ++axis) {
      if ((trial >> axis & 1) == 0) continue;
      axes.push_back(axis);
      kept = kept.with(axis, 1);
    }
    set_case(weft::to_string(weft::dtype_of<T>), ", ", shape, " to ", kept);
    // Whole numbers have exact sums. All are negative, so that a spare lane of zero would be the largest.
    const xt::xarray<T> values = random.array<int>(shape, -50, -1);
    Doubles sum = filled(kept), largest = filled(kept, -99.0), gap = filled(shape);
    const auto place = [&, kept_planes = kept[0], kept_rows = kept[1], kept_columns = kept[2]](weft::Dim i) {
      return (i / columns / rows % kept_planes * kept_rows + i / columns % kept_rows) * kept_columns + i % kept_columns;
    };
    const weft::Dim count = shape.num_elements();
    for (weft::Dim i = 0; i < count; ++i) {
      sum.data()[place(i)] += values.data()[i];
      largest.data()[place(i)] = std::max<double>(largest.data()[place(i)], values.data()[i]);
    }
    for (weft::Dim i = 0; i < count; ++i) gap.data()[i] = largest.data()[place(i)] - values.data()[i];

    const auto x = weft::constant(values);
    const weft::Tensor<T> top = weft::reduce_max(x, axes, {.keepdims = true});
    weft::Session session({.threads = 1 + trial % 3});
    CHECK(near(session.run(weft::reduce_sum(x, axes, {.keepdims = true})), sum, 0));
    CHECK(near(session.run(top), largest, 0));
    CHECK(near(session.run(top - x), gap, 0));
  }
}

void nan_wins_in_any_lane() {
  FRESH_GRAPH;
  const auto x = weft::placeholder<float, 70>();
  const std::vector<weft::Tensor<float>> extremes{weft::reduce_max(x), weft::reduce_min(x)};
  weft::Session session;
  for (int place = 0; place < 70; ++place) {
    set_case("place ", place);
    Floats values = filled<float>({70});
    values.flat(place) = std::numeric_limits<float>::quiet_NaN();
    for (const Floats& extreme : session.run(extremes, {{x, values}})) CHECK(std::isnan(extreme()));
  }
}

template <class T> void softmax_equals_its_definition() {
  Random random;
  for (const int classes : {1, 2, 3, 4, 7, 8, 10, 16, 17, 33, 67, 1000}) {
    FRESH_GRAPH;
    const int rows = random.between(1, 150);
    set_case(8 * sizeof(T), " bits, ", rows, " x ", classes);
    const auto logits = random.array<T>({rows, classes}, -205, -195);
    const auto labels = random.array<int>({rows}, 0, classes);
    Doubles shares = filled({rows, classes}), slopes = shares, losses = filled({rows});
    for (int row = 0; row < rows; ++row) {
      const int first = row * classes, label = first + labels.flat(row);
      long double total = 0;
      for (int i = first; i < first + classes; ++i) total += std::exp(logits.flat(i) + 200.0);
      for (int i = first; i < first + classes; ++i) {
        shares.flat(i) = std::exp(logits.flat(i) + 200.0) / static_cast<double>(total);
        slopes.flat(i) = shares.flat(i) - (i == label ? 1 : 0);
      }
      losses.flat(row) = -std::log(shares.flat(label));
    }
    const auto x = weft::constant(logits);
    const weft::Tensor<T> loss = weft::nn::sparse_softmax_cross_entropy_with_logits(weft::constant(labels), x);
    const auto [slope] = weft::gradients(loss, x);
    const auto got = weft::Session({.threads = 2}).run(std::vector<weft::Tensor<T>>{weft::nn::softmax(x), loss, slope});
    CHECK(near(got[0], shares, 10 * epsilon<T>));
    CHECK(near(got[1], losses, cancelling(10 * epsilon<T>)));
    CHECK(near(got[2], slopes, cancelling(10 * epsilon<T>)));
  }
}

int main() {
  reductions_equal_a_loop<float>();
  reductions_equal_a_loop<double>();
  reductions_equal_a_loop<int>();
  nan_wins_in_any_lane();
  softmax_equals_its_definition<float>();
  softmax_equals_its_definition<double>();
  return report();
}
