#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/io/encoding/wire.hpp"

// The messages that an Example and a SequenceExample are made of: features, and maps from names to messages.
namespace weft::detail {

/// The index of an alternative is also the number of its field.
using Feature = std::variant<std::monostate, std::vector<std::string>, std::vector<float>, std::vector<std::int64_t>>;

/// A feature that has no kind reads as an empty list of any.
template <class T> const std::vector<T>& values_of_feature(const Feature& feature, std::string_view name) {
  static constexpr std::array<std::string_view, 4> kinds = {"nothing", "bytes", "floats", "int64s"};
  static const Feature none = std::vector<T>();
  const auto* values = std::get_if<std::vector<T>>(feature.index() == 0 ? &none : &feature);
  if (values == nullptr) fail("feature '", name, "' holds ", kinds[feature.index()], ", not ", kinds[none.index()]);
  return *values;
}

inline WireWriter written_feature(const Feature& feature) {
  WireWriter list;
  if (feature.index() == 0) return list;
  if (const auto* strings = std::get_if<1>(&feature)) {
    for (const std::string& value : *strings) list.add(1, value);
  }
  if (const auto* values = std::get_if<2>(&feature)) list.add_packed(1, *values);
  if (const auto* values = std::get_if<3>(&feature)) list.add_packed(1, *values);
  return WireWriter().add(static_cast<std::uint32_t>(feature.index()), list);
}

template <class T> void read_feature_values(const WireMessage& list, Feature& feature) {
  if (!std::holds_alternative<std::vector<T>>(feature)) feature.emplace<std::vector<T>>();
  auto& values = std::get<std::vector<T>>(feature);
  for (const WireField& field : list) {
    if (field.number != 1) continue;
    if constexpr (std::same_as<T, std::string>) {
      values.emplace_back(field.bytes());
    } else {
      field.append_to(values);
    }
  }
}

inline void read_feature(const WireMessage& message, Feature& feature) {
  for (const WireField& list : message) {
    if (list.number == 1) read_feature_values<std::string>(list.message(), feature);
    if (list.number == 2) read_feature_values<float>(list.message(), feature);
    if (list.number == 3) read_feature_values<std::int64_t>(list.message(), feature);
  }
}

/// A message whose one field is this map.
template <class Map, class Value> WireWriter written_map(const Map& map, WireWriter (*write)(const Value&)) {
  WireWriter entries;
  for (const auto& [name, value] : map) entries.add(1, WireWriter().add(1, name).add(2, write(value)));
  return entries;
}

/// Reads such a message. Of two entries with one name, the later wins.
template <class Map, class Value>
void read_map(const WireMessage& entries, Map& map, void (*read)(const WireMessage&, Value&)) {
  for (const WireField& entry : entries) {
    if (entry.number != 1) continue;
    std::string name;
    Value value;
    for (const WireField& field : entry.message()) {
      if (field.number == 1) name = field.bytes();
      if (field.number == 2) read(field.message(), value);
    }
    map[name] = std::move(value);
  }
}

/// The value of a name in such a map, or an error that lists the names.
template <class Map>
const typename Map::mapped_type& find_named(const Map& map, std::string_view name, const char* what) {
  if (const auto found = map.find(name); found != map.end()) return found->second;
  std::vector<std::string_view> names;
  for (const auto& entry : map) names.push_back(entry.first);
  fail<NotFoundError>("the example has no ", what, " '", name, "', only [", comma_separated(names), "]");
}

}  // namespace weft::detail
