#pragma once

#include <vector>

#include "weft/graph/operation.hpp"

namespace weft {

WEFT_INLINE std::vector<AnyTensor> Operation::outputs() const {
  std::vector<AnyTensor> tensors;
  for (const detail::Output& output : node_of(*this).outputs) tensors.push_back(detail::Handles::wrap(&output));
  return tensors;
}

WEFT_INLINE std::vector<Operation> Operation::control_inputs() const {
  std::vector<Operation> operations;
  for (const detail::Node* node : node_of(*this).control_inputs) operations.emplace_back(*node);
  return operations;
}

WEFT_INLINE Operation AnyTensor::op() const { return Operation(*this); }

}  // namespace weft
