#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/data/iterator_state.hpp"
#include "weft/data/resource_op.hpp"

namespace weft::detail {

class IteratorOp final : public ResourceOp, public Resumable {
 public:
  /// An iterator that is made with a dataset initializes itself.
  explicit IteratorOp(Structure elements, const StagePtr& one_shot = nullptr)
      : ResourceOp(one_shot ? "OneShotIterator" : "IteratorV2", std::move(elements)), is_one_shot_(one_shot) {
    if (one_shot) add_dataset(one_shot);
  }

  static const IteratorOp& of(const Node& iterator) { return static_cast<const IteratorOp&>(*iterator.op); }

  /// Gives the number by which initializers and checkpoints know the dataset.
  std::size_t add_dataset(StagePtr dataset) const {
    const std::lock_guard lock(mutex_);
    datasets_.push_back(std::move(dataset));
    return datasets_.size() - 1;
  }

  void initialize(const Node& node, Resources& resources, std::size_t dataset, Components fed) const {
    auto& guarded = resources.state<Guarded>(node);
    const std::lock_guard lock(guarded.mutex);
    guarded.state.initialize(datasets(), dataset, std::move(fed));
  }

  Components next(const Node& node, Resources& resources) const {
    auto& guarded = resources.state<Guarded>(node);
    const std::lock_guard lock(guarded.mutex);
    if (!guarded.state.is_initialized()) {
      if (!is_one_shot_) {
        fail<FailedPreconditionError>("iterator '", node.name,
                                      "' is not initialized in this session; run its initializer first");
      }
      guarded.state.initialize(datasets(), 0, {});
    }
    Next element = guarded.state.next();
    if (!element) fail<OutOfRangeError>("the dataset has ended");
    return std::move(*element);
  }

  std::string save(const Node& node, Resources& resources) const override {
    auto& guarded = resources.state<Guarded>(node);
    const std::lock_guard lock(guarded.mutex);
    return guarded.state.save(datasets());
  }

  Closure<void()> prepare_restore(const Node& node, Resources& resources, std::string_view saved) const override {
    const auto restored = std::make_shared<IteratorState>(IteratorState::restore(saved, datasets()));
    return [restored, &guarded = resources.state<Guarded>(node)] {
      const std::lock_guard lock(guarded.mutex);
      std::swap(guarded.state, *restored);
    };
  }

 private:
  struct Guarded {
    std::mutex mutex;
    IteratorState state;
  };

  std::vector<StagePtr> datasets() const {
    const std::lock_guard lock(mutex_);
    return datasets_;
  }

  bool is_one_shot_;
  mutable std::mutex mutex_;
  mutable std::vector<StagePtr> datasets_;
};

inline void require_no_tensors(const Stage& dataset, const char* reader) {
  if (dataset.fed.empty()) return;
  fail(reader, " cannot read a dataset that depends on placeholders, variables or other ops; use ",
       "make_initializable_iterator()");
}

/// The tensors that a dataset depends on, which must still be there.
inline Edges tensors_needed_by(const Stage& dataset) {
  Edges tensors;
  for (const Argument& argument : dataset.fed) {
    if (argument.graph.expired()) fail<FailedPreconditionError>("the dataset depends on a graph that is gone");
    tensors.push_back(argument.tensor);
  }
  return tensors;
}

struct MakeIterator {
  Components operator()(Resources& resources, Components fed) const {
    IteratorOp::of(*iterator).initialize(*iterator, resources, dataset, std::move(fed));
    return {};
  }

  const Node* iterator;
  /// The number that `IteratorOp::add_dataset` gave.
  std::size_t dataset;
  WEFT_ATTRIBUTES(iterator, dataset)
};

struct GetNext {
  Components operator()(Resources& resources, const Components& /*inputs*/) const {
    return IteratorOp::of(*iterator).next(*iterator, resources);
  }

  const Node* iterator;
  WEFT_ATTRIBUTES(iterator)
};

/// The next element of whichever iterator has the name that the input holds in a run.
struct GetNextByHandle {
  Components operator()(Resources& resources, const Components& inputs) const {
    const std::string& text = inputs[0].values<std::string>()[0];
    const Node* node = handle->graph->find(text);
    if (node == nullptr || !node->op->is<IteratorOp>())
      fail<NotFoundError>("'", text, "' is not the string_handle() of an iterator of this graph");
    const IteratorOp& op = IteratorOp::of(*node);
    if (!op.structure.is_compatible_with(structure))
      fail("iterator '", text, "' gives ", op.structure, ", not ", structure);
    return op.next(*node, resources);
  }

  const Node* handle;
  Structure structure;
  WEFT_ATTRIBUTES(handle, structure)
};

template <class Action> OpPtr iterator_user(const char* type, const Action& action, const Structure& outputs) {
  return make_op<BlockingOpFor<Action>>(action, type, BlockingOp::Source::iterator, outputs);
}

inline Operation add_initializer(const Operation& iterator, const StagePtr& dataset, Name name) {
  const Node& node = node_of(iterator);
  const IteratorOp& op = IteratorOp::of(node);
  if (!op.structure.is_compatible_with(dataset->structure))
    fail("iterator '", node.name, "' gives ", op.structure, ", not ", dataset->structure, " (at ", name.location(),
         ")");
  Edges tensors = tensors_needed_by(*dataset);
  const MakeIterator action{&node, op.add_dataset(dataset)};
  return add_user(node, iterator_user("MakeIterator", action, {}), std::move(tensors), name);
}

inline Operation add_get_next(const Operation& iterator, Name name) {
  const Node& node = node_of(iterator);
  return add_user(node, iterator_user("IteratorGetNext", GetNext{&node}, IteratorOp::of(node).structure), {}, name);
}

inline Operation add_get_next(Edge handle, const Structure& structure, Name name) {
  const GetNextByHandle action{handle->node, structure};
  return Operation(add_node(iterator_user("IteratorGetNext", action, structure), {handle}, name));
}

}  // namespace weft::detail
