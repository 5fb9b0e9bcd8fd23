// weft's side of onnx_exports.py: `onnx_exports FOLDER` writes NAME.onnx for each graph, and NAME.npz with its input
// and weft's results.
#include <weft/io/npz.hpp>
#include <weft/model.hpp>
#include <weft/weft.hpp>

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "onnx_cases.hpp"

namespace {

using namespace test::exported;

/// Whether it succeeded. A graph that fails does not keep the others from being written.
bool export_graph(const std::string& path, const tf::Shape& declared, const tf::Shape& fed, Results (*build)(F),
                  const tf::OnnxExportOptions& options = {}) try {
  tf::reset_default_graph();
  tf::set_random_seed(1);
  const F x = tf::placeholder<float>(declared, "x");
  const Results results = build(x);
  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  // Biases and statistics start as zeros and ones, which would hide a mix-up.
  unsigned seed = 0;
  for (const tf::AnyVariable& each : tf::global_variables()) {
    if (each.dtype() != tf::DType::float32) continue;
    session.run(each.as<float>().assign_add(tf::constant(noise(each.shape(), ++seed)) / 8));
  }

  tf::ExportedTensors outputs;
  tf::io::NamedArrays arrays{{"x", noise(fed)}};
  for (const xt::xarray<float>& value : session.run(results, {{x, noise(fed)}})) {
    outputs.emplace_back("y" + std::to_string(outputs.size()), results[outputs.size()]);
    arrays[outputs.back().first] = value;
  }
  tf::export_onnx(session, path + ".onnx", {{"x", x}}, outputs, options);
  tf::io::write_npz(path + ".npz", arrays);
  return true;
} catch (const std::exception& error) {
  std::cerr << path << ": " << error.what() << '\n';
  return false;
}

Results classifier(F x) { return {convolutional(x, tf::placeholder_with_default(false, "training"))}; }

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: onnx_exports FOLDER\n";
    return 2;
  }
  const std::string folder = std::string(argv[1]) + "/";
  bool succeeded = true;
  for (const std::vector<Case>* list : {&cases, &onnx_cases}) {
    for (const auto& [name, build] : *list) {
      if (build == gamma_functions) continue;  // ONNX has none
      for (std::size_t known = 0; known < declared_shapes.size(); ++known)
        succeeded &= export_graph(folder + name + std::to_string(known), declared_shapes[known], input_shape, build);
    }
  }
  succeeded &= export_graph(folder + "classifier", {None, 12, 12, 8}, {5, 12, 12, 8}, classifier);
  succeeded &=
      export_graph(folder + "external", {None, 12, 12, 8}, {5, 12, 12, 8}, classifier, {.external_data = true});
  return succeeded ? 0 : 1;
}
