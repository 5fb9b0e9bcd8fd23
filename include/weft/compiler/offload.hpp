#pragma once

#include <cstddef>

#include "weft/compiler/step.hpp"

namespace weft::detail {

class Program;

/// A value that a program moves between the host and a GPU.
struct DeviceTransfer {
  const Node* node;
  int from, to;
  std::size_t bytes;
};

/// The part of one program that runs on GPUs. The first three functions are passes of the compiler, in their order.
class Offload {
 public:
  /// While it lives, the program has memory on its GPUs.
  class Loan {
   public:
    explicit Loan(Offload* offload) : offload_(offload) {
      if (offload_ != nullptr) offload_->begin();
    }
    ~Loan() {
      if (offload_ != nullptr) offload_->end();
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

   private:
    Offload* offload_;
  };

  Offload() = default;
  Offload(const Offload&) = delete;
  Offload& operator=(const Offload&) = delete;
  virtual ~Offload() = default;

  /// Gives each instruction its device, and tells whether any is a GPU.
  virtual bool place(Code& code) = 0;
  /// The step for instructions on a GPU.
  virtual Step step_for(const Instructions& instructions, const List<Slot>& slots, const Dataflow& flow) = 0;
  /// Adds the steps that move values. After it, a step's inputs and stored outputs are those in the host's memory.
  virtual void add_transfers(Program& program, const Edges& imports) = 0;

  /// Waits for the steps so far, and throws if one has failed.
  virtual void wait() = 0;

  List<DeviceTransfer> transfers;

 private:
  /// Compiles and allocates, so that neither can fail after a write.
  virtual void begin() = 0;
  virtual void end() noexcept = 0;
};

}  // namespace weft::detail
