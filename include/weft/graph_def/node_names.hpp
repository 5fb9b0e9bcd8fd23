#pragma once

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/control.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/reshape.hpp"

namespace weft::detail {

/// Gives one name to several tensors.
struct IdentityN {
  std::vector<DType> dtypes;
  WEFT_ATTRIBUTES(dtypes)
};

class IdentityNOp final : public OpWith<IdentityN> {
 public:
  explicit IdentityNOp(const IdentityN& given) : OpWith(given, "IdentityN", List<DType>(given.dtypes)) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, shapes = binding.inputs](const Frame& frame) {
      for (std::size_t i = 0; i < shapes.size(); ++i)
        copy_bytes(frame.output<void>(i), frame.input<void>(i), count_of(shapes[i]) * size_of(dtypes[i]));
    }};
  }
  void gradient(Backward& backward) const override {
    for (std::size_t i = 0; i < dtypes.size(); ++i) backward.give(i, backward.upstream_edge(i));
  }
};

/// The node whose outputs are the `results`, and whose name is the file's. If it must be added, it runs after the
/// `waits`.
WEFT_NO_DANGLING inline const Node& named_node(GraphStore& graph, const Edges& results, Name name, Nodes waits) {
  const std::string_view wanted = name.text().substr(0, name.text().size() - 1);
  if (const Node* node = graph.find(wanted)) {
    bool gives_results = node->outputs.size() == results.size();
    for (std::size_t i = 0; gives_results && i < results.size(); ++i) gives_results = results[i] == node->output(i);
    if (!gives_results) fail("its name went to an op that is not its result");
    return *node;
  }
  std::vector<DType> dtypes;
  for (const Edge result : results) dtypes.push_back(result->dtype);
  OpPtr op = results.empty()       ? op_for(NoOp{})
             : results.size() == 1 ? op_for(Identity{dtypes[0]})
                                   : make_op<IdentityNOp>(IdentityN{dtypes});
  return add_node(graph, std::move(op), results, name, std::move(waits));
}

}  // namespace weft::detail
