#include "page.hpp"

namespace test {

// [cube]
using namespace tf::literals;

struct Cube {
  static constexpr auto name = "Cube";
  static constexpr auto value(auto x) { return x * x * x; }
  static constexpr auto gradient(auto grad, auto /*y*/, auto x) { return std::tuple{3_k * grad * x * x}; }
};

tf::Tensor<float> cube_plus(const tf::Tensor<float>& x) { return tf::apply<Cube>(x) + x; }  // one loop
// [cube]

TEST_CASE_METHOD(Page, "custom ops: element-wise") {
  const auto x = tf::constant(2.0F), y = tf::constant(1.5F);
  CHECK(session.run(std::get<0>(tf::gradients(cube_plus(x), x)))() == 13);
  // [map]
  const auto rest = tf::map_elements([](float a, float b) { return std::fmod(a, b); }, x, y);
  // [map]
  CHECK(session.run(rest)() == 0.5F);
}

TEST_CASE_METHOD(Page, "custom ops: gradients") {
  const auto x = tf::constant(2.25F);
  // [custom_gradient]
  const auto round_through = tf::custom_gradient([](const tf::Tensor<float>& value) {
    return std::pair{tf::round(value), [](const tf::Tensor<float>& grad) { return grad; }};
  });
  const auto [slope] = tf::gradients(round_through(x), x);  // 1, where `round` has none
  // [custom_gradient]
  CHECK(session.run(slope)() == 1);

  // [override]
  graph.register_gradient<float>(
      "Reversed", [](const tf::Operation& /*op*/, const tf::Tensor<float>& grad) { return tf::Gradients{-grad}; });
  const auto overridden = graph.gradient_override_map({{"Identity", "Reversed"}});  // for ops built while it lives
  const auto [reversed] = tf::gradients(tf::identity(x), x);                        // -1
  // [override]
  CHECK(session.run(reversed)() == -1);
}

TEST_CASE_METHOD(Page, "custom ops: general") {
  const auto x = tf::constant({1.0F, 2.0F});
  // [general]
  const tf::OpDefinition definition{
      .name = "Scale",
      .inputs = {{"x", tf::DType::float32}},
      .outputs = {{"y", tf::DType::float32}},
      .attributes = {{"factor", 2.0}},
      .shape = [](const tf::ShapeContext& c) { c.set_output_shape("y", c.input_shape("x")); },
      .compute =
          [](const tf::ComputeContext& c) {
            const auto in = c.input<float>("x");  // a span with a shape
            const auto out = c.allocate_output<float>("y", in.shape);
            const auto factor = c.attribute<float>("factor");
            for (std::size_t i = 0; i < in.size(); ++i) out[i] = factor * in[i];
          }};

  const auto scale = tf::CustomOp(definition).with_gradient([](const tf::CustomGradientContext& c) {
    return tf::Gradients{c.get<float>("grad_y") * c.attribute<float>("factor")};
  });
  const auto y = scale({{"x", x}}, {{"factor", 3}}).get<float>("y");
  // [general]
  CHECK(near(session.run(y), {3, 6}));
  CHECK(near(session.run(std::get<0>(tf::gradients(y, x))), {3, 3}));
}

}  // namespace test
