#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "weft/core/attributes.hpp"
#include "weft/graph/op.hpp"

namespace weft::detail {

WEFT_NEVER_INLINE WEFT_INLINE Op::Op(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits)
    : type(op_type), dtypes(std::move(output_dtypes)), traits(std::move(op_traits)) {}

WEFT_NO_DEVIRTUALIZE WEFT_INLINE OpAttributes Op::attributes() const {
  OpAttributes list;
  list_attributes(list);
  return list;
}

WEFT_INLINE bool Op::equals(const Op& other) const {
  return this == &other || (traits.pure && other.traits.pure && kind() == other.kind() && dtypes == other.dtypes &&
                            attributes() == other.attributes());
}

WEFT_INLINE std::size_t Op::hash() const { return kind().hash_code() ^ attributes().hash(); }

WEFT_NO_DEVIRTUALIZE WEFT_INLINE Shapes infer_shapes(const Op& op, const Shapes& inputs) { return op.infer(inputs); }

WEFT_NO_DEVIRTUALIZE inline void delete_op(const Op* op) { delete op; }

WEFT_NEVER_INLINE WEFT_INLINE OpPtr own_op(const Op* op) { return {op, &delete_op}; }

}  // namespace weft::detail
