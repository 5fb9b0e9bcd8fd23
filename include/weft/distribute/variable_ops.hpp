#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/distribute/collectives.hpp"
#include "weft/distribute/device_setter.hpp"
#include "weft/distribute/mean_ops.hpp"

// The ops that end a training step, after which all ranks have the same variables again.
namespace weft::detail {

/// Sends each of its variables from the owner to the other ranks, in place.
class ShareVariables final : public Op {
 public:
  explicit ShareVariables(std::size_t count) : Op("CollectiveBcast", {}, {.uses = List<Use>(count, Use::update)}) {}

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

/// A moving mean and variance among some variables.
struct MomentPair {
  std::size_t mean, variance;
  double momentum;
};

inline std::vector<double> attribute_of(const std::vector<MomentPair>& pairs) {
  std::vector<double> flat;
  for (const auto& [mean, variance, momentum] : pairs)
    flat.insert(flat.end(), {static_cast<double>(mean), static_cast<double>(variance), momentum});
  return flat;
}

/// Sets floating variables to their mean over the ranks, and adds to each moving variance the spread between the ranks'
/// batch means. Its last input is this rank's weight.
struct AverageVariables {
  std::vector<MomentPair> moments;
  WEFT_ATTRIBUTES(moments)
};

class AverageVariablesOp final : public OpWith<AverageVariables> {
 public:
  AverageVariablesOp(const AverageVariables& given, std::size_t count)
      : OpWith(given, "AverageVariables", {}, {.uses = List<Use>(count, Use::update)}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }

  Kernel lower(const Binding& binding) const override {
    const Edges variables(binding.node.inputs.begin(), binding.node.inputs.end() - 1);
    const std::vector<std::size_t> offsets = Bucket{DType::float64, shapes_of(variables)}.offsets();
    const TransferPtr transfer = transfer_of(binding.node, binding.resources, offsets.back());
    return Call{[this, variables, offsets, transfer](const Frame& frame) {
      const auto message = [&](std::size_t i) {
        return reinterpret_cast<double*>(transfer->memory.data() + offsets[i]);
      };
      const auto for_each_element = [&](std::size_t i, const auto& visit) {
        visit_dtype(variables[i]->dtype, floating_dtypes, [&]<class T>(T /*zero*/) {
          for (std::size_t k = 0; k < count_of(variables[i]->shape); ++k) visit(frame.variable<T>(i)[k], k);
        });
      };
      const auto exchange = [&] {
        Link::get().start_mean(transfer, DType::float64, *frame.input<double>(variables.size()), every_rank);
        Link::get().wait(transfer, "the moving statistics");
      };
      for (std::size_t i = 0; i < variables.size(); ++i)
        for_each_element(i, [&](double value, std::size_t k) { message(i)[k] = value; });
      exchange();
      if (transfer->total_weight() == 0) return;
      // The moving means differ by `1 - momentum` times what the batch means do, and the variance takes that share too.
      for (const MomentPair& pair : attrs.moments) {
        for_each_element(pair.mean, [&](double own, std::size_t k) {
          const double gap = own - message(pair.mean)[k];
          message(pair.variance)[k] += gap * gap / (1 - pair.momentum);
        });
      }
      if (!attrs.moments.empty()) exchange();
      for (std::size_t i = 0; i < variables.size(); ++i)
        for_each_element(i, [&]<class T>(T& value, std::size_t k) { value = static_cast<T>(message(i)[k]); });
    }};
  }
};

}  // namespace weft::detail
