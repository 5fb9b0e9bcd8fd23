// Runs ONNX's operator tests, from the folder that WEFT_ONNX_TESTS names. Arguments pick tests by the start of their
// names. It fails if any result is wrong, or if a run of all tests passes too few.
#include <weft/io/arrays/from_tensor.hpp>
#include <weft/model.hpp>
#include <weft/onnx/tensor_reader.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "../support/device.hpp"

namespace tf = weft;
namespace fs = std::filesystem;
namespace onnx = weft::detail::onnx;

namespace {

constexpr int skipped_status = 77;
/// ONNX Runtime 1.24 passes 1,243 of the tests that count.
constexpr int least_passed = 1244;

tf::io::AnyArray read_tensor(const tf::Path& path) {
  tf::io::Limits limits;
  const onnx::TensorProto tensor{"", tf::detail::WireFile(path, limits), false};
  onnx::TensorReader reader(path, limits);
  const auto& constant = static_cast<const tf::detail::Const&>(*reader.load(tensor).constant);
  return tf::detail::copy_of_tensor(constant.data<void>(), constant.dtypes[0], constant.infer({})[0]);
}

enum class Kind : std::uint8_t { counts, widened, random };

/// A test counts if its inputs and outputs have weft's dtypes. Of a random one, only the shapes can be checked.
Kind kind_of(const fs::path& model_path) {
  tf::io::Limits limits;
  const onnx::ModelProto model = onnx::ModelParser(limits).model(tf::detail::WireFile(tf::Path(model_path), limits));
  const std::string name = model_path.parent_path().filename().string();
  const bool drops = name.starts_with("test_training_dropout") && name.find("zero_ratio") == std::string::npos;
  if (drops || name.starts_with("test_bernoulli")) return Kind::random;
  for (const auto* list : {&model.graph.inputs, &model.graph.outputs}) {
    for (const onnx::ValueInfo& value : *list) {
      if (value.kind != "tensor" || !std::set<std::int64_t>{1, 2, 6, 7, 8, 9, 11}.contains(value.type))
        return Kind::widened;
    }
  }
  return Kind::counts;
}

/// What is wrong with a result, if anything. The tolerances are ONNX's own, and two roundings of a 16-bit float.
std::string difference(const tf::io::AnyArray& found, const tf::io::AnyArray& wanted, Kind kind, double noise) {
  if (found.dtype() != wanted.dtype() || found.shape() != wanted.shape()) {
    return tf::detail::concat(to_string(found.dtype()), found.shape(), " for ", to_string(wanted.dtype()),
                              wanted.shape());
  }
  if (kind == Kind::random || found == wanted) return "";
  if (!tf::detail::is_floating(found.dtype())) return "the elements differ";
  const double relative = kind == Kind::widened ? 0x1p-6 : 1e-3, absolute = kind == Kind::widened ? 1e-3 : noise;
  const xt::xarray<double> a = found.as<double>(), b = wanted.as<double>();
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double x = a.flat(i), y = b.flat(i);
    const bool is_near = std::isfinite(y) && std::abs(x - y) <= absolute + relative * std::abs(y);
    if (!is_near && x != y && !(std::isnan(x) && std::isnan(y)))
      return tf::detail::concat("element ", i, " is ", x, ", not ", y);
  }
  return "";
}

/// Throws if weft refuses the test.
std::string run(const fs::path& folder, Kind kind) {
  // These two expect the rounding of NumPy's float FFT, up to 1.9e-7, where the true value is 0.
  const bool has_noise = folder.filename() == "test_dft_inverse" || folder.filename() == "test_dft_inverse_opset19";
  const double noise = has_noise ? 2e-7 : 1e-7;
  const tf::Graph graph;
  const auto as_default = graph.as_default();
  const tf::Model model = tf::import_model(folder / "model.onnx");
  tf::Session session(test::on_test_device());
  for (const fs::directory_entry& data : fs::directory_iterator(folder)) {
    if (!data.is_directory()) continue;
    const auto stored = [&](const char* side, std::size_t i) {
      return read_tensor(data.path() / tf::detail::concat(side, i, ".pb"));
    };
    tf::io::NamedArrays inputs;
    for (std::size_t i = 0; i < model.inputs().size(); ++i) inputs[model.inputs()[i].name] = stored("input_", i);
    const tf::io::NamedArrays outputs = tf::run_model(session, model, inputs);
    for (std::size_t i = 0; i < model.outputs().size(); ++i) {
      const std::string fault = difference(outputs.at(model.outputs()[i].name), stored("output_", i), kind, noise);
      if (!fault.empty()) return tf::detail::concat("output ", i, ": ", fault);
    }
  }
  return "";
}

}  // namespace

int main(int argc, char** argv) try {
  const char* const root = std::getenv("WEFT_ONNX_TESTS");
  if (root == nullptr) return skipped_status;
  const std::vector<std::string> prefixes(argv + 1, argv + argc);
  std::map<std::string, int> counts;
  for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(root), {})) {
    const std::string name = folder.filename().string();
    const auto picks = [&](const std::string& prefix) {
      return name.starts_with(prefix) || name.starts_with("test_" + prefix);
    };
    if (!prefixes.empty() && std::none_of(prefixes.begin(), prefixes.end(), picks)) continue;
    const Kind kind = kind_of(folder / "model.onnx");
    const std::string group = kind == Kind::counts ? "" : "other tests ";
    try {
      const std::string fault = run(folder, kind);
      ++counts[fault.empty() ? group + "passed" : "wrong"];
      if (!fault.empty()) std::cout << "WRONG " << name << ": " << fault << '\n' << std::flush;
    } catch (const tf::Error& error) {
      ++counts[group + "refused"];
      if (kind == Kind::counts) std::cout << "refused " << name << ": " << error.what() << '\n' << std::flush;
    }
  }
  for (const auto& [outcome, count] : counts) std::cout << outcome << ": " << count << '\n';
  return counts["wrong"] == 0 && (!prefixes.empty() || counts["passed"] >= least_passed) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
