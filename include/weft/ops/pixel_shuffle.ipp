#pragma once

#include "weft/ops/last_axis.hpp"
#include "weft/ops/pixel_shuffle.hpp"
#include "weft/ops/transpose.hpp"

namespace weft::detail {

WEFT_INLINE Edge transpose_channels(Edge images, Dim block, bool to_torch_order, Name name) {
  const Dim area = concerning("pixel_shuffle", site_of(*images->node->graph, name.location()), [&] {
    if (block < 2) fail("the block size must be at least 2, not ", block);
    four_axes(images->shape);
    return size_product(block, block);
  });
  const Edge split =
      add_reshape("Reshape", {images}, to_torch_order ? SplitLastAxis{area, None} : SplitLastAxis{None, area});
  return add_reshape("Reshape", {read_view(split, Transpose{{0, 1, 2, 4, 3}})}, JoinLastAxes{}, name);
}

}  // namespace weft::detail
