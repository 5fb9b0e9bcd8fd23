// The end of docs/models.md lists the ops of each format. With WEFT_RENEW_DOCS set, this test writes it.
#include <weft/graph_def.hpp>
#include <weft/io/file.hpp>
#include <weft/model.hpp>
#include <weft/onnx/input_counts.hpp>

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "support/test.hpp"

namespace test {

namespace {

/// A row for each first letter, and for each of ONNX's other domains.
std::string op_table(const std::string& title, const std::vector<std::string>& ops) {
  std::map<std::string, std::vector<std::string>> rows;
  for (const std::string& op : ops) {
    const std::size_t dot = op.rfind('.');
    rows[op.substr(0, dot == std::string::npos ? 1 : dot)].push_back(op.substr(dot + 1));
  }
  std::string table = tf::detail::concat("\n### ", title, "\n\n| | ", ops.size(), " ops |\n|---|---|\n");
  for (const auto& [row, names] : rows)
    table += tf::detail::concat("| ", row, " | ", tf::detail::comma_separated(names), " |\n");
  return table;
}

}  // namespace

TEST_CASE("the manual's tables of ops are current") {
  const std::string tables = op_table("Imported from ONNX", tf::onnx_importable_ops()) +
                             op_table("Imported from TensorFlow", tf::standard_ops().types()) +
                             op_table("Exported to ONNX", tf::onnx_exportable_ops()) +
                             op_table("Exported to a GraphDef", tf::graph_util::exportable_ops());
  const std::string path = WEFT_TEST_DIR "/../docs/models.md", mark = "from here to the end. -->\n";
  const std::string page = tf::io::read_file(path);
  REQUIRE_THAT(page, ContainsSubstring(mark));
  const std::string renewed = page.substr(0, page.find(mark) + mark.size()) + tables;
  if (std::getenv("WEFT_RENEW_DOCS") != nullptr) tf::io::write_file(path, renewed);
  CHECK(tf::io::read_file(path) == renewed);
}

TEST_CASE("each ONNX op has a limit on its inputs, unless it takes any number") {
  std::vector<std::string> unlimited = tf::onnx_importable_ops();
  std::erase_if(unlimited, [](const std::string& op) {
    return tf::detail::onnx::most_inputs().contains(op) || op.starts_with("ai.onnx.preview.training.");
  });
  CHECK(tf::detail::comma_separated(unlimited) ==
        "Concat, Einsum, Loop, Max, Mean, Min, Scan, SequenceConstruct, SequenceMap, Sum");
}

}  // namespace test
