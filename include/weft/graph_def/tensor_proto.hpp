#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/bytes.hpp"
#include "weft/io/any_array.hpp"
#include "weft/io/arrays/stored_type.hpp"
#include "weft/io/encoding/wire.hpp"

// TensorFlow's messages for dtypes, shapes and tensors, which GraphDefs and event files hold.
namespace weft::detail::proto {

inline std::int64_t encode(DType dtype) { return stored_type_of(dtype).number; }

/// Half and bfloat16 widen to float. Narrow integers do not widen, since their arithmetic wraps around.
inline DType parse_dtype(std::int64_t code) {
  const StoredType* type = find_stored_type(&StoredType::number, code);
  if (type == nullptr) fail<UnimplementedError>("weft has no dtype for TensorFlow's DataType ", code);
  if (type->name == "float16" || type->name == "bfloat16") return DType::float32;
  if (!type->dtype || type->name != to_string(*type->dtype)) fail<UnimplementedError>("weft has no dtype ", type->name);
  return *type->dtype;
}

inline WireWriter encode(const Shape& shape) {
  WireWriter message;
  for (const Dim size : shape) message.add(2, WireWriter().add(1, size));
  if (!shape.has_rank()) message.add(3, true);
  return message;
}

inline Shape parse_shape(const WireMessage& message) {
  Shape shape;
  for (const WireField& field : message) {
    if (field.number == 3 && field.value<bool>()) return Shape::unknown();
    if (field.number != 2) continue;
    Dim size = 0;
    for (const WireField& part : field.message()) {
      if (part.number == 1) size = part.integer();
    }
    shape.push_back(size);
  }
  shape.num_elements();  // throws if the sizes overflow
  return shape;
}

inline WireWriter encode(const io::AnyArray& array) {
  WireWriter message;
  message.add(1, encode(array.dtype())).add(2, encode(array.shape()));
  if (array.dtype() == DType::string) {
    for (const std::string& text : array.values<std::string>()) message.add(8, text);
  } else {
    message.add(4, view_of(array.bytes()));
  }
  return message;
}

/// The elements of a tensor that lists them in a field of `Listed`. The last one repeats to fill the shape.
template <class T, class Listed>
void fill_from_list(const WireMessage& message, std::uint32_t number, io::AnyArray& to) {
  std::vector<Listed> listed;
  for (const WireField& field : message) {
    if (field.number != number) continue;
    if constexpr (String<T>) {
      listed.push_back(field.bytes());
    } else {
      field.append_to(listed);
    }
  }
  if (listed.size() > to.size())
    fail<DataLossError>("a tensor of shape ", to.shape(), " has ", listed.size(), " values");
  const std::span<T> values = to.values<T>();
  for (std::size_t i = 0; i < values.size() && !listed.empty(); ++i)
    values[i] = static_cast<T>(listed[std::min(i, listed.size() - 1)]);
}

/// As `fill_from_list`, for a 16-bit float, which is listed as its bits.
inline void fill_from_bits(const WireMessage& message, const StoredType& type, io::AnyArray& to) {
  fill_from_list<float, std::int64_t>(message, 13, to);
  const auto widen = type.name == "float16" ? &from_float16 : &from_bfloat16;
  for (float& value : to.values<float>()) value = widen(static_cast<std::uint16_t>(convert<std::int32_t>(value)));
}

/// A few bytes can stand for a huge tensor, so its size is taken from `limits.decompressed_bytes`.
inline io::AnyArray parse_tensor(const WireMessage& message, io::Limits& limits) {
  std::int64_t code = 0;
  Shape shape;
  std::string_view content, last_string;
  std::uint64_t strings = 0;
  for (const WireField& field : message) {
    if (field.number == 1) code = field.integer();
    if (field.number == 2) shape = parse_shape(field.message());
    if (field.number == 4) content = field.bytes();
    if (field.number == 8) last_string = field.bytes(), ++strings;
  }
  const DType dtype = parse_dtype(code);
  const StoredType& stored = *find_stored_type(&StoredType::number, code);
  if (!shape.is_fully_defined()) fail<DataLossError>("a tensor cannot have the partial shape ", shape);
  const std::uint64_t count = count_of(shape);
  const std::uint64_t item =
      dtype != DType::string ? size_of(dtype) : sizeof(std::string) + (strings < count ? last_string.size() : 0);
  if (!content.empty() && dtype == DType::string) fail<UnimplementedError>("weft reads no strings in tensor_content");
  if (!content.empty() && (content.size() % stored.bytes != 0 || content.size() / stored.bytes != count)) {
    fail<DataLossError>("a ", stored.name, " tensor of shape ", shape, " has ", content.size(), " bytes");
  }
  const std::uint64_t bytes = std::min(count, UINT64_MAX / item) * item;
  take_memory("a tensor", bytes, limits);
  io::AnyArray array(dtype, shape);
  if (!content.empty()) {
    stored.decode(content, array.bytes().data());
    return array;
  }
  switch (dtype) {
    case DType::float32:
      stored.bytes == 2 ? fill_from_bits(message, stored, array) : fill_from_list<float, float>(message, 5, array);
      break;
    case DType::float64: fill_from_list<double, double>(message, 6, array); break;
    case DType::int32: fill_from_list<std::int32_t, std::int64_t>(message, 7, array); break;
    case DType::uint8: fill_from_list<std::uint8_t, std::int64_t>(message, 7, array); break;
    case DType::string: fill_from_list<std::string, std::string_view>(message, 8, array); break;
    case DType::int64: fill_from_list<std::int64_t, std::int64_t>(message, 10, array); break;
    case DType::boolean: fill_from_list<bool, std::int64_t>(message, 11, array); break;
    case DType::variant: break;  // no file's dtype is read as one
  }
  return array;
}

}  // namespace weft::detail::proto
