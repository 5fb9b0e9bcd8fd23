#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph_def/tensor_proto.hpp"

namespace weft {

/// One of TensorFlow's dtypes, by its number, whether or not weft has it.
struct DataType {
  DataType() = default;
  /// The one that is weft's `dtype`.
  DataType(DType dtype) : number(detail::proto::encode(dtype)) {}
  /// The one that TensorFlow's enumeration gives this number, such as 20 for a resource.
  explicit DataType(std::int64_t code) : number(code) {}

  /// What weft reads it as; UnimplementedError if there is none.
  DType dtype() const { return detail::proto::parse_dtype(number); }
  /// Whether both are the same.
  bool operator==(const DataType&) const = default;

  std::int64_t number = 0;
};

/// An attribute that names a function of the GraphDef's library.
struct FunctionName {
  std::string name{};

  /// Whether both name the same.
  bool operator==(const FunctionName&) const = default;
};

namespace detail::proto {

/// The field of an AttrValue, or of its list, that holds a `T`.
template <class T>
inline constexpr std::uint32_t attr_field = std::same_as<T, std::string>    ? 2
                                            : std::same_as<T, bool>         ? 5
                                            : std::integral<T>              ? 3
                                            : std::floating_point<T>        ? 4
                                            : std::same_as<T, DType>        ? 6
                                            : std::same_as<T, DataType>     ? 6
                                            : std::same_as<T, FunctionName> ? 10
                                            : std::same_as<T, Shape>        ? 7
                                            : std::same_as<T, io::AnyArray> ? 8
                                                                            : 0;
template <class T> inline constexpr std::uint32_t attr_field<std::vector<T>> = attr_field<T> == 0 ? 0 : 1;

/// A list has its functions in another field than a single value has.
template <class T> inline constexpr std::uint32_t list_field = std::same_as<T, FunctionName> ? 9 : attr_field<T>;

/// A string, integer, float, `bool`, DType, DataType, Shape, `io::AnyArray` or FunctionName, or a vector of one.
template <class T>
concept AttrType = attr_field<T> != 0;

}  // namespace detail::proto

/// The value of a node's attribute. It stays encoded, so that kinds that weft does not know survive a round trip.
class AttrValue {
 public:
  AttrValue() = default;
  /// An attribute that holds a string.
  AttrValue(const char* text) : AttrValue(std::string(text)) {}
  /// From a string, number, `bool`, DType, DataType, Shape, `io::AnyArray` or FunctionName, or a vector of one.
  template <detail::proto::AttrType T> AttrValue(const T& value) {
    detail::WireWriter message;
    write(message, value);
    bytes_ = message.bytes();
  }

  /// From TensorFlow's message.
  static AttrValue parse(std::string_view bytes) {
    AttrValue value;
    value.bytes_ = bytes;
    return value;
  }
  /// TensorFlow's message.
  const std::string& serialize() const { return bytes_; }

  /// The value, which must be of this kind.
  template <detail::proto::AttrType T> T as(io::Limits limits = {}) const { return take<T>(*this, limits); }

  /// Whether both have the same encoding.
  bool operator==(const AttrValue&) const = default;

 private:
  /// As `as`, and takes the size of tensors from the limits.
  template <class T> static T take(const AttrValue& value, io::Limits& limits) {
    for (const detail::WireField& field : detail::WireMessage(value.bytes_, limits)) {
      if (field.number == detail::proto::attr_field<T>) return read<T>(field, limits);
    }
    constexpr std::array kinds{"",        "a list",  "a string", "an int", "a float",   "a bool",
                               "a dtype", "a shape", "a tensor", "",       "a function"};
    detail::fail("the value is not ", kinds[detail::proto::attr_field<T>]);
  }
  friend class ImportedNode;

  template <class T>
  static void write(detail::WireWriter& message, const T& value, std::uint32_t number = detail::proto::attr_field<T>) {
    if constexpr (detail::proto::attr_field<T> == 1) {
      using Element = typename T::value_type;
      detail::WireWriter list;
      for (const auto& element : value) write<Element>(list, element, detail::proto::list_field<Element>);
      message.add(number, list);
    } else if constexpr (std::floating_point<T>) {
      message.add(number, static_cast<float>(value));
    } else if constexpr (std::same_as<T, DataType>) {
      message.add(number, value.number);
    } else if constexpr (std::same_as<T, FunctionName>) {
      message.add(number, detail::WireWriter().add(1, value.name));
    } else if constexpr (detail::proto::attr_field<T> < 6) {
      message.add(number, value);
    } else {
      message.add(number, detail::proto::encode(value));
    }
  }

  template <class T> static T read(const detail::WireField& field, io::Limits& limits) {
    constexpr std::uint32_t number = detail::proto::attr_field<T>;
    if constexpr (number == 1) {
      T list;
      for (const detail::WireField& part : field.message()) read_into(list, part, limits);
      return list;
    } else if constexpr (number == 2) {
      return T(field.bytes());
    } else if constexpr (number == 7) {
      return detail::proto::parse_shape(field.message());
    } else if constexpr (number == 8) {
      return detail::proto::parse_tensor(field.message(), limits);
    } else if constexpr (number == 10) {
      FunctionName function;
      for (const detail::WireField& part : field.message()) {
        if (part.number == 1) function.name = part.bytes();
      }
      return function;
    } else {
      return from_number<T>(field.value<Encoded<T>>());
    }
  }

  template <class T> static void read_into(std::vector<T>& list, const detail::WireField& field, io::Limits& limits) {
    if (field.number != detail::proto::list_field<T>) detail::fail("the value is a list of another kind");
    if constexpr (std::is_class_v<T> && !std::same_as<T, DataType>) {
      detail::take_memory("a list", 3 * sizeof(T), limits);  // with its room to grow
      list.push_back(read<T>(field, limits));
    } else {
      std::vector<Encoded<T>> numbers;
      field.append_to(numbers);
      for (const auto number : numbers) list.push_back(from_number<T>(number));
    }
  }

  template <class T> using Encoded = std::conditional_t<std::floating_point<T>, float, std::int64_t>;

  template <class T> static T from_number(Encoded<T> number) {
    if constexpr (std::same_as<T, DType>) {
      return detail::proto::parse_dtype(number);
    } else {
      if constexpr (detail::proto::attr_field<T> == 3) {
        if (!std::in_range<T>(number)) detail::fail("the value ", number, " is out of range");
      }
      return static_cast<T>(number);
    }
  }

  std::string bytes_;
};

}  // namespace weft
