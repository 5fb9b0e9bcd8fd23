#pragma once

#include <vector>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

WEFT_INLINE std::vector<AnyVariable> variables_to_train(const VariableSubset& var_list, Location where) {
  std::vector<AnyVariable> variables = var_list;
  if (var_list.is_all()) variables = trainable_variables();
  if (!variables.empty()) return variables;
  fail("there are no variables to train", var_list.is_all() ? "" : ", since var_list is empty", " (at ", where, ")");
}

}  // namespace weft::detail
