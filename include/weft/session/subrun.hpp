#pragma once

#include <cstddef>
#include <memory>

#include "weft/backend/kernel.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/session/destination.hpp"

namespace weft::detail {

/// Runs a branch or loop body inside a step of another run.
class Subrun {
 public:
  /// The captures are the owning op's inputs from `first_capture` on. For those listed in `unfed`, which are variables,
  /// the body reads the variable itself.
  Subrun(const Subgraph& subgraph, Edges fetches, const Captures& captures, std::size_t first_capture,
         const Binding& binding, const List<std::size_t>& unfed = {});
  ~Subrun();
  Subrun(const Subrun&) = delete;
  Subrun& operator=(const Subrun&) = delete;

  void set_parameter(std::size_t i, const void* data, const Shape& shape);

  /// Sends a fetch to `target.prepare(shape)`, which gives the memory for it.
  template <class Target> void set_target(std::size_t i, Target& target) {
    set_destination(i, {&target, [](void* object, const Shape& shape) -> void* {
                          return static_cast<Target*>(object)->prepare(shape);
                        }});
  }

  void run(const Frame& frame);

  /// The shape that a fetch would have, without a run. Sizes that depend on data count as 0.
  Shape expected_shape(std::size_t i);

 private:
  struct State;

  void set_destination(std::size_t i, const Destination& destination);

  std::unique_ptr<State> state_;
};

/// Receives a result of a subrun in new memory from the arena.
struct PortTarget {
  void* prepare(const Shape& shape) { return port->allocate(*arena, shape, size_of(dtype)); }

  DType dtype{};
  Port* port = nullptr;
  Arena* arena = nullptr;
};

/// Gives a port no elements, in a shape that its tensor allows if it can. Nothing reads it.
inline void leave_empty(Port& port, const Shape& declared) {
  port.data = nullptr;
  port.shape = declared.has_rank() ? Shape{} : Shape{0};
  for (const Dim size : declared) port.shape.push_back(size == None ? 0 : size);
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/session/subrun.ipp"
#endif
