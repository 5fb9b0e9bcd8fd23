#pragma once

#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <limits>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/data/publish.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/io/arrays/from_tensor.hpp"
#include "weft/io/parse_example.hpp"

namespace weft {
namespace detail {

/// Ops are merged if this text is the same, so it loses nothing: strings are quoted, and floats keep all their digits.
inline std::string attribute_of(const FeatureParsers& features) {
  std::ostringstream text;
  text.precision(std::numeric_limits<float>::max_digits10);
  for (const FeatureParser& feature : features) {
    text << std::quoted(feature.key()) << concat(": ", to_string(feature.dtype()), " ", feature.shape());
    if (feature.is_list()) text << (feature.is_required_list() ? " required list" : " optional list");
    if (feature.dtype() == DType::string) {
      for (const std::string& value : feature.fill().values<std::string>()) text << ' ' << std::quoted(value);
    } else {
      visit_dtype(feature.dtype(), DTypes<float, std::int64_t>{}, [&]<class T>(T /*zero*/) {
        for (const T value : feature.fill().values<T>()) text << ' ' << value;
      });
    }
    text << "; ";
  }
  return text.str();
}

struct ParseExample {
  FeatureParsers features;
  RecordKind records;
  WEFT_ATTRIBUTES(features, records)
};

class ParseExampleOp final : public OpWith<ParseExample> {
 public:
  explicit ParseExampleOp(const ParseExample& given)
      : OpWith(given,
               concat(given.records.batched ? "Parse" : "ParseSingle",
                      given.records.is_sequence ? "SequenceExample" : "Example"),
               output_dtypes(given.features, given.records.batched), {.dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    attrs.records.require_records(inputs[0]);
    const Shape batch = attrs.records.batched ? Shape{inputs[0][0]} : Shape{};
    Shapes shapes;
    for (const FeatureParser& feature : attrs.features) {
      const Shape values = join_shapes(batch, feature.shape());
      shapes.push_back(values);
      for (int rank = feature.lengths(attrs.records.batched); rank > 0; --rank)
        shapes.push_back(sub_shape(values, 0, rank));
    }
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, shape = binding.inputs[0]](const Frame& frame) {
      auto results =
          parse_features(copy_of_tensor(frame.input<Text>(0), DType::string, shape), attrs.records, attrs.features);
      for (std::size_t i = 0; i < results.size(); ++i) publish(frame, i, std::move(results[i]));
    }};
  }

 private:
  static List<DType> output_dtypes(const FeatureParsers& features, bool batched) {
    List<DType> all;
    for (const FeatureParser& feature : features) {
      all.push_back(feature.dtype());
      all.resize(all.size() + static_cast<std::size_t>(feature.lengths(batched)), DType::int64);
    }
    return all;
  }
};

struct DecodeRaw {
  DType out_type;
  bool little_endian;
  WEFT_ATTRIBUTES(out_type, little_endian)
};

class DecodeRawOp final : public OpWith<DecodeRaw> {
 public:
  explicit DecodeRawOp(DecodeRaw given) : OpWith(given, "DecodeRaw", {given.out_type}, {.dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {join_shapes(inputs[0], {None})}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shape = binding.inputs[0]](const Frame& frame) {
      const io::AnyArray strings = copy_of_tensor(frame.input<Text>(0), DType::string, shape);
      publish(frame, 0, decode_raw(strings, attrs.out_type, attrs.little_endian));
    }};
  }
};

inline std::vector<AnyTensor> add_parse_example(const AnyTensor& records, RecordKind kind, FeatureParsers features) {
  const OpPtr op = make_op<ParseExampleOp>(ParseExample{std::move(features), kind});
  return Operation(add_node(op, {edge_of(records)}, Handles::location(records))).outputs();
}

}  // namespace detail

namespace io {

/// A tuple with a tensor for each feature of a serialized Example; one of variable length is a vector.
template <Dim... Dims, detail::FeatureDescription... Fs>
auto parse_single_example(Tensor<std::string, Dims...> record, const Fs&... features) {
  return detail::take_features<false, Fs...>(
      detail::add_parse_example(record, {}, {detail::FeatureParser(features)...}));
}

/// A tuple with a tensor for each feature of a vector of Examples, or a tuple of values and lengths for one of variable
/// length.
template <Dim... Dims, detail::FeatureDescription... Fs>
auto parse_example(Tensor<std::string, Dims...> records, const Fs&... features) {
  return detail::take_features<true, Fs...>(
      detail::add_parse_example(records, {.batched = true}, {detail::FeatureParser(features)...}));
}

/// A tuple with a tensor for each feature of a serialized SequenceExample. `FixedLenFeature` and `VarLenFeature` read
/// its context, and `FixedLenSequenceFeature` and `VarLenSequenceFeature` its lists.
template <Dim... Dims, detail::SequenceDescription... Fs>
auto parse_single_sequence_example(Tensor<std::string, Dims...> record, const Fs&... features) {
  return detail::take_features<false, Fs...>(
      detail::add_parse_example(record, {.is_sequence = true}, {detail::FeatureParser(features)...}));
}

/// `parse_single_sequence_example` for a vector of records. Whatever is padded comes in a tuple with its lengths.
template <Dim... Dims, detail::SequenceDescription... Fs>
auto parse_sequence_example(Tensor<std::string, Dims...> records, const Fs&... features) {
  return detail::take_features<true, Fs...>(
      detail::add_parse_example(records, {.batched = true, .is_sequence = true}, {detail::FeatureParser(features)...}));
}

/// The numbers whose memory each of some equally long strings holds, along a new last axis.
template <Numeric T, Dim... Dims>
Tensor<T> decode_raw(Tensor<std::string, Dims...> bytes, const DecodeRawOptions& options = {}, Location where = {}) {
  const detail::DecodeRaw attributes{dtype_of<T>, options.little_endian};
  return detail::add_op<Tensor<T>>(detail::make_op<detail::DecodeRawOp>(attributes), {detail::edge_of(bytes, where)},
                                   {options.name, where});
}

}  // namespace io
}  // namespace weft
