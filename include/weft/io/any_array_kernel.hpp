#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "weft/io/any_array.hpp"
#include "weft/session/run.hpp"

// Carries values between a kernel's memory and arrays that outlive the run.
namespace weft::detail {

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

/// Makes `array` an output of an op whose shapes depend on data.
inline void publish(const Frame& frame, std::size_t output, io::AnyArray array) {
  if (array.dtype() == DType::string) {
    Text* text = frame.allocate<Text>(output, array.shape());
    for (std::string& bytes : array.values<std::string>()) *text++ = frame.run.keep(std::move(bytes));
    return;
  }
  visit_dtype(array.dtype(), [&]<class T>(T /*zero*/) {
    copy_bytes(frame.allocate<T>(output, array.shape()), array.bytes().data(), array.bytes().size());
  });
}

}  // namespace weft::detail
