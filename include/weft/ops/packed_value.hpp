#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "weft/graph/builder.hpp"

// A value whose shape differs from step to step of a loop is stacked as bytes: its shape, its elements, and padding.
namespace weft::detail {

static_assert(std::is_trivially_copyable_v<Shape>);

/// The packed values of one tensor, step by step.
class PackedValues {
 public:
  void clear() { rows_.clear(); }

  /// Gives the memory for the elements.
  void* prepare(std::size_t step, const Shape& shape, DType dtype) {
    if (step >= rows_.size()) rows_.resize(step + 1);
    rows_[step].resize(sizeof shape + count_of(shape) * size_of(dtype));
    std::memcpy(rows_[step].data(), &shape, sizeof shape);
    return rows_[step].data() + sizeof shape;
  }

  void publish(Port& port) const {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, row.size());
    std::byte* const out = port.allocate<std::byte>({rows_.size(), width});
    for (std::size_t step = 0; step < rows_.size(); ++step)
      copy_bytes(out + step * width, rows_[step].data(), rows_[step].size());
  }

 private:
  std::vector<std::vector<std::byte>> rows_;
};

/// The value in one step's row of bytes.
class UnpackValue final : public Op {
 public:
  explicit UnpackValue(DType dtype) : Op("UnpackValue", {dtype}, {.dynamic = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape::unknown()}; }

  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[item = size_of(dtypes[0])](const Frame& frame) {
      Port& port = frame.ports[0];
      std::memcpy(&port.shape, frame.input<std::byte>(0), sizeof(Shape));
      const std::size_t bytes = count_of(port.shape) * item;
      port.data = port.memory.reserve(bytes);
      copy_bytes(port.memory.data(), frame.input<std::byte>(0) + sizeof(Shape), bytes);
    }};
  }
};

}  // namespace weft::detail
