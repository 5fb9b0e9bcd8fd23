#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "weft/session/destination.hpp"
#include "weft/session/observer.hpp"
#include "weft/session/run.hpp"

namespace weft::detail {

/// The memory in which one run at a time carries out a plan. Once it has seen some shapes, running them again
/// allocates nothing.
class Execution {
 public:
  Execution(const Plan& plan, Resources& resources)
      : ports(plan.port_count), plan_(plan), resources_(resources), stages_(plan.stages.size()) {}

  /// Runs with the feeds that are in `ports`.
  void run(Run& run, std::span<const Destination> destinations) {
    for (std::size_t stage = 0; stage + 1 < stages_.size(); ++stage) {
      LoadedProgram& program = enter(stage, run);
      run_steps(program, run);
      for (std::size_t i = 0; i < program.results.size(); ++i) {
        Port& port = ports[plan_.ports.at(plan_.stages[stage].exports[i])];
        port.data = program.addresses[program.results[i].index()];
        port.shape = program.results[i].shape;
      }
      check_dynamic_shapes(*plan_.order[plan_.stages[stage].end - 1]);
    }
    LoadedProgram& program = enter(stages_.size() - 1, run);
    targets_.resize(destinations.size());
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      targets_[i] = destinations[i].prepare(destinations[i].object, program.results[i].shape);
      if (program.is_direct[i]) program.addresses[program.results[i].index()] = targets_[i];
    }
    run_steps(program, run);
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      const View& result = program.results[i];
      const void* value = program.addresses[result.index()];
      if (destinations[i].holds_strings) {
        for (std::size_t k = 0; k < count_of(result.shape); ++k)
          static_cast<std::string*>(targets_[i])[k] = static_cast<const Text*>(value)[k].view();
      } else if (!program.is_direct[i]) {
        copy_bytes(targets_[i], value, count_of(result.shape) * size_of(result.dtype));
      }
    }
  }

  /// The program of a stage for the shapes that are in `ports`.
  LoadedProgram& program_for(std::size_t stage) {
    StageMemory& memory = stages_[stage];
    const Edges& imports = plan_.stages[stage].imports;
    const auto fits = [&](const std::unique_ptr<LoadedProgram>& program) {
      for (std::size_t i = 0; i < imports.size(); ++i) {
        if (program->import_shapes[i] != ports[program->slots[i].port].shape) return false;
      }
      return true;
    };
    auto found = std::find_if(memory.recent.begin(), memory.recent.end(), fits);
    if (found == memory.recent.end()) {
      Shapes shapes;
      for (const Edge edge : imports) shapes.push_back(ports[plan_.ports.at(edge)].shape);
      auto program = std::make_unique<LoadedProgram>(plan_, plan_.stages[stage], std::move(shapes), resources_);
      if (memory.recent.size() == remembered_shapes) memory.recent.pop_back();
      found = memory.recent.insert(memory.recent.end(), std::move(program));
    }
    std::rotate(memory.recent.begin(), found, found + 1);
    return *memory.recent[0];
  }

  std::vector<Port> ports;

 private:
  static constexpr std::size_t remembered_shapes = 8;

  struct StageMemory {
    Buffer arena;
    std::vector<std::unique_ptr<LoadedProgram>> recent;
  };

  LoadedProgram& enter(std::size_t stage, Run& run) {
    LoadedProgram& program = program_for(stage);
    if (plan_.stages[stage].end > plan_.prologue) run.begin_reading();
    for (const std::size_t slot : program.required) program.cells[slot]->require_initialized();
    std::byte* arena = stages_[stage].arena.reserve(program.arena_bytes);
    if (program.arena != arena) program.move_to(arena);
    for (std::size_t i = 0; i < program.import_shapes.size(); ++i) {
      program.addresses[i] = const_cast<void*>(ports[program.slots[i].port].data);
    }
    return program;
  }

  void run_steps(const LoadedProgram& program, Run& run) {
    if (run.observer != nullptr) run.observer->before_steps();
    for (std::size_t at = 0; at < program.steps.size(); ++at) {
      const Step& step = program.steps[at];
      if (at == program.commit) run.begin_writing();
      try {
        step.call.run({program.addresses.data(), step.inputs.data(), step.outputs.data(),
                       program.arena + step.scratch_offset, ports.data() + step.first_port, resources_.pool, run});
        if (run.observer != nullptr) run.observer->after_step(program, step, ports.data() + step.first_port);
      } catch (Error& error) {
        step.nodes.back()->blame(error);
        throw;
      }
      for (const std::size_t slot : step.initializes) program.cells[slot]->initialized = true;
    }
  }

  void check_dynamic_shapes(const Node& node) const {
    for (const Output& output : node.outputs) {
      const Shape& shape = ports[plan_.first_port.at(&node) + static_cast<std::size_t>(output.index)].shape;
      if (output.shape.is_compatible_with(shape)) continue;
      fail("tensor '", output.name(), "' has shape ", shape, ", not ", output.shape, " (built at ", node.location, ")");
    }
  }

  const Plan& plan_;
  Resources& resources_;
  std::vector<StageMemory> stages_;
  std::vector<void*> targets_;
};

}  // namespace weft::detail
