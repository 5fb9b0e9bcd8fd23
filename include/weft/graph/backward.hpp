#pragma once

#include <cstddef>
#include <utility>

#include "weft/graph/tensor.hpp"

namespace weft::detail {

/// What a gradient rule sees of one node, and where it leaves its results.
class Backward {
 public:
  Backward(const Node& node, Edges upstream, List<bool> wanted)
      : node_(node), upstream_(std::move(upstream)), wanted_(std::move(wanted)), results_(node.inputs.size()) {}

  const Node& node() const { return node_; }
  template <class T> Tensor<T> input(std::size_t i = 0) const { return Handles::wrap<Tensor<T>>(node_.inputs[i]); }
  template <class T> Tensor<T> output(std::size_t i = 0) const { return Handles::wrap<Tensor<T>>(node_.output(i)); }

  /// The gradient that has reached an output. Among several outputs, it is empty for those that none has.
  template <class T> Tensor<T> upstream(std::size_t i = 0) const { return Handles::wrap<Tensor<T>>(upstream_[i]); }
  Edge upstream_edge(std::size_t i = 0) const { return upstream_[i]; }

  /// Whether anything depends on the gradient of an input.
  bool wants(std::size_t input) const { return wanted_[input]; }
  const List<bool>& wanted() const { return wanted_; }

  void give(std::size_t input, Edge gradient) { results_[input] = gradient; }
  template <std::derived_from<AnyTensor> X> void give(std::size_t input, const X& gradient) {
    give(input, edge_of(gradient));
  }

  const Edges& results() const { return results_; }

 private:
  const Node& node_;
  Edges upstream_;
  List<bool> wanted_;
  Edges results_;
};

}  // namespace weft::detail
