#include <weft/ops/nn_ops.hpp>

#include <cstdint>

#include "support/derivatives.hpp"

namespace test {
namespace {

/// One line of pixels, each the same in enough channels for both whole vectors and a rest.
tf::Tensor<double> line_of(std::initializer_list<double> values) {
  return tf::reshape(tf::constant(values), {1, 1, -1, 1}) * tf::ones<double>({19});
}

}  // namespace

TEST_CASE("image ops have derivatives of every order") {
  const Domain domain{{{2, 2, 4, 5}}};
  check_derivatives([](const Inputs& x) { return tf::nn::max_pool(x[0], {2, 3}, {1, 2}, tf::Padding::same); }, domain);
  check_derivatives([](const Inputs& x) { return tf::nn::avg_pool(x[0], {2, 3}, {1, 2}, tf::Padding::same); }, domain);
  check_derivatives(
      [](const Inputs& x) { return tf::image::resize_bilinear(x[0], {3, 3}, {.half_pixel_centers = true}); }, domain);
  check_derivatives([](const Inputs& x) { return tf::image::resize_nearest_neighbor(x[0], {5, 3}); }, domain);
  check_derivatives([](const Inputs& x) { return tf::image::per_image_standardization(x[0]); }, domain);
  check_derivatives([](const Inputs& x) { return tf::space_to_depth(x[0], 2); }, domain);
  check_derivatives([](const Inputs& x) { return tf::depth_to_space(x[0], 2); }, {{{1, 2, 2, 8}}});
  check_derivatives([](const Inputs& x) { return tf::nn::bias_add(x[0], x[1]); }, {{{2, 3}, {3}}});
  check_derivatives([](const Inputs& x) { return tf::nn::batch_normalization(x[0], x[1], x[2], x[3], x[4], 0.01); },
                    {{{2, 3}, {3}, {3}, {3}, {3}}, 0.5, 2});
  check_derivatives([](const Inputs& x) { return tf::nn::batch_normalization(x[0], x[1], x[1], {}, {}, 0.01); },
                    {{{2, 3}, {3}}, 0.5, 2});
}

TEST_CASE_METHOD(Fresh, "max_pool gives the gradient to the first of a tie, and hides no NaN") {
  const auto x = line_of({1, 2, 2, 2, 5, nan, 7, nan, -inf, -inf, -inf, -inf});
  const auto y = tf::nn::max_pool(x, {1, 4}, {1, 4}, tf::Padding::valid);
  const auto [dx] = tf::gradients(y, x);
  CHECK(near(session.run(y), session.run(line_of({2, nan, -inf}))));
  CHECK(near(session.run(dx), session.run(line_of({0, 1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0}))));
}

TEST_CASE_METHOD(Fresh, "a window may be far larger than the image") {
  const auto y = tf::nn::avg_pool(line_of({1, 2, 6}), 1 << 30, 1, tf::Padding::same);
  CHECK(near(session.run(y), session.run(line_of({3, 3, 3}))));
}

TEST_CASE_METHOD(Fresh, "resizing keeps infinities and spreads them no further than their weight") {
  CHECK(near(session.run(tf::image::resize_bilinear(line_of({1, inf}), {1, 4})),
             session.run(line_of({1, inf, inf, inf}))));
}

TEST_CASE_METHOD(Fresh, "integer images resize") {
  const auto x = tf::reshape(tf::constant<std::uint8_t>({0, 255}), {1, 1, 2, 1});
  CHECK(near(session.run(tf::squeeze(tf::image::resize_nearest_neighbor(x, {1, 4}))), {0, 0, 255, 255}));
  CHECK(
      near(session.run(tf::squeeze(tf::image::resize_bilinear(x, {1, 3}, {.align_corners = true}))), {0, 127.5, 255}));
}

TEST_CASE_METHOD(Fresh, "a flat image standardizes to zero with a finite gradient") {
  const auto x = tf::ones<double>({2, 2, 1});
  const auto y = tf::image::per_image_standardization(x);
  const auto [dx] = tf::gradients(y * tf::reshape(tf::constant({4.0, 0.0, 0.0, 0.0}), {2, 2, 1}), x);
  CHECK(near(session.run(tf::reshape(y, {4})), {0, 0, 0, 0}));
  CHECK(near(session.run(tf::reshape(dx, {4})), {6, -2, -2, -2}));
}

TEST_CASE_METHOD(Fresh, "image ops give the same bits on any number of threads, and pass an empty batch") {
  std::mt19937 random(5);
  const auto x = tf::placeholder<double, None, 40, 40, 36>();
  Inputs results;
  for (const auto& y : {tf::nn::max_pool(x, 3, 2, tf::Padding::same), tf::nn::avg_pool(x, 3, 2, tf::Padding::valid),
                        tf::image::resize_bilinear(x, 50), tf::image::resize_nearest_neighbor(x, 50),
                        tf::depth_to_space(x, 3), tf::space_to_depth(x, 2)}) {
    results.insert(results.end(), {y, std::get<0>(tf::gradients(y * y, x))});
  }
  CHECK(results[8].shape() == Shape{None, 120, 120, 4});
  const Doubles images = uniform(random, {4, 40, 40, 36});
  const bool same =
      session.run(results, {{x, images}}) == tf::Session(graph, on_test_device(3)).run(results, {{x, images}});
  CHECK(same);
  for (const Doubles& value : session.run(results, {{x, uniform(random, {0, 40, 40, 36})}}))
    CHECK(value.shape()[0] == 0);
}

TEST_CASE_METHOD(Fresh, "image ops refuse bad arguments") {
  const auto x = tf::zeros({1, 4, 4, 2});
  CHECK_FAILS(InvalidArgumentError, "ksize must be positive", tf::nn::max_pool(x, -1, 1, tf::Padding::same));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::nn::avg_pool(x, 5, 1, tf::Padding::valid));
  CHECK_FAILS(InvalidArgumentError, "[batch, height", tf::nn::avg_pool(tf::zeros({4, 4}), 2, 1, tf::Padding::valid));
  CHECK_FAILS(InvalidArgumentError, "at least 2", tf::depth_to_space(x, 0));
  CHECK_FAILS(InvalidArgumentError, "too many elements", tf::space_to_depth(x, 1LL << 40));
  CHECK_FAILS(InvalidArgumentError, "too many elements", tf::image::resize_bilinear(x, 1 << 30));
  CHECK_FAILS(InvalidArgumentError, "no pixels", tf::image::resize_bilinear(tf::zeros({1, 0, 4, 2}), 2));
  CHECK_FAILS(InvalidArgumentError, "exclude each other", tf::image::resize_bilinear(x, 2, {true, true}));
  CHECK_FAILS(InvalidArgumentError, "not a vector", tf::nn::bias_add(x, tf::zeros({1, 2})));
}

}  // namespace test
