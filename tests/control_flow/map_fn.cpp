#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "map_fn takes and gives structures, of any length") {
  const auto rows = tf::placeholder<double, None, 2>("rows");
  const auto scales = tf::placeholder<double, None>("scales");
  const auto [scaled, is_large] =
      tf::map_fn([](auto row, auto scale) { return std::tuple{row * scale, scale > 5}; }, std::tuple{rows, scales});
  const auto second = tf::map_fn([](auto both) { return std::get<1>(both); }, std::tuple{rows, scales});
  CHECK(scaled.shape() == Shape{None, 2});
  const tf::Feeds feeds{{rows, Doubles{{1, 2}, {3, 4}}}, {scales, {1, 10}}};
  CHECK(near(session.run(scaled, feeds), {{1, 2}, {30, 40}}));
  CHECK(near(session.run(is_large, feeds), {0, 1}));
  CHECK(near(session.run(second, feeds), {1, 10}));

  const tf::Feeds empty{{rows, xt::zeros<double>({0, 2})}, {scales, xt::zeros<double>({0})}};
  CHECK(Shape(session.run(scaled, empty).shape()) == Shape{0, 2});
  CHECK(Shape(session.run(std::get<0>(tf::gradients(scaled, rows)), empty).shape()) == Shape{0, 2});
  CHECK_FAILS(InvalidArgumentError, "1 and 2 steps", session.run(scaled, {{rows, Doubles{{1, 2}}}, {scales, {1, 2}}}));

  const auto same = [](const tf::Tensor<double>& x) { return x; };
  CHECK_FAILS(InvalidArgumentError, "needs a first axis", tf::map_fn(same, tf::constant(1.0)));
  CHECK(!std::get<0>(tf::gradients(tf::map_fn(same, rows, {.back_prop = false}), rows)));
}

TEST_CASE("map_fn has derivatives for its elements and for what it captures") {
  const auto nested = [](const Inputs& v) {
    const auto of_row = [&](const tf::Tensor<double>& row) {
      return tf::map_fn([&](const tf::Tensor<double>& x) { return tf::sin(x * v[1]); }, row);
    };
    return tf::map_fn(of_row, v[0]);
  };
  check_derivatives(nested, {{{3, 2}, {2}}});
}

}  // namespace test
