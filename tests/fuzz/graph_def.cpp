// A GraphDef, which is imported, and run if all its tensors are small; and the same bytes as a frozen model and as the
// saved_model.pb of a SavedModel.
#include <weft/graph_def.hpp>
#include <weft/graph_def/parsed_model.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "harness.hpp"

namespace {

namespace tensorflow = weft::detail::tensorflow;

/// A graph with a loop has some hundred nodes, which need more memory than the other parsers get.
constexpr weft::io::Limits limits{
    .record_bytes = fuzz::limits.record_bytes, .decompressed_bytes = 1U << 22U, .nesting = fuzz::limits.nesting};

const weft::OpTable& ops() {
  static const weft::OpTable table = weft::standard_ops();
  return table;
}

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
  import_and_run([&] { weft::import_graph_def(weft::GraphDef::parse(bytes, limits), ops(), {.limits = limits}); });
}

/// Every SavedModel gets the variables of the one that is a seed.
void build_model(tensorflow::GraphFile file, const tensorflow::MetaGraph* meta, const weft::io::Limits& left) {
  const std::string checkpoint =
      std::filesystem::path(__FILE__).parent_path() / "../reference/data/graphs/saved_module/variables/variables";
  const weft::ModelOptions options{.trainable = true, .limits = limits};
  tensorflow::ParsedModel parsed(std::move(file), meta, checkpoint, ops(), options, left);
  import_and_run([&] {
    weft::detail::ModelBuilder::build([&](weft::detail::ModelBuilder& model) { parsed.build(model); }, options, {});
  });
}

void frozen_model(std::string_view bytes) {
  weft::io::Limits left = limits;
  tensorflow::GraphFile file(weft::detail::WireFile(fuzz::on_disk(bytes), limits), left);
  build_model(std::move(file), nullptr, left);
}

void saved_model(std::string_view bytes) {
  weft::io::Limits left = limits;
  tensorflow::MetaGraph meta(fuzz::on_disk(bytes), {}, left);
  build_model(meta.take_graph(), &meta, left);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {graph_def, frozen_model, saved_model});
}
