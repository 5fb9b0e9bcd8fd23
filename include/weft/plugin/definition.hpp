#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/plugin/context.hpp"

namespace weft {

/// An input or output of a custom op. Those without a dtype all have the same one, which the inputs choose.
struct OpArgument {
  std::string name;
  std::optional<DType> dtype{};
};

/// A custom op, for `CustomOp` in a program or `WEFT_OP_LIBRARY` in a shared library. Its functions fail by
/// throwing, and concurrent runs call them at the same time.
struct OpDefinition {
  std::string name;
  std::vector<OpArgument> inputs{};
  std::vector<OpArgument> outputs{};
  std::vector<Attribute> attributes{};
  /// Sees partial shapes when a node is built, and full ones before a run. Without it, `compute` decides the shapes.
  std::function<void(const ShapeContext&)> shape{};
  /// Lets `shape` leave sizes unknown even for full input shapes.
  bool has_data_dependent_shapes = false;
  /// Allocates and fills every output.
  std::function<void(const ComputeContext&)> compute{};
  /// The op of the same library that computes the gradients. It takes, by name, any of this op's inputs, outputs and
  /// attributes and `grad_<output>`, and gives `grad_<input>`.
  std::string gradient{};
};

}  // namespace weft
