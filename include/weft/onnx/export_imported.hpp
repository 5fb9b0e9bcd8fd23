#pragma once

#include "weft/onnx/export_arrays.hpp"
#include "weft/onnx/export_elementwise.hpp"
#include "weft/onnx/export_tensor_arrays.hpp"

// The ops that only an importer builds. They are matched by name, since their kinds belong to the importers.
namespace weft::detail::to_onnx {

/// Passes sizes on if a condition holds, and otherwise makes the run fail with an index that is out of range.
inline Views sizes_if_supported(const Source& n) { return gathered(unsqueezed(n[0], {0}), as_index(!n[1])); }

inline Views resized_array(const Source& n) {
  const Value size = as_index(n[1]);
  return repeat(sequence_length(n[0]) - size, {}, {grown(n[0], size)},
                [](Value /*step*/, const Values& old, Value& /*goes_on*/) {
                  return Values{as_sequence(call("SequenceErase", old))};
                });
}

inline Views suppressed_boxes(const Source& n) {
  Values inputs = n.views().values();
  for (auto setting = inputs.begin() + 2; setting != inputs.end(); ++setting) *setting = unsqueezed(*setting, {0});
  return call_as(DType::int64, "NonMaxSuppression", inputs);
}

/// ONNX Runtime has determinants only of floats, which are all that an imported one has digits for.
inline Views determinant_of(const Source& n) {
  const Node& source = *n.edge(0)->node;
  const bool was_widened =
      source.op->is<Cast>() && source.inputs[0]->dtype == DType::float32 && !n.translation.frozen.is_cut(n.edge(0));
  return cast_to(n.dtype(), call("Det", {was_widened ? n.view_of(source.inputs[0]).value() : n[0]}));
}

inline void add_imported_rules(Rules& rules) {
  const auto quotient = [](Value a, Value b) { return a / b; };
  rules.add_named("TruncateDiv", &formula<decltype(quotient)>);
  rules.add_named("Assert", [](const Source& /*n*/) { return Views{}; });
  rules.add_named("IdentityN", [](const Source& n) { return n.views(); });
  rules.add_named("Supported", sizes_if_supported);
  rules.add_named("TensorListFillGaps", passed_on);
  rules.add_named("TensorListResize", resized_array);
  rules.add_named("NonMaxSuppression", suppressed_boxes);
  rules.add_named("Det", determinant_of);
}

}  // namespace weft::detail::to_onnx
