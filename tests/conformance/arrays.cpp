// layout.jsonl and indexing.jsonl.
#include <cstdint>
#include <weft/ops/array_ops.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

template <class T> tf::Tensor<T> padded(Case& c) {
  const std::map<std::string, tf::PadMode> modes{
      {"CONSTANT", tf::PadMode::constant}, {"REFLECT", tf::PadMode::reflect}, {"SYMMETRIC", tf::PadMode::symmetric}};
  const auto paddings = c.attr<std::vector<std::pair<tf::Dim, tf::Dim>>>("paddings");
  return tf::pad(
      c.input<T>(0), paddings,
      {.mode = modes.at(c.attr<std::string>("mode", "CONSTANT")), .constant_values = c.attr("constant_values", 0.0)});
}

template <class T> void add_layout_ops(Ops& ops) {
  ops.add("reshape", [](Case& c) { return tf::reshape(c.input<T>(0), c.attr<Dims>("shape")); });
  ops.add("transpose", [](Case& c) {
    return c.has("perm") ? tf::transpose(c.input<T>(0), c.attr<Dims>("perm")) : tf::transpose(c.input<T>(0));
  });
  ops.add("expand_dims", [](Case& c) { return tf::expand_dims(c.input<T>(0), c.attr<int>("axis")); });
  ops.add("squeeze", [](Case& c) { return tf::squeeze(c.input<T>(0), c.axes("axis")); });
  ops.add("concat", [](Case& c) { return tf::concat(c.inputs<T>(), c.attr<int>("axis")); });
  ops.add("stack", [](Case& c) { return tf::stack(c.inputs<T>(), c.attr("axis", 0)); });
  ops.add("split", [](Case& c) {
    const Json& parts = c.json("num_or_size_splits");
    const int axis = c.attr("axis", 0);
    return parts.is_array() ? tf::split(c.input<T>(0), parts.get<Dims>(), axis)
                            : tf::split(c.input<T>(0), parts.get<int>(), axis);
  });
  ops.add("unstack", [](Case& c) {
    return tf::unstack(c.has("num") ? c.input<T>(0) : c.shaped_input<T>(0),
                       {.num = c.attr("num", tf::None), .axis = c.attr("axis", 0)});
  });
  ops.add("tile", [](Case& c) { return tf::tile(c.input<T>(0), c.attr<Dims>("multiples")); });
  ops.add("pad", &padded<T>);
  ops.add("broadcast_to", [](Case& c) { return tf::broadcast_to(c.input<T>(0), c.attr<Dims>("shape")); });
  ops.add("reverse", [](Case& c) { return tf::reverse(c.input<T>(0), c.axes("axis")); });
  ops.add("reverse_sequence", [](Case& c) {
    return c.with_indices(1, [&](const auto& lengths) {
      return tf::reverse_sequence(c.input<T>(0), lengths,
                                  {.seq_axis = c.attr<int>("seq_axis"), .batch_axis = c.attr("batch_axis", 0)});
    });
  });
}

template <class T> void add_indexing_ops(Ops& ops) {
  ops.add("slice", [](Case& c) { return tf::slice(c.input<T>(0), c.attr<Dims>("begin"), c.attr<Dims>("size")); });
  ops.add("strided_slice", [](Case& c) {
    return tf::strided_slice(c.input<T>(0), c.attr<Dims>("begin"), c.attr<Dims>("end"), c.attr("strides", Dims{}),
                             {.begin_mask = c.attr("begin_mask", 0U),
                              .end_mask = c.attr("end_mask", 0U),
                              .ellipsis_mask = c.attr("ellipsis_mask", 0U),
                              .new_axis_mask = c.attr("new_axis_mask", 0U),
                              .shrink_axis_mask = c.attr("shrink_axis_mask", 0U)});
  });
  ops.add("gather", [](Case& c) {
    tf::GatherOptions options{.batch_dims = c.attr("batch_dims", 0)};
    if (c.has("axis")) options.axis = c.attr<int>("axis");
    return c.with_indices(1, [&](const auto& indices) { return tf::gather(c.input<T>(0), indices, options); });
  });
  ops.add("embedding_lookup", [](Case& c) {
    tf::nn::EmbeddingLookupOptions options;
    if (c.has("max_norm")) options.max_norm = c.attr<double>("max_norm");
    return c.with_indices(1, [&](const auto& ids) { return tf::nn::embedding_lookup(c.input<T>(0), ids, options); });
  });
}

/// Calls `build` with a zero of the dtype that the case asks for, or else of `fallback`.
template <class Build> tf::AnyTensor in_asked_dtype(Case& c, tf::DType fallback, const Build& build) {
  return tf::detail::visit_dtype(c.has("dtype") ? dtype_named(c.attr<std::string>("dtype")) : fallback,
                                 [&](auto zero) -> tf::AnyTensor { return build(zero); });
}

template <class T> tf::AnyTensor counted(const Case& c) {
  if (c.size() == 1) return tf::range(c.input<T>(0));
  if (c.size() == 2) return tf::range(c.input<T>(0), c.input<T>(1));
  return tf::range(c.input<T>(0), c.input<T>(1), c.input<T>(2));
}

template <class T> void add_constructor_ops(Ops& ops) {
  ops.add("one_hot", [](Case& c) {
    const tf::OneHotOptions options{c.attr("on_value", 1.0), c.attr("off_value", 0.0), c.attr("axis", -1)};
    // Without a dtype, TensorFlow takes that of the Python value for on.
    const bool counts = c.has("on_value") && c.json("on_value").is_number_integer();
    return in_asked_dtype(c, counts ? tf::DType::int32 : tf::DType::float32, [&]<class U>(U) {
      return c.with_indices(
          0, [&](const auto& indices) { return tf::one_hot<U>(indices, c.attr<int>("depth"), options); });
    });
  });
  ops.add("sequence_mask", [](Case& c) {
    return in_asked_dtype(c, tf::DType::boolean, [&]<class U>(U) {
      return c.with_indices(0, [&](const auto& lengths) {
        return c.has("maxlen") ? tf::sequence_mask<U>(lengths, c.attr<int>("maxlen")) : tf::sequence_mask<U>(lengths);
      });
    });
  });
  ops.add("fill", [](Case& c) {
    return c.with_indices(0, [&](const auto& shape) -> tf::AnyTensor {
      if (c.dtype(1) == tf::DType::int32) return tf::fill(shape, c.input<std::int32_t>(1));
      return tf::fill(shape, c.input<T>(1));
    });
  });
  ops.add("linspace", [](Case& c) { return tf::linspace(c.input<T>(0), c.input<T>(1), c.attr<int>("num")); });
  ops.add("range", [](Case& c) {
    if (c.dtype(0) == tf::DType::int32) return counted<std::int32_t>(c);
    return c.dtype(0) == tf::DType::int64 ? counted<std::int64_t>(c) : counted<T>(c);
  });
  for (const bool ones : {false, true}) {
    ops.add(ones ? "ones_like" : "zeros_like", [ones](Case& c) {
      return in_asked_dtype(c, c.dtype(0), [&]<class U>(U) {
        const auto like = [&](const auto& x) { return ones ? tf::ones_like<U>(x) : tf::zeros_like<U>(x); };
        return c.dtype(0) == tf::DType::boolean ? like(c.input<bool>(0)) : like(c.input<T>(0));
      });
    });
  }
}

const Family layout_family(&add_layout_ops<float>, &add_layout_ops<double>);
const Family indexing_family(&add_indexing_ops<float>, &add_indexing_ops<double>);
const Family constructor_family(&add_constructor_ops<float>, &add_constructor_ops<double>);

}  // namespace
}  // namespace conformance
