#pragma once

#include "weft/graph_def/op_table.hpp"
#include "weft/model/config.hpp"

namespace weft {

namespace detail {

WEFT_MODELS_INLINE OpTable tensorflow_ops();

}  // namespace detail

/// TensorFlow's ops for running networks; floating dtypes in angle brackets make no difference.
template <Floating... Floats> OpTable standard_ops() { return detail::tensorflow_ops(); }

}  // namespace weft

#ifndef WEFT_COMPILED_MODELS
#include "weft/graph_def/standard_ops.ipp"
#endif
