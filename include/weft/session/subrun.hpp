#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/graph/subgraph.hpp"
#include "weft/session/execution.hpp"

namespace weft::detail {

/// Runs a branch or loop body inside a step of another run.
class Subrun {
 public:
  /// The captures are the owning op's inputs from `first_capture` on.
  Subrun(const Subgraph& subgraph, Edges fetches, const Captures& captures, std::size_t first_capture,
         const Binding& binding)
      : plan_(request(subgraph, std::move(fetches), captures)),
        execution_(plan_, binding.resources),
        parameters_(subgraph.parameters.size()),
        destinations_(plan_.request.fetches.size()) {
    for (std::size_t i = 0; i < captures.edges.size(); ++i) {
      if (captures.uses[i] != Use::value) continue;
      execution_.ports[parameters_ + captured_.size()].shape = binding.inputs[first_capture + i];
      captured_.push_back(first_capture + i);
    }
  }

  void set_parameter(std::size_t i, const void* data, const Shape& shape) {
    const Edge parameter = plan_.request.feeds[i];
    if (!parameter->shape.is_compatible_with(shape)) fail("the body takes shape ", parameter->shape, ", not ", shape);
    execution_.ports[i].data = data;
    execution_.ports[i].shape = shape;
  }

  /// Sends a fetch to `target.prepare(shape)`, which gives the memory for it.
  template <class Target> void set_target(std::size_t i, Target& target) {
    destinations_[i] = {&target, [](void* object, const Shape& shape) -> void* {
                          return static_cast<Target*>(object)->prepare(shape);
                        }};
  }

  void run(const Frame& frame) {
    for (std::size_t i = 0; i < captured_.size(); ++i)
      execution_.ports[parameters_ + i].data = frame.input<std::byte>(captured_[i]);
    execution_.run(frame.run, destinations_);
  }

  /// The shape that a fetch would have, without a run. Sizes that depend on data count as 0.
  Shape expected_shape(std::size_t i) {
    if (plan_.stages.size() == 1) return execution_.program_for(0).results[i].shape;
    Shape shape;
    for (const Dim size : plan_.request.fetches[i]->shape) shape.push_back(size == None ? 0 : size);
    return shape;
  }

 private:
  static Request request(const Subgraph& subgraph, Edges fetches, const Captures& captures) {
    Request request{std::move(fetches), {}, subgraph.parameters};
    for (std::size_t i = 0; i < captures.edges.size(); ++i) {
      if (captures.uses[i] == Use::value) request.feeds.push_back(captures.edges[i]);
    }
    return request;
  }

  Plan plan_;
  Execution execution_;
  std::size_t parameters_;
  std::vector<std::size_t> captured_;
  std::vector<Destination> destinations_;
};

/// Memory for a value of one dtype, which a subrun fills.
struct Value {
  void* prepare(const Shape& new_shape) {
    shape = new_shape;
    return memory.reserve(count_of(shape) * size_of(dtype));
  }

  void publish(Port& port) const {
    port.data = memory.data();
    port.shape = shape;
  }

  DType dtype{};
  Shape shape{};
  Buffer memory{};
};

/// Gives a port no elements, in a shape that its tensor allows if it can. Nothing reads it.
inline void leave_empty(Port& port, const Shape& declared) {
  port.data = nullptr;
  port.shape = declared.has_rank() ? Shape{} : Shape{0};
  for (const Dim size : declared) port.shape.push_back(size == None ? 0 : size);
}

}  // namespace weft::detail
