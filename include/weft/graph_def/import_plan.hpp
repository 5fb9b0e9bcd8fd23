#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph_def/blocks.hpp"
#include "weft/graph_def/table_initializers.hpp"
#include "weft/model/missing_ops.hpp"

namespace weft::detail::tensorflow {

/// A graph or a function, ready to be built.
struct Routine {
  /// Whether a result is the argument of the same position.
  bool passes_on(std::size_t i) const {
    return i < body.results.size() && wiring.origin(body.results[i]) == TensorRef{TensorRef::argument, i};
  }

  Wiring wiring;
  std::size_t arguments = 0;
  Block body{};
  /// The nodes that are needed, each after its inputs.
  Positions order{};
  std::unordered_map<std::size_t, std::vector<const Routine*>> callees{};
  /// With all that it calls: how many nodes it has, and how deep they are nested.
  std::uint64_t size = 0, depth = 0;
  bool is_planned = false;
};

/// All that an import can check and work out without a graph. The GraphDef and the table must outlive it.
class ImportPlan {
 public:
  ImportPlan(const GraphDef& def, const OpTable& table, const io::Limits& given_limits)
      : ops(table),
        limits(given_limits),
        producer(def.producer),
        kinds(def.library, table),
        graph{Wiring(def.node, kinds)} {
    for (const FunctionDef& function : def.library) nodes_in_functions_ += function.node_def.size();
  }

  ImportPlan(const ImportPlan&) = delete;
  ImportPlan& operator=(const ImportPlan&) = delete;

  /// Makes a tensor the graph's next argument, and gives that tensor.
  TensorRef replace(const std::string& name) {
    const TensorRef tensor = graph.wiring.find_tensor(name, "input_map");
    graph.wiring.replace(tensor, graph.arguments++);
    return tensor;
  }

  /// Plans the `results`, and those of the `further` nodes that are outside all branches and loops. `advice` ends the
  /// error for missing ops.
  void make(std::vector<TensorRef> results, Positions further, const std::function<std::string()>& advice = {}) {
    graph.body = {std::move(results), std::move(further)};
    TableInitializers(kinds, limits).connect(graph.wiring);
    plan(graph, 0);
    if (!missing_.empty()) missing_.require_none((advice ? advice() : "") + advice_for_tables());
    if (in_cycle_ != nullptr) fail("node '", in_cycle_->name, "' depends on itself");
  }

  /// Visits each node that is needed once, however often its function is called.
  void for_each_node(const std::function<void(const NodeDef&)>& visit) const {
    for (const std::size_t node : graph.order) visit(*graph.wiring[node].def);
    for (const auto& [name, routine] : functions_) {
      for (const std::size_t node : routine.order) visit(*routine.wiring[node].def);
    }
  }

  const OpTable& ops;
  const io::Limits limits;
  const std::int32_t producer;
  const OpKinds kinds;
  Routine graph;

 private:
  std::string advice_for_tables() const {
    const auto lacks_any = [&](std::initializer_list<std::string_view> types) {
      return std::ranges::any_of(types, [&](std::string_view type) { return missing_.contains(type); });
    };
    std::string advice;
    if (lacks_any({"DecodeJpeg", "DecodePng"})) advice += "; image_ops() has the decoders";
    if (lacks_any({"Cholesky", "LogMatrixDeterminant", "MatrixDeterminant", "MatrixInverse", "MatrixSolve",
                   "MatrixTriangularSolve", "Qr", "SelfAdjointEigV2", "Svd"}))
      advice += "; linalg_ops() has the solves and factorizations";
    return advice;
  }

  void plan(Routine& routine, std::uint64_t depth) {
    Wiring& wiring = routine.wiring;
    Block& body = routine.body;
    Contexts contexts(wiring, nodes_of(body.results, body.controls), limits);
    routine.order = contexts.order;
    for (const std::size_t at : routine.order) {
      const NodeDef& node = *wiring[at].def;
      if (wiring[at].kind == OpKind::missing) missing_.add(node.op, node.name);
      const std::uint64_t nesting = contexts[contexts.of_node(at)].depth;
      add_to(routine, 1, nesting);
      for (const std::string& name : OpKinds::callees(node, wiring[at].kind)) {
        const Routine& callee = function(name, depth + nesting + 1);
        routine.callees[at].push_back(&callee);
        add_to(routine, callee.size, nesting + 1 + callee.depth);
      }
    }
    routine.is_planned = true;
    if (in_cycle_ == nullptr) in_cycle_ = contexts.in_cycle;
    if (in_cycle_ != nullptr) return;

    std::erase_if(body.controls, [&](std::size_t node) { return contexts.of_control(node) != 0; });
    for (const TensorRef result : body.results) {
      if (contexts.of_tensor(result) != 0)
        fail("'", wiring[result.node].def->name, ":", result.index, "' has a value only inside a branch or loop");
    }
    body = BlockMaker(wiring, contexts).make(std::move(body), 0, routine.order);
  }

  void add_to(Routine& routine, std::uint64_t size, std::uint64_t depth) const {
    routine.size += size;
    routine.depth = std::max(routine.depth, depth);
    require_shallow(depth);
    if (routine.size > most_expanded_nodes + graph.wiring.size() + nodes_in_functions_)
      fail<ResourceExhaustedError>("its calls expand to more than ", most_expanded_nodes, " further nodes");
  }

  void require_shallow(std::uint64_t depth) const {
    check_limit("the depth of calls, branches and loops", depth, static_cast<std::uint64_t>(limits.nesting), "nesting");
  }

  const Routine& function(const std::string& name, std::uint64_t depth) {
    if (const auto known = functions_.find(name); known != functions_.end()) {
      if (!known->second.is_planned)
        fail<UnimplementedError>("function '", name, "' calls itself, which weft cannot import");
      return known->second;
    }
    require_shallow(depth);
    const FunctionDef& def = kinds.function(name);
    return *with_place(concat("function '", name, "'"), [&] {
      Routine& routine = functions_.emplace(name, Routine{Wiring(def, kinds), def.input_arg.size()}).first->second;
      for (const FunctionDef::Argument& output : def.output_arg) {
        const auto tensor = def.ret.find(output.name);
        if (tensor == def.ret.end()) fail("it has no tensor for its output '", output.name, "'");
        routine.body.results.push_back(routine.wiring.find_tensor(tensor->second, output.name));
      }
      for (const auto& [output, node] : def.control_ret)
        routine.body.controls.push_back(routine.wiring.find_node(node, output, node));
      plan(routine, depth);
      return &routine;
    });
  }

  std::map<std::string, Routine, std::less<>> functions_;
  std::uint64_t nodes_in_functions_ = 0;
  MissingOps missing_;
  const NodeDef* in_cycle_ = nullptr;
};

}  // namespace weft::detail::tensorflow
