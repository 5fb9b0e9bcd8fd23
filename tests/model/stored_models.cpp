// Models with their makers' answers. Beside NAME.onnx, NAME.pb or the folder NAME lie NAME.inputs.npz, NAME.outputs.npz
// and perhaps NAME.gradients.npz, which has the gradients of the sum of the first output's squares.
#include <weft/io/npz.hpp>
#include <weft/model.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "support/test.hpp"

namespace test {

namespace {

double largest_finite(const Doubles& values) {
  double largest = 0;
  for (const double value : values.storage())
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return largest;
}

/// A network's results are long sums, whose rounding is relative to the largest of them, or at least to `terms`.
void check_array(const tf::io::AnyArray& got, const tf::io::AnyArray& want, double share, double terms = 0) {
  REQUIRE(got.dtype() == want.dtype());
  if (!tf::detail::is_floating(want.dtype())) {
    CHECK(got == want);
    return;
  }
  const Doubles wanted = want.as<double>();
  CHECK(near(got.as<double>(), wanted, cancelling(share, std::max(largest_finite(wanted), terms))));
}

struct StoredModel : Fresh {
  explicit StoredModel(const std::string& its_stem) : stem(its_stem), path(its_stem) {
    for (const char* suffix : {".onnx", ".pb"}) {
      if (std::filesystem::exists(stem + suffix)) path = stem + suffix;
    }
    for (const auto& [name, array] : outputs) names.push_back(name);
  }

  tf::Model check_outputs(bool trainable) {
    tf::Model model = tf::import_model(path, {.trainable = trainable, .outputs = names});
    initialize();
    for (const auto& [name, array] : tf::run_model(session, model, inputs)) {
      CAPTURE(name);
      check_array(array, outputs.at(name), 1e-4);
    }
    return model;
  }

  void check_gradients() {
    const tf::Model model = check_outputs(true);
    const tf::io::NamedArrays wanted = tf::io::read_npz(stem + ".gradients.npz");
    std::vector<tf::Tensor<float>> variables;
    double largest = 0;
    for (const auto& [name, array] : wanted) {
      CHECK(model.variable<float>(name).trainable());
      variables.push_back(model.variable<float>(name));
      largest = std::max(largest, largest_finite(array.as<double>()));
    }
    tf::Feeds feeds;
    for (const auto& [name, array] : inputs) feeds.push_back(tf::detail::exact_feed(model.tensor(name), array, {}));
    const tf::Tensor<float> loss = tf::reduce_sum(tf::square(model.output<float>(names[0])));
    const std::vector<Floats> gradients = session.run(tf::gradients(loss, variables), feeds);
    auto got = gradients.begin();
    // Some gradients, such as that of an attention key's bias, are zero but for rounding.
    for (const auto& [name, array] : wanted) {
      CAPTURE(name);
      check_array(*got++, array, 1e-3, 1e-3 * largest);
    }
  }

  std::string stem, path;
  tf::io::NamedArrays inputs = tf::io::read_npz(stem + ".inputs.npz"),
                      outputs = tf::io::read_npz(stem + ".outputs.npz");
  std::vector<std::string> names;
};

void check_models_in(const std::string& folder) {
  const std::string suffix = ".outputs.npz";
  std::set<std::string> stems;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string path = entry.path().generic_string();
    if (path.ends_with(suffix)) stems.insert(path.substr(0, path.size() - suffix.size()));
  }
  REQUIRE(!stems.empty());
  for (const std::string& stem : stems) {
    DYNAMIC_SECTION(std::filesystem::path(stem).filename().string()) {
      StoredModel(stem).check_outputs(false);
      if (std::filesystem::exists(stem + ".gradients.npz")) StoredModel(stem).check_gradients();
    }
  }
}

}  // namespace

TEST_CASE("ONNX models give PyTorch's outputs and gradients") { check_models_in(WEFT_TEST_DIR "/reference/data/onnx"); }

TEST_CASE("TensorFlow's models give its outputs and gradients") {
  check_models_in(WEFT_TEST_DIR "/reference/data/graphs");
}

TEST_CASE("pretrained models give ONNX Runtime's outputs and PyTorch's gradients", "[.pretrained]") {
  const char* const folder = std::getenv("WEFT_PRETRAINED");
  REQUIRE(folder != nullptr);
  check_models_in(folder);
}

}  // namespace test
