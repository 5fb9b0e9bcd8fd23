#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/data/queue_runner.hpp"
#include "weft/graph/nest.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/random_op.hpp"
#include "weft/variable/variable.hpp"

// Queues that a runner fills with the slices of tensors, epoch after epoch.
namespace weft {
namespace train {

/// The keyword arguments of `slice_input_producer` and `string_input_producer`.
struct InputProducerOptions {
  /// Without it there is no end. With it, run `local_variables_initializer()` before the runners start.
  std::optional<std::int64_t> num_epochs{};
  /// Whether each epoch has a random order of its own.
  bool shuffle = true;
  Seed seed{};
  Dim capacity = 32;
  std::string name{};
};

}  // namespace train

namespace detail {

/// Adds 1 to a variable, and throws OutOfRangeError once that has reached a limit.
struct CountUpTo {
  std::int64_t limit;
  WEFT_ATTRIBUTES(limit)
};

class CountUpToOp final : public OpWith<CountUpTo> {
 public:
  explicit CountUpToOp(CountUpTo given) : OpWith(given, "CountUpTo", {}, {.uses = {Use::update}, .fallible = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[this](const Frame& frame) {
      std::int64_t& count = *frame.variable<std::int64_t>(0);
      if (count >= attrs.limit) fail<OutOfRangeError>("reached the limit of ", attrs.limit);
      ++count;
    }};
  }
};

/// The indices of its inputs' slices for one epoch. A seed gives the order that it gives in TensorFlow.
struct EpochOrder {
  bool shuffle;
  WEFT_ATTRIBUTES(shuffle)
};

class EpochOrderOp final : public OpWith<EpochOrder, RandomOp> {
 public:
  EpochOrderOp(EpochOrder given, std::size_t inputs, SeedPair seeds)
      : OpWith(given, "EpochOrder", {DType::int64}, {.uses = List(inputs, Use::shape), .stateful = true}, seeds) {}

  Shapes infer(const Shapes& inputs) const override {
    const Dim length = common_length(inputs);
    if (length == 0) fail("an input producer needs at least one element");
    return {Shape{length}};
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, stream = stream_for(binding), count = count_of(binding.outputs[0])](const Frame& frame) {
      auto* order = frame.output<std::int64_t>();
      std::iota(order, order + count, 0);
      if (!attrs.shuffle) return;
      Philox bits = stream->reserve(ceil_div(count - 1, 4));
      for (std::size_t i = 0; i + 1 < count; ++i) std::swap(order[i], order[i + bits.next_word() % (count - i)]);
    }};
  }
};

inline Nodes limit_epochs(GraphStore& graph, std::optional<std::int64_t> epochs, Location where) {
  if (!epochs) return {};
  if (*epochs < 1) fail("num_epochs must be positive, but is ", *epochs, " (at ", where, ")");
  const OpScope scope(graph, {"limit_epochs", where});
  const VariableOptions local{.trainable = false, .collections = {std::string(GraphKeys::local_variables)}};
  const Edge done = add_variable(graph, [&] { return add_scalar(graph, DType::int64, 0); }, local, "epochs");
  return {&add_node(make_op<CountUpToOp>(CountUpTo{*epochs}), {done}, {})};
}

/// The order of the next epoch, whose run throws OutOfRangeError after the last.
inline Edge add_epoch_order(const Edges& tensors, const train::InputProducerOptions& options, Location where) {
  GraphStore& graph = graph_of(tensors);
  Nodes limit = limit_epochs(graph, options.num_epochs, where);
  const SeedPair seeds = options.shuffle ? seeds_for(graph, options.seed) : SeedPair();
  const OpPtr op = make_op<EpochOrderOp>(EpochOrder{options.shuffle}, tensors.size(), seeds);
  return add_node(graph, op, tensors, where, std::move(limit)).output();
}

inline Edge add_slices(Edge tensor, Edge indices) {
  return add_gather(tensor, check_indices(indices, tensor, {0, 0}), {0, 0}, {});
}

inline Edges add_slice_producer(const Edges& tensors, const train::InputProducerOptions& options, Location where) {
  const OpScope scope(tensors[0], Name(options.name, where).value_or("input_producer"));
  const Operation index = [&] {
    const OpScope inner(tensors[0], "input_producer");
    const Edge order = add_epoch_order(tensors, options, where);
    const Operation queue = add_queue(graph_of(tensors), {{DType::int64}, {Shape{}}}, options.capacity, {}, {});
    train::add_queue_runner({AnyQueue(queue), {add_enqueue(queue, {order}, true, {})}});
    return add_dequeue(queue, {});
  }();
  Edges slices;
  for (const Edge tensor : tensors) slices.push_back(add_slices(tensor, node_of(index).output()));
  return slices;
}

}  // namespace detail

namespace train {

/// A tuple with one slice of each tensor along its first axis, and the next slices in each run.
template <TensorLike... Xs>
  requires(sizeof...(Xs) > 0)
std::tuple<Tensor<detail::ValueOf<Xs>>...> slice_input_producer(const std::tuple<Xs...>& tensors,
                                                                const InputProducerOptions& options = {},
                                                                Location where = {}) {
  const detail::Edges edges = detail::flatten(tensors, detail::default_store(), where);
  return detail::tensors_of<detail::ValueOf<Xs>...>(detail::add_slice_producer(edges, options, where));
}

/// A queue that a runner fills with the strings of a vector, such as the names of files.
inline FIFOQueue<std::string> string_input_producer(Tensor<std::string, None> strings,
                                                    const InputProducerOptions& options = {}, Location where = {}) {
  const detail::Edge all = detail::edge_of(strings, where);
  const auto in_its_graph = strings.graph().as_default();
  const detail::OpScope scope(all, Name(options.name, where).value_or("input_producer"));
  const detail::Edge epoch = detail::add_slices(all, detail::add_epoch_order({all}, options, where));
  FIFOQueue<std::string> queue(options.capacity, {.shapes = {Shape{}}}, where);
  add_queue_runner({queue, {detail::add_enqueue(queue.op(), {epoch}, true, {})}});
  return queue;
}

/// The same for strings that are known now.
template <std::same_as<std::vector<std::string>> Strings = std::vector<std::string>>
FIFOQueue<std::string> string_input_producer(const Strings& strings, const InputProducerOptions& options = {},
                                             Location where = {}) {
  return string_input_producer(detail::to_tensor<std::string>(detail::default_store(), strings, where), options, where);
}

}  // namespace train
}  // namespace weft
