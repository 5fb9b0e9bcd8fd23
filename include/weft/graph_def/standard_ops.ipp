#pragma once

#include "weft/graph_def/import_arrays.hpp"
#include "weft/graph_def/import_colours.hpp"
#include "weft/graph_def/import_diagonals.hpp"
#include "weft/graph_def/import_indexing.hpp"
#include "weft/graph_def/import_math.hpp"
#include "weft/graph_def/import_nn.hpp"
#include "weft/graph_def/import_random.hpp"
#include "weft/graph_def/import_reductions.hpp"
#include "weft/graph_def/import_resize.hpp"
#include "weft/graph_def/import_search.hpp"
#include "weft/graph_def/import_shapes.hpp"
#include "weft/graph_def/import_signals.hpp"
#include "weft/graph_def/import_strings.hpp"
#include "weft/graph_def/import_warps.hpp"
#include "weft/graph_def/import_windows.hpp"
#include "weft/graph_def/standard_ops.hpp"

namespace weft {

WEFT_MODELS_INLINE OpTable detail::tensorflow_ops() {
  using namespace detail::imports;
  OpTable table;
  for (const auto add :
       {&add_source_ops, &add_shape_ops, &add_math_ops, &add_reduction_ops, &add_array_ops, &add_diagonal_ops,
        &add_indexing_ops, &add_search_ops, &add_window_ops, &add_nn_ops, &add_resize_ops, &add_warp_ops,
        &add_colour_ops, &add_signal_ops, &add_string_ops, &add_random_ops})
    add(Rows(table));
  return table;
}

}  // namespace weft
