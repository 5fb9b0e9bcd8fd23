// A GraphDef, and a model in any of the three formats. Each is imported, and run if all its tensors are small.
#include <weft/graph_def.hpp>
#include <weft/model.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "harness.hpp"

namespace {

/// A graph with a loop has some hundred nodes, which need more memory than the other parsers get.
constexpr weft::io::Limits limits{
    .record_bytes = fuzz::limits.record_bytes, .decompressed_bytes = 1U << 22U, .nesting = fuzz::limits.nesting};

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
    if (operation.type() == "While") return;  // It may never end.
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
template <class Import> void import_and_run(const Import& import) {
  const weft::Graph graph;
  const auto as_default = graph.as_default();
  try {
    import();
  } catch (const weft::Error&) {
    if (!graph.get_operations().empty()) std::abort();
    return;
  }
  run_if_small(graph);
}

void graph_def(std::string_view bytes) {
  static const weft::OpTable ops = weft::standard_ops();
  import_and_run([&] { weft::import_graph_def(weft::GraphDef::parse(bytes, limits), ops, {.limits = limits}); });
}

/// Beside the model lie the variables of the SavedModel that is a seed, which also serve ONNX as external data.
void model(std::string_view bytes) {
  static const struct Folder {
    Folder() {
      const auto tests = std::filesystem::path(__FILE__).parent_path().parent_path();
      std::filesystem::create_directory(path);
      std::filesystem::copy(tests / "reference/data/graphs/saved_module/variables", path + "/variables");
    }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
    std::string path = fuzz::on_disk("") + "-model";
  } folder;
  const std::string path = fuzz::on_disk(bytes, "-model/saved_model.pb");
  for (const bool trainable : {false, true})
    import_and_run([&] { weft::import_model(path, {.trainable = trainable, .limits = limits}); });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {graph_def, model});
}
