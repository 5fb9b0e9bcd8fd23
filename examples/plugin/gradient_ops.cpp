// An op library. KeepLargest zeroes all but the largest elements of a gradient, as is done to save bandwidth.
#include <weft/plugin/export.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

namespace {

void keep_largest_shape(const weft::ShapeContext& context) {
  if (context.attribute<int>("count") < 1) throw weft::InvalidArgumentError("count must be positive");
  context.set_output_shape("sparse", context.input_shape("gradient"));
}

void keep_largest(const weft::ComputeContext& context) {
  const auto gradient = context.input<float>("gradient");
  if (!std::all_of(gradient.begin(), gradient.end(), [](float value) { return std::isfinite(value); })) {
    throw weft::InvalidArgumentError("the gradient is not finite");  // so the step changes no variable
  }
  std::vector<std::size_t> order(gradient.size());
  std::iota(order.begin(), order.end(), 0);
  const auto last = order.begin() + std::min(context.attribute<std::ptrdiff_t>("count"), std::ssize(order));
  std::nth_element(order.begin(), last, order.end(),
                   [&](std::size_t a, std::size_t b) { return std::abs(gradient[a]) > std::abs(gradient[b]); });

  const auto sparse = context.allocate_output<float>("sparse", gradient.shape);
  std::fill(sparse.begin(), sparse.end(), 0.0F);
  std::for_each(order.begin(), last, [&](std::size_t i) { sparse[i] = gradient[i]; });
}

}  // namespace

// [library]
WEFT_OP_LIBRARY({.name = "KeepLargest",
                 .inputs = {{"gradient", weft::DType::float32}},
                 .outputs = {{"sparse", weft::DType::float32}},
                 .attributes = {{"count", 1}},
                 .shape = keep_largest_shape,
                 .compute = keep_largest})
// [library]
