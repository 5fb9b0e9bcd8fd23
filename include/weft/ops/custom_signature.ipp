#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/ops/custom_signature.hpp"

namespace weft {

WEFT_INLINE const AnyTensor& NamedTensors::operator[](std::string_view name) const {
  return list[detail::position_named(list, name, "tensor")].tensor;
}

namespace detail {

WEFT_INLINE std::string gradient_name(std::string_view of) { return concat("grad_", of); }

WEFT_INLINE void validate_definition(const OpDefinition& op, const std::vector<OpDefinition>& library) {
  if (!op.compute) fail("there is no compute function");
  if (op.outputs.empty()) fail("an op needs an output");
  Set<std::string> names;
  require_new_names(op.inputs, names);
  require_new_names(op.outputs, names);
  require_new_names(op.attributes, names);
  bool has_open_input = false;
  for (const OpArgument& input : op.inputs) has_open_input = has_open_input || !input.dtype;
  for (const OpArgument& output : op.outputs) {
    if (!output.dtype && !has_open_input)
      fail("output '", output.name, "' needs a dtype, since no input leaves it open");
  }
  if (!op.gradient.empty()) position_named(library, op.gradient, "op");
}

WEFT_INLINE CustomArguments::CustomArguments(const OpDefinition& op, const std::vector<NamedTensor>& tensors,
                                             const std::vector<Attribute>& settings, Location where)
    : inputs(op.inputs.size()), attributes(op.attributes) {
  Set<std::string> names;
  require_new_names(tensors, names);
  require_new_names(settings, names);
  for (const NamedTensor& given : tensors)
    inputs[position_named(op.inputs, given.name, "input")] = edge_of(given.tensor, where);
  for (const Attribute& given : settings) {
    Attribute& declared = attributes[position_named(attributes, given.name(), "attribute")];
    declared = given.as(declared.type());
  }
  for (const Attribute& attribute : attributes) {
    if (!attribute.has_value()) fail("attribute '", attribute.name(), "' needs a value");
  }
  std::optional<DType> open;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const OpArgument& declared = op.inputs[i];
    if (inputs[i] == nullptr) fail("input '", declared.name, "' is missing");
    const DType dtype = input_dtypes.emplace_back(inputs[i]->dtype);
    if (!declared.dtype && !open) open = dtype;
    if (dtype == DType::string) fail("a custom op cannot take strings");
    const DType wanted = declared.dtype ? *declared.dtype : *open;
    if (dtype != wanted) fail("input '", declared.name, "' must be ", to_string(wanted), ", not ", to_string(dtype));
  }
  for (const OpArgument& output : op.outputs) output_dtypes.push_back(output.dtype ? *output.dtype : *open);
}

}  // namespace detail

}  // namespace weft
