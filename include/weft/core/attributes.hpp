#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "weft/core/dtype.hpp"
#include "weft/core/list.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail {

/// One attribute of an op, in a form that does not depend on the op.
struct OpAttribute {
  enum class Kind : std::uint8_t { flag, integer, real, dtype, shape, integers, reals, text };

  double real(std::size_t i = 0) const { return std::bit_cast<double>(words[i]); }
  Shape shape() const { return words[0] < 0 ? Shape::unknown() : Shape(std::span(words).subspan(1)); }

  std::string to_string() const;

  friend bool operator==(const OpAttribute&, const OpAttribute&) = default;

  std::string_view name;
  Kind kind;
  /// The numbers. A real is held as its bits, so that 0 differs from -0 and a NaN equals itself. A shape starts with
  /// its rank.
  List<std::int64_t> words;
  std::string text;
};

/// The attributes of an op, gathered from a struct that has `WEFT_ATTRIBUTES`. Those of a nested struct join the list,
/// and an empty `optional` is left out. Any other type gives its value through a function `attribute_of`.
class OpAttributes {
 public:
  using Kind = OpAttribute::Kind;

  template <class Value> void add(std::string_view name, const Value& value) {
    if constexpr (requires { Value::reflect(value, *this); }) {
      Value::reflect(value, *this);
    } else if constexpr (requires { attribute_of(value); }) {
      add(name, attribute_of(value));
    } else if constexpr (requires { value.has_value(); }) {
      if (value.has_value()) add(name, *value);
    } else if constexpr (std::convertible_to<Value, std::string_view>) {
      start(name, Kind::text, value);
    } else if constexpr (std::same_as<Value, Shape>) {
      start(name, Kind::shape);
      append(value.rank());
      for (const Dim size : value) append(size);
    } else if constexpr (requires { value.begin(); }) {
      start(name, std::floating_point<typename Value::value_type> ? Kind::reals : Kind::integers);
      for (const auto element : value) append(word_of(element));
    } else if constexpr (!std::is_empty_v<Value>) {
      start(name, std::same_as<Value, bool>    ? Kind::flag
                  : std::same_as<Value, DType> ? Kind::dtype
                  : std::floating_point<Value> ? Kind::real
                                               : Kind::integer);
      append(word_of(value));
    }
  }

  /// `names` has a name for each value, with commas between them.
  template <class... Values> void add_all(std::string_view names, const Values&... values) {
    (add(take_name(names), values), ...);
  }

  const List<OpAttribute>& list() const { return list_; }

  /// As in `axis = 1, keepdims = true`.
  std::string to_string() const;

  std::size_t hash() const;

  friend bool operator==(const OpAttributes&, const OpAttributes&) = default;

 private:
  template <class Value>
    requires std::is_arithmetic_v<Value> || std::is_enum_v<Value>
  static std::int64_t word_of(Value value) {
    if constexpr (std::floating_point<Value>) {
      return std::bit_cast<std::int64_t>(double{value});
    } else {
      return static_cast<std::int64_t>(value);
    }
  }

  void start(std::string_view name, OpAttribute::Kind kind, std::string_view characters = {});
  void append(std::int64_t word);
  static std::string_view take_name(std::string_view& names);

  List<OpAttribute> list_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/core/attributes.ipp"
#endif
