#pragma once

#include "weft/graph_def/import_arrays.hpp"
#include "weft/graph_def/import_indexing.hpp"
#include "weft/graph_def/import_math.hpp"
#include "weft/graph_def/import_nn.hpp"
#include "weft/graph_def/import_shapes.hpp"

namespace weft {

/// The ops of frozen perceptrons and convolutional networks, with kernels for integers and these floating dtypes.
template <Floating First = float, Floating... More> OpTable standard_ops() {
  using Floats = detail::imports::OpsOver<First, More...>;
  OpTable table;
  detail::imports::add_shape_ops<Floats>(table);
  detail::imports::add_array_ops<Floats>(table);
  detail::imports::add_indexing_ops<Floats>(table);
  detail::imports::add_math_ops<Floats>(table);
  detail::imports::add_nn_ops<Floats>(table);
  return table;
}

}  // namespace weft
