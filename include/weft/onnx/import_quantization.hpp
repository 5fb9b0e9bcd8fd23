#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/dtypes.hpp"
#include "weft/onnx/import_convolution.hpp"
#include "weft/onnx/import_reductions.hpp"
#include "weft/onnx/node.hpp"

// weft has uint8. Other narrow integers are held in int32, and saturate at the ends of their own range. These ops give
// a quantized model's results, but not its speed.
namespace weft::detail::onnx {

/// The integers that a tensor is quantized to.
struct QuantizedType {
  explicit QuantizedType(std::string_view name) : dtype(name == "uint8" ? DType::uint8 : DType::int32) {
    const bool is_signed = name == "int8" || name == "int16";
    if (!is_signed && name != "uint8" && name != "uint16") fail<UnimplementedError>("weft cannot quantize to ", name);
    const Dim values = name.ends_with("8") ? 1 << 8 : 1 << 16;
    lowest = is_signed ? -values / 2 : 0;
    highest = lowest + values - 1;
  }

  /// Rounds half to even, adds the zero point if there is one, and saturates.
  Value of(const Value& scaled, const Value& zero_point) const {
    const Value shifted = zero_point.has_value() ? round(scaled) + cast(zero_point, scaled.dtype()) : round(scaled);
    return cast(clip(shifted, lowest, highest), dtype);
  }

  DType dtype;
  Dim lowest, highest;
};

/// A vector as a tensor that broadcasts along one axis of `x`. One element stands for all.
inline Value along_axis(const Value& vector, const Value& x, Dim axis) {
  if (vector.shape().num_elements() == 1) return reshape(vector, {});
  std::vector<Dim> sizes(static_cast<std::size_t>(x.rank() - x.axis(axis)), 1);
  sizes[0] = -1;
  return reshape(vector.set_shape({None}), sizes);
}

/// A scale or zero point for each element of the first input, from one for all, for each slice or for each block.
inline Value spread_parameter(const OnnxNode& n, std::size_t input) {
  const Dim axis = n.attr<Dim>("axis", 1), block = checked_count(n.attr<Dim>("block_size", 0), "block_size", 0);
  if (!n.has(input)) return {};
  if (block == 0) return along_axis(n.statistic(input), n[0], axis);
  return gather(n.statistic(input), floordiv(range(size_along(n[0], axis)), block), axis);
}

/// Integers minus their zero point, if there is one.
inline Value centred(const Value& x, const Value& zero_point) {
  return zero_point.has_value() ? cast(x, DType::int32) - cast(zero_point, DType::int32) : cast(x, DType::int32);
}

inline Value import_quantize(const OnnxNode& n) {
  n.ignore("saturate");  // It concerns only 8-bit floats.
  const Dim code = n.attr<Dim>("output_dtype", 0), precision = n.attr<Dim>("precision", 0);
  const QuantizedType type(code != 0 ? stored_type(code).name : n.has(2) ? n.stored_type(2) : "uint8");
  const Value scale = spread_parameter(n, 1);
  const DType dtype = precision != 0               ? dtype_for(precision)
                      : is_floating(scale.dtype()) ? scale.dtype()
                                                   : DType::float64;
  return type.of(cast(n[0], dtype) / cast(scale, dtype), spread_parameter(n, 2));
}

inline Value import_dequantize(const OnnxNode& n) {
  if (is_floating(n[0].dtype())) fail<UnimplementedError>("weft dequantizes only integers");
  const Value scale = spread_parameter(n, 1);
  const Dim code = n.attr<Dim>("output_dtype", 0);
  const DType dtype = code != 0 ? dtype_for(code) : scale.dtype();
  return cast(centred(n[0], spread_parameter(n, 2)), dtype) * cast(scale, dtype);
}

inline Values import_dynamic_quantize(const OnnxNode& n) {
  const QuantizedType bytes("uint8");
  const Value lowest = minimum(reduce_min(n[0]), 0), span = maximum(reduce_max(n[0]), 0) - lowest;
  const Value scale = where(span == 0, 1, span / bytes.highest), zero_point = bytes.of(-lowest / scale, {});
  return {bytes.of(n[0] / scale, zero_point), scale, zero_point};
}

/// A parameter of a product's left side, for which a vector has an element for each row.
inline Value for_rows(const Value& parameter) {
  if (parameter.shape().num_elements() == 1) return reshape(parameter, {});
  return parameter.rank() == 1 ? expand_dims(parameter, 1) : parameter;
}

/// NumPy's product, in int32, of two inputs minus the zero points in two others.
inline Value integer_product(const OnnxNode& n, std::size_t left_zero, std::size_t right, std::size_t right_zero) {
  const Value a = centred(n[0], n.has(left_zero) ? for_rows(n[left_zero]) : Value());
  const Value b = centred(n[right], n.has(right_zero) ? n[right_zero] : Value());
  return numpy_matmul(a, b);
}

/// The same for a convolution, with the channels last. It runs in double, which holds all such sums exactly.
inline Value integer_convolution(const OnnxNode& n, std::size_t x_zero, std::size_t weights, std::size_t weights_zero) {
  const Value x = centred(n[0], n.has(x_zero) ? reshape(n[x_zero], {}) : Value());
  const Value w = centred(n[weights], n.has(weights_zero) ? along_axis(n[weights_zero], n[weights], 0) : Value());
  return cast(round(convolved(n, cast(x, DType::float64), cast(w, DType::float64))), DType::int32);
}

/// The result of a QLinear op, whose inputs are three for each side, and then the result's scale and zero point.
inline Value requantized(const OnnxNode& n, const Value& sums) {
  const Value factor = for_rows(n.statistic(1)) * n.statistic(4) / for_rows(n.statistic(6));
  return QuantizedType(n.stored_type(7)).of(cast(sums, factor.dtype()) * factor, for_rows(n[7]));
}

inline void add_quantization_ops(OnnxTable& table) {
  table["QuantizeLinear"] = [](const OnnxNode& n) -> Values { return import_quantize(n); };
  table["DequantizeLinear"] = [](const OnnxNode& n) -> Values { return import_dequantize(n); };
  table["DynamicQuantizeLinear"] = import_dynamic_quantize;
  table["MatMulInteger"] = [](const OnnxNode& n) -> Values { return integer_product(n, 2, 1, 3); };
  table["ConvInteger"] = [](const OnnxNode& n) -> Values { return channels_first(integer_convolution(n, 2, 1, 3)); };
  table["QLinearMatMul"] = [](const OnnxNode& n) -> Values { return requantized(n, integer_product(n, 2, 3, 5)); };
  table["QLinearConv"] = [](const OnnxNode& n) -> Values {
    return channels_first(requantized(n, with_bias(n, 8, integer_convolution(n, 2, 3, 5))));
  };
}

}  // namespace weft::detail::onnx
