#pragma once

#include <string>
#include <vector>

#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

// Attributes that may have only some values.
namespace weft::detail::onnx {

/// A string attribute that must be one of `names`, of which the first is the default.
inline std::string choice(const OnnxNode& n, const char* key, const std::vector<std::string>& names) {
  return names[choice_of(n, key, names)];
}

/// The bound on counts and sizes in attributes, which keeps the product of two from overflowing.
inline constexpr Dim largest_count = (Dim{1} << 31) - 1;

inline Dim checked_count(Dim count, const char* what, Dim least = 1) {
  if (count < least || count > largest_count) fail(what, " must be in [", least, ", 2^31), but is ", count);
  return count;
}

}  // namespace weft::detail::onnx
