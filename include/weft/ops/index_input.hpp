#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "weft/backend/kernel.hpp"
#include "weft/graph/node.hpp"

namespace weft::detail {

/// An input of a kernel that may be int32 or int64, so that the op need not be a template.
class IndexInput {
 public:
  IndexInput(const Binding& binding, std::size_t input)
      : input_(input), is_wide_(binding.node.inputs[input]->dtype == DType::int64) {}

  std::int64_t at(const Frame& frame, std::size_t i) const {
    return is_wide_ ? frame.input<std::int64_t>(input_)[i] : frame.input<std::int32_t>(input_)[i];
  }
  std::int64_t of_axis(const Frame& frame, int axis) const { return at(frame, static_cast<std::size_t>(axis)); }

 private:
  std::size_t input_;
  bool is_wide_;
};

/// An output of positions or counts that may be int32 or int64.
class IndexOutput {
 public:
  IndexOutput(const Binding& binding, std::size_t output)
      : is_wide_(binding.node.outputs[output].dtype == DType::int64) {}

  void set(void* memory, std::size_t i, std::size_t value) const {
    if (is_wide_) {
      static_cast<std::int64_t*>(memory)[i] = static_cast<std::int64_t>(value);
    } else {
      static_cast<std::int32_t*>(memory)[i] = static_cast<std::int32_t>(value);
    }
  }

 private:
  bool is_wide_;
};

inline void require_positions_fit(DType dtype, Dim length) {
  if (dtype == DType::int32 && length > std::numeric_limits<std::int32_t>::max())
    fail("the positions in an axis of size ", length, " do not fit int32");
}

}  // namespace weft::detail
