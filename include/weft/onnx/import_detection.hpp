#pragma once

#include <cstddef>
#include <vector>

#include "weft/model/non_max_suppression.hpp"
#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

inline void add_detection_ops(OnnxTable& table) {
  table["NonMaxSuppression"] = [](const OnnxNode& n) -> Values {
    const auto is_given = [&](std::size_t i) { return n.has(i) && n[i].shape().num_elements() != 0; };
    const auto setting = [&](std::size_t i, DType dtype) {
      return is_given(i) ? cast(reshape(n.statistic(i), {}), dtype) : scalar(dtype, 0);
    };
    Value boxes = cast(n[0], DType::float32);
    if (n.attr<bool>("center_point_box", false)) {
      const std::vector<Value> halves = split(boxes, 2, -1);
      boxes = concat({halves[0] - halves[1] / 2, halves[0] + halves[1] / 2}, -1);
    }
    std::vector inputs{boxes, cast(n[1], DType::float32), setting(2, DType::int64), setting(3, DType::float32)};
    if (is_given(4)) inputs.push_back(setting(4, DType::float32));
    return add_plain(NonMaxSuppression{}, {DType::int64}, inputs);
  };
}

}  // namespace weft::detail::onnx
