#pragma once

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/import_elementwise.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

inline Value scaled_elu(const Value& x, float alpha) { return alpha == 1 ? elu(x) : where(x < 0, alpha * elu(x), x); }

inline Value swish(const Value& x, float alpha) { return alpha == 1 ? silu(x) : x * sigmoid(alpha * x); }

inline Value swish_of(const OnnxNode& n) { return swish(n[0], n.attr<float>("alpha", 1)); }

inline Value gelu_of(const OnnxNode& n) { return gelu(n[0], choice_of(n, "approximate", {"none", "tanh"}) == 1); }

/// Before opset 13, softmax and its kin work on all axes from `axis` on together.
inline Value along_classes(const OnnxNode& n, Value (*function)(const Value&, Dim)) {
  const Value x = n[0];
  const Dim axis = n.attr<Dim>("axis", n.opset() < 13 ? 1 : -1);
  if (n.opset() >= 13 || is_last_axis(axis, x.shape())) return function(x, axis);
  return reshape_like(function(flatten_at(x, x.axis(axis)), -1), x);
}

inline Value hardmax(const Value& x, Dim axis) {
  return one_hot(argmax(x, axis), size_along(x, axis), scalar_like(x, 1), scalar_like(x, 0), axis);
}

inline void add_activation_ops(OnnxTable& table) {
  add_unary(table, "Relu", &untyped::relu);
  add_unary(table, "Sigmoid", &untyped::sigmoid);
  add_unary(table, "Softplus", &untyped::softplus);
  table["Softsign"] = [](const OnnxNode& n) -> Values { return n[0] / (1 + abs(n[0])); };
  table["Mish"] = [](const OnnxNode& n) -> Values { return n[0] * tanh(softplus(n[0])); };
  table["Swish"] = [](const OnnxNode& n) -> Values { return swish_of(n); };
  table["SwiGLU"] = [](const OnnxNode& n) -> Values { return swish_of(n) * n[1]; };
  table["Gelu"] = [](const OnnxNode& n) -> Values { return gelu_of(n); };
  table["GeGLU"] = [](const OnnxNode& n) -> Values { return gelu_of(n) * n[1]; };
  table["LeakyRelu"] = [](const OnnxNode& n) -> Values { return leaky_relu(n[0], n.attr<float>("alpha", 0.01F)); };
  table["PRelu"] = [](const OnnxNode& n) -> Values {
    return is_floating(n[0].dtype()) ? leaky_relu(n[0], n[1]) : where(n[0] < 0, n[0] * n[1], n[0]);
  };
  table["Elu"] = [](const OnnxNode& n) -> Values { return scaled_elu(n[0], n.attr<float>("alpha", 1)); };
  table["Selu"] = [](const OnnxNode& n) -> Values {
    constexpr auto usual_alpha = static_cast<float>(Selu::depth / Selu::scale),
                   usual_gamma = static_cast<float>(Selu::scale);
    const float alpha = n.attr<float>("alpha", usual_alpha), gamma = n.attr<float>("gamma", usual_gamma);
    return alpha == usual_alpha && gamma == usual_gamma ? selu(n[0]) : gamma * scaled_elu(n[0], alpha);
  };
  table["Celu"] = [](const OnnxNode& n) -> Values {
    const float alpha = n.attr<float>("alpha", 1);
    return where(n[0] < 0, alpha * expm1(n[0] / alpha), n[0]);
  };
  table["HardSigmoid"] = [](const OnnxNode& n) -> Values {
    return clip(n[0] * n.attr<float>("alpha", 0.2F) + n.attr<float>("beta", 0.5F), 0, 1);
  };
  table["HardSwish"] = [](const OnnxNode& n) -> Values { return n[0] * clip(n[0] * (1.0 / 6) + 0.5, 0, 1); };
  table["ThresholdedRelu"] = [](const OnnxNode& n) -> Values {
    return where(n[0] <= n.attr<float>("alpha", 1), 0, n[0]);
  };
  table["Shrink"] = [](const OnnxNode& n) -> Values {
    const float bias = n.attr<float>("bias", 0), threshold = n.attr<float>("lambd", 0.5F);
    const Value x = is_floating(n[0].dtype()) ? n[0] : cast(n[0], DType::float64);
    return cast(where(x < -threshold, x + bias, where(x <= threshold, 0, x - bias)), n[0].dtype());
  };

  table["Softmax"] = [](const OnnxNode& n) -> Values { return along_classes(n, &untyped::softmax); };
  table["LogSoftmax"] = [](const OnnxNode& n) -> Values { return along_classes(n, &untyped::log_softmax); };
  table["Hardmax"] = [](const OnnxNode& n) -> Values { return along_classes(n, &hardmax); };
}

}  // namespace weft::detail::onnx
