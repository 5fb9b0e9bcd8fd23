// A GraphDef, which is imported, and run if all its tensors are small.
#include <weft/graph_def.hpp>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string>
#include <vector>

#include "harness.hpp"

namespace {

/// The sanitizer objects when a kernel's integers overflow, which has nothing to do with reading a file.
bool may_overflow(const weft::Operation& operation, weft::DType dtype) {
  static const std::set<std::string> arithmetic{"Abs",  "AddV2",  "BiasAdd",           "MatMul", "Mean", "Mul", "Neg",
                                                "Prod", "Square", "SquaredDifference", "Sub",    "Sum"};
  return (dtype == weft::DType::int32 || dtype == weft::DType::int64) && arithmetic.contains(operation.type());
}

void run_if_small(const weft::Graph& graph) {
  const std::vector<weft::Operation> operations = graph.get_operations();
  weft::Feeds feeds;
  for (const weft::Operation& operation : operations) {
    for (const weft::AnyTensor& output : operation.outputs()) {
      if (may_overflow(operation, output.dtype())) return;
      const weft::Shape shape = output.shape();
      if (!shape.is_fully_defined() || shape.num_elements() > 4096) return;
      if (std::any_of(shape.begin(), shape.end(), [](weft::Dim size) { return size > 4096; })) return;
      if (operation.type() == "Placeholder") feeds.emplace_back(output, std::vector<float>(shape.num_elements(), 1));
    }
  }
  weft::Session(graph, {.threads = 1}).run(weft::group(operations), feeds);
}

/// A refused import must leave the graph empty.
void graph_def(std::string_view bytes) {
  static const weft::OpTable ops = weft::standard_ops();
  const weft::Graph graph;
  const auto as_default = graph.as_default();
  try {
    weft::import_graph_def(weft::GraphDef::parse(bytes, fuzz::limits), ops, {.limits = fuzz::limits});
  } catch (const weft::Error&) {
    if (!graph.get_operations().empty()) std::abort();
    return;
  }
  run_if_small(graph);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {graph_def});
}
