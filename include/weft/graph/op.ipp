#pragma once

#include <cstddef>

#include "weft/core/attributes.hpp"
#include "weft/graph/op.hpp"

namespace weft::detail {

WEFT_INLINE OpAttributes Op::attributes() const {
  OpAttributes list;
  list_attributes(list);
  return list;
}

WEFT_INLINE bool Op::equals(const Op& other) const {
  return this == &other || (traits.pure && other.traits.pure && kind() == other.kind() && dtypes == other.dtypes &&
                            attributes() == other.attributes());
}

WEFT_INLINE std::size_t Op::hash() const { return kind().hash_code() ^ attributes().hash(); }

}  // namespace weft::detail
