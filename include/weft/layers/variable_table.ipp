#pragma once

#include <cstddef>
#include <vector>

#include "weft/layers/variable_table.hpp"

namespace weft::layers {

WEFT_INLINE VariableTable variable_table(const std::vector<AnyVariable>& variables) {
  VariableTable table;
  for (const AnyVariable& variable : variables) {
    const std::size_t count = detail::count_of(variable.shape());
    table.rows.push_back({variable.op().name(), variable.dtype(), variable.shape(), count,
                          count * detail::size_of(variable.dtype()), variable.trainable()});
    table.elements += count;
    table.trainable_elements += variable.trainable() ? count : 0;
    table.bytes += table.rows.back().bytes;
  }
  return table;
}

}  // namespace weft::layers
