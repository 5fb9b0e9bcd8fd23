#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/data/publish.hpp"
#include "weft/graph/builder.hpp"
#include "weft/io/arrays/from_tensor.hpp"
#include "weft/io/parse_example.hpp"

namespace weft {
namespace detail {

class ParseExample final : public Op {
 public:
  ParseExample(FeatureParsers features, bool batched)
      : Op(batched ? "ParseExample" : "ParseSingleExample", output_dtypes(features, batched), {.dynamic = true}),
        features_(std::move(features)),
        batched_(batched) {}

  Shapes infer(const Shapes& inputs) const override {
    require_records(inputs[0], batched_);
    const Shape batch = batched_ ? Shape{inputs[0][0]} : Shape{};
    Shapes shapes;
    for (const FeatureParser& feature : features_) {
      shapes.push_back(join_shapes(batch, feature.shape()));
      if (batched_ && !feature.is_fixed()) shapes.push_back(batch);
    }
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, shape = binding.inputs[0]](const Frame& frame) {
      auto results = parse_features(copy_of_tensor(frame.input<Text>(0), DType::string, shape), batched_, features_);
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

  FeatureParsers features_;
  bool batched_;
};

class DecodeRaw final : public Op {
 public:
  DecodeRaw(DType dtype, bool little_endian)
      : Op("DecodeRaw", {dtype}, {.dynamic = true}), little_endian_(little_endian) {}

  Shapes infer(const Shapes& inputs) const override { return {join_shapes(inputs[0], {None})}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shape = binding.inputs[0]](const Frame& frame) {
      const io::AnyArray strings = copy_of_tensor(frame.input<Text>(0), DType::string, shape);
      publish(frame, 0, decode_raw(strings, dtypes[0], little_endian_));
    }};
  }

 private:
  bool little_endian_;
};

inline std::vector<AnyTensor> add_parse_example(const AnyTensor& records, bool batched, FeatureParsers features) {
  const OpPtr op = make_op<ParseExample>(std::move(features), batched);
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
  return detail::add_op<Tensor<T>>(detail::make_op<detail::DecodeRaw>(dtype_of<T>, options.little_endian),
                                   {detail::edge_of(bytes, where)}, {options.name, where});
}

}  // namespace io
}  // namespace weft
