// What the stored models cannot show of ONNX's network ops: static shapes, edge cases, chance and refusals.
#include <algorithm>
#include <cmath>

#include "model/onnx_files.hpp"

namespace test::onnx {

namespace {

Message counts(const std::string& name, const std::vector<std::int64_t>& numbers) {
  return Message().add(1, name).add_packed(8, numbers).add(20, 7);
}

Message word(const std::string& name, const std::string& text) {
  return Message().add(1, name).add(4, text).add(20, 3);
}

Message filled(const std::string& name, const Shape& shape, float number = 1) {
  return floats(name, shape, std::vector<float>(tf::detail::count_of(shape), number));
}

struct OneNode : OnnxFile {
  /// A model from "x" to "y".
  tf::Model layer(const std::string& type, const Shape& shape, const Names& inputs, const Messages& attributes = {},
                  const Messages& stored = {}, const std::string& producer = "pytorch") const {
    const Messages nodes{node(type, inputs, {"y"}, attributes)};
    return import(model(onnx::graph({value("x", shape)}, nodes, {"y"}, stored), {}, opset).add(2, producer));
  }

  Floats gradient(const tf::Model& imported, const Floats& x) {
    const tf::Tensor<float> input = imported.input<float>();
    return session.run(tf::gradients(imported.output<float>(), std::vector{input})[0], {{input, x}});
  }

  int opset = 22;
};

Floats flat(Floats x) {
  x.reshape({x.size()});
  return x;
}

bool has_op(const tf::Graph& graph, const std::string& type) {
  return std::ranges::any_of(graph.get_operations(), [&](const tf::Operation& op) { return op.type() == type; });
}

}  // namespace

TEST_CASE_METHOD(OneNode, "ONNX's layers keep their static sizes, and run on weft's own kernels") {
  const auto shape_of = [](const tf::Model& imported) { return imported.output<float>().shape(); };
  const Shape images{None, 4, 7, 6};
  CHECK(shape_of(layer("Conv", images, {"x", "w"}, {integer_attribute("group", 4)}, {filled("w", {8, 1, 3, 3})})) ==
        Shape{None, 8, 5, 4});
  CHECK(has_op(graph, "DepthwiseConv2dNative"));
  const Messages rounded_up{counts("kernel_shape", {2, 2}), counts("strides", {2, 2}),
                            integer_attribute("ceil_mode", 1)};
  CHECK(shape_of(layer("MaxPool", images, {"x"}, rounded_up)) == Shape{None, 4, 4, 3});
  CHECK(has_op(graph, "MaxPool"));
  const Messages doubled{floats("scales", {4}, {1, 1, 2, 2})};
  for (const char* mode : {"linear", "cubic"})
    CHECK(shape_of(layer("Resize", images, {"x", "", "scales"}, {word("mode", mode)}, doubled)) ==
          Shape{None, 4, 14, 12});
  CHECK(has_op(graph, "ResizeBilinear"));
  CHECK(shape_of(layer("LSTM", {None, None, 3}, {"x", "w", "r"}, {},
                       {filled("w", {1, 8, 3}), filled("r", {1, 8, 2})})) == Shape{None, 1, None, 2});
  CHECK(has_op(graph, "BlockLSTM"));
  CHECK(shape_of(layer("LayerNormalization", {None, 5, None}, {"x", "scale"}, {}, {filled("scale", {3})})) ==
        Shape{None, 5, 3});
  CHECK(has_op(graph, "LayerNorm"));
}

TEST_CASE_METHOD(OneNode, "ONNX's layers hide no NaN, spread none, and have gradients at singular points") {
  const auto broken = static_cast<float>(nan);
  const tf::Model dilated = layer("MaxPool", {1, 1, 5}, {"x"}, {counts("kernel_shape", {2}), counts("dilations", {2})});
  CHECK(near(run(dilated, {{{broken, 1, 2, broken, 0}}}), {{{nan, nan, 2}}}));
  CHECK(near(gradient(dilated, {{{2, 2, 2, 2, 2}}}), {{{1, 1, 1, 0, 0}}}));

  const Messages corners{word("mode", "linear"), word("coordinate_transformation_mode", "align_corners")};
  const tf::Model resized = layer("Resize", {3}, {"x", "", "", "sizes"}, corners, {integers("sizes", {1}, {5})});
  CHECK(near(run(resized, {1, 3, broken}), {1, 2, 3, nan, nan}));

  const tf::Model norms = layer("LpPool", {1, 1, 4}, {"x"}, {counts("kernel_shape", {2}), counts("strides", {2})});
  CHECK(near(gradient(norms, {{{0, 0, 3, -4}}}), {{{0, 0, 0.6, -0.8}}}));

  const tf::Model normalized = layer("LayerNormalization", {1, None}, {"x", "scale"}, {}, {filled("scale", {1})});
  CHECK(near(run(normalized, {{60000, 60002}}), {{-0.999995, 0.999995}}));
  CHECK(xt::amax(xt::abs(run(normalized, 1234.567F * xt::ones<float>({1, 768}))))() == 0);

  // The grid is the input here. Its positions are on a pixel, and infinitely far away.
  const tf::Model sampled = layer("GridSample", {1, 2, 1}, {"image", "x"}, {integer_attribute("align_corners", 1)},
                                  {floats("image", {1, 1, 3}, {1, 2, 5})});
  Floats grid = xt::zeros<float>({1, 2, 1});
  grid(0, 1, 0) = static_cast<float>(inf);
  CHECK(near(run(sampled, grid), {{{2, 0}}}));
  CHECK(near(flat(gradient(sampled, grid)), {3, 0}));
}

TEST_CASE_METHOD(OneNode, "an ONNX sequence of length 0 keeps its state, and its padding is never read") {
  const Messages stored{filled("w", {1, 1, 1}), filled("r", {1, 1, 1}), integers("lengths", {2}, {0, 1}),
                        filled("h", {1, 2, 1}, 2)};
  const Messages nodes{node("RNN", {"x", "w", "r", "", "lengths", "h"}, {"", "y"}, {word("direction", "reverse")})};
  const tf::Model imported = import(model(onnx::graph({value("x", {None, 2, 1})}, nodes, {"y"}, stored)));
  Floats x = static_cast<float>(nan) * xt::ones<float>({2, 2, 1});
  x(0, 1, 0) = -2;
  CHECK(near(flat(run(imported, x)), {2, 0}));
  CHECK(near(flat(gradient(imported, x)), {0, 1, 0, 0}));
}

TEST_CASE_METHOD(OneNode, "ONNX's Dropout drops only while it trains, and its mask says what it kept") {
  const Messages nodes{node("Dropout", {"x", "ratio", "training"}, {"y", "mask"}, {integer_attribute("seed", 1)})};
  const Messages inputs{value("x", {None}), value("training", {}, bool_type)};
  const tf::Model imported = import(model(onnx::graph(inputs, nodes, {"y", "mask"}, {filled("ratio", {}, 0.75F)})));
  const auto dropped = [&](bool training) {
    return session.run(
        std::tuple{imported.output<float>("y"), imported.output<bool>("mask")},
        {{imported.input<float>("x"), Floats(xt::ones<float>({10000}))}, {imported.input<bool>("training"), training}});
  };
  const auto [y, mask] = dropped(true);
  CHECK(y == Floats(4 * xt::cast<float>(mask)));
  CHECK(std::abs(xt::mean(y)() - 1) < 0.1);  // six standard deviations
  CHECK(std::get<0>(dropped(false)) == Floats(xt::ones<float>({10000})));
}

TEST_CASE_METHOD(OneNode, "from opset 29 on, Gemm takes any rank, and GroupedMatMul chooses among matrices") {
  const Messages stored{floats("w", {3, 2}, {1, 0, 0, 1, 1, 1}), floats("c", {3}, {10, 20, 30})};
  const Messages transposed{integer_attribute("transA", 1), integer_attribute("transB", 1)};
  CHECK_THROWS(layer("Gemm", {2}, {"x", "w", "c"}, transposed, stored));
  opset = 29;
  CHECK(near(run(layer("Gemm", {2}, {"x", "w", "c"}, transposed, stored), {1, 2}), {11, 22, 33}));
  CHECK(near(run(layer("Gemm", {None, 2, None}, {"x", "w", "c"}, transposed, stored), {{{1, 3}, {2, 4}}}),
             {{{11, 22, 33}, {13, 24, 37}}}));

  const auto grouped = [&](const std::vector<std::int64_t>& groups) {
    return layer("GroupedMatMul", {None, 2}, {"x", "w", "groups", "b"}, {integer_attribute("transB", 1)},
                 {floats("w", {3, 1, 2}, {1, 0, 0, 1, 1, 1}), integers("groups", {2, 2}, groups),
                  floats("b", {3, 1}, {10, 20, 30})});
  };
  const Floats x{{1, 2}, {3, 4}}, y = run(grouped({2, 0, 1, 1}), x);
  CHECK(y.dimension() == 3);
  CHECK(near(flat(y), {33, 11, 24, 24}));
  CHECK(near(gradient(grouped({2, 0, 1, 1}), x), {{2, 1}, {0, 2}}));
  CHECK_THROWS(run(grouped({2, 0, -1, 1}), x));
}

TEST_CASE_METHOD(OneNode, "LogCumSumExp keeps small sums before large ones, and follows infinities") {
  opset = 29;
  const tf::Model sums = layer("LogCumSumExp", {None, None}, {"x"}, {integer_attribute("axis", -1)});
  const auto huge = static_cast<float>(inf), broken = static_cast<float>(nan);
  const Floats x{{-huge, -huge, 0, 0, 1000}};
  CHECK(near(run(sums, x), {{-inf, -inf, 0, std::log(2.0), 1000}}));
  CHECK(near(gradient(sums, x), {{0, 0, 1.5, 0.5, 1}}));
  CHECK(near(gradient(sums, {{5, 5, 5}}), {{1 + 1.0 / 2 + 1.0 / 3, 1.0 / 2 + 1.0 / 3, 1.0 / 3}}));
  CHECK(near(run(sums, {{1, huge, huge, broken, 1}}), {{1, inf, inf, nan, nan}}));
  CHECK(run(sums, xt::zeros<float>({2, 0})).size() == 0);
}

TEST_CASE_METHOD(OneNode, "tf2onnx's Erfc is read, and BitCast keeps the width") {
  CHECK(near(run(layer("Erfc", {2}, {"x"}), {0, 1}), {1, std::erfc(1.0)}));
  opset = 26;
  CHECK_FAILS(InvalidArgumentError, "cannot be read as int64",
              layer("BitCast", {2}, {"x"}, {integer_attribute("to", int64_type)}));
}

TEST_CASE_METHOD(OneNode, "a fractional size with align_corners is read only from PyTorch") {
  const auto halved = [&](const std::string& producer) {
    const Messages corners{word("mode", "linear"), word("coordinate_transformation_mode", "align_corners")};
    return layer("Resize", {None}, {"x", "", "scales"}, corners, {filled("scales", {1}, 0.5F)}, producer);
  };
  CHECK(near(run(halved("pytorch"), {1, 2, 3, 4, 5}), {1, 5}));
  CHECK(near(run(halved("other"), {1, 2, 3, 4}), {1, 4}));
  CHECK_FAILS(UnimplementedError, "scales that give whole sizes", run(halved("other"), {1, 2, 3, 4, 5}));
}

TEST_CASE_METHOD(OneNode, "ONNX's layers refuse attributes that are out of range or would take too much") {
  const auto conv = [&](const Message& attribute, const Shape& shape = {1, 2, 9}) {
    layer("Conv", shape, {"x", "w"}, {attribute, counts("strides", {2})}, {filled("w", {2, 2, 2})});
  };
  CHECK_FAILS(InvalidArgumentError, "pads must have 2 entries", conv(counts("pads", {1})));
  CHECK_FAILS(InvalidArgumentError, "dilations must be in [1, 2^31)", conv(counts("dilations", {1LL << 62})));
  CHECK_FAILS(InvalidArgumentError, "groups must be positive", conv(integer_attribute("group", 0)));
  CHECK_FAILS(UnimplementedError, "more than 4096", conv(integer_attribute("group", 1 << 30), {1, None, 9}));
  CHECK_FAILS(InvalidArgumentError, "'SAME'", conv(word("auto_pad", "SAME")));
  CHECK_FAILS(UnimplementedError, "known before a run", conv(word("auto_pad", "SAME_LOWER"), {1, 2, None}));
  CHECK_FAILS(UnimplementedError, "256 taps",
              layer("MaxPool", {1, 1, None}, {"x"}, {counts("kernel_shape", {1 << 30}), counts("dilations", {2})}));
  CHECK_FAILS(InvalidArgumentError, "a scale must be in",
              layer("Resize", {2}, {"x", "", "scales"}, {}, {filled("scales", {1}, static_cast<float>(nan))}));
  CHECK_FAILS(UnimplementedError, "8192 points", layer("DFT", {1, 1 << 20, 1}, {"x"}));
}

}  // namespace test::onnx
