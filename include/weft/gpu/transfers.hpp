#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/compiler/program.hpp"
#include "weft/gpu/device_step.hpp"
#include "weft/gpu/placement.hpp"
#include "weft/session/variable_cell.hpp"

namespace weft::detail::gpu {

/// Goes through a program's steps, and moves each value to where it is read just before its first reader there.
class Transfers {
 public:
  /// `device_steps` are those of the program's steps on devices, in order.
  Transfers(Program& program, const Table<int, const Node*>& makers, List<DeviceTransfer>& transfers,
            std::span<const std::unique_ptr<DeviceStep>> device_steps, SessionDevices& devices, Resources& resources)
      : program_(program),
        makers_(makers),
        transfers_(transfers),
        devices_(devices),
        resources_(resources),
        values_(program.slots.size()) {
    List<Step> steps = std::exchange(program.steps, {});
    const std::size_t first_late = program.first_late;
    auto next = device_steps.begin();
    for (std::size_t at = 0; at < steps.size(); ++at) {
      if (at == first_late) program.first_late = program.steps.size();
      steps[at].device == on_host ? add_host_step(std::move(steps[at]), at < program.first_regular)
                                  : add_device_step(std::move(steps[at]), **next++);
    }
    for (const SlotRef& result : program.results) {
      if (const Node* variable = program.slots[result.index()].variable) {
        fetch_variable(*variable, {variable});
      } else {
        bring_home(result.slot);
      }
    }
  }

 private:
  /// An output of a step on a device. It has that `producer` until it has been brought home.
  struct Value {
    DeviceStep* producer = nullptr;
    SlotRef output;
    Nodes nodes;
  };

  const Slot& slot_at(int slot) const { return program_.slots[static_cast<std::size_t>(slot)]; }
  Value& value_at(int slot) { return values_[static_cast<std::size_t>(slot)]; }

  /// The mirror belongs to the session, which outlives its programs.
  std::shared_ptr<Mirror> mirror_of(const Node& variable) const {
    return {std::shared_ptr<void>(), static_cast<Mirror*>(VariableCell::of(variable, resources_).copies.get())};
  }

  /// Lists the copy of a variable that is read where it does not live. Runs find out for themselves where it is.
  void expect_variable_on(int device, const Node& variable) {
    const int home = homes_.get(&variable, Placement::home_of(variable, devices_));
    const bool moves = home != device && (home != on_host || homes_.contains(&variable));
    if (moves && listed_.add(&variable))
      transfers_.push_back({&variable, home, device, VariableCell::of(variable, resources_).bytes});
  }

  /// Gives the variables among the inputs, which a run must look for itself.
  std::vector<Mirror*> bring_home(const List<int>& inputs, bool is_derivation = false) {
    std::vector<Mirror*> variables;
    for (const int input : inputs) {
      if (input == Driver::unused) continue;
      const Node* variable = slot_at(input).variable;
      variable != nullptr ? variables.push_back(mirror_of(*variable).get()) : bring_home(input);
      if (variable != nullptr && !is_derivation) expect_variable_on(on_host, *variable);
    }
    return variables;
  }

  void bring_home(int slot) {
    Value& value = value_at(slot);
    DeviceStep* const producer = std::exchange(value.producer, nullptr);
    if (producer == nullptr) return;
    const std::size_t bytes = value.output.bytes(), offset = take_staging(producer->share, bytes);
    producer->downloads.push_back({slot, bytes, offset});
    transfers_.push_back({makers_.at(slot), static_cast<int>(producer->share.device), on_host, bytes});
    add_transfer(Step::Role::downloads, value.nodes, [producer, slot, bytes, offset](const Frame& frame) {
      producer->share.wait_for(producer->ticket);
      copy_bytes(frame.addresses[slot], producer->share.staging_at(offset), bytes);
    }).stored = {value.output};
  }

  Step& fetch_variable(const Node& variable, const Nodes& nodes) {
    expect_variable_on(on_host, variable);
    return add_transfer(Step::Role::downloads, nodes,
                        [mirror = mirror_of(variable)](const Frame& /*frame*/) { mirror->bring_home(); });
  }

  void send(const SlotRef& value, DeviceStep& reader, const Nodes& readers) {
    Share& share = reader.share;
    const Slot& slot = slot_at(value.slot);
    const std::size_t bytes = value.bytes();
    if (slot.variable != nullptr || is_constant_or_derived(slot)) {
      if (slot.variable != nullptr) expect_variable_on(static_cast<int>(share.device), *slot.variable);
      share.places.add(
          value.slot, {slot.variable != nullptr ? mirror_of(*slot.variable) : devices_.mirror_of(slot.address, bytes)});
      return reader.residents.push_back({share.places.at(value.slot).mirror.get(), slot.derived});
    }
    if (!share.places.add(value.slot, {})) return;
    bring_home(value.slot);
    transfers_.push_back({makers_.get(value.slot, readers.back()), on_host, static_cast<int>(share.device), bytes});
    const std::size_t offset = take_staging(share, bytes);
    Step& step = add_transfer(Step::Role::uploads, {readers.back()},
                              [&share, slot = value.slot, bytes, offset](const Frame& frame) {
                                copy_bytes(share.staging_at(offset), frame.addresses[slot], bytes);
                                ++share.enqueued;
                                share.queue->upload(share.address_of(slot), share.staging_at(offset), bytes);
                              });
    step.inputs = {value.slot};
    step.device = static_cast<int>(share.device);
    step.stored_on_device = {value};
  }

  static std::size_t take_staging(Share& share, std::size_t bytes) {
    return std::exchange(share.staging_bytes, share.staging_bytes + round_up(bytes, alignment));
  }

  Step& add_transfer(Step::Role role, const Nodes& nodes, Closure<void(const Frame&)> run) {
    Step& step = program_.steps.emplace_back();
    step.role = role;
    step.nodes = nodes;
    step.call.run = std::move(run);
    return step;
  }

  /// Has a step fetch the variables that it reads on the host, and outdate the copies of those that it writes there.
  static void surround(Call& call, std::vector<Mirror*> read, std::vector<Mirror*> written) {
    if (read.empty() && written.empty()) return;
    call.run = [run = std::move(call.run), read = std::move(read), written = std::move(written)](const Frame& frame) {
      for (Mirror* variable : read) variable->bring_home();
      run(frame);
      for (Mirror* variable : written) variable->note_host_write();
    };
  }

  void add_host_step(Step step, bool is_derivation) {
    // A branch or loop only lends variables to its body, whose own steps see to them.
    const Op& op = *step.nodes.back()->op;
    const bool lends = !op.bodies().empty();
    List<int> inputs = step.inputs;
    for (std::size_t i = 0; lends && i < inputs.size(); ++i) {
      if (names_variable(op.use(i))) inputs[i] = Driver::unused;
    }
    std::vector<Mirror*> read = bring_home(inputs, is_derivation), written;
    for (const SlotRef& output : step.stored) {
      const Node* variable = slot_at(output.slot).variable;
      if (variable == nullptr || lends) continue;
      written.push_back(mirror_of(*variable).get());
      homes_[variable] = on_host;
    }
    surround(step.call, std::move(read), std::move(written));
    program_.steps.push_back(std::move(step));
  }

  void add_device_step(Step step, DeviceStep& on_device) {
    step.inputs = on_device.commands.host_inputs;
    surround(step.call, bring_home(step.inputs), {});
    for (const SlotRef& input : on_device.commands.inputs) send(input, on_device, step.nodes);
    step.stored_on_device = std::exchange(step.stored, {});
    for (const SlotRef& output : step.stored_on_device) {
      const Node* variable = slot_at(output.slot).variable;
      on_device.share.places.add(output.slot, {variable != nullptr ? mirror_of(*variable) : nullptr});
      if (variable == nullptr) {
        value_at(output.slot) = {&on_device, output, step.nodes};
      } else {
        on_device.written.push_back(mirror_of(*variable).get());
        homes_[variable] = step.device;
      }
    }
    program_.steps.push_back(step);
    for (std::size_t i = 0; devices_.checks_numerics && i < step.stored_on_device.size(); ++i) {
      const SlotRef& output = step.stored_on_device[i];
      if (const Node* variable = slot_at(output.slot).variable) fetch_variable(*variable, step.nodes).stored = {output};
      bring_home(output.slot);
    }
  }

  Program& program_;
  const Table<int, const Node*>& makers_;
  List<DeviceTransfer>& transfers_;
  SessionDevices& devices_;
  Resources& resources_;
  std::vector<Value> values_;
  /// For the variables that the steps so far have written, where they did.
  Table<const Node*, int> homes_;
  Set<const Node*> listed_;
};

}  // namespace weft::detail::gpu
