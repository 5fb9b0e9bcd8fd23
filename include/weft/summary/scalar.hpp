#pragma once

#include "weft/system/hide_macros.hpp"

#include <string>

#include "weft/summary/summary_op.hpp"

namespace weft {
namespace detail {

struct ScalarSummary {
  static constexpr auto type = "ScalarSummary";

  static void check(const Shape& shape) {
    if (!shape.is_compatible_with({})) fail("the value must be a scalar, but has shape ", shape);
  }
  std::string operator()(const Summarized& x) const {
    const double value = visit_dtype(x.dtype, [&]<class T>(T /*zero*/) { return convert<double>(x.values<T>()[0]); });
    return proto::scalar_summary(tag, value);
  }

  std::string tag{};
  WEFT_ATTRIBUTES(tag)
};

}  // namespace detail

namespace summary {

/// A summary of one number, which TensorBoard draws as a curve.
template <detail::TensorOrValue X>
  requires Element<detail::ElementOf<X>>
Scalar<std::string> scalar(Name name, const X& tensor, const Options& options = {}) {
  static_assert(detail::static_shape_of<X>.is_compatible_with({}),
                "weft: summary::scalar needs a scalar; reduce it first");
  return detail::add_summary_op(detail::ScalarSummary{}, name, detail::summarized_edge(tensor, name.location()),
                                options.collections);
}

}  // namespace summary
}  // namespace weft

#include "weft/system/restore_macros.hpp"
