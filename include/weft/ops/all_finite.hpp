#pragma once

#include "weft/graph/builder.hpp"

namespace weft::detail {

/// Whether every element of its inputs is finite.
struct AllFinite {};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/all_finite.ipp"
#endif
