#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "weft/data/queue_runner.hpp"
#include "weft/graph/nest.hpp"

namespace weft {
namespace train {

/// The keyword arguments of `batch`.
struct BatchOptions {
  /// With more than one, the order of the elements differs from run to run.
  int num_threads = 1;
  Dim capacity = 32;
  /// Whether the tensors hold many elements, along their first axis.
  bool enqueue_many = false;
  /// Whether the elements that do not fill a last batch make a smaller one, and are not dropped.
  bool allow_smaller_final_batch = false;
  std::string name{};
};

/// The keyword arguments of `shuffle_batch`.
struct ShuffleBatchOptions {
  int num_threads = 1;
  Seed seed{};
  bool enqueue_many = false;
  bool allow_smaller_final_batch = false;
  std::string name{};
};

}  // namespace train

namespace detail {

inline Operation add_batch(const Edges& tensors, Dim batch_size, const train::BatchOptions& options,
                           std::optional<Shuffling> shuffling, Location where) {
  if (options.num_threads < 1) fail("num_threads must be positive, but is ", options.num_threads, " (at ", where, ")");
  const OpScope scope(tensors[0], Name(options.name, where).value_or(shuffling ? "shuffle_batch" : "batch"));
  Structure element;
  for (const Edge tensor : tensors) {
    // The enqueue refuses a scalar for many elements.
    const bool has_rows = options.enqueue_many && tensor->shape.rank() != 0;
    element.add(tensor->dtype, has_rows ? without_axis(tensor->shape, 0) : tensor->shape);
  }
  const Operation queue = add_queue(graph_of(tensors), element, options.capacity, shuffling, {});
  const Operation enqueue = add_enqueue(queue, tensors, options.enqueue_many, {});
  Operation batch =
      add_dequeue_many(queue, batch_size, options.allow_smaller_final_batch, {scope.result().text(), where});
  train::add_queue_runner({AnyQueue(queue), std::vector(static_cast<std::size_t>(options.num_threads), enqueue)});
  return batch;
}

}  // namespace detail

namespace train {

/// A tuple with `batch_size` values of each tensor, which a runner computes in the background.
template <TensorLike... Xs>
  requires(sizeof...(Xs) > 0)
std::tuple<Tensor<detail::ValueOf<Xs>>...> batch(const std::tuple<Xs...>& tensors, Dim batch_size,
                                                 const BatchOptions& options = {}, Location where = {}) {
  return detail::tensors_of<detail::ValueOf<Xs>...>(detail::add_batch(
      detail::flatten(tensors, detail::default_store(), where), batch_size, options, std::nullopt, where));
}

/// Like `batch`, but drawn at random from a queue of `capacity` elements that keeps `min_after_dequeue` of them.
template <TensorLike... Xs>
  requires(sizeof...(Xs) > 0)
std::tuple<Tensor<detail::ValueOf<Xs>>...> shuffle_batch(const std::tuple<Xs...>& tensors, Dim batch_size, Dim capacity,
                                                         Dim min_after_dequeue, const ShuffleBatchOptions& options = {},
                                                         Location where = {}) {
  const detail::Edges edges = detail::flatten(tensors, detail::default_store(), where);
  const BatchOptions batching{options.num_threads, capacity, options.enqueue_many, options.allow_smaller_final_batch,
                              options.name};
  const detail::Shuffling shuffling{min_after_dequeue, detail::seeds_for(detail::graph_of(edges), options.seed)};
  return detail::tensors_of<detail::ValueOf<Xs>...>(detail::add_batch(edges, batch_size, batching, shuffling, where));
}

}  // namespace train
}  // namespace weft
