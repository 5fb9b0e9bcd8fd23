#include <memory>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "an override replaces the gradient of ops built under it") {
  graph.register_gradient<float>("TenTimesOther", [](const tf::Operation& op, const tf::Tensor<float>& grad) {
    return tf::Gradients{grad * 10 * op.inputs()[1].as<float>(), std::nullopt};
  });
  graph.register_gradient<float>(
      "Single", [](const tf::Operation& /*op*/, const tf::Tensor<float>& grad) { return tf::Gradients{grad}; });
  auto x = tf::constant(3.f);
  auto y = tf::constant(2.f);
  const auto product_under = [&](const char* rule) -> tf::Tensor<float> {
    const auto overridden = graph.gradient_override_map({{"Mul", rule}});
    return x * y + x;
  };
  auto [dx, dy] = tf::gradients(product_under("TenTimesOther"), x, y);
  CHECK(session.run(dx)() == 21);
  CHECK(!dy);
  CHECK_FAILS(InvalidArgumentError, "1 gradients for 2 inputs", tf::gradients(product_under("Single"), x));
  CHECK_FAILS(NotFoundError, "'Unknown'", tf::gradients(product_under("Unknown"), x));
  CHECK_FAILS(AlreadyExistsError, "'Single'",
              graph.register_gradient<float>("Single", [](auto, auto) { return tf::Gradients{}; }));

  auto earlier = x * y;
  const auto overridden = graph.gradient_override_map({{"Mul", "TenTimesOther"}});
  CHECK(session.run(std::get<0>(tf::gradients(earlier, x)))() == 2);
}

TEST_CASE_METHOD(Fresh, "a custom gradient replaces that of a whole function") {
  const auto log1pexp = tf::custom_gradient([](const tf::Tensor<float>& x) {
    const tf::Tensor<float> e = tf::exp(x);
    return std::pair{tf::log(1 + e), [e](const tf::Tensor<float>& g) { return g * (1 - 1 / (1 + e)); }};
  });
  auto x = tf::constant({0.f, 100.f});
  auto [dx] = tf::gradients(log1pexp(x), x);
  CHECK(near(session.run(dx), {0.5, 1}));

  const tf::Variable w(2.f, {.name = "w"});
  const auto swapped = tf::custom_gradient(
      [](auto a, auto b) { return std::pair{a + b, [](auto g) { return std::tuple{g * 2, g * 3}; }}; });
  initialize();
  CHECK(session.run(std::get<0>(tf::gradients(swapped(x, w), w)))() == 6);
  const auto hidden = tf::custom_gradient([&](auto a) { return std::pair{a * w, [](auto g) { return g; }}; });
  CHECK_FAILS(InvalidArgumentError, "uses variable 'w'", hidden(x));
}

TEST_CASE("a rule that holds a tensor does not keep its graph alive") {
  std::weak_ptr<tf::detail::GraphStore> store;
  {
    const Fresh fresh;
    store = store_of(fresh.graph).weak_from_this();
    fresh.graph.register_gradient<float>("Holds",
                                         [held = tf::constant(1.f)](auto, auto) { return tf::Gradients{held}; });
  }
  CHECK(store.expired());
}

}  // namespace test
