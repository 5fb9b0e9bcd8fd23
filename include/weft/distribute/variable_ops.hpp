#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/distribute/collectives.hpp"
#include "weft/distribute/device_setter.hpp"
#include "weft/distribute/mean_ops.hpp"

// The ops that end a training step, after which all ranks have the same variables again.
namespace weft::detail {

/// Sends each of its variables from the owner to the other ranks, in place.
class ShareVariables final : public Op {
 public:
  explicit ShareVariables(std::size_t count) : Op("CollectiveBcast", {}, {.uses = std::vector(count, Use::update)}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& binding) const override {
    const Edges& variables = binding.node.inputs;
    std::vector<int> owners;
    for (const Edge variable : variables) owners.push_back(owner_of(variable));
    return Call{[variables, owners, transfer = transfer_of(binding.node, binding.resources)](const Frame& frame) {
      for (std::size_t i = 0; i < variables.size(); ++i) {
        const std::size_t bytes = count_of(variables[i]->shape) * size_of(variables[i]->dtype);
        Link::get().start_broadcast(transfer, frame.variable<std::byte>(i), bytes, owners[i]);
      }
      Link::get().wait(transfer, "the updated variables");
    }};
  }
};

/// Sets floating variables to their mean over the ranks. Its last input is this rank's weight.
class AverageVariables final : public Op {
 public:
  explicit AverageVariables(std::size_t count)
      : Op("AverageVariables", {}, {.uses = std::vector(count, Use::update)}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& binding) const override {
    const Edges variables(binding.node.inputs.begin(), binding.node.inputs.end() - 1);
    const std::vector<std::size_t> offsets = Bucket{DType::float64, shapes_of(variables)}.offsets();
    const TransferPtr transfer = transfer_of(binding.node, binding.resources, offsets.back());
    return Call{[variables, offsets, transfer](const Frame& frame) {
      const auto for_each = [&](const auto& visit) {
        for (std::size_t i = 0; i < variables.size(); ++i) {
          auto* const message = reinterpret_cast<double*>(transfer->memory.data() + offsets[i]);
          const std::size_t count = count_of(variables[i]->shape);
          variables[i]->dtype == DType::float32 ? visit(frame.variable<float>(i), message, count)
                                                : visit(frame.variable<double>(i), message, count);
        }
      };
      for_each([](const auto* values, double* message, std::size_t count) { std::copy_n(values, count, message); });
      Link::get().start_mean(transfer, DType::float64, *frame.input<double>(variables.size()), every_rank);
      Link::get().wait(transfer, "the moving statistics");
      if (transfer->total_weight() == 0) return;
      for_each([]<class T>(T* values, const double* message, std::size_t count) {
        std::transform(message, message + count, values, [](double mean) { return static_cast<T>(mean); });
      });
    }};
  }
};

}  // namespace weft::detail
