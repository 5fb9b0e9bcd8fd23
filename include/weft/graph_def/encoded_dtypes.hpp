#pragma once

#include "weft/graph_def/attr_value.hpp"

// Dtypes that weft lacks, but that a few ops pass to each other. A complex tensor is a real one with a last axis for
// the two parts, and a uint64 one is an int64 one of the same bits.
namespace weft::detail::imports {

inline const DataType complex64{8}, complex128{18}, uint64{23};

/// The dtype of a complex number's parts.
inline DType part_dtype(DataType type) {
  if (type != complex64 && type != complex128) fail("TensorFlow's DataType ", type.number, " is not complex");
  return type == complex64 ? DType::float32 : DType::float64;
}

}  // namespace weft::detail::imports
