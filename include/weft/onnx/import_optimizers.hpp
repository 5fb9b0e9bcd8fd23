#pragma once

#include <cstddef>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"

// The optimizers of ONNX's training domain, which give new values and assign nothing.
namespace weft::detail::onnx {

/// One tensor's part in an optimizer's step. The gradient includes the node's weight decay.
struct OptimizerStep {
  Value rate, count, x, gradient;
  std::vector<Value> slots;
};

/// The inputs are the rate, the count of steps, and then all tensors, all gradients and all of each slot. `update`
/// gives one tensor's next value and slots.
template <class Update> Values optimized(const OnnxNode& n, std::size_t slots, const Update& update) {
  const std::size_t inputs = n.inputs().size();
  if (inputs < 4 + slots || (inputs - 2) % (2 + slots) != 0)
    fail("each tensor needs a gradient and ", slots, " more, but there are ", inputs, " inputs");
  const std::size_t tensors = (inputs - 2) / (2 + slots);
  std::vector<Value> results(tensors * (1 + slots));
  for (std::size_t i = 0; i < tensors; ++i) {
    const Value x = n[2 + i], gradient = n.attr<float>("norm_coefficient", 0) * x + n[2 + tensors + i];
    OptimizerStep step{cast(n[0], x.dtype()), cast(n[1], x.dtype()), x, gradient, {}};
    for (std::size_t slot = 0; slot < slots; ++slot) step.slots.push_back(n[2 + (2 + slot) * tensors + i]);
    const std::vector<Value> next = update(step);
    for (std::size_t k = 0; k <= slots; ++k) results[k * tensors + i] = next[k];
  }
  return results;
}

inline void add_optimizer_ops(OnnxTable& table) {
  table["ai.onnx.preview.training.Momentum"] = [](const OnnxNode& n) -> Values {
    const double alpha = n.attr<float>("alpha"), beta = n.attr<float>("beta");
    const bool looks_ahead = choice(n, "mode", {"standard", "nesterov"}) == "nesterov";
    return optimized(n, 1, [&](const OptimizerStep& step) {
      const Value velocity = alpha * step.slots[0] + where(step.count > 0, beta * step.gradient, step.gradient);
      return std::vector{step.x - step.rate * (looks_ahead ? step.gradient + alpha * velocity : velocity), velocity};
    });
  };
  table["ai.onnx.preview.training.Adagrad"] = [](const OnnxNode& n) -> Values {
    const double decay = n.attr<float>("decay_factor", 0), epsilon = n.attr<float>("epsilon", 1e-6F);
    return optimized(n, 1, [&](const OptimizerStep& step) {
      const Value squares = step.slots[0] + square(step.gradient), rate = step.rate / (1 + step.count * decay);
      return std::vector{step.x - rate * step.gradient / (sqrt(squares) + epsilon), squares};
    });
  };
  table["ai.onnx.preview.training.Adam"] = [](const OnnxNode& n) -> Values {
    const double alpha = n.attr<float>("alpha", 0.9F), beta = n.attr<float>("beta", 0.999F);
    const double epsilon = n.attr<float>("epsilon", 1e-6F), decay = n.attr<float>("norm_coefficient_post", 0);
    return optimized(n, 2, [&](const OptimizerStep& step) {
      const Value mean = alpha * step.slots[0] + (1 - alpha) * step.gradient;
      const Value squares = beta * step.slots[1] + (1 - beta) * square(step.gradient);
      const Value correction = where(step.count > 0, sqrt(1 - pow(beta, step.count)) / (1 - pow(alpha, step.count)), 1);
      const Value moved = step.x - step.rate * correction * mean / (sqrt(squares) + epsilon);
      return std::vector{(1 - decay) * moved, mean, squares};
    });
  };
}

}  // namespace weft::detail::onnx
