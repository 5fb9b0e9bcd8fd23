#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/builder.hpp"
#include "weft/ops/arguments.hpp"
#include "weft/plugin/definition.hpp"

// Matching what a caller passes to what a custom op declares.
namespace weft {

/// A tensor with the name that a custom op knows it by.
struct NamedTensor {
  std::string name;
  AnyTensor tensor;
};

/// The outputs of a custom op, or all that its gradient rule sees.
struct NamedTensors {
  /// The tensor of a name.
  const AnyTensor& operator[](std::string_view name) const {
    return list[detail::position_named(list, name, "tensor")].tensor;
  }
  /// The tensor of a name, with its dtype and optionally its shape in the type.
  template <Element T, Dim... Dims> Tensor<T, Dims...> get(std::string_view name, Location where = {}) const {
    return (*this)[name].template as<T, Dims...>(where);
  }

  std::vector<NamedTensor> list;
};

namespace detail {

inline std::string gradient_name(std::string_view of) { return concat("grad_", of); }

template <class Items> void require_new_names(const Items& items, std::set<std::string_view>& seen) {
  for (const auto& item : items) {
    if (item_name(item).empty()) fail("a name is empty");
    if (!seen.insert(item_name(item)).second)
      fail<AlreadyExistsError>("the name '", item_name(item), "' is used twice");
  }
}

inline void validate_definition(const OpDefinition& op, const std::vector<OpDefinition>& library) {
  if (!op.compute) fail("there is no compute function");
  if (op.outputs.empty()) fail("an op needs an output");
  std::set<std::string_view> names;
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

/// One application of a custom op, in the order of its declarations.
struct CustomArguments {
  CustomArguments(const OpDefinition& op, const std::vector<NamedTensor>& tensors,
                  const std::vector<Attribute>& settings, Location where)
      : inputs(op.inputs.size()), attributes(op.attributes) {
    std::set<std::string_view> names;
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

  Edges inputs;
  std::vector<Attribute> attributes;
  std::vector<DType> input_dtypes, output_dtypes;
};

}  // namespace detail
}  // namespace weft
