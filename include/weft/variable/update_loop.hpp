#pragma once

#include "weft/formula/fused_loop.hpp"

namespace weft::detail {

/// The loop of `assign_add` or `assign_sub`.
template <class T, class Op> Loop update_loop();

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/variable/update_loop.ipp"
#endif
