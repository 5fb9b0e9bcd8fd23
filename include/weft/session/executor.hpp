#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/session/destination.hpp"
#include "weft/session/observer.hpp"
#include "weft/session/program_cache.hpp"
#include "weft/session/rehearsal.hpp"
#include "weft/session/run.hpp"

namespace weft::detail {

/// Carries out a plan, for one run at a time. It keeps the stages' programs for the shapes that it has seen, and takes
/// all memory for values from the run's arena.
class Executor {
 public:
  Executor(const Plan& plan, Resources& resources)
      : ports(plan.port_count), plan_(plan), resources_(resources), programs_(plan.stages.size()) {}

  /// Runs with the feeds that are in `ports`.
  void run(Run& run, std::span<const Destination> destinations) {
    for (std::size_t index = 0; index < programs_.size(); ++index) {
      const Plan::Stage& stage = plan_.stages[index];
      LoadedProgram& program = program_for(index);
      if (stage.end > plan_.first_early) run.begin_reading();
      if (run.rehearsal != nullptr) {
        programs_[index].reserve(ports);
      } else {
        for (const std::size_t slot : program.required) program.cells[slot]->require_initialized();
      }
      for (std::size_t i = 0; i < program.import_shapes.size(); ++i)
        program.addresses[i] = const_cast<void*>(ports[program.slots[i].port].data);
      plan_.is_last(stage) ? prepare_destinations(program, destinations) : prepare_exports(program, stage, run.arena);

      Arena::Block block = program.take_block(run.arena);
      const Offload::Loan device_memory(program.offload.get());
      Port* const dynamic_outputs = ports.data() + stage.first_dynamic_port;
      if (run.observer != nullptr) run.observer->before_steps();
      program.derivation.refresh([&](const Step& step) { call_observed(step, program, dynamic_outputs, run); });
      run.rehearsal == nullptr ? run_steps(program, dynamic_outputs, run)
                               : rehearse_steps(program, dynamic_outputs, run, plan_.is_last(stage));
      if (program.offload) program.offload->wait();
      plan_.is_last(stage) ? copy_to_destinations(program, destinations) : check_dynamic_shapes(stage);
      release(block, run.arena);
      for (const std::size_t port : stage.expiring_ports) release(ports[port].memory, run.arena);
    }
  }

  /// The program of a stage for the shapes that are in `ports`.
  LoadedProgram& program_for(std::size_t stage) {
    if (LoadedProgram* known = programs_[stage].find(ports)) return *known;
    Shapes shapes;
    for (const Edge edge : plan_.stages[stage].imports) shapes.push_back(ports[plan_.ports.at(edge)].shape);
    return programs_[stage].add(
        std::make_unique<LoadedProgram>(plan_, plan_.stages[stage], std::move(shapes), resources_));
  }

  List<Port> ports;

 private:
  /// Most blocks of a small step are empty, and it would feel the calls.
  static void release(Arena::Block& block, Arena& arena) {
    if (block.data != nullptr) arena.release(block);
  }

  void prepare_exports(LoadedProgram& program, const Plan::Stage& stage, Arena& arena) {
    for (std::size_t i = 0; i < program.results.size(); ++i) {
      const SlotRef& result = program.results[i];
      const Slot& slot = program.slots[result.index()];
      Port& port = ports[stage.export_ports[i]];
      if (program.is_direct[i]) {
        program.addresses[result.index()] = port.allocate(arena, result.shape, size_of(result.dtype));
      } else {  // another view of a port's memory, a constant or a variable
        const Arena::Block memory = slot.storage == Slot::Storage::port ? ports[slot.port].memory : Arena::Block();
        port = {program.addresses[result.index()], result.shape, arena.share(memory)};
      }
    }
    // A run that threw has left its blocks here.
    const std::size_t outputs = plan_.order[stage.end - 1]->outputs.size();
    for (std::size_t i = 0; i < outputs; ++i) ports[stage.first_dynamic_port + i].memory = {};
  }

  void prepare_destinations(LoadedProgram& program, std::span<const Destination> destinations) {
    targets_.resize(destinations.size());
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      targets_[i] = destinations[i].prepare(destinations[i].object, program.results[i].shape);
      if (program.is_direct[i]) program.addresses[program.results[i].index()] = targets_[i];
    }
  }

  void copy_to_destinations(const LoadedProgram& program, std::span<const Destination> destinations) {
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      const SlotRef& result = program.results[i];
      const void* value = program.addresses[result.index()];
      if (destinations[i].holds_strings) {
        for (std::size_t k = 0; k < count_of(result.shape); ++k)
          static_cast<std::string*>(targets_[i])[k] = static_cast<const Text*>(value)[k].view();
      } else if (value != targets_[i]) {
        copy_bytes(targets_[i], value, result.bytes());
      }
    }
  }

  void run_steps(const LoadedProgram& program, Port* dynamic_outputs, Run& run) {
    for_each_step(program, run, [&](const Step& step) {
      call_observed(step, program, dynamic_outputs, run);
      for (const std::size_t slot : step.initializes) program.cells[slot]->initialized = true;
    });
  }

  /// No shape depends on the last stage, whose writes the undo log may lack. So that one calls no kernel.
  void rehearse_steps(const LoadedProgram& program, Port* dynamic_outputs, Run& run, bool is_last) {
    for_each_step(program, run, [&](const Step& step) {
      !is_last&& run.rehearsal->calls(step) ? call(step, program, dynamic_outputs, run) : clear_outputs(step, program);
    });
  }

  template <class Action> static void for_each_step(const LoadedProgram& program, Run& run, const Action& action) {
    for (std::size_t at = program.first_regular; at < program.steps.size(); ++at) {
      const Step& step = program.steps[at];
      if (at == program.first_late) run.begin_writing();
      try {
        for (const UndoSave& save : step.undo_saves) save_for_undo(save, program, run);
        for (const std::size_t slot : step.written) program.cells[slot]->note_change();
        action(step);
      } catch (Error& error) {
        step.nodes.back()->blame(error);
        throw;
      }
    }
  }

  void call(const Step& step, const LoadedProgram& program, Port* dynamic_outputs, Run& run) {
    step.call.run({program.addresses.data(), step.inputs.data(), step.outputs.data(),
                   program.block + step.scratch_offset, dynamic_outputs, resources_.pool, run, run.arena});
  }

  void call_observed(const Step& step, const LoadedProgram& program, Port* dynamic_outputs, Run& run) {
    call(step, program, dynamic_outputs, run);
    if (run.observer != nullptr) show_step(*run.observer, program, step, dynamic_outputs);
  }

  static void clear_outputs(const Step& step, const LoadedProgram& program) {
    for (const SlotRef& output : step.stored) {
      if (!output.is_used() || program.cells[output.index()] != nullptr) continue;
      std::fill_n(static_cast<std::byte*>(program.addresses[output.index()]), output.bytes(), std::byte{0});
    }
  }

  static void save_for_undo(const UndoSave& save, const LoadedProgram& program, Run& run) {
    VariableCell& cell = *program.cells[save.variable_slot];
    if (save.rows_slot == Driver::unused) return run.undo_log.save(cell, run.arena);
    const auto* rows = static_cast<const std::int64_t*>(program.addresses[static_cast<std::size_t>(save.rows_slot)]);
    run.undo_log.save_rows(cell, {rows, save.row_count}, save.row_bytes, run.arena);
  }

  void check_dynamic_shapes(const Plan::Stage& stage) const {
    const Node& node = *plan_.order[stage.end - 1];
    for (const Output& output : node.outputs) {
      const Shape& shape = ports[stage.first_dynamic_port + static_cast<std::size_t>(output.index)].shape;
      if (output.shape.is_compatible_with(shape)) continue;
      fail("tensor '", output.name(), "' has shape ", shape, ", not ", output.shape, " (built at ", node.location, ")");
    }
  }

  const Plan& plan_;
  Resources& resources_;
  /// One for each stage.
  List<ProgramCache> programs_;
  List<void*> targets_;
};

}  // namespace weft::detail
