#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "weft/backend/cpu/elementwise/driver.hpp"
#include "weft/graph/region.hpp"

// What a stage is made of between lowering and its layout in memory.
namespace weft::detail {

/// Memory that holds one value. Each write to a variable starts a new slot at the same address.
struct Slot {
  enum class Home : std::uint8_t { arena, op, port, variable, caller };

  Home home = Home::arena;
  std::size_t bytes = 0;
  /// Where it lies if an op owns it.
  const void* address = nullptr;
  std::size_t port = 0;
  const Node* variable = nullptr;
  /// Whether the value is wanted after the stage's last kernel.
  bool outlives_stage = false;
  /// Whether it is a variable's value from before the stage, which nothing has read so far.
  bool unchecked = false;
};

/// A slot as some tensor sees it.
struct View {
  int slot = Driver::unused;
  DType dtype{};
  Shape shape;

  bool is_used() const { return slot != Driver::unused; }
  std::size_t index() const { return static_cast<std::size_t>(slot); }
};

/// A kernel with its operands.
struct Unit {
  Kernel kernel;
  /// The nodes that it computes; the last one takes the blame for an error.
  Nodes nodes;
  std::vector<View> inputs{}, outputs{};
  /// Its place in the plan's order.
  std::size_t position = 0;
  bool fallible = false, writes = false;
  /// The slots of the variables that it gives a value.
  std::vector<std::size_t> initializes{};
  /// The region whose loop it is, if any.
  const Region* region = nullptr;
};

inline bool is_blockwise(const Unit& unit) {
  return unit.kernel.kind == Kernel::Kind::map || unit.kernel.kind == Kernel::Kind::fold;
}

/// The shape that a loop or fold sweeps.
inline const Shape& swept_shape(const Unit& unit) {
  if (unit.kernel.kind == Kernel::Kind::fold) return unit.inputs[0].shape;
  return std::find_if(unit.outputs.begin(), unit.outputs.end(), [](const View& view) { return view.is_used(); })->shape;
}

}  // namespace weft::detail
