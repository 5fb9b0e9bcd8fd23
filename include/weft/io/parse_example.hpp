#pragma once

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

#include "weft/core/buffer.hpp"
#include "weft/io/any_array.hpp"
#include "weft/io/example.hpp"

// Serialized Examples as arrays. `parse_example_ops.hpp` has the same functions for tensors.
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

/// The keyword arguments of `decode_raw`.
struct DecodeRawOptions {
  bool little_endian = true;
  std::string name{};
};

}  // namespace io

namespace detail {

template <class F> inline constexpr bool is_fixed_len = std::same_as<F, io::FixedLenFeature<typename F::value_type>>;

template <class F>
concept FeatureDescription = is_fixed_len<F> || std::same_as<F, io::VarLenFeature<typename F::value_type>>;

/// A feature of either kind, with its C++ type erased.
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

  const std::string& key() const { return key_; }
  /// The default values, or the padding.
  const io::AnyArray& fill() const { return fill_; }
  DType dtype() const { return fill_.dtype(); }
  const Shape& shape() const { return shape_; }
  bool is_fixed() const { return is_fixed_; }

  /// Appends an array with a row for each example, and for a feature of variable length another with the lengths.
  void parse(std::span<const io::Example> examples, std::vector<io::AnyArray>& results) const {
    parse_(*this, examples, results);
  }

 private:
  template <class T> std::span<const T> values_in(const io::Example& example) const {
    if (!example.contains(key_)) return {};
    if constexpr (std::same_as<T, float>) {
      return example.floats(key_);
    } else if constexpr (std::same_as<T, std::int64_t>) {
      return example.int64s(key_);
    } else {
      return example.bytes(key_);
    }
  }

  bool is_absent_from(const io::Example& example) const {
    return !example.contains(key_) || example.features().at(key_).index() == 0;
  }

  template <class T>
  static void fixed(const FeatureParser& self, std::span<const io::Example> examples, std::vector<io::AnyArray>& out) {
    const std::size_t count = count_of(self.shape_);
    const std::span<const T> defaults = self.fill_.values<T>();
    T* next = out.emplace_back(dtype_of<T>, join_shapes({examples.size()}, self.shape_)).template values<T>().data();
    for (std::size_t row = 0; row < examples.size(); ++row) {
      const auto refuse = [&](const auto&... fault) {
        fail("feature '", self.key_, "'", examples.size() > 1 ? concat(" of example ", row) : "", fault...);
      };
      const bool is_absent = self.is_absent_from(examples[row]);
      const std::span<const T> values = is_absent ? defaults : self.values_in<T>(examples[row]);
      if (is_absent && defaults.empty()) refuse(" is missing, and has no default_value");
      if (!is_absent && values.size() != count)
        refuse(" has ", values.size(), " values, but its shape ", self.shape_, " needs ", count);
      next = values.size() == count ? std::copy_n(values.data(), count, next) : std::fill_n(next, count, values[0]);
    }
  }

  template <class T>
  static void padded(const FeatureParser& self, std::span<const io::Example> examples, std::vector<io::AnyArray>& out) {
    std::vector<std::int64_t> lengths;
    for (const io::Example& example : examples) lengths.push_back(std::ssize(self.values_in<T>(example)));
    const std::int64_t longest = lengths.empty() ? 0 : *std::max_element(lengths.begin(), lengths.end());
    T* next = out.emplace_back(dtype_of<T>, Shape{examples.size(), longest}).template values<T>().data();
    for (const io::Example& example : examples) {
      const std::span<const T> values = self.values_in<T>(example);
      next = std::copy(values.begin(), values.end(), next);
      next = std::fill_n(next, longest - std::ssize(values), self.fill_.values<T>()[0]);
    }
    out.emplace_back(lengths);
  }

  std::string key_;
  bool is_fixed_;
  Shape shape_;
  io::AnyArray fill_;
  void (*parse_)(const FeatureParser&, std::span<const io::Example>, std::vector<io::AnyArray>&);
};

using FeatureParsers = std::vector<FeatureParser>;

inline void require_records(const Shape& shape, bool batched) {
  if (shape.is_compatible_with(batched ? Shape{None} : Shape{})) return;
  fail(batched ? "parse_example needs a vector of records" : "parse_single_example needs one record",
       ", but got shape ", shape);
}

/// The features of a vector of records, or without a first axis and without lengths those of one record.
inline std::vector<io::AnyArray> parse_features(const io::AnyArray& records, bool batched,
                                                const FeatureParsers& features) {
  require_records(records.shape(), batched);
  std::vector<io::Example> examples;
  for (const std::string& record : records.values<std::string>()) {
    const auto parse = [&] { return io::Example::parse(record); };
    examples.push_back(batched ? with_place(concat("record ", examples.size(), " of the batch"), parse) : parse());
  }
  std::vector<io::AnyArray> results;
  for (const FeatureParser& feature : features) {
    feature.parse(examples, results);
    if (batched) continue;
    if (!feature.is_fixed()) results.pop_back();
    results.back().reshape(without_axis(results.back().shape(), 0));
  }
  return results;
}

/// What a feature gives, from the next one or two of the `results`, which are arrays or tensors.
template <class F, bool Batched, class Results> auto take_feature(const Results& results, std::size_t& next) {
  auto values = results[next++].template as<typename F::value_type>();
  if constexpr (is_fixed_len<F> || !Batched) {
    return values;
  } else {
    return std::tuple{std::move(values), results[next++].template as<std::int64_t>()};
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

template <class A>
concept HostStrings = HostValue<A> && String<HostElement<A>>;

}  // namespace detail

namespace io {

/// A tuple with an array for each feature of a serialized Example; one of variable length is a vector.
template <detail::FeatureDescription... Fs>
auto parse_single_example(const std::string& record, const Fs&... features) {
  return detail::take_features<false, Fs...>(
      detail::parse_features(record, false, {detail::FeatureParser(features)...}));
}

/// A tuple with an array for each feature of a vector of Examples, or a tuple of values and lengths for one of variable
/// length.
template <detail::HostStrings Records, detail::FeatureDescription... Fs>
auto parse_example(const Records& records, const Fs&... features) {
  return detail::take_features<true, Fs...>(
      detail::parse_features(records, true, {detail::FeatureParser(features)...}));
}

/// The numbers whose memory a string holds, or each of an array of equally long strings, along a new last axis.
template <Numeric T, detail::HostStrings Bytes>
xt::xarray<T> decode_raw(const Bytes& bytes, const DecodeRawOptions& options = {}) {
  return detail::decode_raw(bytes, dtype_of<T>, options.little_endian).template as<T>();
}

}  // namespace io
}  // namespace weft
