#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/core/bytes.hpp"
#include "weft/io/any_array.hpp"
#include "weft/io/encoding/bytes.hpp"

// The element types of all file formats. One that weft lacks is read as a wider one, without loss.
namespace weft::detail {

inline float from_float16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const std::uint32_t fraction = bits & 0x3FFU;
  const std::uint32_t wide_exponent = exponent == 0x1F ? 0xFF : exponent + 112;
  const float magnitude = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                        : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return bits >= 0x8000 ? -magnitude : magnitude;
}

inline float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

inline float from_float8_e5m2(std::uint8_t bits) { return from_float16(static_cast<std::uint16_t>(bits << 8)); }

/// This one has no infinity, and its largest pattern is NaN.
inline float from_float8_e4m3(std::uint8_t bits) {
  const int magnitude = (bits & 0x7F) == 0x7F ? 0x7E00 : (bits & 0x7F) << 7;
  return from_float16(static_cast<std::uint16_t>((bits & 0x80) << 8 | magnitude)) * 256;
}

template <class From, class To, To (*Convert)(From) = &convert<To, From>>
void widen(std::string_view bytes, std::byte* out) {
  auto* value = reinterpret_cast<To*>(out);
  for (ByteReader reader(bytes); !reader.empty();) *value++ = Convert(reader.fixed<From>());
}

struct StoredType {
  /// Turns whole elements of a file, in little-endian order, into elements of `dtype`.
  void decode(std::string_view stored, std::byte* out) const {
    widener != nullptr ? widener(stored, out) : copy_bytes(out, stored.data(), stored.size());
  }

  /// TensorFlow's name and number.
  std::string_view name;
  std::int64_t number;
  /// Empty where a format lacks the type, or has no one name for it.
  std::string_view safetensors_name, numpy_name;
  std::size_t bytes;
  /// What weft reads it as, if anything, and how, unless the bytes are the same.
  std::optional<DType> dtype{};
  void (*widener)(std::string_view, std::byte*) = nullptr;
};

inline constexpr auto stored_types = std::to_array<StoredType>({
    {"float32", 1, "F32", "f4", 4, DType::float32},
    {"float64", 2, "F64", "f8", 8, DType::float64},
    {"int32", 3, "I32", "i4", 4, DType::int32},
    {"uint8", 4, "U8", "u1", 1, DType::uint8},
    {"int16", 5, "I16", "i2", 2, DType::int32, &widen<std::int16_t, std::int32_t>},
    {"int8", 6, "I8", "i1", 1, DType::int32, &widen<std::int8_t, std::int32_t>},
    {"string", 7, "", "", 1, DType::string},
    {"complex64", 8, "C64", "", 8},
    {"int64", 9, "I64", "i8", 8, DType::int64},
    {"bool", 10, "BOOL", "b1", 1, DType::boolean, &widen<std::uint8_t, bool>},
    {"bfloat16", 14, "BF16", "", 2, DType::float32, &widen<std::uint16_t, float, &from_bfloat16>},
    {"uint16", 17, "U16", "u2", 2, DType::int32, &widen<std::uint16_t, std::int32_t>},
    {"complex128", 18, "", "", 16},
    {"float16", 19, "F16", "f2", 2, DType::float32, &widen<std::uint16_t, float, &from_float16>},
    {"variant", 21, "", "", 1},
    {"uint32", 22, "U32", "u4", 4, DType::int64, &widen<std::uint32_t, std::int64_t>},
    {"uint64", 23, "U64", "u8", 8},
    {"float8_e5m2", 24, "F8_E5M2", "", 1, DType::float32, &widen<std::uint8_t, float, &from_float8_e5m2>},
    {"float8_e4m3fn", 25, "F8_E4M3", "", 1, DType::float32, &widen<std::uint8_t, float, &from_float8_e4m3>},
});

/// The type whose `member` is `value`, or null.
template <class T> const StoredType* find_stored_type(T StoredType::* member, const T& value) {
  const auto* found = std::find_if(stored_types.data(), stored_types.data() + stored_types.size(),
                                   [&](const StoredType& type) { return type.*member == value; });
  return found == stored_types.data() + stored_types.size() ? nullptr : found;
}

/// The type of a name such as "f4", or null.
inline const StoredType* numpy_type(std::string_view name) {
  return name.empty() ? nullptr : find_stored_type(&StoredType::numpy_name, name);
}

inline const StoredType& stored_type_of(DType dtype) { return *find_stored_type(&StoredType::name, to_string(dtype)); }

}  // namespace weft::detail
