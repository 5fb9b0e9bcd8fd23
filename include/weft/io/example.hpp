#pragma once

#include "weft/system/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "weft/io/encoding/feature.hpp"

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
  const std::vector<std::string>& bytes(std::string_view name) const { return get<std::string>(name); }
  /// A feature's floats.
  const std::vector<float>& floats(std::string_view name) const { return get<float>(name); }
  /// A feature's integers.
  const std::vector<std::int64_t>& int64s(std::string_view name) const { return get<std::int64_t>(name); }

  /// Whether there is a feature of this name.
  bool contains(std::string_view name) const { return features_.contains(name); }
  /// All features, by name.
  const Features& features() const { return features_; }

  /// The bytes of the protocol buffer, with the features in order of their names.
  std::string serialize() const {
    if (features_.empty()) return "";
    return detail::WireWriter().add(1, detail::written_map(features_, &detail::written_feature)).bytes();
  }

  /// The example that a record holds, or DataLossError.
  static Example parse(std::string_view record, const Limits& limits = {}) {
    Example example;
    detail::with_place("cannot parse an Example", [&] {
      detail::check_limit("its size", record.size(), limits.record_bytes, "record_bytes");
      for (const detail::WireField& features : detail::WireMessage(record, limits)) {
        if (features.number == 1) example.read(features.message());
      }
    });
    return example;
  }

  /// Whether both have the same features with the same values.
  bool operator==(const Example&) const = default;

 private:
  friend class SequenceExample;

  Example& set(const std::string& name, Feature feature) {
    features_[name] = std::move(feature);
    return *this;
  }

  template <class T> const std::vector<T>& get(std::string_view name) const {
    return detail::values_of_feature<T>(detail::find_named(features_, name, "feature"), name);
  }

  /// Adds the entries of a `Features` message.
  void read(const detail::WireMessage& features) { detail::read_map(features, features_, &detail::read_feature); }

  Features features_;
};

/// TensorFlow's `tf.train.SequenceExample`: the features of a whole sequence, and lists with a feature for each step.
class SequenceExample {
 public:
  /// A feature for each step.
  using FeatureList = std::vector<Example::Feature>;
  using FeatureLists = std::map<std::string, FeatureList, std::less<>>;

  /// A sequence without features.
  SequenceExample() = default;
  /// A sequence with this context and no lists.
  explicit SequenceExample(Example context) : context_(std::move(context)) {}

  /// The features of the whole sequence.
  const Example& context() const { return context_; }
  /// The features of the whole sequence, for writing.
  Example& context() { return context_; }

  /// Sets a list to some byte strings for each step.
  SequenceExample& set_bytes(const std::string& name, std::vector<std::vector<std::string>> steps) {
    return set(name, std::move(steps));
  }
  /// Sets a list to some floats for each step.
  SequenceExample& set_floats(const std::string& name, std::vector<std::vector<float>> steps) {
    return set(name, std::move(steps));
  }
  /// Sets a list to some integers for each step.
  SequenceExample& set_int64s(const std::string& name, std::vector<std::vector<std::int64_t>> steps) {
    return set(name, std::move(steps));
  }

  /// The number of steps of a list.
  std::size_t size(std::string_view name) const { return list(name).size(); }
  /// A list's byte strings at one step.
  const std::vector<std::string>& bytes(std::string_view name, std::size_t step) const {
    return get<std::string>(name, step);
  }
  /// A list's floats at one step.
  const std::vector<float>& floats(std::string_view name, std::size_t step) const { return get<float>(name, step); }
  /// A list's integers at one step.
  const std::vector<std::int64_t>& int64s(std::string_view name, std::size_t step) const {
    return get<std::int64_t>(name, step);
  }

  /// Whether there is a list of this name.
  bool contains(std::string_view name) const { return lists_.contains(name); }
  /// All lists, by name.
  const FeatureLists& feature_lists() const { return lists_; }

  /// The bytes of the protocol buffer, with the features and the lists in order of their names.
  std::string serialize() const {
    // The context has the same field number as an Example's features.
    if (lists_.empty()) return context_.serialize();
    return context_.serialize() + detail::WireWriter().add(2, detail::written_map(lists_, &written_list)).bytes();
  }

  /// The sequence that a record holds, or DataLossError.
  static SequenceExample parse(std::string_view record, const Limits& limits = {}) {
    SequenceExample sequence;
    detail::with_place("cannot parse a SequenceExample", [&] {
      detail::check_limit("its size", record.size(), limits.record_bytes, "record_bytes");
      for (const detail::WireField& part : detail::WireMessage(record, limits)) {
        if (part.number == 1) sequence.context_.read(part.message());
        if (part.number == 2) detail::read_map(part.message(), sequence.lists_, &read_list);
      }
    });
    return sequence;
  }

  /// Whether both have the same context and the same lists.
  bool operator==(const SequenceExample&) const = default;

 private:
  template <class T> SequenceExample& set(const std::string& name, std::vector<std::vector<T>> steps) {
    lists_[name].assign(std::make_move_iterator(steps.begin()), std::make_move_iterator(steps.end()));
    return *this;
  }

  const FeatureList& list(std::string_view name) const { return detail::find_named(lists_, name, "feature list"); }

  template <class T> const std::vector<T>& get(std::string_view name, std::size_t step) const {
    const FeatureList& steps = list(name);
    if (step >= steps.size()) detail::fail("feature list '", name, "' has ", steps.size(), " steps, so no step ", step);
    return detail::values_of_feature<T>(steps[step], name);
  }

  static detail::WireWriter written_list(const FeatureList& steps) {
    detail::WireWriter message;
    for (const Example::Feature& step : steps) message.add(1, detail::written_feature(step));
    return message;
  }

  static void read_list(const detail::WireMessage& message, FeatureList& steps) {
    for (const detail::WireField& step : message) {
      if (step.number == 1) detail::read_feature(step.message(), steps.emplace_back());
    }
  }

  Example context_;
  FeatureLists lists_;
};

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
