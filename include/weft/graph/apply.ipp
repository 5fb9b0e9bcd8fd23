#pragma once

#include <cstddef>

#include "weft/graph/apply.hpp"

namespace weft {

namespace detail {

WEFT_INLINE OperandNames::OperandNames(GraphStore& graph, Name name, bool has_values) : name_(name) {
  if (!has_values || graph.finalized) return;
  reserved_ = open_scope(graph, name).text;
  name_ = {reserved_, name.location()};
}

WEFT_INLINE Name OperandNames::operand(std::size_t position) {
  if (reserved_.empty()) return name_;
  operand_ = concat(reserved_, position == 0 ? "x" : position == 1 ? "y" : concat("input_", position), "/");
  return {operand_, name_.location()};
}

}  // namespace detail

}  // namespace weft
