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
  bool batched;
  WEFT_ATTRIBUTES(features, batched)
};

class ParseExampleOp final : public OpWith<ParseExample> {
 public:
  explicit ParseExampleOp(const ParseExample& given)
      : OpWith(given, given.batched ? "ParseExample" : "ParseSingleExample",
               output_dtypes(given.features, given.batched), {.dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_records(inputs[0], attrs.batched);
    const Shape batch = attrs.batched ? Shape{inputs[0][0]} : Shape{};
    Shapes shapes;
    for (const FeatureParser& feature : attrs.features) {
      shapes.push_back(join_shapes(batch, feature.shape()));
      if (attrs.batched && !feature.is_fixed()) shapes.push_back(batch);
    }
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, shape = binding.inputs[0]](const Frame& frame) {
      auto results =
          parse_features(copy_of_tensor(frame.input<Text>(0), DType::string, shape), attrs.batched, attrs.features);
      for (std::size_t i = 0; i < results.size(); ++i) publish(frame, i, std::move(results[i]));
    }};
  }

 private:
  static std::vector<DType> output_dtypes(const FeatureParsers& features, bool batched) {
    std::vector<DType> all;
    for (const FeatureParser& feature : features) {
      all.push_back(feature.dtype());
      if (batched && !feature.is_fixed()) all.push_back(DType::int64);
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

inline std::vector<AnyTensor> add_parse_example(const AnyTensor& records, bool batched, FeatureParsers features) {
  const OpPtr op = make_op<ParseExampleOp>(ParseExample{std::move(features), batched});
  return Operation(add_node(op, {edge_of(records)}, Handles::location(records))).outputs();
}

}  // namespace detail

namespace io {

/// A tuple with a tensor for each feature of a serialized Example; one of variable length is a vector.
template <Dim... Dims, detail::FeatureDescription... Fs>
auto parse_single_example(Tensor<std::string, Dims...> record, const Fs&... features) {
  return detail::take_features<false, Fs...>(
      detail::add_parse_example(record, false, {detail::FeatureParser(features)...}));
}

/// A tuple with a tensor for each feature of a vector of Examples, or a tuple of values and lengths for one of variable
/// length.
template <Dim... Dims, detail::FeatureDescription... Fs>
auto parse_example(Tensor<std::string, Dims...> records, const Fs&... features) {
  return detail::take_features<true, Fs...>(
      detail::add_parse_example(records, true, {detail::FeatureParser(features)...}));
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
