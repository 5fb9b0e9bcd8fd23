#pragma once

#include "weft/variable/update_loop.hpp"

namespace weft::detail {

template <class T, class Op> Loop update_loop() { return fused_loop<T, Apply<Op, In<0>, In<1>>>; }

}  // namespace weft::detail
