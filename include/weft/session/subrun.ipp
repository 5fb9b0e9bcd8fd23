#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/core/config.hpp"
#include "weft/session/executor.hpp"
#include "weft/session/subrun.hpp"

namespace weft::detail {

struct Subrun::State {
  State(Request request, std::size_t parameter_count, Resources& resources)
      : plan(std::move(request), {.rewrites = resources.fuses, .can_fail_anywhere = true, .is_body = true}),
        executor(plan, resources),
        parameters(parameter_count),
        destinations(plan.request.fetches.size()) {}

  Plan plan;
  Executor executor;
  std::size_t parameters;
  /// The ports after those of the parameters, each with the owning op's input that feeds it.
  List<std::pair<std::size_t, std::size_t>> captured;
  List<Destination> destinations;
};

WEFT_INLINE Subrun::Subrun(const Subgraph& subgraph, Edges fetches, const Captures& captures, std::size_t first_capture,
                           const Binding& binding, const List<std::size_t>& unfed) {
  Request request{std::move(fetches), {}, subgraph.parameters};
  List<std::size_t> captured;
  for (std::size_t i = 0; i < captures.edges.size(); ++i) {
    if (names_variable(captures.uses[i]) || unfed.contains(first_capture + i)) continue;
    request.feeds.push_back(captures.edges[i]);
    captured.push_back(first_capture + i);
  }
  state_ = std::make_unique<State>(std::move(request), subgraph.parameters.size(), binding.resources);
  for (std::size_t i = 0; i < captured.size(); ++i) {
    const std::size_t port = state_->parameters + i;
    state_->executor.ports[port].shape = binding.inputs[captured[i]];
    if (binding.node.op->use(captured[i]) == Use::value) state_->captured.emplace_back(port, captured[i]);
  }
}

WEFT_INLINE Subrun::~Subrun() = default;

WEFT_INLINE void Subrun::set_parameter(std::size_t i, const void* data, const Shape& shape) {
  const Edge parameter = state_->plan.request.feeds[i];
  if (!parameter->shape.is_compatible_with(shape)) fail("the body takes shape ", parameter->shape, ", not ", shape);
  state_->executor.ports[i].data = data;
  state_->executor.ports[i].shape = shape;
}

WEFT_INLINE void Subrun::set_destination(std::size_t i, const Destination& destination) {
  state_->destinations[i] = destination;
}

WEFT_INLINE void Subrun::run(const Frame& frame) {
  for (const auto& [port, input] : state_->captured) state_->executor.ports[port].data = frame.input<void>(input);
  state_->executor.run(frame.run, state_->destinations);
}

WEFT_INLINE Shape Subrun::expected_shape(std::size_t i) {
  if (state_->plan.stages.size() == 1) return state_->executor.program_for(0).results[i].shape;
  Shape shape;
  for (const Dim size : state_->plan.request.fetches[i]->shape) shape.push_back(size == None ? 0 : size);
  return shape;
}

}  // namespace weft::detail
