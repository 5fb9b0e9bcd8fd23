#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/error.hpp"
#include "weft/plugin/abi.h"

namespace weft {

/// What an attribute of a custom op holds.
enum class AttributeType : std::uint8_t { boolean, integer, real, string, integers, reals };

/// The name of an attribute type, such as "integer".
constexpr std::string_view to_string(AttributeType type) {
  switch (type) {
    case AttributeType::boolean: return "boolean";
    case AttributeType::integer: return "integer";
    case AttributeType::real: return "real";
    case AttributeType::string: return "string";
    case AttributeType::integers: return "integers";
    default: return "reals";
  }
}

/// A named setting of a custom op. In a definition, the value is a default, and a type alone makes it required.
class Attribute {
 public:
  /// An attribute with no default, which each use of the op must give.
  Attribute(std::string name, AttributeType type) : name_(std::move(name)), type_(type), has_value_(false) {}
  /// A bool or an integer.
  template <std::integral Integer>
  Attribute(std::string name, Integer value)
      : name_(std::move(name)),
        type_(std::same_as<Integer, bool> ? AttributeType::boolean : AttributeType::integer),
        integers_{static_cast<std::int64_t>(value)} {}
  /// A real number.
  template <std::floating_point Real>
  Attribute(std::string name, Real value)
      : name_(std::move(name)), type_(AttributeType::real), reals_{static_cast<double>(value)} {}
  /// A string.
  Attribute(std::string name, std::string value)
      : name_(std::move(name)), type_(AttributeType::string), text_(std::move(value)) {}
  /// A list of integers.
  template <std::integral Integer>
  Attribute(std::string name, const std::vector<Integer>& values)
      : name_(std::move(name)), type_(AttributeType::integers), integers_(values.begin(), values.end()) {}
  /// A list of real numbers.
  template <std::floating_point Real>
  Attribute(std::string name, const std::vector<Real>& values)
      : name_(std::move(name)), type_(AttributeType::reals), reals_(values.begin(), values.end()) {}

  /// The attribute's name.
  const std::string& name() const { return name_; }
  /// The kind of value that it holds.
  AttributeType type() const { return type_; }
  /// Whether it has a value, and not only a type.
  bool has_value() const { return has_value_; }

  /// This attribute with another type, which must be its own or, for whole numbers, the real one.
  Attribute as(AttributeType type) const {
    using enum AttributeType;
    if (type == type_) return *this;
    const bool widens = (type_ == integer && type == real) || (type_ == integers && type == reals);
    if (!widens) {
      detail::fail("attribute '", name_, "' must be of type ", to_string(type), ", not ", to_string(type_));
    }
    Attribute converted = *this;
    converted.type_ = type;
    for (const std::int64_t value : integers_) converted.reals_.push_back(static_cast<double>(value));
    return converted;
  }

 private:
  friend WeftAttribute to_abi(const Attribute& attribute) {
    const auto with = [&](const auto& elements) {
      return WeftAttribute{attribute.name_.c_str(), static_cast<std::int32_t>(attribute.type_), attribute.has_value_,
                           elements.data(), elements.size()};
    };
    if (attribute.type_ == AttributeType::string) return with(attribute.text_);
    const bool is_real = attribute.type_ == AttributeType::real || attribute.type_ == AttributeType::reals;
    return is_real ? with(attribute.reals_) : with(attribute.integers_);
  }

  std::string name_;
  AttributeType type_;
  bool has_value_ = true;
  std::vector<std::int64_t> integers_;
  std::vector<double> reals_;
  std::string text_;
};

namespace detail {

/// An attribute's value as a `T`, which must suit its type.
template <class T> T attribute_value(const WeftAttribute& attribute) {
  const auto elements = [&]<class E>(AttributeType type, E /*zero*/) {
    const auto actual = static_cast<AttributeType>(attribute.type);
    if (actual != type)
      fail("attribute '", attribute.name, "' is of type ", to_string(actual), ", not ", to_string(type));
    return std::span(static_cast<const E*>(attribute.elements), attribute.count);
  };
  if constexpr (std::same_as<T, bool>) {
    return elements(AttributeType::boolean, std::int64_t{})[0] != 0;
  } else if constexpr (std::integral<T>) {
    const std::int64_t value = elements(AttributeType::integer, std::int64_t{})[0];
    if (!std::in_range<T>(value)) fail("attribute '", attribute.name, "' is out of range: ", value);
    return static_cast<T>(value);
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(elements(AttributeType::real, 0.0)[0]);
  } else {
    using E = typename T::value_type;
    static_assert(std::same_as<E, char> || std::same_as<E, std::int64_t> || std::same_as<E, double>,
                  "weft: a list attribute is a span or vector of std::int64_t or double");
    const auto list = elements(std::same_as<E, char>     ? AttributeType::string
                               : std::same_as<E, double> ? AttributeType::reals
                                                         : AttributeType::integers,
                               E{});
    return T(list.data(), list.data() + list.size());
  }
}

}  // namespace detail
}  // namespace weft
