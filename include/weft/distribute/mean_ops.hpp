#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/distribute/link.hpp"
#include "weft/graph/builder.hpp"
#include "weft/session/session_state.hpp"

// A weighted mean over ranks as separate ops, so that other work can run between its start and its finish. Kernels
// write its tensors straight into the message, and read their means from there.
namespace weft::detail {

/// Tensors of one dtype that travel in one message.
struct Bucket {
  std::size_t bytes(std::size_t tensor) const { return count_of(shapes[tensor]) * size_of(dtype); }

  /// Where each tensor starts, which is on a cache line, and then where the message ends.
  std::vector<std::size_t> offsets() const {
    std::vector<std::size_t> starts{0};
    for (std::size_t i = 0; i < shapes.size(); ++i) starts.push_back(starts.back() + round_up(bytes(i), alignment));
    return starts;
  }

  DType dtype{};
  Shapes shapes{};
  int receiver = every_rank;
};

/// A node's transfer in one session.
inline TransferPtr transfer_of(const Node& node, Resources& resources, std::size_t bytes = 0) {
  struct Held {
    explicit Held(std::size_t size) : transfer(std::make_shared<Transfer>(size)) {}
    TransferPtr transfer;
  };
  return resources.state<Held>(node, bytes).transfer;
}

/// Takes a float64 weight and a bucket's tensors, and sends them off. Its output only orders the ops.
class StartMean final : public PreparingOp {
 public:
  explicit StartMean(Bucket its_bucket)
      : PreparingOp("CollectiveReduceStart", {DType::boolean}, {.fallible = true, .stateful = true}),
        bucket(std::move(its_bucket)),
        offsets(bucket.offsets()) {}

  static const StartMean& of(const Node& start) { return static_cast<const StartMean&>(*start.op); }
  static TransferPtr transfer(const Node& start, Resources& resources) {
    return transfer_of(start, resources, of(start).offsets.back());
  }

  Shapes infer(const Shapes& inputs) const override {
    inputs[0].merge_with({});
    for (std::size_t i = 1; i < inputs.size(); ++i) inputs[i].merge_with(bucket.shapes[i - 1]);
    return {Shape{}};
  }

  /// The message must be free before any kernel writes to it.
  void before_run(const Node& node, SessionState& session) const override {
    Link::get().wait(transfer(node, session.resources), "the rest of a run that threw");
  }

  Kernel lower(const Binding& binding) const override {
    const TransferPtr message = transfer(binding.node, binding.resources);
    std::vector<void*> homes{nullptr};
    for (std::size_t i = 0; i < bucket.shapes.size(); ++i) homes.push_back(message->memory.data() + offsets[i]);
    const auto start = [this, message, homes](const Frame& frame) {
      for (std::size_t i = 1; i < homes.size(); ++i) {
        if (frame.input<void>(i) != homes[i]) copy_bytes(homes[i], frame.input<void>(i), bucket.bytes(i - 1));
      }
      Link::get().start_mean(message, bucket.dtype, *frame.input<double>(0), bucket.receiver);
      *frame.output<bool>() = true;
    };
    return Call{.run = start, .input_homes = homes};
  }

  const Bucket bucket;
  const std::vector<std::size_t> offsets;
};

/// Waits for a StartMean. Its output only orders the ops.
class FinishMean final : public Op {
 public:
  FinishMean() : Op("CollectiveReduce", {DType::boolean}, {.stateful = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const TransferPtr message = StartMean::transfer(*binding.node.inputs[0]->node, binding.resources);
    return Call{[message, what = "'" + binding.node.name + "'"](const Frame& frame) {
      Link::get().wait(message, what);
      *frame.output<bool>() = true;
    }};
  }
};

/// The mean of one of a bucket's tensors, where it lies in the message. Its input is the finish.
class MeanInMessage final : public Op {
 public:
  MeanInMessage(const Bucket& bucket, std::size_t index)
      : Op("CollectiveMean", {bucket.dtype}, {.stateful = true}), shape_(bucket.shapes[index]), index_(index) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& binding) const override {
    const Node& start = *binding.node.inputs[0]->node->inputs[0]->node;
    return Literal{StartMean::transfer(start, binding.resources)->memory.data() + StartMean::of(start).offsets[index_]};
  }

 private:
  Shape shape_;
  std::size_t index_;
};

WEFT_NO_DANGLING inline const Node& start_mean(Bucket bucket, Edge weight, Edges tensors, Name name = {}) {
  if (weight->node->body != nullptr || Scoped<CurrentBody>::current(weight->node->graph).body != nullptr)
    fail("ranks cannot exchange values in a branch or loop, which they might not take alike");
  tensors.insert(tensors.begin(), weight);
  const Node& start = add_node(make_op<StartMean>(std::move(bucket)), std::move(tensors), name);
  start.output()->feedable = false;
  return start;
}

/// The means of a bucket's tensors.
inline Edges finish_mean(const Node& start, Nodes control_inputs = {}) {
  const Bucket& bucket = StartMean::of(start).bucket;
  const Edge finish =
      add_node(*start.graph, make_op<FinishMean>(), {start.output()}, {}, std::move(control_inputs)).output();
  finish->feedable = false;
  Edges means;
  for (std::size_t i = 0; i < bucket.shapes.size(); ++i)
    means.push_back(add_node(make_op<MeanInMessage>(bucket, i), {finish}, {}).output());
  return means;
}

}  // namespace weft::detail
