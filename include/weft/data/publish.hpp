#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/io/any_array.hpp"
#include "weft/session/run.hpp"

namespace weft::detail {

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
