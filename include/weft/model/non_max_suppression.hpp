#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "weft/model/plain_op.hpp"

namespace weft::detail::untyped {

/// Takes boxes as two opposite corners, their scores for each class, the most boxes for a class, the largest overlap
/// and perhaps a score to exceed. It gives a row of image, class and box for each box that stays.
struct NonMaxSuppression {
  static constexpr auto type = "NonMaxSuppression";

  static Shapes infer(const Shapes& inputs) {
    const Shape boxes = inputs[0].merge_with({None, None, 4});
    inputs[1].merge_with({boxes[0], None, boxes[1]});
    return {Shape{None, 3}};
  }

  static void run(const Frame& frame, const Shapes& shapes) {
    const Dim classes = shapes[1][1], count = shapes[1][2], most = *frame.input<std::int64_t>(2);
    const float largest_overlap = *frame.input<float>(3);
    const float* const least_score = shapes.size() > 4 ? frame.input<float>(4) : nullptr;
    std::vector<std::int64_t> rows;
    for (Dim line = 0; count > 0 && line < shapes[1][0] * classes; ++line) {
      const float* const boxes = frame.input<float>(0) + line / classes * count * 4;
      std::vector<Dim> kept;
      for (const Dim box : best_first(frame.input<float>(1) + line * count, count, least_score)) {
        if (std::ssize(kept) >= most) break;
        const auto hides = [&](Dim other) { return overlap(boxes + 4 * box, boxes + 4 * other) > largest_overlap; };
        if (std::ranges::any_of(kept, hides)) continue;
        kept.push_back(box);
        rows.insert(rows.end(), {line / classes, line % classes, box});
      }
    }
    std::ranges::copy(rows, frame.allocate<std::int64_t>(0, {rows.size() / 3, 3}));
  }

  /// A NaN score never counts.
  static std::vector<Dim> best_first(const float* scores, Dim count, const float* least) {
    std::vector<Dim> order;
    for (Dim box = 0; box < count; ++box) {
      if (least != nullptr ? scores[box] > *least : !std::isnan(scores[box])) order.push_back(box);
    }
    std::ranges::sort(order, [scores](Dim a, Dim b) { return scores[a] != scores[b] ? scores[a] > scores[b] : a < b; });
    return order;
  }

  /// The intersection over the union.
  static float overlap(const float* a, const float* b) {
    float shared = 1, area_a = 1, area_b = 1;
    for (int axis = 0; axis < 2; ++axis) {
      const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
      const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
      shared *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0F);
      area_a *= high_a - low_a;
      area_b *= high_b - low_b;
    }
    return shared > 0 ? shared / (area_a + area_b - shared) : 0;
  }
};

}  // namespace weft::detail::untyped
