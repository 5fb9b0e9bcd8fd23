#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/data/components.hpp"
#include "weft/data/interruptible.hpp"
#include "weft/data/publish.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/io/arrays/from_tensor.hpp"

// What the ops of iterators and queues share.
namespace weft::detail {

/// An op that only stands for something that each session holds.
class ResourceOp : public Op {
 public:
  ResourceOp(const char* op_type, Structure elements) : Op(op_type, {}), structure(std::move(elements)) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

  const Structure structure;
};

inline Operation add_resource(GraphStore& graph, OpPtr op, Name name) {
  const Scoped<ControlInputs> independent(&graph, {});
  const Scoped<CurrentBody> top_level(&graph, {});
  return Operation(add_node(graph, std::move(op), {}, name));
}

/// An op that works on copies of its inputs and may wait for other threads, which can use the variables meanwhile.
class BlockingOp : public Op {
 public:
  enum class Source : std::uint8_t { iterator, queue };

  BlockingOp(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits, Source source)
      : Op(op_type, std::move(output_dtypes), std::move(op_traits)), source_(source) {}

  Kernel lower(const Binding& binding) const override {
    return Call{
        [this, &node = binding.node, &resources = binding.resources, shapes = binding.inputs](const Frame& frame) {
          Components values;
          for (std::size_t i = 0; i < shapes.size(); ++i)
            values.push_back(copy_of_tensor(frame.input<std::byte>(i), node.inputs[i]->dtype, shapes[i]));
          values = source_ == Source::iterator ? from_iterator(frame.run, resources, std::move(values))
                                               : from_queue(frame.run, resources, std::move(values));
          for (std::size_t i = 0; i < values.size(); ++i) publish(frame, i, std::move(values[i]));
        }};
  }

 private:
  virtual Components act(Resources& resources, Components inputs) const = 0;

  Components from_iterator(Run& run, Resources& resources, Components inputs) const {
    const Run::IteratorWait wait(run);
    const Interruptible until_closed(run.session_closed, "the session was closed");
    return act(resources, std::move(inputs));
  }

  /// The run keeps its locks unless the queue makes it wait.
  Components from_queue(Run& run, Resources& resources, Components inputs) const {
    Run::QueueWait wait(run);
    const Interruptible until_closed(run.session_closed, "the session was closed", [&] { wait.begin(); });
    try {
      inputs = act(resources, std::move(inputs));
    } catch (...) {
      wait.end();
      throw;
    }
    wait.end();
    return inputs;
  }

  Source source_;
};

/// `Action` is a struct of attributes. Its call operator turns a session's resources and the inputs into the outputs,
/// and an optional `check` is given the inputs' shapes.
template <class Action> class BlockingOpFor final : public OpWith<Action, BlockingOp> {
 public:
  BlockingOpFor(const Action& action, const char* op_type, BlockingOp::Source source, const Structure& outputs)
      : OpWith<Action, BlockingOp>(action, op_type, outputs.dtypes,
                                   {.fallible = true, .dynamic = outputs.size() != 0, .stateful = true, .waits = true},
                                   source),
        shapes_(outputs.shapes) {}

  Shapes infer([[maybe_unused]] const Shapes& inputs) const override {
    if constexpr (requires { this->attrs.check(inputs); }) this->attrs.check(inputs);
    return shapes_;
  }

 private:
  Components act(Resources& resources, Components inputs) const override {
    return this->attrs(resources, std::move(inputs));
  }

  Shapes shapes_;
};

/// Adds an op that uses a resource. A control edge ties them together in a drawing of the graph.
inline Operation add_user(const Node& resource, OpPtr op, Edges inputs, Name name) {
  return Operation(add_node(*resource.graph, std::move(op), std::move(inputs), name, {&resource}));
}

template <Storable... Ts> std::tuple<Tensor<Ts>...> tensors_of(const Edges& edges) {
  return [&]<std::size_t... I>(std::index_sequence<I...> /*positions*/) {
    return std::tuple<Tensor<Ts>...>(Handles::wrap<Tensor<Ts>>(edges[I])...);
  }(std::index_sequence_for<Ts...>{});
}

template <Storable... Ts> std::tuple<Tensor<Ts>...> tensors_of(const Operation& operation) {
  return tensors_of<Ts...>(edges_of(operation.outputs(), operation.location()));
}

/// An element of one component stands for itself, and any other is a tuple.
template <class... Xs> auto untupled(std::tuple<Xs...> components) {
  if constexpr (sizeof...(Xs) == 1) {
    return std::get<0>(std::move(components));
  } else {
    return components;
  }
}

}  // namespace weft::detail
