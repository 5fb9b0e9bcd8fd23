#pragma once

#include <cstddef>
#include <string>

#include "weft/core/bytes.hpp"
#include "weft/io/any_array.hpp"

namespace weft::detail {

/// A copy of a tensor's memory that outlives the run, strings included.
inline io::AnyArray copy_of_tensor(const void* data, DType dtype, const Shape& shape) {
  io::AnyArray array(dtype, shape);
  if (dtype == DType::string) {
    const auto* text = static_cast<const Text*>(data);
    for (std::string& bytes : array.values<std::string>()) bytes = (text++)->view();
  } else {
    copy_bytes(array.bytes().data(), data, array.bytes().size());
  }
  return array;
}

}  // namespace weft::detail
