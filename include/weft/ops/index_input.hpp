#pragma once

#include <cstddef>
#include <cstdint>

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

}  // namespace weft::detail
