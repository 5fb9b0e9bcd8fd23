#include <algorithm>
#include <filesystem>
#include <random>

#include "model/onnx_files.hpp"

namespace test::onnx {

namespace {

/// y = x * w + b, with an epsilon on the way.
Message affine() {
  return graph({value("x", {None, 2})},
               {node("Mul", {"x", "layer.w"}, {"product"}), node("Add", {"product", "onnx::b_1"}, {"sum"}),
                node("Add", {"sum", "onnx::eps"}, {"y"})},
               {"y"},
               {floats("layer.w", {2}, {2, 3}), floats("onnx::b_1", {2}, {1, -1}), floats("onnx::eps", {}, {0.5})});
}

Names trained_names(const tf::Model& model) {
  Names names;
  for (const auto& [name, variable] : model.variables()) {
    if (variable.trainable()) names.push_back(name);
  }
  return names;
}

}  // namespace

TEST_CASE_METHOD(OnnxFile, "a model lists what it has, and runs without initializers") {
  const tf::Model imported = import(model(affine()));
  CHECK(imported.inputs().size() == 1);
  CHECK(imported.input<float>("x:0").shape() == Shape{None, 2});
  CHECK(imported.variables().empty());
  CHECK(imported.op_counts() == std::map<std::string, std::size_t>{{"Add", 2}, {"Mul", 1}});
  CHECK(imported.tensors().back().name == "y");
  CHECK(near(run(imported, {{1, 1}, {2, 0}}), {{3.5, 2.5}, {5.5, -0.5}}));
  CHECK(near(session.run(imported.tensor<float>("product"), {{imported.input<float>(), Floats{{1, 1}}}}), {{2, 3}}));
  CHECK_FAILS(NotFoundError, "no output 'z'; it has 'y'", imported.output<float>("z"));
  CHECK_FAILS(NotFoundError, "{.trainable = true}", imported.variable<float>("layer.w"));
  CHECK_FAILS(InvalidArgumentError, "float32", imported.input<int>("x"));
}

TEST_CASE_METHOD(OnnxFile, "weights become variables under the file's names, and settings do not") {
  const tf::Model imported = import(model(affine()), {.trainable = true});
  CHECK(trained_names(imported) == Names{"layer.w", "onnx::b_1"});
  CHECK(imported.variable<float>("layer.w").name() == "layer.w:0");

  const std::size_t before = graph.get_operations().size();
  CHECK_FAILS(AlreadyExistsError, "give the model a `name`", import(model(affine()), {.trainable = true}));
  CHECK(graph.get_operations().size() == before);
  CHECK(import(model(affine()), {.trainable = true, .name = "twin"}).variable<float>("layer.w").name() ==
        "twin/layer.w:0");
}

TEST_CASE_METHOD(OnnxFile, "running statistics and masks stay untrained, and equal fresh weights train apart") {
  const Messages nodes{node("Identity", {"scale"}, {"variance"}),
                       node("Identity", {"bias"}, {"mean"}),
                       node("Identity", {"bias"}, {"shift"}),
                       node("BatchNormalization", {"x", "scale", "bias", "mean", "variance"}, {"normal"}),
                       node("Sum", {"normal", "shift", "mask"}, {"masked"}),
                       node("Pow", {"masked", "power"}, {"y"})};
  const Messages stored{floats("scale", {2}, {1, 1}), floats("bias", {2}, {0, 0}), floats("mask", {2}, {0, -1e30F}),
                        floats("power", {1}, {1})};
  const tf::Model imported =
      import(model(onnx::graph({value("x", {None, 2})}, nodes, {"y"}, stored)), {.trainable = true});
  CHECK(trained_names(imported) == Names{"scale", "bias", "shift"});
  CHECK(!imported.variable<float>("mean").trainable());
  CHECK(!imported.variable<float>("variance").trainable());
}

TEST_CASE_METHOD(OnnxFile, "what an optimizer or a simplifier made of constants stays untrained") {
  const Names vectors{"val_1", "val_2", "/head/Constant_9_output_0", "/head/Transpose_output_0"};
  const Names scalars{"/norm/Sqrt_output_0", "17", "head.scale"};
  Messages stored;
  Names terms{"x"};
  for (const std::string& name : vectors) stored.push_back(floats(name, {2}, {2, 3})), terms.push_back(name);
  for (const std::string& name : scalars) stored.push_back(floats(name, {}, {2})), terms.push_back(name);
  const auto note = [](const std::string& key, const std::string& text) { return Message().add(1, key).add(2, text); };
  const std::string folded = "pkg.onnxscript.optimizer.folded_from";
  const Message described =
      onnx::graph({value("x", {2})}, {node("Sum", terms, {"y"})}, {"y"}, stored)
          .add(13, value("val_1").add(4, note(folded, "['rotary.inv_freq', 'val_0']")))
          .add(13, value("val_2").add(4, note(folded, "['val_0', 'head.w']")))
          .add(16, note("pkg.torch.export.ExportedProgram.graph_signature",
                        "p_head_w: PARAMETER target='head.w'\nb_rotary_inv_freq: BUFFER target='rotary.inv_freq'"));
  CHECK(trained_names(import(model(described), {.trainable = true})) ==
        Names{"val_2", "/head/Transpose_output_0", "head.scale"});
}

TEST_CASE_METHOD(OnnxFile, "an epsilon with axes stays untrained, and a bias of one element does not") {
  const Messages nodes{node("Add", {"x", "fold:1"}, {"sum"}), node("Sqrt", {"sum"}, {"root"}),
                       node("Add", {"root", "fold:2"}, {"y"})};
  const Messages stored{floats("fold:1", {1, 1}, {1e-3F}), floats("fold:2", {1, 1}, {0.5})};
  const Message file = model(onnx::graph({value("x", {None, 1})}, nodes, {"y"}, stored)).add(2, "tf2onnx");
  CHECK(trained_names(import(file, {.trainable = true})) == Names{"fold:2"});
}

TEST_CASE_METHOD(OnnxFile, "a part of a model is imported between tensors of the graph") {
  const Message unknown = with(affine(), 1, Messages{node("Unheard", {"y"}, {"z"})}).add(12, value("z"));
  const auto given = tf::constant(Floats{{10, 20}});
  const tf::Model part = import(model(unknown), {.input_map = {{"product", given}}, .outputs = {"sum"}});
  CHECK(near(session.run(part.output<float>("sum")), {{11, 19}}));
  CHECK_FAILS(NotFoundError, "no tensor 'total'", import(model(unknown), {.outputs = {"total"}}));
  CHECK_FAILS(InvalidArgumentError, "input_map gives int32",
              import(model(affine()), {.input_map = {{"x", tf::constant(1)}}}));
}

TEST_CASE_METHOD(OnnxFile, "run_model converts an input only if no value changes") {
  const tf::Model imported = import(model(affine()));
  CHECK(near(tf::run_model(session, imported, {{"x", Ints{{1, 1}}}}).at("y").as<float>(), {{3.5, 2.5}}));
  CHECK(std::isnan(tf::run_model(session, imported, {{"x:0", Doubles{{nan, 0.5}}}}).at("y").as<float>()(0, 0)));
  CHECK_FAILS(InvalidArgumentError, "would change as float32",
              tf::run_model(session, imported, {{"x", Doubles{{0.1, 1}}}}));
  CHECK_FAILS(InvalidArgumentError, "16777217", tf::run_model(session, imported, {{"x", Ints{{16777217, 1}}}}));
  CHECK_FAILS(NotFoundError, "no input 'q'; it has 'x'", tf::run_model(session, imported, {{"q", 1}}));
}

TEST_CASE_METHOD(OnnxFile, "nodes may come in any order, and tensors in any encoding") {
  const Message sparse = Message().add(1, floats("c", {1}, {7})).add(2, integers("", {1, 1}, {1})).add(3, 2);
  const Messages stored{header("a", {2}, half_type).add_packed(5, std::vector{0x3C00, 0xC000}),
                        header("b", {2}).add(4, 0.5F).add(4, 0.25F)};
  const Messages nodes{node("Add", {"sum", "x"}, {"y"}), node("Sum", {"a", "b", "c"}, {"sum"})};
  CHECK(
      near(run(import(model(onnx::graph({value("x", {2}, half_type)}, nodes, {"y"}, stored).add(15, sparse))), {1, 1}),
           {2.5, 6.25}));
}

TEST_CASE_METHOD(OnnxFile, "functions take attributes from their callers, or their own defaults") {
  const Message slope = Message().add(1, "alpha").add(20, 1).add(21, "slope");
  const Messages functions{
      function("Leak", {node("LeakyRelu", {"x"}, {"y"}, {slope})}).add(11, float_attribute("slope", 0.5)),
      function("Twice", {call("Leak", {"x"}, {"t"}), call("Leak", {"t"}, {"y"}, {float_attribute("slope", 0.25)})})};
  CHECK(near(run(import(model(onnx::graph({value("x")}, {call("Twice", {"x"}, {"y"})}, {"y"}), functions)), {-8, 1}),
             {-1, 1}));
}

TEST_CASE_METHOD(OnnxFile, "a loop's carry may grow, and gradients flow through loops and branches") {
  const Messages branches{
      graph_attribute("then_branch", onnx::graph({}, {node("Mul", {"x", "w"}, {"scaled"})}, {"scaled"})),
      graph_attribute("else_branch", onnx::graph({}, {node("Neg", {"x"}, {"negated"})}, {"negated"}))};
  const Message body = onnx::graph({value("i", {}, int64_type), value("go", {}, bool_type), value("rows")},
                                   {node("Less", {"i", "two"}, {"early"}), node("If", {"early"}, {"row"}, branches),
                                    node("Concat", {"rows", "row"}, {"more"}, {integer_attribute("axis", 0)})},
                                   {"go", "more"});
  const Messages stored{floats("w", {1}, {3}), integers("two", {}, {2}), integers("three", {}, {3})};
  const Message loop = node("Loop", {"three", "", "x"}, {"y"}, {graph_attribute("body", body)});
  const tf::Model imported = import(model(onnx::graph({value("x", {1})}, {loop}, {"y"}, stored)), {.trainable = true});
  initialize();
  CHECK(near(run(imported, {2}), {2, 6, 6, -2}));
  const auto [slope] = tf::gradients(tf::reduce_sum(imported.output<float>()), imported.variable<float>("w"));
  CHECK(near(session.run(slope, {{imported.input<float>(), Floats{2}}}), {4}));
}

TEST_CASE_METHOD(OnnxFile, "the mean of no elements is 0") {
  const auto mean = [&](const Shape& shape, bool keepdims) {
    const Message reduction = node("ReduceMean", {"x", "axes"}, {"y"}, {integer_attribute("keepdims", keepdims)});
    return import(model(onnx::graph({value("x", shape)}, {reduction}, {"y"}, {integers("axes", {1}, {0})})));
  };
  const Floats nothing = xt::zeros<float>({0, 2});
  for (const Shape& shape : {Shape{None, 2}, Shape::unknown()}) {
    const tf::Model bag = mean(shape, false);
    CHECK(near(run(bag, nothing), {0, 0}));
    CHECK(near(run(bag, {{1, 2}, {3, 6}}), {2, 4}));
  }
  CHECK(near(run(mean({0, 2}, true), nothing), {{0, 0}}));
  // What the rewrite of a layer normalization looks for.
  CHECK(tf::detail::edge_of(mean({None, 2}, true).output<float>())->node->op->type == "Mean");
}

TEST_CASE_METHOD(OnnxFile, "a squeeze of a dynamic axis has the rank that the run gives it") {
  const Messages branches{
      graph_attribute("then_branch", onnx::graph({}, {node("Squeeze", {"x", "first"}, {"less"})}, {"less"})),
      graph_attribute("else_branch", onnx::graph({}, {node("Identity", {"x"}, {"same"})}, {"same"}))};
  const Messages stored{integers("first", {1}, {0}), integers("one", {1}, {1}), floats("w", {2, 2}, {1, 0, 10, -1})};
  // As TorchScript does, it declares the ranks that an example with one row had.
  const auto squeezed_before = [&](const Message& last, const Shape& declared) {
    const Messages nodes{node("Shape", {"x"}, {"sizes"}), node("Gather", {"sizes", "first"}, {"rows"}),
                         node("Equal", {"rows", "one"}, {"single"}), node("If", {"single"}, {"squeezed"}, branches),
                         last};
    return import(model(onnx::graph({value("x", {None, 2})}, nodes, {}, stored)
                            .add(12, value("y", declared))
                            .add(13, value("squeezed", {2}))));
  };
  const tf::Model product = squeezed_before(node("MatMul", {"squeezed", "w"}, {"y"}), {2});
  CHECK(near(run(product, {{1, 2}}), {21, -2}));
  CHECK(near(run(product, {{1, 2}, {3, 4}}), {{21, -2}, {43, -4}}));

  const tf::Model ranked =
      squeezed_before(node("Flatten", {"squeezed"}, {"y"}, {integer_attribute("axis", 0)}), {1, 2});
  CHECK(ranked.inputs().size() == 1);
  CHECK(near(run(ranked, {{1, 2}}), {{1, 2}}));
}

TEST_CASE_METHOD(OnnxFile, "sequences are split, edited, mapped and joined") {
  const Message square = onnx::graph({value("e")}, {node("Mul", {"e", "e"}, {"s"})}, {"s"});
  const auto edited = [&](std::int64_t position) {
    const Messages nodes{node("SplitToSequence", {"x", "two"}, {"pieces"}, {integer_attribute("axis", 1)}),
                         node("SequenceAt", {"pieces", "last"}, {"tail"}),
                         node("SequenceErase", {"pieces", "position"}, {"fewer"}),
                         node("SequenceInsert", {"fewer", "tail", "position"}, {"moved"}),
                         node("SequenceMap", {"moved"}, {"squares"}, {graph_attribute("body", square)}),
                         node("ConcatFromSequence", {"squares"}, {"y"}, {integer_attribute("axis", -1)})};
    const Messages stored{integers("two", {}, {2}), integers("last", {}, {-1}), integers("position", {}, {position})};
    return import(model(onnx::graph({value("x", {1, None})}, nodes, {"y"}, stored)));
  };
  const Floats x{{1, 2, 3, 4, 5}};
  const tf::Model imported = edited(0);
  CHECK(near(run(imported, x), {{25, 9, 16, 25}}));
  const auto [slope] = tf::gradients(tf::reduce_sum(imported.output<float>()), imported.input<float>());
  CHECK(near(session.run(slope, {{imported.input<float>(), x}}), {{0, 0, 6, 8, 20}}));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 3)", run(edited(3), x));
}

TEST_CASE_METHOD(OnnxFile, "external data is read only from the model's own folder") {
  const auto reading = [&](const std::string& location, const std::string& offset = "0") {
    return import(model(
        onnx::graph({value("x")}, {node("Add", {"x", "w"}, {"y"})}, {"y"}, {external("w", {1}, location, offset)})));
  };
  const std::vector<float> numbers{1, 2};
  for (const char* name : {"model/data/weights", "private"})
    tf::io::write_file(folder / name, tf::detail::view_of(std::span(numbers)));
  CHECK(near(run(reading("data/weights", "4"), {10}), {12}));
  for (const std::string& location : Names{"../private", "data/../../private", folder / "private"})
    CHECK_FAILS(PermissionDeniedError, "outside the model's folder", reading(location));
  CHECK_FAILS(NotFoundError, "absent", reading("absent"));
  CHECK_FAILS(InvalidArgumentError, "is not a file", reading("data"));
  CHECK_FAILS(DataLossError, "cut short", reading("data/weights", "5"));
  CHECK_FAILS(DataLossError, "offset", reading("data/weights", "-1"));

#ifdef _WIN32
  for (const char* location : {R"(..\private)", R"(\private)", "C:private"})
#else
  std::filesystem::create_symlink(folder / "private", folder / "model/link");
  std::filesystem::create_directory_symlink(folder.path(), folder / "model/up");
  for (const char* location : {"link", "up/private"})
#endif
    CHECK_FAILS(PermissionDeniedError, "outside the model's folder", reading(location));

#ifndef _WIN32
  // As in Hugging Face's cache, both files are links into one folder.
  reading("data/weights");
  std::filesystem::create_directories(folder / "snapshot/data");
  std::filesystem::copy_file(folder / "private", folder / "model/blob");
  std::filesystem::create_symlink(path, folder / "snapshot/model.onnx");
  std::filesystem::create_symlink(folder / "model/blob", folder / "snapshot/data/weights");
  CHECK(near(run(tf::import_model(folder / "snapshot/model.onnx"), {10}), {11}));
#endif
}

TEST_CASE_METHOD(OnnxFile, "a model that cannot be imported adds nothing, and says why") {
  const auto of_nodes = [&](const Messages& nodes, const Messages& functions = {}, const Messages& stored = {}) {
    import(model(onnx::graph({value("x", {2})}, nodes, {"y"}, stored), functions));
  };
  const Messages unknown{node("Foo", {"x"}, {"a"}), call("F", {"a"}, {"b"}), node("Foo", {"b"}, {"y"})};
  CHECK_FAILS(NotFoundError, "'Bar' (node 'y'), 'Foo' (node 'y')",
              of_nodes(unknown, {function("F", {node("Bar", {"x"}, {"y"})})}));
  CHECK_FAILS(InvalidArgumentError, "depends on itself",
              of_nodes({node("Neg", {"y"}, {"a"}), node("Neg", {"a"}, {"y"})}));
  CHECK_FAILS(InvalidArgumentError, "calls itself",
              of_nodes({call("F", {"x"}, {"y"})}, {function("F", {call("F", {"x"}, {"y"})})}));
  CHECK_FAILS(InvalidArgumentError, "two tensors", of_nodes({node("Neg", {"x"}, {"y"}), node("Abs", {"x"}, {"y"})}));
  CHECK_FAILS(NotFoundError, "no tensor 'ghost'", of_nodes({node("Neg", {"ghost"}, {"y"})}));
  CHECK_FAILS(UnimplementedError, "attribute 'twist'",
              of_nodes({node("Neg", {"x"}, {"y"}, {integer_attribute("twist", 1)})}));
  CHECK_FAILS(InvalidArgumentError, "at most 2 inputs, but has 3", of_nodes({node("Add", {"x", "x", "x"}, {"y"})}));
  CHECK_FAILS(InvalidArgumentError, "wrong type",
              of_nodes({node("Elu", {"x"}, {"y"}, {integer_attribute("alpha", 1)})}));
  CHECK_FAILS(UnimplementedError, "no dtype int8",
              of_nodes({node("Cast", {"x"}, {"y"}, {integer_attribute("to", int8_type)})}));
  const Messages sum{node("Add", {"x", "w"}, {"y"})};
  CHECK_FAILS(InvalidArgumentError, "cannot import Add 'y'", of_nodes(sum, {}, {floats("w", {3}, {1, 2, 3})}));
  CHECK_FAILS(DataLossError, "tensor 'w'", of_nodes(sum, {}, {floats("w", {1 << 20, 1 << 20}, {1})}));
  CHECK_FAILS(DataLossError, "lacks the values", of_nodes(sum, {}, {header("w", {1 << 20, 1 << 20})}));
  CHECK_FAILS(UnimplementedError, "opsets up to", import(model(affine(), {}, 99)));

  Messages doubling{function("F0", {node("Neg", {"x"}, {"y"})})};
  for (int i = 1; i < 60; ++i) {
    const std::string inner = "F" + std::to_string(i - 1);
    doubling.push_back(function("F" + std::to_string(i), {call(inner, {"x"}, {"t"}), call(inner, {"t"}, {"y"})}));
  }
  CHECK_FAILS(ResourceExhaustedError, "functions expanded", of_nodes({call("F59", {"x"}, {"y"})}, doubling));
  Message nested = affine();
  for (int i = 0; i < 200; ++i)
    nested = onnx::graph({}, {node("If", {"x"}, {"y"}, {graph_attribute("then_branch", nested)})}, {"y"});
  CHECK_FAILS(ResourceExhaustedError, "io::Limits::nesting", import(model(nested)));
  CHECK(graph.get_operations().empty());
}

TEST_CASE_METHOD(OnnxFile, "a file that is cut anywhere is refused") {
  const std::string whole = model(affine()).bytes();
  for (std::size_t size = 0; size < whole.size(); size += 3)
    CHECK_THROWS_AS(import_bytes(whole.substr(0, size)), tf::DataLossError);
  CHECK(graph.get_operations().empty());
}

TEST_CASE_METHOD(OnnxFile, "other formats are named, with the way to convert them") {
  const auto of_file = [&](const std::string& name, const std::string& bytes) {
    tf::io::write_file(folder / name, bytes);
    tf::import_model(folder / name);
  };
  CHECK_FAILS(DataLossError, "torch.onnx.export", of_file("model.pt", "PK\3\4 archive"));
  CHECK_FAILS(DataLossError, "torch.onnx.export", of_file("old.pth", "\x80\x02 pickle"));
  CHECK_FAILS(DataLossError, "keras.saving.load_model", of_file("model.keras", "PK\3\4 archive"));
  CHECK_FAILS(DataLossError, "keras.saving.load_model", of_file("model.h5", "\x89HDF\r\n"));
  CHECK_FAILS(DataLossError, "tf2onnx.convert --tflite", of_file("model.tflite", "....TFL3"));
  CHECK_FAILS(DataLossError, "git lfs pull", of_file("model.onnx", "version https://git-lfs.github.com/spec/v1\n"));
  CHECK_FAILS(NotFoundError, "nothing.onnx", tf::import_model(folder / "nothing.onnx"));
}

}  // namespace test::onnx
