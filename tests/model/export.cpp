// The options and refusals of export_onnx, and what an import finds again. tests/interop/ checks each op's results in
// ONNX Runtime.
#include <weft/io/file.hpp>
#include <weft/model.hpp>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::onnx_export {

using F = tf::Tensor<float>;
using Counts = std::map<std::string, std::size_t>;

struct Exporting : Fresh {
  /// The file in a graph of its own.
  struct Imported : Fresh {
    explicit Imported(const std::string& path) : model(tf::import_model(path, {.trainable = true})) { initialize(); }

    Floats run(const Floats& x) { return session.run(model.output<float>(), {{model.input<float>(), x}}); }

    Counts ops() const {
      Counts counts = model.op_counts();
      counts.erase("Constant");
      return counts;
    }

    tf::Model model;
  };

  void write(const F& x, const F& y, const tf::OnnxExportOptions& options = {}) {
    tf::export_onnx(session, path, {{"x", x}}, {{"y", y}}, options);
  }

  TemporaryFolder folder;
  std::string path = folder / "model.onnx";
  std::mt19937 random{1};
};

TEST_CASE_METHOD(Exporting, "an exported network keeps its variables, and stays as lean through another export") {
  const F x = tf::placeholder<float>({None, 3, 6, 6});
  F y = tf::layers::conv2d(tf::transpose(x, {0, 2, 3, 1}), 4, 3, {.padding = tf::Padding::same, .name = "first"});
  y = tf::layers::batch_normalization(y, {.training = tf::placeholder_with_default(false), .name = "norm"});
  y = tf::layers::depthwise_conv2d(F(tf::nn::relu(y)), 2, 2, {.name = "second"});
  y = tf::layers::dense(tf::reduce_mean(y, {1, 2}), 2, {.name = "head"}) * 0.5;
  initialize();
  const Floats images = uniform<float>(random, {2, 3, 6, 6}), expected = session.run(y, {{x, images}});
  write(x, y);

  const Counts layers{{"BatchNormalization", 1}, {"Conv", 2}, {"Gemm", 1}, {"Mul", 1}, {"ReduceMean", 1}, {"Relu", 1}};
  for (int round = 0; round < 2; ++round) {
    Imported imported(path);
    CHECK(near(imported.run(images), expected, cancelling()));
    CHECK(imported.ops() == layers);
    CHECK(imported.model.input<float>().shape() == Shape{None, 3, 6, 6});
    CHECK(imported.model.variables().size() == 10);
    CHECK(imported.model.variable<float>("first/kernel").shape() == Shape{4, 3, 3, 3});
    CHECK(imported.model.variable<float>("head/kernel").trainable());
    CHECK_FALSE(imported.model.variable<float>("norm/moving_variance").trainable());
    tf::export_onnx(imported.session, path, {{"x", imported.model.input<float>()}},
                    {{"y", imported.model.output<float>()}});
  }
}

TEST_CASE_METHOD(Exporting, "a filter that is also read in its own layout stays one variable") {
  const F x = tf::placeholder<float>({1, 3, 3, 2}), filter = tf::get_variable<float>("filter", {2, 2, 2, 1});
  const F y = tf::nn::conv2d(x, filter) + tf::reduce_sum(filter[0]);
  initialize();
  write(x, y);
  const Floats images = uniform<float>(random, {1, 3, 3, 2}), expected = session.run(y, {{x, images}});
  Imported imported(path);
  CHECK(imported.model.variables().size() == 1);
  CHECK(imported.model.variable<float>("filter").shape() == Shape{2, 2, 2, 1});
  CHECK(near(imported.run(images), expected, cancelling()));
}

TEST_CASE_METHOD(Exporting, "export_onnx cuts the graph at inputs and constants") {
  const F x = tf::random_gamma({2}, 2.F);
  const tf::Scalar<bool> flag = tf::placeholder<bool>(Shape{}, "flag");
  const F y = tf::cond(flag, [&] { return F(x * 2); }, [&] { return F(-x); });
  CHECK_FAILS(InvalidArgumentError, "the placeholder 'flag'; list it in `inputs` or `constants`", write(x, y));
  write(x, y, {.constants = {{flag, true}}});
  CHECK(Imported(path).ops() == Counts{{"Mul", 1}});
  CHECK(near(Imported(path).run({1, 3}), {2, 6}));

  tf::export_onnx(session, path, {{"x", x}, {"flag", flag}}, {{"y", y}, {"again", y}, {"same", x}});
  Imported both(path);
  const auto results = tf::run_model(both.session, both.model, {{"x", Floats{1, 3}}, {"flag", false}});
  CHECK(near(results.at("again").as<float>(), {-1, -3}));
  CHECK(near(results.at("same").as<float>(), {1, 3}));
}

TEST_CASE_METHOD(Exporting, "external data lies beside the model") {
  const F x = tf::placeholder<float>({None, 40});
  const F hidden = tf::layers::dense(x, 50);
  const F y = tf::matmul(hidden, tf::constant(uniform<float>(random, {50, 30})));
  initialize();
  const Floats rows = uniform<float>(random, {2, 40}), expected = session.run(y, {{x, rows}});
  for (int round = 0; round < 2; ++round) {
    write(x, y, {.external_data = true});
    CHECK(std::filesystem::file_size(path) < 2000);
    CHECK(std::filesystem::file_size(path + ".data") == 8192 + sizeof(float) * 50 * 30);
    CHECK(near(Imported(path).run(rows), expected, cancelling()));
  }
}

TEST_CASE_METHOD(Exporting, "one error lists all ops that ONNX lacks, and the old file stays") {
  const F x = tf::placeholder<float>({2}, "x");
  const tf::Variable v(1.F, {.name = "v"});
  tf::io::write_file(path, "old");
  CHECK_FAILS(FailedPreconditionError, "'v' is not initialized", write(x, x * v));
  initialize();

  const F mine = tf::map_elements([](float value) { return value; }, F(tf::lgamma(x, "first")), "mine");
  const F looped = tf::map_fn([](const F& element) { return F(tf::digamma(element)); }, mine);
  const std::string message = message_of<tf::UnimplementedError>([&] { write(x, looped + v.assign(2.F)); });
  for (const char* part : {"Lgamma 'first' (built at ", "MapElements 'mine'", "Digamma 'map/Digamma'",
                           "cannot write variables", "export.cpp:"})
    CHECK_THAT(message, ContainsSubstring(part));
  {
    const tf::ControlDependencies after({tf::group(v.assign_add(1.F))});
    CHECK_FAILS(UnimplementedError, "AssignAdd", write(x, x * v));
  }
  CHECK(tf::io::read_file(path) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);

  // Only the shape of an op's result is needed, and the graph knows that.
  write(x, x + tf::ones_like(mine));
  CHECK(near(Imported(path).run({1, 2}), {2, 3}));
}

TEST_CASE_METHOD(Exporting, "export_onnx checks its inputs and outputs") {
  const F x = tf::placeholder<float>({2}), open = tf::placeholder<float>();
  CHECK_FAILS(InvalidArgumentError, "no outputs", tf::export_onnx(session, path, {{"x", x}}, {}));
  CHECK_FAILS(InvalidArgumentError, "needs a name", tf::export_onnx(session, path, {{"", x}}, {{"y", x}}));
  CHECK_FAILS(InvalidArgumentError, "have the name 'x'", tf::export_onnx(session, path, {{"x", x}}, {{"x", -x}}));
  CHECK_FAILS(InvalidArgumentError, "listed twice", tf::export_onnx(session, path, {{"a", x}, {"b", x}}, {{"y", x}}));
  CHECK_FAILS(InvalidArgumentError, "the rank of 'x', which is unknown", write(open, x));
  Fresh other;
  CHECK_FAILS(InvalidArgumentError, "another graph", write(x, tf::constant(1.F)));
  CHECK_FALSE(std::filesystem::exists(path));
}

TEST_CASE_METHOD(Exporting, "a long chain is exported without recursion") {
  const F x = tf::placeholder<float>({1});
  F y = x;
  for (int i = 0; i < 5'000; ++i) y = tf::identity(F(-y));
  write(x, y);
  CHECK(tf::io::read_file(path).size() > 5'000 * sizeof "Neg");
}

TEST_CASE("the exporter lists its ops") {
  const std::vector<std::string> ops = tf::onnx_exportable_ops();
  CHECK(std::is_sorted(ops.begin(), ops.end()));
  CHECK(std::count(ops.begin(), ops.end(), "BlockLSTM") == 1);
  CHECK(std::count(ops.begin(), ops.end(), "Lgamma") == 0);
}

}  // namespace test::onnx_export
