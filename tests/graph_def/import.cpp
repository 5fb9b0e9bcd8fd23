#include <weft/graph_def.hpp>
#include <weft/io/npz.hpp>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::imported {
namespace {

using tf::detail::WireWriter;

tf::NodeDef constant(const std::string& name, const tf::io::AnyArray& value) {
  return {name, "Const", {}, {{"value", value}}};
}

tf::NodeDef input(const std::string& name, const Shape& shape) {
  return {name, "Placeholder", {}, {{"dtype", tf::DType::float32}, {"shape", shape}}};
}

std::vector<tf::AnyTensor> load(std::vector<tf::NodeDef> nodes, const tf::ImportOptions& options = {.name = ""}) {
  return tf::import_graph_def({std::move(nodes)}, tf::standard_ops(), options);
}

/// A constant that lists its floats, as TensorFlow writes short and uniform ones.
tf::NodeDef listed(const std::string& name, const Shape& shape, const std::vector<float>& values, int dtype = 1) {
  const WireWriter tensor = WireWriter().add(1, dtype).add(2, tf::detail::proto::encode(shape)).add_packed(5, values);
  return {name, "Const", {}, {{"value", tf::AttrValue::parse(WireWriter().add(8, tensor).bytes())}}};
}

}  // namespace

TEST_CASE_METHOD(Fresh, "an imported graph runs by names, and has gradients", "[graph_def]") {
  const tf::GraphDef def = tf::io::read_graph(reference_file("mlp.pb"));
  CHECK(tf::GraphDef::parse(def.serialize()) == def);
  tf::import_graph_def(def, tf::standard_ops());
  tf::import_graph_def(def, tf::standard_ops());
  CHECK(graph.get_operation_by_name("import/hidden/MatMul").type() == "MatMul");
  const auto x = graph.get_tensor_by_name<float>("import_1/input:0");
  const auto [slope] = tf::gradients(graph.get_tensor_by_name<float>("import_1/hidden/BiasAdd:0"), x);
  const Floats row = xt::ones<float>({Shape(x.shape())[1]});
  const Floats sums = xt::sum(session.run<float>("import/hidden/weights:0"), {1});
  CHECK(near(session.run(tf::reshape(slope, {-1}), {{x, std::span(row.data(), row.size())}}), sums, cancelling()));
}

TEST_CASE_METHOD(Fresh, "the ops of the first Inception are imported, in any order", "[graph_def]") {
  const auto normalization = [](const char* name, bool scales) -> tf::NodeDef {
    return {name,
            "BatchNormWithGlobalNormalization",
            {"x", "mean", "variance", "beta", "gamma"},
            {{"variance_epsilon", 1.F}, {"scale_after_normalization", scales}}};
  };
  tf::GraphDef def{{{"y", "Identity", {"joined:0", "^checked"}},
                    {"joined", "Concat", {"axis", "a", "a/add"}},
                    {"checked", "CheckNumerics", {"a"}, {{"message", "broken"}}},
                    normalization("a", true),
                    normalization("a/add", false),  // the name that a helper of "a" would take
                    input("x", {}),
                    constant("axis", 1),
                    listed("mean", {2}, {1}),
                    listed("variance", {2}, {3, 15}),
                    listed("beta", {2}, {}),
                    listed("gamma", {2}, {10})},
                   9};
  tf::import_graph_def(def, tf::standard_ops(), {.name = ""});
  CHECK(near(session.run<float>("y:0", {{"x:0", Floats{{3, 9}}}}), {{10, 20, 1, 2}}));
  CHECK_FAILS(InvalidArgumentError, "broken: element 1 is inf",
              session.run<float>("y:0", {{"x:0", Doubles{{3, inf}}}}));
}

TEST_CASE_METHOD(Fresh, "sizes that follow from static shapes are worked out on import", "[graph_def]") {
  const tf::NodeDef batch{"batch", "StridedSlice", {"shape", "zero", "one", "one"}, {{"shrink_axis_mask", 1}}};
  load({input("x", {None, 2, 3}),
        {"shape", "Shape", {"x"}},
        constant("zero", Ints{0}),
        constant("one", Ints{1}),
        batch,
        constant("six", 6),
        {"sizes", "Pack", {"batch", "six"}},
        {"flat", "Reshape", {"x", "sizes"}}});
  CHECK(graph.get_tensor_by_name("flat:0").shape() == Shape{None, 6});
  CHECK(Shape(session.run<float>("flat:0", {{"x:0", xt::ones<float>({5, 2, 3})}}).shape()) == Shape{5, 6});
  CHECK_FAILS(InvalidArgumentError, "may not be fed", session.run<int>("six:0", {{"six:0", 3}}));
  const tf::NodeDef axis{"axis", "Placeholder", {}, {{"dtype", tf::DType::int32}, {"shape", Shape{}}}};
  CHECK_FAILS(UnimplementedError, "cannot import Sum 'y': weft needs input 1",
              load({input("x", {2}), axis, {"y", "Sum", {"x", "axis"}}}, {}));
}

TEST_CASE_METHOD(Fresh, "input_map and outputs take part of a graph", "[graph_def]") {
  const std::vector<tf::NodeDef> nodes{
      {"source", "Mystery"}, {"y", "Neg", {"source"}}, {"saver", "SaveV2"}, input("x", {2})};
  const auto outputs = load(nodes, {.input_map = {{"source:0", tf::constant({1.F, 2.F})}}, .outputs = {"y:0"}});
  CHECK(near(session.run(outputs.at(0).as<float>()), {-1, -2}));
  CHECK_FAILS(InvalidArgumentError, "input_map gives int32",
              load(nodes, {.input_map = {{"x", tf::constant(1)}}, .outputs = {"x"}}));
  CHECK_FAILS(NotFoundError, "'input_map' refers to 'z'", load(nodes, {.input_map = {{"z", tf::constant(1)}}}));
}

TEST_CASE_METHOD(Fresh, "a table takes ops of the user's", "[graph_def]") {
  tf::OpTable ops = tf::standard_ops();
  ops.add("Softsign",
          [](const tf::ImportedNode& node) { return node.input<float>(0) / (tf::abs(node.input<float>(0)) + 1); });
  ops.add("Pair", [](const tf::ImportedNode& node) {
    return std::vector<tf::AnyTensor>{node.input(0), tf::constant(node.attr<std::string>("word"))};
  });
  tf::import_graph_def({{constant("x", 3.F), {"y", "Softsign", {"x"}}, {"z", "Pair", {"y"}, {{"word", "hi"}}}}}, ops);
  CHECK(session.run<float>("import/z:0")() == 0.75F);
  CHECK(session.run<std::string>("import/z:1")() == "hi");
}

TEST_CASE_METHOD(Fresh, "16-bit floats widen to float", "[graph_def]") {
  const auto narrow = [](const std::string& name, int dtype, const WireWriter& values) -> tf::NodeDef {
    const std::string tensor =
        WireWriter().add(1, dtype).add(2, tf::detail::proto::encode(Shape{2})).bytes() + values.bytes();
    return {name, "Const", {}, {{"value", tf::AttrValue::parse(WireWriter().add(8, tensor).bytes())}}};
  };
  load({narrow("half", 19, WireWriter().add(4, std::string("\x00\x3E\x00\xC0", 4))),
        narrow("brain", 14, WireWriter().add_packed(13, std::vector{0xBFC0}))});
  CHECK(near(session.run<float>("half:0"), {1.5, -2}));
  CHECK(near(session.run<float>("brain:0"), {-1.5, -1.5}));
}

TEST_CASE_METHOD(Fresh, "a GraphDef's loops, branches and functions are imported", "[graph_def]") {
  for (const std::string name : {"frames_nested", "functional_nested"}) {
    const std::string stem = WEFT_TEST_DIR "/reference/data/graphs/" + name;
    const tf::GraphDef def = tf::io::read_graph(stem + ".pb");
    CHECK(tf::GraphDef::parse(def.serialize()) == def);
    tf::import_graph_def(def, tf::standard_ops(), {.name = name});
    const Floats x = tf::io::read_npz(stem + ".inputs.npz").at("x:0").as<float>();
    const Doubles wanted = tf::io::read_npz(stem + ".outputs.npz").at("last:0").as<double>();
    CHECK(
        near(session.run<float>(name + "/last:0", {{name + "/x:0", x}, {name + "/steps:0", 5}}), wanted, cancelling()));
  }
}

TEST_CASE_METHOD(Fresh, "a GraphDef that TensorFlow 2 froze is imported whole", "[graph_def]") {
  const std::string stem = WEFT_TEST_DIR "/reference/data/graphs/keras3_lstm";
  tf::import_graph_def(tf::io::read_graph(stem + ".pb"), tf::standard_ops(), {.name = ""});
  const Floats x = tf::io::read_npz(stem + ".inputs.npz").at("x:0").as<float>();
  const Doubles wanted = tf::io::read_npz(stem + ".outputs.npz").at("Identity:0").as<double>();
  CHECK(near(session.run<float>("Identity:0", {{"x:0", x}}), wanted, cancelling()));
}

TEST_CASE_METHOD(Fresh, "a loop sees what its last step assigned, and a branch the predicate that is fed",
                 "[graph_def]") {
  const auto enter = [](const char* name, const char* tensor) -> tf::NodeDef {
    return {name, "Enter", {tensor}, {{"frame_name", "loop"}}};
  };
  load({{"v", "VariableV2", {}, {{"dtype", tf::DType::int32}, {"shape", Shape{}}}},
        constant("one", 1),
        constant("end", 20),
        {"init", "Assign", {"v", "one"}},
        enter("first", "one"),
        enter("v_in", "v"),
        enter("end_in", "end"),
        {"n", "Merge", {"first", "next"}},
        {"below", "Less", {"v_in", "end_in", "^n"}},
        {"go", "LoopCond", {"below"}},
        {"fork", "Switch", {"n", "go"}},
        {"step", "Identity", {"fork:1"}},
        {"grow", "AssignAdd", {"v_in", "step"}},
        {"next", "NextIteration", {"grow"}},
        {"last", "Exit", {"fork"}},
        constant("off", false),
        {"flag", "Identity", {"off"}},
        {"side", "Switch", {"last", "flag"}},
        {"minus", "Neg", {"side:1"}},
        {"y", "Merge", {"side", "minus"}}});
  session.run(graph.get_operation_by_name("init"));
  CHECK(session.run<int>("y:0", {{"flag:0", true}})() == -32);
  CHECK(session.run<int>("v:0")() == 32);
}

TEST_CASE_METHOD(Fresh, "a GraphDef's variables are set by its own ops", "[graph_def]") {
  const auto variable = [](const char* name, const char* op) -> tf::NodeDef {
    return {name, op, {}, {{"dtype", tf::DType::float32}, {"shape", Shape{2}}}};
  };
  load({variable("v", "VariableV2"),
        variable("r", "VarHandleOp"),
        constant("c", Floats{1, 2}),
        {"v/Assign", "Assign", {"v", "c"}},
        {"r/Assign", "AssignVariableOp", {"r", "c"}},
        {"init", "NoOp", {"^v/Assign", "^r/Assign"}},
        {"v/read", "Identity", {"v"}},
        {"grow", "AssignAdd", {"v", "c"}},
        {"shrink", "AssignSubVariableOp", {"r", "grow"}},
        {"later", "ReadVariableOp", {"r", "^shrink"}},
        {"sum", "AddV2", {"v/read", "later", "^grow"}}});
  CHECK_FAILS(FailedPreconditionError, "'v'", session.run<float>("v/read:0"));
  session.run(graph.get_operation_by_name("init"));
  CHECK(near(session.run<float>("sum:0"), {1, 2}));  // v is [2, 4], and r is [-1, -2]
  CHECK(near(session.run<float>("later:0"), {-4, -8}));
  CHECK(tf::global_variables().empty());
}

TEST_CASE_METHOD(Fresh, "a failed import names its cause and adds nothing", "[graph_def]") {
  const tf::NodeDef x = input("x", {2, 3});
  CHECK_FAILS(NotFoundError, "no 'Frobnicate' (node 'a'), 'Mystery' (node 'b')",
              load({x, {"a", "Frobnicate", {"x"}}, {"b", "Mystery"}}));
  CHECK_FAILS(NotFoundError, "'a' refers to '^gone'", load({x, {"a", "Neg", {"x", "^gone"}}}));
  CHECK_FAILS(NotFoundError, "no tensor 'x:1'", load({x, {"a", "Neg", {"x:1"}}}));
  CHECK_FAILS(InvalidArgumentError, "depends on itself", load({x, {"a", "Add", {"x", "b"}}, {"b", "Neg", {"a"}}}));
  CHECK_FAILS(InvalidArgumentError, "two nodes have the name 'x'", load({x, x}));
  CHECK_FAILS(InvalidArgumentError, "not a valid name", load({x, input("a b", {})}));
  CHECK_FAILS(InvalidArgumentError, "cannot import MatMul 'a'", load({x, {"a", "MatMul", {"x", "x"}}}));
  CHECK_FAILS(InvalidArgumentError, "input 0 is float32, not int32",
              load({x, constant("i", 1), {"a", "Add", {"x", "i"}}}));
  CHECK_FAILS(InvalidArgumentError, "attribute 'DstT': the value is not a dtype",
              load({x, {"a", "Cast", {"x"}, {{"DstT", 1.F}}}}));
  CHECK_FAILS(UnimplementedError, "no layout NCHW_VECT_C",
              load({x, {"a", "BiasAdd", {"x", "x"}, {{"data_format", "NCHW_VECT_C"}}}}));
  CHECK_FAILS(UnimplementedError, "no Exp in int32", load({constant("i", 1), {"a", "Exp", {"i"}}}));
  CHECK_FAILS(UnimplementedError, "no dtype int16", load({listed("h", {1}, {}, 5)}));
  CHECK_FAILS(DataLossError, "has 3 values", load({listed("a", {2}, {1, 2, 3})}));
  CHECK_FAILS(ResourceExhaustedError, "decompressed_bytes", load({listed("a", {1 << 20, 1 << 20}, {1})}));
  CHECK_FAILS(
      ResourceExhaustedError, "cannot import Const 'b'",
      load({listed("a", {20'000}, {1}), listed("b", {20'000}, {1})}, {.limits = {.decompressed_bytes = 100'000}}));
  CHECK_FAILS(InvalidArgumentError, "`outputs` is empty", load({listed("a", {1}, {1})}, {.outputs = {}}));
  CHECK(graph.get_operations().empty());

  load({x});
  CHECK_FAILS(AlreadyExistsError, "already has a node 'x'", load({input("w", {}), x}));
  CHECK(graph.get_operations().size() == 1);
}

TEST_CASE_METHOD(Fresh, "an attribute that a built-in op does not know is an error", "[graph_def]") {
  const tf::NodeDef x = constant("x", Floats{{1, 2}});
  CHECK_FAILS(UnimplementedError, "cannot import Relu 'y': weft does not know its attribute 'leak'",
              load({x, {"y", "Relu", {"x"}, {{"leak", 0.1F}}}}));
  CHECK_FAILS(UnimplementedError, "the policy is IGNORE",
              load({x, constant("i", Ints{0}), {"y", "GatherNd", {"x", "i"}, {{"bad_indices_policy", "IGNORE"}}}}));
  CHECK_FAILS(UnimplementedError, "does not truncate",
              load({constant("d", 0.1), {"y", "Cast", {"d"}, {{"DstT", tf::DType::float32}, {"Truncate", true}}}}));
  CHECK(graph.get_operations().empty());

  tf::OpTable ops = tf::standard_ops<float, double>();
  CHECK(std::ranges::count(ops.types(), "Relu") == 1);
  ops.add("Mine", [](const tf::ImportedNode& node) { return node.input(0); });
  const tf::NodeDef relu{"y", "Relu", {"x"}, {{"T", tf::DType::float32}, {"_note", "any"}}};
  tf::import_graph_def({{x, relu, {"z", "Mine", {"y"}, {{"unread", 1}}}}}, ops);
  CHECK(near(session.run<float>("import/z:0"), {{1, 2}}));
}

TEST_CASE_METHOD(Fresh, "Assert and EnsureShape check each run", "[graph_def]") {
  load({input("x", {None}),
        constant("zero", 0.F),
        constant("axis", 0),
        constant("why", std::string("x must be positive")),
        {"positive", "Greater", {"x", "zero"}},
        {"all", "All", {"positive", "axis"}},
        {"check", "Assert", {"all", "why", "x"}, {{"summarize", 2}}},
        {"y", "Neg", {"x", "^check"}},
        {"pair", "EnsureShape", {"x"}, {{"shape", Shape{2}}}}});
  CHECK(near(session.run<float>("y:0", {{"x:0", Floats{1, 2, 3}}}), {-1, -2, -3}));
  CHECK_FAILS(InvalidArgumentError, "assertion failed: [x must be positive] [1 -2...]",
              session.run<float>("y:0", {{"x:0", Floats{1, -2, 3}}}));
  CHECK(near(session.run<float>("pair:0", {{"x:0", Floats{1, 2}}}), {1, 2}));
  CHECK_FAILS(InvalidArgumentError, "(3)", session.run<float>("pair:0", {{"x:0", Floats{1, 2, 3}}}));
}

TEST_CASE_METHOD(Fresh, "seeded random ops give TensorFlow's values in later runs too", "[graph_def]") {
  const auto seeded = [](tf::NodeDef node) {
    node.attr.insert({{"seed", 3}, {"seed2", 4}});
    return node;
  };
  load({constant("shape", Ints{2}), constant("cards", Ints{0, 1, 2, 3, 4, 5}), constant("five", 5),
        constant("logits", Floats{{0, 0, 0, 0, 0, 0}}),
        seeded({"uniform", "RandomUniform", {"shape"}, {{"dtype", tf::DType::float32}}}),
        seeded({"truncated", "TruncatedNormal", {"shape"}, {{"dtype", tf::DType::float32}}}), constant("alpha", 2.F),
        constant("end", 1000), seeded({"gamma", "RandomGamma", {"shape", "alpha"}}),
        seeded({"whole", "RandomUniformInt", {"shape", "five", "end"}}),
        seeded({"shuffled", "RandomShuffle", {"cards"}}),
        seeded({"classes", "Multinomial", {"logits", "five"}, {{"output_dtype", tf::DType::int32}}})});
  CHECK(near(session.run<float>("uniform:0"), {0.92373669, 0.37043047}));
  CHECK(near(session.run<float>("uniform:0"), {0.77825224, 0.22485542}));
  CHECK(near(session.run<float>("truncated:0"), {0.28962207, -0.27345106}));
  CHECK(near(session.run<float>("truncated:0"), {0.69928372, 0.11140691}));
  CHECK(near(session.run<float>("gamma:0"), {0.56105179, 1.53631318}));
  CHECK(near(session.run<float>("gamma:0"), {1.60346365, 1.85130858}));
  CHECK(session.run<int>("whole:0") == Ints{356, 605});
  CHECK(session.run<int>("whole:0") == Ints{323, 435});
  CHECK(session.run<int>("shuffled:0") == Ints{3, 1, 0, 5, 2, 4});
  CHECK(session.run<int>("shuffled:0") == Ints{3, 0, 1, 5, 4, 2});
  CHECK(session.run<int>("classes:0") == Ints{{2, 3, 1, 5, 0}});
  CHECK(session.run<int>("classes:0") == Ints{{5, 4, 1, 2, 4}});
}

TEST_CASE_METHOD(Fresh, "values that only a run knows are checked in that run", "[graph_def]") {
  const tf::NodeDef list{"list", "Placeholder", {}, {{"dtype", tf::DType::int32}, {"shape", Shape{None}}}};
  const tf::NodeDef at{"at", "Placeholder", {}, {{"dtype", tf::DType::int32}, {"shape", Shape{1}}}};
  load({list,
        at,
        constant("one", Ints{1}),
        constant("two", 2),
        constant("none", Ints::from_shape({0})),
        {"inverse", "InvertPermutation", {"list"}},
        {"counts", "Bincount", {"list", "two", "none"}},
        {"parts", "DynamicPartition", {"list", "list"}, {{"num_partitions", 2}}},
        {"element", "StridedSlice", {"list", "at", "at", "one"}, {{"shrink_axis_mask", 1}}}});
  const tf::Feeds feeds{{"list:0", Ints{0, -1}}, {"at:0", Ints{2}}};
  CHECK_FAILS(InvalidArgumentError, "not a permutation", session.run<int>("inverse:0", feeds));
  CHECK_FAILS(InvalidArgumentError, "must not be negative", session.run<int>("counts:0", feeds));
  CHECK_FAILS(InvalidArgumentError, "partition is out of range", session.run<int>("parts:0", feeds));
  CHECK_FAILS(InvalidArgumentError, "does not fit axis 0", session.run<int>("element:0", feeds));
}

TEST_CASE_METHOD(Fresh, "ops that are built from others have gradients", "[graph_def]") {
  load({input("x", {None, 2, 2, 1}),
        {"shape", "Shape", {"x"}},
        constant("seed", Ints{1, 2}),
        constant("size", Ints{4, 4}),
        {"noise", "StatelessRandomNormal", {"shape", "seed"}},
        {"noisy", "AddV2", {"x", "noise"}},
        {"y", "ResizeArea", {"noisy", "size"}}});
  const auto x = graph.get_tensor_by_name<float>("x:0");
  const auto [slope] = tf::gradients(graph.get_tensor_by_name<float>("y:0"), x);
  CHECK(near(session.run(tf::reshape(slope, {-1}), {{x, xt::ones<float>({1, 2, 2, 1})}}), {4, 4, 4, 4}));
}

TEST_CASE("a damaged GraphDef gives its path and offset", "[graph_def]") {
  const TemporaryFolder folder;
  tf::io::write_file(folder / "cut.pb", tf::io::read_file(reference_file("mlp.pb")).substr(0, 100));
  CHECK_FAILS(DataLossError, "cut.pb: at offset", tf::io::read_graph(folder / "cut.pb"));
  CHECK_FAILS(UnimplementedError, "is text", tf::GraphDef::parse("node {\n  name: \"x\"\n}\n"));
  CHECK_FAILS(DataLossError, "SavedModel", tf::GraphDef::parse("\x08\x01"));
  CHECK_FAILS(ResourceExhaustedError, "record_bytes",
              tf::io::read_graph(reference_file("mlp.pb"), {.record_bytes = 64}));
}

}  // namespace test::imported
