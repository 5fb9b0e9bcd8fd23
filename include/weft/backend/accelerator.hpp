#pragma once

#include <cstddef>
#include <memory>

// What a session knows of its GPUs. <weft/gpu.hpp> implements it, so other programs compile none of that.
namespace weft::detail {

struct Node;
class DeviceCopies;
class Offload;
class Resources;

/// In place of a GPU's number.
inline constexpr int on_host = -1;

/// The GPUs of one session.
class Accelerator {
 public:
  Accelerator() = default;
  Accelerator(const Accelerator&) = delete;
  Accelerator& operator=(const Accelerator&) = delete;
  virtual ~Accelerator() = default;

  virtual bool asks_for_gpu(const Node& node) const = 0;
  virtual std::unique_ptr<DeviceCopies> copies_of(std::byte* memory, std::size_t bytes) const = 0;
  /// The GPUs' part of a new program.
  virtual std::unique_ptr<Offload> offload(Resources& resources) = 0;
};

}  // namespace weft::detail
