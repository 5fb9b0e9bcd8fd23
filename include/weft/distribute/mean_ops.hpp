#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/distribute/link.hpp"
#include "weft/graph/elementwise.hpp"

// A weighted mean over ranks as separate ops, so that other work can run between its start and its finish.
namespace weft::detail {

/// Tensors of one dtype that travel in one message, which ends in their weight.
struct Bucket {
  std::size_t count() const {
    std::size_t total = 1;
    for (const Shape& shape : shapes) total += count_of(shape);
    return total;
  }

  DType dtype{};
  Shapes shapes{};
  int receiver = every_rank;
};

/// A node's transfer in one session.
inline TransferPtr transfer_of(const Node& node, Resources& resources) {
  struct Held {
    TransferPtr transfer = std::make_shared<Transfer>();
  };
  return resources.state<Held>(node).transfer;
}

/// A weight of 0 masks values even if they are not finite, as those of an empty batch may be.
template <class From, class To> void scale_into(To* to, const From* from, std::size_t count, double weight) {
  if (weight == 0) return void(std::fill_n(to, count, To{0}));
  using Wide = decltype(From{} * To{});
  const auto factor = static_cast<Wide>(weight);
  constexpr std::size_t chunk = 16;  // compilers vectorize fixed chunks that cannot overlap
  std::size_t i = 0;
  for (To scaled[chunk]; i + chunk <= count; i += chunk) {
    for (std::size_t j = 0; j < chunk; ++j) scaled[j] = static_cast<To>(from[i + j] * factor);
    std::copy_n(scaled, chunk, to + i);
  }
  for (; i < count; ++i) to[i] = static_cast<To>(from[i] * factor);
}

/// Takes a float64 weight and a bucket's tensors, and sends them off. Its output only orders the ops.
class StartMean final : public Op {
 public:
  explicit StartMean(Bucket its_bucket)
      : Op("CollectiveReduceStart", {DType::boolean}, {.fallible = true, .stateful = true}),
        bucket(std::move(its_bucket)) {}

  Shapes infer(const Shapes& inputs) const override {
    inputs[0].merge_with({});
    for (std::size_t i = 1; i < inputs.size(); ++i) inputs[i].merge_with(bucket.shapes[i - 1]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, transfer = transfer_of(binding.node, binding.resources)](const Frame& frame) {
      Link::get().wait(transfer, "the rest of a run that threw");
      bucket.dtype == DType::float32 ? pack<float>(frame, *transfer) : pack<double>(frame, *transfer);
      Link::get().start_sum(transfer, bucket.dtype, bucket.count(), bucket.receiver);
      *frame.output<bool>() = true;
    }};
  }

  const Bucket bucket;

 private:
  template <class T> void pack(const Frame& frame, Transfer& transfer) const {
    const double weight = *frame.input<double>(0);
    if (!(weight >= 0)) fail("a rank's weight must be at least 0, not ", weight);
    transfer.memory.reserve(bucket.count() * sizeof(T));
    T* next = transfer.memory.as<T>();
    for (std::size_t i = 0; i < bucket.shapes.size(); next += count_of(bucket.shapes[i++]))
      scale_into(next, frame.input<T>(i + 1), count_of(bucket.shapes[i]), weight);
    *next = static_cast<T>(weight);
  }
};

/// Waits for a StartMean, and gives the factor from its sums to means: 0 if no rank has weight or another receives
/// them.
class FinishMean final : public Op {
 public:
  explicit FinishMean(Bucket bucket)
      : Op("CollectiveReduce", {bucket.dtype}, {.stateful = true}), bucket_(std::move(bucket)) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const TransferPtr transfer = transfer_of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[this, transfer, what = "'" + binding.node.name + "'"](const Frame& frame) {
      Link::get().wait(transfer, what);
      bucket_.dtype == DType::float32 ? give_factor<float>(*transfer, frame) : give_factor<double>(*transfer, frame);
    }};
  }

 private:
  template <class T> void give_factor(const Transfer& transfer, const Frame& frame) const {
    const bool has_arrived = bucket_.receiver == every_rank || bucket_.receiver == Link::get().rank();
    const T weight = has_arrived ? transfer.memory.as<T>()[bucket_.count() - 1] : 0;
    *frame.output<T>() = weight == 0 ? 0 : 1 / weight;
  }

  Bucket bucket_;
};

/// One tensor of a StartMean's bucket, where it lies in the message. Its second input is the finish.
class SumInMessage final : public Op {
 public:
  SumInMessage(const Bucket& bucket, std::size_t index, std::size_t first)
      : Op("CollectiveSum", {bucket.dtype}, {.stateful = true}), shape_(bucket.shapes[index]), first_(first) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& binding) const override {
    const Node& start = *binding.node.inputs[0]->node;
    const Bucket& bucket = static_cast<const StartMean&>(*start.op).bucket;
    const std::size_t item = size_of(bucket.dtype);
    return Literal{transfer_of(start, binding.resources)->memory.reserve(bucket.count() * item) + first_ * item};
  }

 private:
  Shape shape_;
  std::size_t first_;
};

WEFT_NO_DANGLING inline const Node& start_mean(Bucket bucket, Edge weight, Edges tensors, Name name = {}) {
  if (weight->node->body != nullptr || Scoped<CurrentBody>::current(weight->node->graph).body != nullptr)
    fail("ranks cannot exchange values in a branch or loop, which they might not take alike");
  tensors.insert(tensors.begin(), weight);
  const Node& start = add_node(make_op<StartMean>(std::move(bucket)), std::move(tensors), name);
  start.output()->feedable = false;
  return start;
}

inline namespace WEFT_ISA {

/// The means of a bucket's tensors. They are products, which join the loop that reads them and so cost no copy.
inline Edges finish_mean(const Node& start, Nodes control_inputs = {}) {
  const Bucket& bucket = static_cast<const StartMean&>(*start.op).bucket;
  const Edge factor =
      add_node(*start.graph, make_op<FinishMean>(bucket), {start.output()}, {}, std::move(control_inputs)).output();
  Edges means;
  for (std::size_t i = 0, first = 0; i < bucket.shapes.size(); first += count_of(bucket.shapes[i++])) {
    const Edge sum = add_node(make_op<SumInMessage>(bucket, i, first), {start.output(), factor}, {}).output();
    means.push_back(add_floating_op<Mul>(sum, factor));
  }
  return means;
}

}  // namespace WEFT_ISA
}  // namespace weft::detail
