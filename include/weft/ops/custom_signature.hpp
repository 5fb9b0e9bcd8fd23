#pragma once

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
  const AnyTensor& operator[](std::string_view name) const;
  /// The tensor of a name, with its dtype and optionally its shape in the type.
  template <Element T, Dim... Dims> Tensor<T, Dims...> get(std::string_view name, Location where = {}) const {
    return (*this)[name].template as<T, Dims...>(where);
  }

  std::vector<NamedTensor> list;
};

namespace detail {

std::string gradient_name(std::string_view of);

template <class Items> void require_new_names(const Items& items, Set<std::string>& seen) {
  for (const auto& item : items) {
    if (item_name(item).empty()) fail("a name is empty");
    if (!seen.add(item_name(item))) fail<AlreadyExistsError>("the name '", item_name(item), "' is used twice");
  }
}

void validate_definition(const OpDefinition& op, const std::vector<OpDefinition>& library);

/// One application of a custom op, in the order of its declarations.
struct CustomArguments {
  CustomArguments(const OpDefinition& op, const std::vector<NamedTensor>& tensors,
                  const std::vector<Attribute>& settings, Location where);

  Edges inputs;
  std::vector<Attribute> attributes;
  List<DType> input_dtypes, output_dtypes;
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/custom_signature.ipp"
#endif
