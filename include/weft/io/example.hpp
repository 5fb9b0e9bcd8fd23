#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/io/encoding/wire.hpp"

namespace weft::io {

/// TensorFlow's `tf.train.Example`: lists of byte strings, floats or integers, by name.
class Example {
 public:
  /// A feature's values. The first alternative is a feature that has no kind, and reads as an empty list of any.
  using Feature = std::variant<std::monostate, std::vector<std::string>, std::vector<float>, std::vector<std::int64_t>>;
  using Features = std::map<std::string, Feature, std::less<>>;

  /// Sets a feature to byte strings.
  Example& set_bytes(const std::string& name, std::vector<std::string> values) { return set(name, std::move(values)); }
  /// Sets a feature to floats.
  Example& set_floats(const std::string& name, std::vector<float> values) { return set(name, std::move(values)); }
  /// Sets a feature to integers.
  Example& set_int64s(const std::string& name, std::vector<std::int64_t> values) {
    return set(name, std::move(values));
  }

  /// A feature's byte strings.
  const std::vector<std::string>& bytes(std::string_view name) const { return get<1>(name); }
  /// A feature's floats.
  const std::vector<float>& floats(std::string_view name) const { return get<2>(name); }
  /// A feature's integers.
  const std::vector<std::int64_t>& int64s(std::string_view name) const { return get<3>(name); }

  /// Whether there is a feature of this name.
  bool contains(std::string_view name) const { return features_.contains(name); }
  /// All features, by name.
  const Features& features() const { return features_; }

  /// The bytes of the protocol buffer, with the features in order of their names.
  std::string serialize() const {
    detail::WireWriter entries;
    for (const auto& [name, feature] : features_) {
      entries.add(1, detail::WireWriter().add(1, name).add(2, written(feature)));
    }
    return features_.empty() ? "" : detail::WireWriter().add(1, entries).bytes();
  }

  /// The example that a record holds, or DataLossError.
  static Example parse(std::string_view record, const Limits& limits = {}) {
    Example example;
    detail::with_place("cannot parse an Example", [&] {
      detail::check_limit("its size", record.size(), limits.record_bytes, "record_bytes");
      for (const detail::WireField& features : detail::WireMessage(record, limits)) {
        if (features.number != 1) continue;
        for (const detail::WireField& entry : features.message()) {
          if (entry.number == 1) example.read_entry(entry.message());
        }
      }
    });
    return example;
  }

  /// Whether both have the same features with the same values.
  bool operator==(const Example&) const = default;

 private:
  // The index of a kind in `Feature` is also the number of its field.
  static constexpr std::array<std::string_view, 4> kinds = {"nothing", "bytes", "floats", "int64s"};

  Example& set(const std::string& name, Feature feature) {
    features_[name] = std::move(feature);
    return *this;
  }

  template <std::size_t Kind> const std::variant_alternative_t<Kind, Feature>& get(std::string_view name) const {
    static const std::variant_alternative_t<Kind, Feature> none;
    const auto found = features_.find(name);
    if (found == features_.end()) {
      std::vector<std::string_view> names;
      for (const auto& entry : features_) names.push_back(entry.first);
      detail::fail<NotFoundError>("the example has no feature '", name, "', only [", detail::comma_separated(names),
                                  "]");
    }
    const std::size_t kind = found->second.index();
    if (kind != 0 && kind != Kind) detail::fail("feature '", name, "' holds ", kinds[kind], ", not ", kinds[Kind]);
    return kind == 0 ? none : std::get<Kind>(found->second);
  }

  static detail::WireWriter written(const Feature& feature) {
    detail::WireWriter list;
    if (feature.index() == 0) return list;
    if (const auto* strings = std::get_if<1>(&feature)) {
      for (const std::string& value : *strings) list.add(1, value);
    }
    if (const auto* values = std::get_if<2>(&feature)) list.add_packed(1, *values);
    if (const auto* values = std::get_if<3>(&feature)) list.add_packed(1, *values);
    return detail::WireWriter().add(static_cast<std::uint32_t>(feature.index()), list);
  }

  void read_entry(const detail::WireMessage& entry) {
    std::string name;
    Feature feature;
    for (const detail::WireField& field : entry) {
      if (field.number == 1) name = field.bytes();
      if (field.number != 2) continue;
      for (const detail::WireField& list : field.message()) {
        if (list.number == 1) read_list<1>(list.message(), feature);
        if (list.number == 2) read_list<2>(list.message(), feature);
        if (list.number == 3) read_list<3>(list.message(), feature);
      }
    }
    set(name, std::move(feature));
  }

  template <std::size_t Kind> static void read_list(const detail::WireMessage& list, Feature& feature) {
    auto& values = feature.index() == Kind ? std::get<Kind>(feature) : feature.emplace<Kind>();
    for (const detail::WireField& field : list) {
      if (field.number != 1) continue;
      if constexpr (Kind == 1) {
        values.emplace_back(field.bytes());
      } else {
        field.append_to(values);
      }
    }
  }

  Features features_;
};

}  // namespace weft::io
