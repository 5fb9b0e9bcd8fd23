#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/core/config.hpp"
#include "weft/session/execution.hpp"
#include "weft/session/subrun.hpp"

namespace weft::detail {

struct Subrun::State {
  State(Request request, std::size_t parameter_count, Resources& resources)
      : plan(std::move(request)),
        execution(plan, resources),
        parameters(parameter_count),
        destinations(plan.request.fetches.size()) {}

  Plan plan;
  Execution execution;
  std::size_t parameters;
  /// The owning op's inputs that the body is fed after its parameters.
  std::vector<std::size_t> captured;
  std::vector<Destination> destinations;
};

WEFT_INLINE Subrun::Subrun(const Subgraph& subgraph, Edges fetches, const Captures& captures, std::size_t first_capture,
                           const Binding& binding) {
  Request request{std::move(fetches), {}, subgraph.parameters};
  for (std::size_t i = 0; i < captures.edges.size(); ++i) {
    if (captures.uses[i] == Use::value) request.feeds.push_back(captures.edges[i]);
  }
  state_ = std::make_unique<State>(std::move(request), subgraph.parameters.size(), binding.resources);
  for (std::size_t i = 0; i < captures.edges.size(); ++i) {
    if (captures.uses[i] != Use::value) continue;
    state_->execution.ports[state_->parameters + state_->captured.size()].shape = binding.inputs[first_capture + i];
    state_->captured.push_back(first_capture + i);
  }
}

WEFT_INLINE Subrun::~Subrun() = default;

WEFT_INLINE void Subrun::set_parameter(std::size_t i, const void* data, const Shape& shape) {
  const Edge parameter = state_->plan.request.feeds[i];
  if (!parameter->shape.is_compatible_with(shape)) fail("the body takes shape ", parameter->shape, ", not ", shape);
  state_->execution.ports[i].data = data;
  state_->execution.ports[i].shape = shape;
}

WEFT_INLINE void Subrun::set_destination(std::size_t i, const Destination& destination) {
  state_->destinations[i] = destination;
}

WEFT_INLINE void Subrun::run(const Frame& frame) {
  for (std::size_t i = 0; i < state_->captured.size(); ++i)
    state_->execution.ports[state_->parameters + i].data = frame.input<std::byte>(state_->captured[i]);
  state_->execution.run(frame.run, state_->destinations);
}

WEFT_INLINE Shape Subrun::expected_shape(std::size_t i) {
  if (state_->plan.stages.size() == 1) return state_->execution.program_for(0).results[i].shape;
  Shape shape;
  for (const Dim size : state_->plan.request.fetches[i]->shape) shape.push_back(size == None ? 0 : size);
  return shape;
}

}  // namespace weft::detail
