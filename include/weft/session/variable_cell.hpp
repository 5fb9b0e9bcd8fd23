#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "weft/backend/binding.hpp"
#include "weft/graph/node.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

/// The copies that GPUs have of a variable's value. It stays where it was last written until it is needed elsewhere.
class DeviceCopies {
 public:
  DeviceCopies() = default;
  DeviceCopies(const DeviceCopies&) = delete;
  DeviceCopies& operator=(const DeviceCopies&) = delete;
  virtual ~DeviceCopies() = default;

  /// Brings the host's memory up to date.
  virtual void bring_home() = 0;
  /// Outdates the copies.
  virtual void note_host_write() noexcept = 0;
};

/// A variable's value in one session.
struct VariableCell {
  VariableCell(const Node& node, Resources* resources)
      : variable(&node),
        bytes(count_of(node.output()->shape) * size_of(node.output()->dtype)),
        memory(bytes),
        versions(&resources->versions) {
    if (resources->accelerator) copies = resources->accelerator->copies_of(memory.data(), bytes);
  }

  static VariableCell& of(const Node& variable, Resources& resources) {
    return resources.state<VariableCell>(variable, variable, &resources);
  }

  /// The host's memory, once it has any newer value from a GPU.
  std::byte* value() const {
    if (copies) copies->bring_home();
    return memory.data();
  }

  /// For a write to that memory by anything but a kernel.
  void note_host_write() const {
    if (copies) copies->note_host_write();
  }

  /// Outdates what was derived from the value. `VariableLock::lock` does that for all variables.
  void note_change() { version = ++versions->latest; }

  void require_initialized() const {
    if (initialized) return;
    fail<FailedPreconditionError>("variable '", variable->name, "' is not initialized in this session; run its ",
                                  "initializer or global_variables_initializer() first (built at ", variable->location,
                                  ")");
  }

  const Node* variable;
  std::size_t bytes;
  Buffer memory;
  /// Null in a session without GPUs.
  std::unique_ptr<DeviceCopies> copies;
  bool initialized = false;
  VariableVersions* versions;
  std::uint64_t version = 0;

  /// How much of the value the undo log with this number holds.
  struct Saved {
    std::uint64_t log = 0;
    std::size_t row_bytes = 0;
    bool is_whole = false;
  } saved;
};

}  // namespace weft::detail
