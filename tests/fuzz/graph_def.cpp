// Parses a GraphDef, imports it, and runs it if all its tensors are small.
#include <weft/graph_def.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <set>
#include <string>
#include <vector>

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

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const weft::OpTable ops = weft::standard_ops();
  constexpr weft::io::Limits limits{.record_bytes = 1U << 16U, .decompressed_bytes = 1U << 18U, .nesting = 10};
  const weft::Graph graph;
  const auto as_default = graph.as_default();
  bool is_imported = false;
  try {
    const weft::GraphDef def = weft::GraphDef::parse({reinterpret_cast<const char*>(data), size}, limits);
    weft::import_graph_def(def, ops, {.limits = limits});
    is_imported = true;
    run_if_small(graph);
  } catch (const weft::Error&) {
    if (!is_imported && !graph.get_operations().empty()) std::abort();
  }
  return 0;
}
