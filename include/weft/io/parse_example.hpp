#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/core/bytes.hpp"
#include "weft/core/reflection.hpp"
#include "weft/io/any_array.hpp"
#include "weft/io/example.hpp"

// Serialized Examples and SequenceExamples as arrays. `parse_example_ops.hpp` has the same functions for tensors.
namespace weft {
namespace detail {

/// The types that a feature of an Example can hold.
template <class T>
concept FeatureValue = std::same_as<T, std::string> || std::same_as<T, float> || std::same_as<T, std::int64_t>;

}  // namespace detail

namespace io {

/// A feature that has the same number of values in every example.
template <detail::FeatureValue T> struct FixedLenFeature {
  using value_type = T;
  std::string key{};
  Shape shape{};
  /// What an example without the feature gets: all values, or one for all. With none, the feature is required.
  std::vector<T> default_value{};
};

/// A feature that has any number of values. A batch gives them padded to its longest, and their lengths.
template <detail::FeatureValue T> struct VarLenFeature {
  using value_type = T;
  std::string key{};
  T padding_value{};
};

/// A list of a SequenceExample that has the same number of values at every step. It gives a row for each step. A batch
/// gives the steps padded to its longest sequence, and their numbers.
template <detail::FeatureValue T> struct FixedLenSequenceFeature {
  using value_type = T;
  std::string key{};
  /// The shape of one step.
  Shape shape{};
  /// Whether a record without the list has no steps; otherwise it is an error.
  bool allow_missing = false;
  T padding_value{};
};

/// A list of a SequenceExample that has any number of values at each step. It gives a padded row for each step, and the
/// rows' lengths. A batch pads the steps of both, and also gives their numbers.
template <detail::FeatureValue T> struct VarLenSequenceFeature {
  using value_type = T;
  std::string key{};
  T padding_value{};
};

/// The keyword arguments of `decode_raw`.
struct DecodeRawOptions {
  bool little_endian = true;
  std::string name{};
};

}  // namespace io

namespace detail {

template <class F, template <class> class... Kinds>
concept FeatureOfKind = (std::same_as<F, Kinds<typename F::value_type>> || ...);

/// A `FixedLenFeature` or a `VarLenFeature`.
template <class F>
concept FeatureDescription = FeatureOfKind<F, io::FixedLenFeature, io::VarLenFeature>;

template <class F>
concept FeatureListDescription = FeatureOfKind<F, io::FixedLenSequenceFeature, io::VarLenSequenceFeature>;

/// A `FixedLenFeature`, a `VarLenFeature`, a `FixedLenSequenceFeature` or a `VarLenSequenceFeature`.
template <class F>
concept SequenceDescription = FeatureDescription<F> || FeatureListDescription<F>;

/// How many arrays of lengths follow a feature's values: one for each padded axis but the first of the result.
constexpr int count_lengths(bool is_fixed, bool is_list, bool batched) {
  return std::max(int{!is_fixed} + int{is_list} - int{!batched}, 0);
}

/// A feature of any kind, with its C++ type erased.
class FeatureParser {
 public:
  template <class T>
  explicit FeatureParser(const io::FixedLenFeature<T>& feature)
      : key_(feature.key), is_fixed_(true), shape_(feature.shape), fill_(feature.default_value), parse_(&fixed<T>) {
    if (!shape_.is_fully_defined()) fail("feature '", key_, "' needs a fully defined shape, not ", shape_);
    if (fill_.size() > 1 && fill_.size() != count_of(shape_))
      fail("feature '", key_, "' has shape ", shape_, ", but ", fill_.size(), " default values");
  }
  template <class T>
  explicit FeatureParser(const io::VarLenFeature<T>& feature)
      : key_(feature.key), is_fixed_(false), shape_{None}, fill_(feature.padding_value), parse_(&padded<T>) {}
  template <class T>
  explicit FeatureParser(const io::FixedLenSequenceFeature<T>& feature)
      : FeatureParser(io::FixedLenFeature<T>{feature.key, feature.shape, {feature.padding_value}}) {
    presence_ = feature.allow_missing ? Presence::optional_list : Presence::required_list;
  }
  template <class T>
  explicit FeatureParser(const io::VarLenSequenceFeature<T>& feature)
      : FeatureParser(io::VarLenFeature<T>{feature.key, feature.padding_value}) {
    presence_ = Presence::optional_list;
  }

  const std::string& key() const { return key_; }
  /// The default values, or the padding.
  const io::AnyArray& fill() const { return fill_; }
  DType dtype() const { return fill_.dtype(); }
  /// The shape of the values of one record.
  Shape shape() const { return is_list() ? join_shapes({None}, shape_) : shape_; }
  bool is_list() const { return presence_ != Presence::feature; }
  bool is_required_list() const { return presence_ == Presence::required_list; }
  int lengths(bool batched) const { return count_lengths(is_fixed_, is_list(), batched); }

  /// Appends an array with a row for each example. Then come the lengths of its padded axes, the innermost first.
  void parse(std::span<const io::SequenceExample> examples, std::vector<io::AnyArray>& results) const {
    if (is_list()) return parse_lists(examples, results);
    Rows rows{.examples = examples.size()};
    for (const io::SequenceExample& example : examples) {
      const auto found = example.context().features().find(key_);
      const bool is_absent = found == example.context().features().end() || found->second.index() == 0;
      rows.features.push_back(is_absent ? nullptr : &found->second);
    }
    parse_(*this, rows, results);
  }

 private:
  enum class Presence : std::uint8_t { feature, required_list, optional_list };

  /// A feature for each step of each example, or null where it is absent or the step is padding.
  struct Rows {
    std::vector<const Feature*> features{};
    std::size_t examples = 0, steps = 1;
  };

  template <class... Parts>
  [[noreturn]] void refuse(std::size_t example, std::size_t examples, const Parts&... fault) const {
    fail(is_list() ? "feature list '" : "feature '", key_, "'", examples > 1 ? concat(" of example ", example) : "",
         fault...);
  }

  /// Parses all steps as one batch, and then gives the steps an axis of their own.
  void parse_lists(std::span<const io::SequenceExample> examples, std::vector<io::AnyArray>& results) const {
    std::vector<std::int64_t> lengths;
    Rows rows{.examples = examples.size(), .steps = 0};
    for (const io::SequenceExample& example : examples) {
      if (is_required_list() && !example.contains(key_))
        refuse(lengths.size(), examples.size(), " is missing; set allow_missing to read it as empty");
      const std::size_t steps = example.contains(key_) ? example.size(key_) : 0;
      lengths.push_back(static_cast<std::int64_t>(steps));
      rows.steps = std::max(rows.steps, steps);
    }
    rows.features.resize(count_of({rows.examples, rows.steps}));
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (lengths[i] == 0) continue;
      const io::SequenceExample::FeatureList& steps = examples[i].feature_lists().at(key_);
      for (std::size_t step = 0; step < steps.size(); ++step) rows.features[i * rows.steps + step] = &steps[step];
    }
    const std::size_t first = results.size();
    parse_(*this, rows, results);
    for (io::AnyArray& array : std::span(results).subspan(first))
      array.reshape(join_shapes({rows.examples, rows.steps}, without_axis(array.shape(), 0)));
    results.emplace_back(lengths);
  }

  template <class T> std::span<const T> values_in(const Feature* feature) const {
    return feature == nullptr ? std::span<const T>() : values_of_feature<T>(*feature, key_);
  }

  template <class T> static void fixed(const FeatureParser& self, const Rows& rows, std::vector<io::AnyArray>& out) {
    const std::size_t count = count_of(self.shape_);
    const std::span<const T> defaults = self.fill_.values<T>();
    const Shape shape = join_shapes({rows.features.size()}, self.shape_);
    T* next = out.emplace_back(dtype_of<T>, shape).template values<T>().data();
    for (std::size_t row = 0; row < rows.features.size(); ++row) {
      const bool is_absent = rows.features[row] == nullptr;
      const std::span<const T> values = is_absent ? defaults : self.values_in<T>(rows.features[row]);
      if (is_absent && defaults.empty()) self.refuse(row, rows.examples, " is missing, and has no default_value");
      if (!is_absent && values.size() != count) {
        self.refuse(row / rows.steps, rows.examples, " has ", values.size(), " values",
                    self.is_list() ? concat(" at step ", row % rows.steps) : "", ", but its shape ", self.shape_,
                    " needs ", count);
      }
      next = values.size() == count ? std::copy_n(values.data(), count, next) : std::fill_n(next, count, values[0]);
    }
  }

  template <class T> static void padded(const FeatureParser& self, const Rows& rows, std::vector<io::AnyArray>& out) {
    std::vector<std::int64_t> lengths;
    for (const Feature* feature : rows.features) lengths.push_back(std::ssize(self.values_in<T>(feature)));
    const std::int64_t longest = lengths.empty() ? 0 : *std::max_element(lengths.begin(), lengths.end());
    T* next = out.emplace_back(dtype_of<T>, Shape{lengths.size(), longest}).template values<T>().data();
    for (const Feature* feature : rows.features) {
      const std::span<const T> values = self.values_in<T>(feature);
      next = std::copy(values.begin(), values.end(), next);
      next = std::fill_n(next, longest - std::ssize(values), self.fill_.values<T>()[0]);
    }
    out.emplace_back(lengths);
  }

  std::string key_;
  bool is_fixed_;
  Presence presence_ = Presence::feature;
  /// Of one example, or of one step of a list.
  Shape shape_;
  io::AnyArray fill_;
  void (*parse_)(const FeatureParser&, const Rows&, std::vector<io::AnyArray>&);
};

using FeatureParsers = std::vector<FeatureParser>;

/// Which of the four parsing functions was called.
struct RecordKind {
  void require_records(const Shape& shape) const {
    if (shape.is_compatible_with(batched ? Shape{None} : Shape{})) return;
    fail(batched ? "parse_" : "parse_single_", is_sequence ? "sequence_example" : "example",
         batched ? " needs a vector of records" : " needs one record", ", but got shape ", shape);
  }

  bool batched = false;
  bool is_sequence = false;
  WEFT_ATTRIBUTES(batched, is_sequence)
};

/// The features of a vector of records, or without a first axis those of one record.
inline std::vector<io::AnyArray> parse_features(const io::AnyArray& records, RecordKind kind,
                                                const FeatureParsers& features) {
  kind.require_records(records.shape());
  std::vector<io::SequenceExample> examples;
  for (const std::string& record : records.values<std::string>()) {
    const auto parse = [&] {
      return kind.is_sequence ? io::SequenceExample::parse(record) : io::SequenceExample(io::Example::parse(record));
    };
    examples.push_back(kind.batched ? with_place(concat("record ", examples.size(), " of the batch"), parse) : parse());
  }
  std::vector<io::AnyArray> results;
  for (const FeatureParser& feature : features) {
    const std::size_t first = results.size();
    feature.parse(examples, results);
    if (kind.batched) continue;
    if (feature.lengths(true) > 0) results.pop_back();
    for (io::AnyArray& array : std::span(results).subspan(first)) array.reshape(without_axis(array.shape(), 0));
  }
  return results;
}

/// What a feature gives, from the next one to three of the `results`, which are arrays or tensors.
template <class F, bool Batched, class Results> auto take_feature(const Results& results, std::size_t& next) {
  constexpr int lengths = count_lengths(FeatureOfKind<F, io::FixedLenFeature, io::FixedLenSequenceFeature>,
                                        FeatureListDescription<F>, Batched);
  auto values = results[next++].template as<typename F::value_type>();
  if constexpr (lengths == 0) {
    return values;
  } else {
    auto innermost = results[next++].template as<std::int64_t>();
    if constexpr (lengths == 1) {
      return std::tuple{std::move(values), std::move(innermost)};
    } else {
      return std::tuple{std::move(values), std::move(innermost), results[next++].template as<std::int64_t>()};
    }
  }
}

template <bool Batched, class... Fs, class Results> auto take_features(const Results& results) {
  std::size_t next = 0;
  using Tuple = std::tuple<decltype(take_feature<Fs, Batched>(results, next))...>;
  return Tuple{take_feature<Fs, Batched>(results, next)...};
}

inline io::AnyArray decode_raw(const io::AnyArray& strings, DType dtype, bool little_endian) {
  const std::span<const std::string> all = strings.values<std::string>();
  const std::size_t length = all.empty() ? 0 : all[0].size();
  const std::size_t size = size_of(dtype);
  if (length % size != 0) fail("decode_raw: ", length, " bytes are no whole number of ", to_string(dtype), " values");
  for (const std::string& bytes : all) {
    if (bytes.size() != length) fail("decode_raw: one string has ", length, " bytes and another ", bytes.size());
  }
  io::AnyArray numbers(dtype, join_shapes(strings.shape(), {length / size}));
  std::byte* out = numbers.bytes().data();
  for (std::size_t i = 0; i < all.size(); ++i) copy_bytes(out + i * length, all[i].data(), length);
  for (std::size_t i = 0; !little_endian && i < numbers.size(); ++i) std::reverse(out + i * size, out + (i + 1) * size);
  return numbers;
}

/// A string, or an array or vector of them.
template <class A>
concept HostStrings = HostValue<A> && String<HostElement<A>>;

}  // namespace detail

namespace io {

/// A tuple with an array for each feature of a serialized Example; one of variable length is a vector.
template <detail::FeatureDescription... Fs>
auto parse_single_example(const std::string& record, const Fs&... features) {
  return detail::take_features<false, Fs...>(detail::parse_features(record, {}, {detail::FeatureParser(features)...}));
}

/// A tuple with an array for each feature of a vector of Examples, or a tuple of values and lengths for one of variable
/// length.
template <detail::HostStrings Records, detail::FeatureDescription... Fs>
auto parse_example(const Records& records, const Fs&... features) {
  return detail::take_features<true, Fs...>(
      detail::parse_features(records, {.batched = true}, {detail::FeatureParser(features)...}));
}

/// A tuple with an array for each feature of a serialized SequenceExample. `FixedLenFeature` and `VarLenFeature` read
/// its context, and `FixedLenSequenceFeature` and `VarLenSequenceFeature` its lists.
template <detail::SequenceDescription... Fs>
auto parse_single_sequence_example(const std::string& record, const Fs&... features) {
  return detail::take_features<false, Fs...>(
      detail::parse_features(record, {.is_sequence = true}, {detail::FeatureParser(features)...}));
}

/// `parse_single_sequence_example` for a vector of records. Whatever is padded comes in a tuple with its lengths.
template <detail::HostStrings Records, detail::SequenceDescription... Fs>
auto parse_sequence_example(const Records& records, const Fs&... features) {
  return detail::take_features<true, Fs...>(
      detail::parse_features(records, {.batched = true, .is_sequence = true}, {detail::FeatureParser(features)...}));
}

/// The numbers whose memory a string holds, or each of an array of equally long strings, along a new last axis.
template <Numeric T, detail::HostStrings Bytes>
xt::xarray<T> decode_raw(const Bytes& bytes, const DecodeRawOptions& options = {}) {
  return detail::decode_raw(bytes, dtype_of<T>, options.little_endian).template as<T>();
}

}  // namespace io
}  // namespace weft

#include "weft/system/restore_macros.hpp"
