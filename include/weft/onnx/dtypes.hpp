#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "weft/io/arrays/stored_type.hpp"

// ONNX's numbers for element types.
namespace weft::detail::onnx {

inline constexpr auto type_names = std::to_array<std::string_view>(
    {"undefined", "float32",    "uint8",       "int8",          "uint16",          "int16",       "int32",
     "int64",     "string",     "bool",        "float16",       "float64",         "uint32",      "uint64",
     "complex64", "complex128", "bfloat16",    "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",
     "uint4",     "int4",       "float4_e2m1", "float8_e8m0",   "uint2",           "int2"});

inline std::int64_t code_of(DType dtype) {
  return std::find(type_names.begin(), type_names.end(), to_string(dtype)) - type_names.begin();
}

/// The type of a stored tensor, which weft must be able to hold without loss.
inline const StoredType& stored_type(std::int64_t code) {
  if (code <= 0 || code >= std::ssize(type_names)) fail<UnimplementedError>("weft has no dtype for ONNX's type ", code);
  const std::string_view name = type_names[static_cast<std::size_t>(code)];
  const StoredType* type = find_stored_type(&StoredType::name, name);
  if (type == nullptr || !type->dtype) fail<UnimplementedError>("weft has no dtype ", name);
  return *type;
}

/// The dtype to compute a type in. A wider float only adds digits, while a wider integer would not wrap where it
/// should.
inline DType dtype_for(std::int64_t code) {
  const StoredType& type = stored_type(code);
  const DType dtype = type.dtype.value_or(DType::variant);
  if (type.name != to_string(dtype) && !type.name.ends_with("float16"))
    fail<UnimplementedError>("weft has no dtype ", type.name);
  return dtype;
}

}  // namespace weft::detail::onnx
