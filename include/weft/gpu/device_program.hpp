#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/backend/arena_layout.hpp"
#include "weft/gpu/transfers.hpp"
#include "weft/session/run.hpp"

namespace weft::detail::gpu {

/// The steps of one program that run on GPUs, with their memory there.
class DeviceProgram final : public Offload {
 public:
  DeviceProgram(SessionDevices& devices, Resources& resources)
      : devices_(devices), resources_(resources), shares_(devices.gpus.size()) {
    for (std::size_t i = 0; i < shares_.size(); ++i) shares_[i].device = i;
  }

  bool place(Code& code) override {
    const Placement placement(code, devices_);
    bool uses_a_gpu = false;
    for (const Instruction& instruction : code.instructions) {
      uses_a_gpu = uses_a_gpu || instruction.device != on_host;
      for (const SlotRef& output : instruction.outputs) {
        makers_.add(output.slot, instruction.nodes.back());
        if (!output.is_used() || instruction.device == on_host) continue;
        made_on_device_.add(output.slot);
        if (const Node* variable = code.slots[output.index()].variable) written_on_device_.add(variable);
      }
    }
    return uses_a_gpu;
  }

  Step step_for(const Instructions& instructions, const List<Slot>& slots, const Dataflow& flow) override {
    Table<int, std::size_t> reads_here;
    for (const Instruction& instruction : instructions) {
      for (const SlotRef& input : instruction.inputs) ++reads_here[input.slot];
    }
    const auto is_needed = [&](const SlotRef& output) {
      return !resources_.fuses || !slots[output.index()].is_temporary() ||
             reads_here.get(output.slot) != flow.reads[output.index()];
    };
    const auto is_on_host = [&](const SlotRef& input) {
      const Node* variable = slots[input.index()].variable;
      if (variable == nullptr) return !made_on_device_.contains(input.slot);
      return !written_on_device_.contains(variable) && Placement::home_of(*variable, devices_) == on_host;
    };
    Step step;
    step.device = instructions[0].device;
    Share& share = shares_[static_cast<std::size_t>(step.device)];
    Commands commands(devices_.gpus[share.device]->info, resources_, is_on_host, is_needed);
    lower(instructions, commands);
    for (const Instruction& instruction : instructions) {
      for (const SlotRef& output : instruction.outputs) {
        if (output.is_used() && (instruction.kernel.kind != Kernel::Kind::map || is_needed(output)))
          step.stored.push_back(output);
      }
    }
    DeviceStep* const on_device = steps_.emplace_back(std::make_unique<DeviceStep>(share, std::move(commands))).get();
    blamed_.push_back(instructions.back().nodes.back());
    step.call.flops = instructions[0].kernel.call.flops;
    step.call.run = [on_device](const Frame& frame) {
      on_device->run(frame);
      // A profile puts the time down to the step that has just ended.
      if (frame.run.observer != nullptr) on_device->share.wait_for(on_device->ticket);
    };
    return step;
  }

  void add_transfers(Program& program, const Edges& imports) override {
    for (std::size_t i = 0; i < imports.size(); ++i) makers_.add(static_cast<int>(i), imports[i]->node);
    const Transfers added(program, makers_, transfers, steps_, devices_, resources_);
    for (Share& share : shares_) lay_out(program, share);
  }

  void wait() override {
    for (Share& share : shares_) share.wait_for(share.enqueued);
  }

 private:
  /// Gives the slots that only this program's runs need their offsets in the device's block, by their lifetimes.
  void lay_out(const Program& program, Share& share) {
    std::vector<std::pair<const Step*, DeviceStep*>> own;
    Table<int, std::size_t> last_use;
    auto next = steps_.begin();
    for (const Step& step : program.steps) {
      DeviceStep* const computes =
          step.device != on_host && step.role == Step::Role::computes ? next++->get() : nullptr;
      if (std::cmp_not_equal(step.device, share.device)) continue;
      for (const SlotRef& output : step.stored_on_device) last_use[output.slot] = own.size();
      for (std::size_t i = 0; computes != nullptr && i < computes->commands.inputs.size(); ++i)
        last_use[computes->commands.inputs[i].slot] = own.size();
      own.emplace_back(&step, computes);
    }
    ArenaLayout layout;
    std::vector<List<SlotRef>> dying(own.size());
    for (std::size_t at = 0; at < own.size(); ++at) {
      const auto [step, computes] = own[at];
      for (const SlotRef& output : step->stored_on_device) {
        if (share.places[output.slot].mirror) continue;
        share.places[output.slot].offset = layout.allocate(output.bytes());
        dying[last_use.at(output.slot)].push_back(output);
      }
      if (computes != nullptr) {
        computes->scratch_offset = layout.allocate(computes->commands.scratch_bytes());
        layout.release(computes->scratch_offset, computes->commands.scratch_bytes());
        for (const List<SlotRef>* operands : {&std::as_const(computes->commands.inputs), &step->stored_on_device}) {
          for (const SlotRef& operand : *operands) {
            if (share.places.at(operand.slot).mirror) mirrored_.emplace_back(&share, operand.slot);
          }
        }
      }
      for (const SlotRef& value : dying[at]) layout.release(share.places.at(value.slot).offset, value.bytes());
    }
    share.block_bytes = layout.peak();
  }

  void load() {
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      Share& share = steps_[i]->share;
      try {
        share.queue = &devices_.gpus[share.device]->queue();
        steps_[i]->compile();
      } catch (Error& error) {
        blamed_[i]->blame(error);
        throw;
      }
    }
    for (const auto& [share, slot] : mirrored_) {
      Share::Place& place = share->places[slot];
      place.buffer = place.mirror->reserve(share->device, *share->queue);
    }
    is_loaded_ = true;
  }

  void begin() override {
    if (!is_loaded_) load();
    try {
      for (Share& share : shares_) {
        if (share.queue != nullptr)
          share.block = &devices_.pools[share.device].borrow(*share.queue, share.block_bytes, share.staging_bytes);
      }
    } catch (...) {
      end();
      throw;
    }
  }

  void end() noexcept override {
    for (Share& share : shares_) {
      if (share.block == nullptr) continue;
      try {
        // A run that has thrown may still be copying.
        share.wait_for(share.enqueued);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the run has an error already
      }
      devices_.pools[share.device].give_back(*std::exchange(share.block, nullptr));
    }
  }

  SessionDevices& devices_;
  Resources& resources_;
  /// One for each of the session's GPUs.
  std::vector<Share> shares_;
  /// The steps that compute on a GPU, and the node that an error of each names.
  std::vector<std::unique_ptr<DeviceStep>> steps_;
  Nodes blamed_;
  std::vector<std::pair<Share*, int>> mirrored_;
  /// For each slot that a run fills, the node whose value it is.
  Table<int, const Node*> makers_;
  Set<int> made_on_device_;
  Set<const Node*> written_on_device_;
  bool is_loaded_ = false;
};

}  // namespace weft::detail::gpu
