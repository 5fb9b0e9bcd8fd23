#include <cstdint>
#include <weft/ops/array_ops.hpp>
#include <xtensor/generators/xbuilder.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>

#include "support/derivatives.hpp"

namespace test {

TEST_CASE("slices and transpositions have derivatives of every order", "[gpu]") {
  check_derivatives([](const Inputs& x) { return tf::transpose(x[0], {2, 0, 1}); }, {{{2, 3, 2}}});
  check_derivatives([](const Inputs& x) { return tf::reverse(x[0], {0, -1}); }, {{{2, 3}}});
  check_derivatives([](const Inputs& x) { return tf::slice(x[0], {1, 0}, {-1, 2}); }, {{{3, 3}}});
  check_derivatives([](const Inputs& x) { return tf::strided_slice(x[0], {-1}, {0}, {-2}); }, {{{5, 2}}});
  check_derivatives([](const Inputs& x) { return tf::reverse_sequence(x[0], {3, 0}); }, {{{2, 4}}});
}

TEST_CASE("joins, splits and copies have derivatives of every order", "[gpu]") {
  check_derivatives([](const Inputs& x) { return tf::concat({x[0], x[1], x[0]}, -1); }, {{{2, 1}, {2, 3}}});
  check_derivatives([](const Inputs& x) { return tf::stack(x, 1); }, {{{3}, {3}}});
  check_derivatives([](const Inputs& x) { return tf::split(x[0], {1, -1, 1}, 1)[1]; }, {{{2, 4}}});
  check_derivatives([](const Inputs& x) { return tf::unstack(x[0], {.num = 3, .axis = 1})[2]; }, {{{2, 3}}});
  check_derivatives([](const Inputs& x) { return tf::tile(x[0], {2, 3}); }, {{{2, 2}}});
  check_derivatives([](const Inputs& x) { return tf::broadcast_to(x[0], {2, 2, 3}); }, {{{2, 1}}});
  for (const auto mode : {tf::PadMode::constant, tf::PadMode::reflect, tf::PadMode::symmetric}) {
    check_derivatives([&](const Inputs& x) { return tf::pad(x[0], {{1, 0}, {2, 1}}, {.mode = mode}); }, {{{2, 3}}});
  }
}

TEST_CASE_METHOD(Fresh, "braces take handles of different types") {
  const auto x = tf::placeholder<float, None, 2>();
  const tf::Variable v(Floats{{5, 6}});
  initialize();
  const auto joined = tf::concat({x, v, x + x}, 0);
  CHECK(joined.shape() == Shape{None, 2});
  CHECK(joined.name() == "concat:0");
  CHECK(near(session.run(joined, {{x, Floats{{1, 2}}}}), {{1, 2}, {5, 6}, {2, 4}}));
  CHECK(near(session.run(tf::add_n({x, v, x * x}), {{x, Floats{{1, 2}}}}), {{7, 12}}));
  CHECK(tf::pad(x, {{0, 0}, {1, 2}}).shape() == Shape{None, 5});
  CHECK(tf::pad(tf::zeros({2}), {{1, 2}}).shape() == Shape{5});
  CHECK(tf::split(v, 2, 1)[1].name() == "split:1");
  CHECK(tf::matmul(x, tf::transpose(v), "product").name() == "product:0");
}

TEMPLATE_TEST_CASE("large moves agree with xtensor on several threads", "", std::uint8_t, float, std::int64_t) {
  const Fresh fresh;
  tf::Session session(fresh.graph, on_test_device(3));
  std::mt19937 random(1);
  const xt::xarray<TestType> values = uniform<TestType>(random, {19, 5, 33, 35}, 0, 200);
  const auto x = tf::constant(values);
  std::vector<std::size_t> perm{0, 1, 2, 3};
  std::vector<tf::Tensor<TestType>> transposed{tf::transpose(x, perm)};
  while (std::next_permutation(perm.begin(), perm.end())) transposed.push_back(tf::transpose(x, perm));
  for (const auto& got : session.run(transposed)) {
    CHECK((got == xt::xarray<TestType>(xt::transpose(values, perm))));
    std::next_permutation(perm.begin(), perm.end());
  }
  CHECK((session.run(tf::reverse(x, 3)) == xt::xarray<TestType>(xt::flip(values, 3))));
  for (const int axis : {0, 2, 3}) {
    CHECK((session.run(tf::stack(tf::unstack(x, {.axis = axis}), axis)) == values));
    const auto backwards = tf::reverse(tf::range(x.shape()[axis]), 0);
    CHECK((session.run(tf::gather(x, backwards, {.axis = axis})) == session.run(tf::reverse(x, axis))));
  }
}

TEST_CASE_METHOD(Fresh, "strided_slice follows Python for every small slice") {
  constexpr int length = 4;
  const auto x = tf::range(length);
  std::vector<tf::Tensor<int>> slices;
  std::vector<std::vector<int>> wanted;
  for (const int step : {-5, -2, -1, 1, 3}) {
    for (int begin = -6; begin <= 6; ++begin) {
      for (int end = -6; end <= 6; ++end) {
        const auto bound = [&](int at) {
          return std::clamp(at < 0 ? at + length : at, step > 0 ? 0 : -1, step > 0 ? length : length - 1);
        };
        std::vector<int>& want = wanted.emplace_back();
        for (int i = bound(begin); step > 0 ? i < bound(end) : i > bound(end); i += step) want.push_back(i);
        slices.push_back(tf::strided_slice(x, {begin}, {end}, {step}));
      }
    }
  }
  std::vector<std::vector<int>> got;
  for (const Ints& slice : session.run(slices)) got.emplace_back(slice.data(), slice.data() + slice.size());
  CHECK(got == wanted);
  using Limits = std::numeric_limits<tf::Dim>;
  CHECK(near(session.run(tf::strided_slice(x, {Limits::max()}, {Limits::min()}, {Limits::min()})), Doubles{3}));
}

TEST_CASE_METHOD(Fresh, "empty tensors pass through moves and their gradients", "[gpu]") {
  const auto x = tf::placeholder<double, None, 3>();
  const tf::Feeds feeds{{x, Doubles::from_shape({0, 3})}};
  const std::vector<std::pair<tf::Tensor<double>, Shape>> cases{
      {tf::transpose(x), {3, 0}},
      {tf::reverse(x, {0, 1}), {0, 3}},
      {tf::strided_slice(x, {0}, {0}, {-1}, {.begin_mask = 1, .end_mask = 1}), {0, 3}},
      {tf::stack({x, x}, 2), {0, 3, 2}},
      {tf::split(x, 3, 1)[1], {0, 1}},
      {tf::tile(x, {2, 2}), {0, 6}},
      {tf::pad(x, {{0, 0}, {2, 1}}, {.mode = tf::PadMode::reflect}), {0, 6}},
      {tf::gather(x, {2, 2}, {.axis = 1}), {0, 2}},
      {tf::reverse_sequence(x, {0, 0, 0}, {.seq_axis = 0, .batch_axis = 1}), {0, 3}},
      {tf::nn::top_k(x, 2).values, {0, 2}},
      {tf::cumsum(x), {0, 3}},
      {tf::reduce_prod(x, 0), {3}},
      {tf::norm(x, {.axis = 0}), {3}},
      {tf::clip_by_norm(x, 1), {0, 3}}};
  for (const auto& [y, shape] : cases) {
    INFO(y.name());
    const auto [value, slope] = session.run(std::tuple_cat(std::tuple{y}, tf::gradients(y, x)), feeds);
    CHECK(Shape(value.shape()) == shape);
    CHECK(Shape(slope.shape()) == Shape{0, 3});
  }
  CHECK(tf::unstack(tf::zeros({0, 3})).empty());
}

TEST_CASE_METHOD(Fresh, "bad axes and sizes of moves are typed errors") {
  constexpr tf::Dim huge = std::numeric_limits<tf::Dim>::max();
  constexpr tf::Dim wraps_to_zero = tf::Dim{1} << 32U;
  const auto x = tf::zeros({2, 3});
  CHECK_FAILS(InvalidArgumentError, "out of range", tf::transpose(x, {0, 2}));
  CHECK_FAILS(InvalidArgumentError, "one for each axis", tf::transpose(x, {0}));
  CHECK_FAILS(InvalidArgumentError, "out of range", tf::concat({x, x}, wraps_to_zero));
  CHECK_FAILS(InvalidArgumentError, "at least one", tf::stack(std::vector<tf::Tensor<float>>{}));
  CHECK_FAILS(InvalidArgumentError, "at most 8 axes", tf::stack({tf::zeros({1, 1, 1, 1, 1, 1, 1, 1})}));
  CHECK_FAILS(InvalidArgumentError, "does not divide", tf::split(x, 0));
  CHECK_FAILS(InvalidArgumentError, "parts", tf::split(x, -1));
  CHECK_FAILS(InvalidArgumentError, "parts", tf::split(x, huge));
  CHECK_FAILS(InvalidArgumentError, "cannot cut", tf::split(x, {1, 1}, 1));
  CHECK_FAILS(InvalidArgumentError, "cannot cut", tf::split(x, {-2, 4}));
  CHECK_FAILS(InvalidArgumentError, "too large", tf::split(x, {huge, huge, 4}));
  CHECK_FAILS(InvalidArgumentError, "out of range", tf::unstack(x, {.axis = 2}));
  CHECK_FAILS(InvalidArgumentError, "give it as num", tf::unstack(tf::placeholder<float, None>()));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::slice(x, {huge, 0}, {huge, 1}));
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::slice(x, {3, 0}, {-1, 1}));
  CHECK_FAILS(InvalidArgumentError, "too many indices", tf::strided_slice(x, {0, 0, 0}, {1, 1, 1}));
  CHECK_FAILS(InvalidArgumentError, "one ellipsis", tf::strided_slice(x, {0, 0}, {1, 1}, {}, {.ellipsis_mask = 3}));
  CHECK_FAILS(InvalidArgumentError, "cannot repeat", tf::tile(x, {huge, 1}));
  CHECK_FAILS(InvalidArgumentError, "cannot repeat", tf::tile(x, {-1, 1}));
  CHECK_FAILS(InvalidArgumentError, "too many elements", tf::tile(x, {wraps_to_zero, wraps_to_zero}));
  CHECK_FAILS(InvalidArgumentError, "too large", tf::pad(x, {{huge, 1}, {0, 0}}));
  CHECK_FAILS(InvalidArgumentError, "negative", tf::pad(x, {{-1, 1}, {0, 0}}));
  CHECK_FAILS(InvalidArgumentError, "both 0", tf::reverse_sequence(x, {1, 1}, {.seq_axis = -2}));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 3]", session.run(tf::reverse_sequence(x, {1, -1})));
}

}  // namespace test
