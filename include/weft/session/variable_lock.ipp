#pragma once

#include "weft/core/config.hpp"
#include "weft/session/variable_lock.hpp"

namespace weft::detail {

WEFT_INLINE int& InsideDataset::depth() {
  thread_local int count = 0;
  return count;
}

}  // namespace weft::detail
