#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <vector>

#include "weft/backend/kernel.hpp"

namespace weft::detail {

/// The packed values of one tensor, step by step.
class PackedValues {
 public:
  /// Starts a loop. Rows are left over only from a run that threw, whose arena has taken them back.
  void clear() { rows_.clear(); }

  /// Gives the memory for the elements.
  void* prepare(std::size_t step, const Shape& shape, DType dtype, Arena& arena) {
    if (step >= rows_.size()) rows_.resize(step + 1);
    Row& row = rows_[step];
    row.bytes = sizeof shape + count_of(shape) * size_of(dtype);
    row.memory = arena.allocate(row.bytes);
    std::memcpy(row.memory.data, &shape, sizeof shape);
    return row.memory.data + sizeof shape;
  }

  void publish(Port& port, Arena& arena) {
    std::size_t width = 0;
    for (const Row& row : rows_) width = std::max(width, row.bytes);
    auto* const out = static_cast<std::byte*>(port.allocate(arena, {rows_.size(), width}, 1));
    for (std::size_t step = 0; step < rows_.size(); ++step) {
      copy_bytes(out + step * width, rows_[step].memory.data, rows_[step].bytes);
      arena.release(rows_[step].memory);
    }
  }

 private:
  struct Row {
    Arena::Block memory;
    std::size_t bytes = 0;
  };

  std::vector<Row> rows_;
};

}  // namespace weft::detail
