#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/distribute/link.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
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

  friend std::string attribute_of(const Bucket& bucket) {
    return concat(to_string(bucket.dtype), " ", comma_separated(bucket.shapes),
                  bucket.receiver == every_rank ? "" : concat(" for rank ", bucket.receiver));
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
struct StartMean {
  Bucket bucket;
  WEFT_ATTRIBUTES(bucket)
};

class StartMeanOp final : public OpWith<StartMean, PreparingOp> {
 public:
  explicit StartMeanOp(const StartMean& given)
      : OpWith(given, "CollectiveReduceStart", {DType::boolean}, {.fallible = true, .stateful = true}),
        offsets(given.bucket.offsets()) {}

  static const StartMeanOp& of(const Node& start) { return static_cast<const StartMeanOp&>(*start.op); }
  static TransferPtr transfer(const Node& start, Resources& resources) {
    return transfer_of(start, resources, of(start).offsets.back());
  }

  Shapes infer(const Shapes& inputs) const override {
    inputs[0].merge_with({});
    for (std::size_t i = 1; i < inputs.size(); ++i) inputs[i].merge_with(attrs.bucket.shapes[i - 1]);
    return {Shape{}};
  }

  /// The message must be free before any kernel writes to it.
  void before_run(const Node& node, SessionState& session) const override {
    Link::get().wait(transfer(node, session.resources), "the rest of a run that threw");
  }

  Kernel lower(const Binding& binding) const override {
    const TransferPtr message = transfer(binding.node, binding.resources);
    List<void*> homes{nullptr};
    for (std::size_t i = 0; i < attrs.bucket.shapes.size(); ++i) homes.push_back(message->memory.data() + offsets[i]);
    const auto start = [this, message, homes](const Frame& frame) {
      for (std::size_t i = 1; i < homes.size(); ++i) {
        if (frame.input<void>(i) != homes[i]) copy_bytes(homes[i], frame.input<void>(i), attrs.bucket.bytes(i - 1));
      }
      Link::get().start_mean(message, attrs.bucket.dtype, *frame.input<double>(0), attrs.bucket.receiver);
      *frame.output<bool>() = true;
    };
    return Call{.run = start, .input_homes = homes};
  }

  const std::vector<std::size_t> offsets;
};

/// Waits for a StartMean. Its output only orders the ops.
class FinishMean final : public Op {
 public:
  FinishMean() : Op("CollectiveReduce", {DType::boolean}, {.stateful = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const TransferPtr message = StartMeanOp::transfer(*binding.node.inputs[0]->node, binding.resources);
    return Call{[message, what = "'" + binding.node.name + "'"](const Frame& frame) {
      Link::get().wait(message, what);
      *frame.output<bool>() = true;
    }};
  }
};

/// The mean of one of a bucket's tensors, where it lies in the message. Its input is the finish.
struct MeanInMessage {
  Shape shape;
  std::size_t index;
  WEFT_ATTRIBUTES(shape, index)
};

class MeanInMessageOp final : public OpWith<MeanInMessage> {
 public:
  MeanInMessageOp(const Bucket& bucket, std::size_t index)
      : OpWith({bucket.shapes[index], index}, "CollectiveMean", {bucket.dtype}, {.stateful = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {attrs.shape}; }
  Kernel lower(const Binding& binding) const override {
    const Node& start = *binding.node.inputs[0]->node->inputs[0]->node;
    return Literal{StartMeanOp::transfer(start, binding.resources)->memory.data() +
                   StartMeanOp::of(start).offsets[attrs.index]};
  }
};

WEFT_NO_DANGLING inline const Node& start_mean(Bucket bucket, Edge weight, Edges tensors, Name name = {}) {
  if (weight->node->body != nullptr || Scoped<CurrentBody>::current(weight->node->graph).body != nullptr)
    fail("ranks cannot exchange values in a branch or loop, which they might not take alike");
  tensors.insert(tensors.begin(), weight);
  const Node& start = add_node(make_op<StartMeanOp>(StartMean{std::move(bucket)}), std::move(tensors), name);
  start.output()->feedable = false;
  return start;
}

/// The means of a bucket's tensors.
inline Edges finish_mean(const Node& start, Nodes control_inputs = {}) {
  const Bucket& bucket = StartMeanOp::of(start).attrs.bucket;
  const Edge finish =
      add_node(*start.graph, make_op<FinishMean>(), {start.output()}, {}, std::move(control_inputs)).output();
  finish->feedable = false;
  Edges means;
  for (std::size_t i = 0; i < bucket.shapes.size(); ++i)
    means.push_back(add_node(make_op<MeanInMessageOp>(bucket, i), {finish}, {}).output());
  return means;
}

}  // namespace weft::detail
