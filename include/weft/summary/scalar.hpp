#pragma once

#include <string>

#include "weft/summary/summary_op.hpp"

namespace weft {
namespace detail {

inline Scalar<std::string> add_scalar_summary(Name tag, Edge input, const summary::Options& options) {
  const auto check = [](const Shape& shape) {
    if (!shape.is_compatible_with({})) fail("the value must be a scalar, but has shape ", shape);
  };
  const auto encode = [](const Summarized& x) {
    return proto::scalar_summary(x.tag,
                                 visit_dtype(x.dtype, [&]<class T>(T) { return convert<double>(x.values<T>()[0]); }));
  };
  return add_summary_op("ScalarSummary", tag, input, check, encode, options.collections);
}

}  // namespace detail

namespace summary {

/// A summary of one number, which TensorBoard draws as a curve.
template <detail::TensorOrValue X>
  requires Element<detail::ElementOf<X>>
Scalar<std::string> scalar(Name name, const X& tensor, const Options& options = {}) {
  static_assert(detail::static_shape_of<X>.is_compatible_with({}),
                "weft: summary::scalar needs a scalar; reduce it first");
  return detail::add_scalar_summary(name, detail::summarized_edge(tensor, name.location()), options);
}

}  // namespace summary
}  // namespace weft
