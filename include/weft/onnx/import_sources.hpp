#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/sampling.hpp"

// The ops that make a tensor: constants, ranges and random numbers.

namespace weft::detail::onnx {

template <class T> Value constant_from(const OnnxNode& n, const char* key) { return weft::constant(n.attr<T>(key)); }

inline Values import_constant(const OnnxNode& n) {
  if (n.has_attr("value_float")) return constant_from<float>(n, "value_float");
  if (n.has_attr("value_floats")) return constant_from<std::vector<float>>(n, "value_floats");
  if (n.has_attr("value_int")) return constant_from<Dim>(n, "value_int");
  if (n.has_attr("value_ints")) return constant_from<std::vector<Dim>>(n, "value_ints");
  if (n.has_attr("value_string")) return constant_from<std::string>(n, "value_string");
  if (n.has_attr("value_strings")) return constant_from<std::vector<std::string>>(n, "value_strings");
  return n.attr<Value>(n.has_attr("sparse_value") ? "sparse_value" : "value");
}

inline Values import_range(const OnnxNode& n) {
  n.ignore("stash_type");  // the dtype in which 16-bit floats count; weft has widened them
  const Value start = reshape(n[0], {}), limit = reshape(n[1], {}), delta = reshape(n[2], {});
  const auto wide = [](const Value& x) { return cast(x, DType::int64); };
  const Value count = is_floating(start.dtype()) ? wide(ceil((limit - start) / delta))
                                                 : -floordiv(wide(start) - wide(limit), wide(delta));
  const Value steps = cast(range(maximum(count, 0)), start.dtype());
  const Value offsets = known_scalar(n[2]) == 1 ? steps : steps * delta;
  return known_scalar(n[0]) == 0 ? offsets : start + offsets;
}

inline Values import_eye(const OnnxNode& n) {
  const Value x = n[0].set_shape({None, None});
  const Value is_on_diagonal = positions_along(x, 1) - positions_along(x, 0) == n.attr<Dim>("k", 0);
  return cast(is_on_diagonal, n.attr<DType>("dtype", x.dtype()));
}

/// ONNX's seeds are floats, and it leaves the generator open.
inline Seed seed_of(const OnnxNode& n) {
  return n.has_attr("seed") ? Seed(std::bit_cast<std::int32_t>(n.attr<float>("seed"))) : Seed();
}

inline Value draw_uniform(const Value& sizes, DType dtype, const UniformOptions& options) {
  return dispatch("RandomUniform", dtype, floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(random_uniform<T>(sizes.as<std::int64_t>(), options)); });
}

inline Value uniform_for(const OnnxNode& n, const Value& sizes, DType dtype) {
  return draw_uniform(sizes, n.attr<DType>("dtype", dtype),
                      {n.attr<float>("low", 0), n.attr<float>("high", 1), seed_of(n)});
}

inline Value normal_for(const OnnxNode& n, const Value& sizes, DType dtype) {
  const NormalOptions options{n.attr<float>("mean", 0), n.attr<float>("scale", 1), seed_of(n)};
  return dispatch("RandomNormal", n.attr<DType>("dtype", dtype), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(random_normal<T>(sizes.as<std::int64_t>(), options)); });
}

inline void add_source_ops(OnnxTable& table) {
  table["Constant"] = &import_constant;
  table["ConstantOfShape"] = [](const OnnxNode& n) -> Values {
    return fill(n[0], n.has_attr("value") ? reshape(n.attr<Value>("value"), {}) : scalar(DType::float32, 0));
  };
  table["Range"] = &import_range;
  table["EyeLike"] = &import_eye;

  table["RandomUniform"] = [](const OnnxNode& n) -> Values {
    return uniform_for(n, integers(n.attr<std::vector<Dim>>("shape")), DType::float32);
  };
  table["RandomNormal"] = [](const OnnxNode& n) -> Values {
    return normal_for(n, integers(n.attr<std::vector<Dim>>("shape")), DType::float32);
  };
  table["RandomUniformLike"] = [](const OnnxNode& n) -> Values { return uniform_for(n, shape_of(n[0]), n[0].dtype()); };
  table["RandomNormalLike"] = [](const OnnxNode& n) -> Values { return normal_for(n, shape_of(n[0]), n[0].dtype()); };
  table["Bernoulli"] = [](const OnnxNode& n) -> Values {
    const Value drawn = draw_uniform(shape_of(n[0]), n[0].dtype(), {.seed = seed_of(n)});
    return cast(drawn < n[0], n.attr<DType>("dtype", n[0].dtype()));
  };
  table["Multinomial"] = [](const OnnxNode& n) -> Values {
    const Categorical draw{n.attr<Dim>("sample_size", 1), noise_seeds_for(n[0].graph(), seed_of(n))};
    return cast(add_typed("Multinomial", draw, floating_dtypes, {n[0]}), n.attr<DType>("dtype", DType::int32));
  };
}

}  // namespace weft::detail::onnx
