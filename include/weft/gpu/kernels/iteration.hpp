#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/gpu/kernels/source.hpp"

namespace weft::detail::gpu {

/// A shape that some operands broadcast to, with neighbouring axes merged unless an operand has only one of them. The
/// kernel calls the merged sizes `n0`, `n1`, … and its coordinates `c0`, `c1`, …
class Iteration {
 public:
  Iteration(const Shape& full, const Shapes& operands, Source& source) : full_(full) {
    std::vector<Dim> sizes;
    for (int axis = 0; axis < full.rank(); ++axis) {
      if (full[axis] == 1) continue;
      const auto agrees = [&](const Shape& operand) { return has(operand, axis) == has(operand, axes_.back()); };
      if (axes_.empty() || !std::ranges::all_of(operands, agrees)) {
        axes_.push_back(axis);
        sizes.push_back(1);
      }
      sizes.back() *= full[axis];
    }
    for (std::size_t k = 0; k < sizes.size(); ++k) source.size(concat("n", k), sizes[k]);
  }

  /// Declares the coordinates along the axes that an operand has, or lacks, from their position in row-major order.
  std::string coordinates(const std::string& position, const Shape& operand, bool that_it_has = true) const {
    std::vector<std::size_t> chosen;
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      if (has(operand, axes_[k]) == that_it_has) chosen.push_back(k);
    }
    std::string code, rest = position;
    for (std::size_t i = chosen.size(); i-- > 0;) {
      code += concat("const Index c", chosen[i], " = ", rest, i == 0 ? "" : concat(" % n", chosen[i]), ";\n");
      rest += concat(" / n", chosen[i]);
    }
    return code;
  }

  /// Where an operand has the element at those coordinates.
  std::string offset_in(const Shape& operand) const {
    std::string offset;
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      if (has(operand, axes_[k]))
        offset = offset.empty() ? concat("c", k) : concat("(", offset, " * n", k, " + c", k, ")");
    }
    return offset.empty() ? "0" : offset;
  }

  bool has_last_axis(const Shape& operand) const { return !axes_.empty() && has(operand, axes_.back()); }

 private:
  bool has(const Shape& operand, int axis) const {
    const int from_end = axis - full_.rank();
    return from_end >= -operand.rank() && operand[from_end] != 1;
  }

  Shape full_;
  /// The first axis of each merged one.
  std::vector<int> axes_;
};

}  // namespace weft::detail::gpu
