// What stored_models.cpp does not show of TensorFlow's files: names, signatures, roles of weights, and refusals.
#include <weft/graph_def/message.hpp>
#include <weft/graph_def/op_table.hpp>
#include <weft/io/npz.hpp>
#include <weft/model.hpp>

#include <filesystem>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::tensorflow_models {
namespace {

using Names = std::set<std::string>;
using Nodes = std::vector<tf::NodeDef>;

std::string stored(const std::string& name) { return WEFT_TEST_DIR "/reference/data/graphs/" + name; }

template <class Handle> Names names_of(const std::vector<tf::Named<Handle>>& list) {
  Names names;
  for (const auto& each : list) names.insert(each.name);
  return names;
}

Names untrained(const tf::Model& model) {
  Names names;
  for (const auto& [name, variable] : model.variables()) {
    if (!variable.trainable()) names.insert(name);
  }
  return names;
}

tf::NodeDef constant(const std::string& name, const tf::io::AnyArray& value) {
  return {name, "Const", {}, {{"value", value}}};
}

tf::NodeDef input(const std::string& name, const Shape& shape = {}, tf::DType dtype = tf::DType::float32) {
  return {name, "Placeholder", {}, {{"dtype", dtype}, {"shape", shape}}};
}

tf::NodeDef call(const std::string& name, const std::string& function, const std::string& argument) {
  return {name, "PartitionedCall", {argument}, {{"f", tf::FunctionName{function}}}};
}

/// A function of the float `x`.
tf::FunctionDef function(const std::string& name, Nodes nodes, const std::string& result) {
  return {name, {{"x", tf::DType::float32}}, {{"y", tf::DType::float32}}, std::move(nodes), {{"y", result}}};
}

struct GraphFiles : Fresh {
  tf::Model load(Nodes nodes, std::vector<tf::FunctionDef> library = {}, const tf::ModelOptions& options = {}) {
    tf::io::write_graph({.node = std::move(nodes), .library = std::move(library)}, folder / "graph.pb");
    return tf::import_model(folder / "graph.pb", options);
  }

  /// A copy of a stored SavedModel, to damage.
  std::string copy(const std::string& name) {
    std::filesystem::remove_all(folder / name);
    std::filesystem::copy(stored(name), folder / name, std::filesystem::copy_options::recursive);
    return folder / name;
  }

  TemporaryFolder folder;
};

}  // namespace

TEST_CASE_METHOD(Fresh, "a frozen graph's inputs are its placeholders, and its outputs what nothing reads") {
  const tf::Model lstm = tf::import_model(stored("keras3_lstm.pb"));
  CHECK(names_of(lstm.inputs()) == Names{"x"});
  CHECK(names_of(lstm.outputs()) == Names{"Identity"});
  CHECK(lstm.variables().empty());
  CHECK(lstm.output<float>().shape()[0] == None);
  CHECK(lstm.tensor("functional_1/dense_1/MatMul:0").shape().rank() == 2);
  CHECK(lstm.op_counts().at("LoopCond") == 1);
  CHECK(names_of(tf::import_model(stored("frames_nested.pb")).outputs()) == Names{"last", "taken"});
  CHECK(names_of(tf::import_model(stored("lowered_nested.pb")).outputs()) == Names{"Identity", "Identity_1"});
  CHECK_FAILS(InvalidArgumentError, "only inside a branch or loop",
              tf::import_model(stored("frames_nested.pb"), {.outputs = {"while/Identity"}}));
}

TEST_CASE_METHOD(Fresh, "a frozen graph's running statistics stay untrained") {
  const tf::Model fused = tf::import_model(stored("tf1_training_flag.pb"), {.trainable = true});
  CHECK(fused.variables().size() == 4);
  CHECK(untrained(fused) == Names{"batch_normalization/moving_mean", "batch_normalization/moving_variance"});
  // The mean and the variance are what each version reads by these names.
  for (const auto& [file, mean, variance] :
       {std::tuple{"keras2_plain_batch_norm.pb", "/ReadVariableOp_1/", "/batchnorm/ReadVariableOp/"},
        {"keras3_plain_batch_norm.pb", "/Cast/", "/Cast_1/"}}) {
    const tf::Model plain = tf::import_model(stored(file), {.trainable = true});
    CHECK(plain.variables().size() == 8);
    for (const auto& [name, variable] : plain.variables()) {
      CAPTURE(name);
      const auto has = [&name = name](const char* part) { return name.find(part) != std::string::npos; };
      CHECK(variable.trainable() == !(has("/norm") && (has(mean) || has(variance))));
    }
  }
}

TEST_CASE_METHOD(GraphFiles, "masks, scalars and initial states are not weights") {
  const tf::Model model = load({input("x", {2, 2}),
                                constant("w", Floats{{1, 2}, {3, 4}}),
                                constant("b", Floats{0, 0}),
                                constant("mask", Floats{{1, 0}, {1, 1}}),
                                constant("epsilon", 1e-3F),
                                constant("state", Floats{{0, 0}, {0, 0}}),
                                constant("mean", Floats{2, 3}),
                                constant("variance", Floats{4, 9}),
                                {"a", "MatMul", {"x", "w"}},
                                {"c", "AddV2", {"a", "b"}},
                                {"d", "Mul", {"c", "mask"}},
                                {"e", "AddV2", {"d", "state"}},
                                {"padded", "AddV2", {"variance", "epsilon"}},
                                {"deviation", "Sqrt", {"padded"}},
                                {"centred", "Sub", {"e", "mean"}},
                                {"y", "RealDiv", {"centred", "deviation"}}},
                               {}, {.trainable = true});
  CHECK(names_of(model.variables()) == Names{"w", "b", "mean", "variance"});
  CHECK(untrained(model) == Names{"mean", "variance"});
}

TEST_CASE_METHOD(GraphFiles, "the ones that stand for a batch normalization's absent scale are no weight") {
  const tf::Model model =
      load({input("x", {1, 1, 1, 2}),
            constant("ones", Floats{1, 1}),
            constant("beta", Floats{0, 0}),
            constant("moments", Floats{1, 1}),
            {"beta/read", "Identity", {"beta"}},
            {"y", "FusedBatchNormV3", {"x", "ones", "beta/read", "moments", "moments"}, {{"is_training", false}}}},
           {}, {.trainable = true});
  CHECK(names_of(model.variables()) == Names{"beta", "moments"});
  CHECK(untrained(model) == Names{"moments"});
}

TEST_CASE_METHOD(GraphFiles, "a large constant is read from its place in the file") {
  const Floats table = xt::arange<float>(5000);
  const tf::Model model = load({constant("table", table), {"y", "Neg", {"table"}}});
  CHECK(near(session.run(model.output<float>()), Doubles(-table)));
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes",
              tf::import_model(folder / "graph.pb", {.limits = {.decompressed_bytes = 19'000}}));
  tf::io::write_file(folder / "cut.pb", tf::io::read_file(folder / "graph.pb").substr(0, 9000));
  CHECK_FAILS(DataLossError, "cut short", tf::import_model(folder / "cut.pb"));
}

TEST_CASE_METHOD(Fresh, "a SavedModel's weights are constants, or variables under their own names") {
  const tf::io::NamedArrays inputs = tf::io::read_npz(stored("saved_keras2.inputs.npz"));
  const tf::Model fixed = tf::import_model(stored("saved_keras2"));
  CHECK(fixed.variables().empty());
  CHECK(near(tf::run_model(session, fixed, inputs).at("head").as<double>(),
             tf::io::read_npz(stored("saved_keras2.outputs.npz")).at("head").as<double>(), cancelling(1e-5)));

  const tf::Model model = tf::import_model(stored("saved_keras2/saved_model.pb"), {.trainable = true});
  CHECK(model.variable<float>("dense/kernel").name() == "dense/kernel:0");
  CHECK(model.variables().size() == 8);
  CHECK(untrained(model) == Names{"norm/moving_mean", "norm/moving_variance"});
  CHECK(untrained(tf::import_model(stored("saved_session"), {.trainable = true, .name = "old"})) ==
        Names{"calls", "offset"});
}

TEST_CASE_METHOD(Fresh, "a SavedModel's signatures share its variables") {
  const tf::Model model = tf::import_model(stored("saved_module"));
  REQUIRE(model.signatures().size() == 2);
  CHECK(names_of(model.outputs()) == Names{"y"});
  CHECK(names_of(model.variables()) == Names{"total"});  // since a signature assigns it
  initialize();
  const tf::Signature& accumulate = model.signatures().at("accumulate");
  const auto after = accumulate.outputs.at(0).tensor.as<float>(), before = accumulate.outputs.at(1).tensor.as<float>();
  const auto [now, then] =
      session.run(std::tuple{after, before}, {{accumulate.inputs.at(0).tensor, Floats{{1, 2, 3}, {10, 20, 30}}}});
  CHECK(near(then, {1, 1, 1}));
  CHECK(near(now, {11, 22, -67}));
  CHECK(near(session.run(model.variable<float>("total")), {11, 22, -67}));
  CHECK(tf::import_model(stored("saved_module"), {.signature = "serving_default"}).variables().empty());
}

TEST_CASE_METHOD(Fresh, "options choose among a SavedModel's graphs and signatures") {
  const std::string path = stored("saved_session");
  CHECK_FAILS(NotFoundError, "it has 'count', 'serving_default'", tf::import_model(path, {.signature = "predict"}));
  CHECK_FAILS(NotFoundError, "it has {train}, {serve}", tf::import_model(path, {.tags = {"serve", "gpu"}}));
  CHECK(graph.get_operations().empty());
  CHECK_FAILS(InvalidArgumentError, "input_map gives int32",
              tf::import_model(path, {.input_map = {{"x", tf::constant(1)}}}));

  const tf::Model counter = tf::import_model(path, {.input_map = {{"x", tf::zeros({2, 3})}}, .tags = {"train"}});
  CHECK(counter.inputs().empty());
  initialize();
  CHECK(session.run(counter.output<int>("calls"))() == 42);
  CHECK(session.run(counter.output<int>("calls"))() == 44);
}

TEST_CASE_METHOD(GraphFiles, "inputs that the chosen outputs do not need may still be fed") {
  const tf::Model model = load({input("x"),
                                input("spare"),
                                {"narrow", "Placeholder", {}, {{"dtype", tf::DataType(5)}}},
                                constant("off", false),
                                {"flag", "PlaceholderWithDefault", {"off"}, {{"dtype", tf::DType::boolean}}},
                                {"y", "Neg", {"x"}}},
                               {}, {.outputs = {"y"}});
  CHECK(names_of(model.inputs()) == Names{"x", "spare"});
  CHECK(near(tf::run_model(session, model, {{"x", 2.F}, {"spare", 1.F}, {"flag", true}}).at("y").as<double>(), -2));
  CHECK_FAILS(NotFoundError, "no input 'ghost'", tf::run_model(session, model, {{"x", 2.F}, {"ghost", 1.F}}));

  const tf::Model saved = tf::import_model(stored("saved_session"), {.outputs = {"calls"}});
  const tf::io::NamedArrays inputs = tf::io::read_npz(stored("saved_session.inputs.npz"));
  CHECK(near(tf::run_model(session, saved, inputs).at("calls").as<double>(), 40));
}

TEST_CASE_METHOD(GraphFiles, "the option `ops` adds rows to the standard ones, or replaces them") {
  const Nodes nodes{input("x"), {"a", "MatrixInverse", {"x"}}, {"b", "Abs", {"a"}}, {"y", "Neg", {"b"}}};
  CHECK_FAILS(NotFoundError, "linalg_ops() has", load(nodes));
  tf::OpTable ops;
  ops.add("MatrixInverse", [](const tf::ImportedNode& node) { return tf::reciprocal(node.input<float>(0)); });
  ops.add("Abs", [](const tf::ImportedNode& node) { return tf::square(node.input<float>(0)); });
  CHECK(near(tf::run_model(session, load(nodes, {}, {.ops = ops}), {{"x", 2.F}}).at("y").as<double>(), -0.25));
  CHECK_FAILS(NotFoundError, "'MatrixInverse'", load(nodes));
}

TEST_CASE_METHOD(GraphFiles, "a single signature is advised only if one can be imported") {
  const auto refusal_without = [&](const std::string& model, const std::string& op) {
    const std::string path = copy(model) + "/saved_model.pb";
    std::string bytes = tf::io::read_file(path);
    for (std::size_t at = bytes.find(op); at != std::string::npos; at = bytes.find(op, at)) bytes[at] = 'Z';
    tf::io::write_file(path, bytes);
    return message_of<tf::NotFoundError>([&] { tf::import_model(path); });
  };
  CHECK_THAT(refusal_without("saved_module", "Tanh"), ContainsSubstring("only one, and 'accumulate' needs none"));
  // Keras 3 exports one function under two names.
  CHECK_THAT(refusal_without("saved_keras3_masked_gru", "Tanh"),
             ContainsSubstring("'Zanh'") && !ContainsSubstring("`signature`"));
}

TEST_CASE_METHOD(GraphFiles, "a lookup table is filled without running its initializer") {
  Nodes nodes{input("x", {None}, tf::DType::string),
              {"table", "HashTableV2", {}, {{"key_dtype", tf::DType::string}, {"value_dtype", tf::DType::float32}}},
              constant("keys", std::vector<std::string>{"a", "b"}),
              constant("values", Floats{3, 5}),
              constant("otherwise", -1.F),
              {"y", "LookupTableFindV2", {"table", "x", "otherwise"}}};
  CHECK_FAILS(UnimplementedError, "only if one initializer fills it", load(nodes));
  nodes.push_back({"negated", "Neg", {"values"}});
  nodes.push_back({"fill", "InitializeTableV2", {"table", "keys", "negated"}});
  const std::vector<std::string> words{"b", "", "a"};
  CHECK(near(tf::run_model(session, load(nodes), {{"x", words}}).at("y").as<double>(), {-5, -1, -3}));
  nodes.push_back({"refill", "LookupTableImportV2", {"table", "keys", "values"}});
  CHECK_FAILS(UnimplementedError, "only if one initializer fills it", load(nodes));
}

TEST_CASE_METHOD(GraphFiles, "strings are padded") {
  using Words = std::vector<std::string>;
  tf::io::AnyArray margins(tf::DType::int32, {1, 2});
  margins.values<int>()[0] = 1;
  const tf::Model model = load({constant("x", Words{"a", "b"}),
                                constant("margins", margins),
                                constant("dash", std::string("-")),
                                {"blank", "Pad", {"x", "margins"}},
                                {"dashed", "PadV2", {"x", "margins", "dash"}},
                                {"mirrored", "MirrorPad", {"x", "margins"}, {{"mode", "REFLECT"}}}});
  CHECK(tf::run_model(session, model, {}) == tf::io::NamedArrays{{"blank", Words{"", "a", "b"}},
                                                                 {"dashed", Words{"-", "a", "b"}},
                                                                 {"mirrored", Words{"b", "a", "b"}}});
}

TEST_CASE_METHOD(GraphFiles, "an op on real numbers refuses complex and uint64 ones") {
  const tf::DataType complex64(8), uint64(23);
  CHECK_FAILS(UnimplementedError, "no Mul in complex numbers",
              load({input("x"), {"z", "Complex", {"x", "x"}}, {"y", "Mul", {"z", "z"}, {{"T", complex64}}}}));
  CHECK_FAILS(UnimplementedError, "no Cast in uint64",
              load({constant("x", -1),
                    {"bits", "Cast", {"x"}, {{"DstT", uint64}}},
                    {"y", "Cast", {"bits"}, {{"SrcT", uint64}, {"DstT", tf::DType::float32}}}}));
}

TEST_CASE_METHOD(GraphFiles, "gradients pass through colours and warps") {
  const tf::Model model =
      load({input("x", {1, 1, 2, 3}),
            constant("shift", Floats{{1, 0, 0.25, 0, 1, 0, 0, 0}}),
            constant("size", std::vector{1, 1}),
            {"hsv", "RGBToHSV", {"x"}},
            {"rgb", "HSVToRGB", {"hsv"}},
            {"y", "ImageProjectiveTransformV2", {"rgb", "shift", "size"}, {{"interpolation", "BILINEAR"}}}});
  const auto x = model.input<float>();
  const auto [slope] = tf::gradients(tf::reduce_sum(model.output<float>()), x);
  Floats pixels{0.25, 0.5, 1, 0.75, 0.5, 0.125};
  pixels.reshape({1, 1, 2, 3});
  CHECK(near(session.run(tf::reshape(slope, {-1}), {{x, pixels}}), {0.75, 0.75, 0.75, 0.25, 0.25, 0.25},
             cancelling(1e-5)));
}

TEST_CASE_METHOD(GraphFiles, "a damaged SavedModel is refused") {
  const std::string data = copy("saved_module") + "/variables/variables.data-00000-of-00001";
  std::string bytes = tf::io::read_file(data);
  bytes[0] = static_cast<char>(bytes[0] ^ 1);
  tf::io::write_file(data, bytes);
  CHECK_FAILS(DataLossError, "checksum", tf::import_model(folder / "saved_module"));
  tf::io::write_file(data, "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n");
  CHECK_FAILS(DataLossError, "git lfs pull", tf::import_model(folder / "saved_module"));
  tf::io::write_file(copy("saved_session") + "/variables/variables.data-00000-of-00001", tf::io::read_file(data));
  CHECK_FAILS(DataLossError, "git lfs pull", tf::import_model(folder / "saved_session"));
  std::filesystem::remove_all(copy("saved_module") + "/variables");
  CHECK_FAILS(NotFoundError, "variables.index", tf::import_model(folder / "saved_module"));
  const std::string graph_file = copy("saved_module") + "/saved_model.pb";
  std::filesystem::resize_file(graph_file, 3000);
  CHECK_FAILS(DataLossError, "cut short", tf::import_model(folder / "saved_module"));
  std::filesystem::rename(graph_file, graph_file + "txt");
  CHECK_FAILS(UnimplementedError, "saved_model.pbtxt", tf::import_model(folder / "saved_module"));
  CHECK_FAILS(NotFoundError, "no saved_model.pb", tf::import_model(folder / "saved_module/variables"));
  tf::io::write_file(folder / "graph.pbtxt", "node {\n  name: \"x\"\n}\n");
  CHECK_FAILS(UnimplementedError, ".pbtxt)", tf::import_model(folder / "graph.pbtxt"));
  CHECK(graph.get_operations().empty());
}

TEST_CASE_METHOD(GraphFiles, "a function is called by its name, and its assertions run") {
  tf::FunctionDef halves = function("halves",
                                    {constant("zero", 0.F),
                                     {"is_positive", "Greater", {"x", "zero:output:0"}},
                                     {"check", "Assert", {"is_positive:z:0", "x"}},
                                     {"minus", "Neg", {"x"}}},
                                    "minus:y:0");
  halves.output_arg.push_back({"same", tf::DType::float32});
  halves.ret["same"] = "x";
  halves.control_ret["check"] = "check";
  const tf::Model model = load({input("x"), call("y", "outer", "x")},
                               {halves, function("outer", {{"both", "halves", {"x"}}}, "both:same:0")});
  CHECK(session.run(model.output<float>(), {{model.input<float>(), 3}})() == 3);
  CHECK_THROWS_AS(session.run(model.output<float>(), {{model.input<float>(), -3}}), tf::InvalidArgumentError);
}

TEST_CASE_METHOD(GraphFiles, "lists are pushed, popped and resized, with gradients") {
  const tf::Model model = load({input("x", {None}),
                                constant("any", -1),
                                constant("three", 3),
                                {"minus", "Neg", {"x"}},
                                {"empty", "EmptyTensorList", {"any", "any"}, {{"element_dtype", tf::DType::float32}}},
                                {"one", "TensorListPushBack", {"empty", "x"}},
                                {"two", "TensorListPushBack", {"one", "minus"}},
                                {"pop", "TensorListPopBack", {"two", "any"}},
                                {"longer", "TensorListResize", {"pop", "three"}},
                                {"y", "TensorListStack", {"longer", "any"}}});
  const auto x = model.input<float>(), y = model.output<float>();
  const auto [slope] = tf::gradients(tf::reduce_sum(y), x);
  CHECK(near(session.run(y, {{x, Floats{1, 2}}}), {{1, 2}, {0, 0}, {0, 0}}));
  CHECK(near(session.run(model.tensor<float>("pop:1"), {{x, Floats{1, 2}}}), {-1, -2}));
  CHECK(near(session.run(slope, {{x, Floats{1, 2}}}), {1, 1}));
}

TEST_CASE_METHOD(GraphFiles, "calls that cannot be expanded are refused") {
  const Nodes calls_f{input("x"), call("y", "f0", "x")};
  const auto chain = [](int length, bool doubles) {
    std::vector<tf::FunctionDef> library{function("f" + std::to_string(length), {}, "x")};
    for (int i = 0; i < length; ++i) {
      const std::string next = "f" + std::to_string(i + 1);
      library.push_back(function("f" + std::to_string(i), {call("a", next, "x"), call("b", next, "a:output:0")},
                                 doubles ? "b:output:0" : "a:output:0"));
    }
    return library;
  };
  CHECK_FAILS(ResourceExhaustedError, "nesting", load(calls_f, chain(2000, false)));
  CHECK_FAILS(ResourceExhaustedError, "expand to more than 1048576", load(calls_f, chain(60, true)));
  CHECK_FAILS(UnimplementedError, "'f0' calls itself",
              load(calls_f, {function("f0", {call("a", "f0", "x")}, "a:output:0")}));
  CHECK_FAILS(NotFoundError, "no function 'f0'", load(calls_f));
  CHECK_FAILS(NotFoundError, "'Inside' (node 'a'), 'Outside' (node 'z')",
              load({input("x"), call("y", "f0", "x"), {"z", "Outside", {"y"}}},
                   {function("f0", {{"a", "Inside", {"x"}}}, "a:y:0")}));
  CHECK(graph.get_operations().empty());
  CHECK(load(calls_f, chain(90, false)).outputs().size() == 1);
}

TEST_CASE_METHOD(GraphFiles, "control flow that is not well formed is refused") {
  const tf::NodeDef x = input("x"), p = input("p", {}, tf::DType::boolean), fork{"fork", "Switch", {"x", "p"}};
  CHECK_FAILS(InvalidArgumentError, "depends on itself",
              load({x, {"m", "Merge", {"x", "n"}}, {"n", "Neg", {"m"}}, {"y", "Neg", {"m"}}}));
  CHECK_FAILS(UnimplementedError, "one tensor from each side", load({x, p, fork, {"y", "Merge", {"fork", "fork"}}}));
  CHECK_FAILS(UnimplementedError, "do not lie one in the other",
              load({x, p, fork, {"y", "AddV2", {"fork", "fork:1"}}}));
  CHECK_FAILS(InvalidArgumentError, "not directly in a loop's frame", load({x, {"y", "Exit", {"x"}}}));
  CHECK_FAILS(UnimplementedError, "not one that while_loop makes",
              load({x, {"in", "Enter", {"x"}, {{"frame_name", "f"}}}, {"y", "Exit", {"in"}}}));
  CHECK_FAILS(InvalidArgumentError, "both float32 and bool",
              load({x, p, fork, {"q", "Switch", {"p", "p"}}, {"y", "Merge", {"fork", "q:1"}}}));
  CHECK_FAILS(UnimplementedError, "attribute 'lazy'",
              load({x, p, fork, {"y", "Merge", {"fork", "fork:1"}, {{"lazy", true}}}}));
  CHECK_FAILS(FailedPreconditionError, "freeze it", load({{"v", "VariableV2"}, {"y", "Neg", {"v"}}}));
  CHECK(graph.get_operations().empty());
}

}  // namespace test::tensorflow_models
