#include <cstdint>
#include <weft/ops/array_ops.hpp>

#include "support/derivatives.hpp"

namespace test {

TEST_CASE("look-ups have derivatives of every order") {
  check_derivatives([](const Inputs& x) { return tf::gather(x[0], {2, 0, 2}); }, {{{3, 2}}});
  check_derivatives([](const Inputs& x) { return tf::gather(x[0], 1, {.axis = -1}); }, {{{2, 2}}});
  check_derivatives(
      [](const Inputs& x) { return tf::gather(x[0], Ints{{1, 1}, {0, 2}}, {.axis = 2, .batch_dims = 1}); },
      {{{2, 2, 3}}});
  check_derivatives([](const Inputs& x) { return tf::nn::embedding_lookup(x[0], {1, 1, 0}, {.max_norm = 1}); },
                    {{{3, 2}}});
  check_derivatives([](const Inputs& x) { return tf::nn::top_k(x[0], 2).values; }, {{{2, 4}}});
  check_derivatives([](const Inputs& x) { return tf::where_rows(tf::constant({true, false}), x[0], x[1]); },
                    {{{2, 2}, {2, 2}}});
}

TEST_CASE_METHOD(Fresh, "bad indices are typed errors") {
  const auto x = tf::zeros({2, 3});
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 2)", session.run(tf::gather(x, std::int64_t{1} << 32U)));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 0)", session.run(tf::gather(tf::zeros({0, 3}), 0)));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 2)", session.run(tf::gather(tf::zeros({2, 0}), 2)));
  CHECK_FAILS(InvalidArgumentError, "out of range", tf::gather(tf::constant(1.0), 0));
  CHECK_FAILS(InvalidArgumentError, "batch_dims", tf::gather(x, {0, 1}, {.batch_dims = 2}));
  CHECK_FAILS(InvalidArgumentError, "do not share", tf::gather(x, {0, 1, 1}, {.batch_dims = 1}));
  CHECK_FAILS(InvalidArgumentError, "k cannot be negative", tf::nn::top_k(x, -1));
  CHECK_FAILS(InvalidArgumentError, "out of range", tf::nn::top_k(tf::constant(1.0)));
  CHECK_FAILS(InvalidArgumentError, "negative", tf::one_hot({0, 1}, -1));
  CHECK_FAILS(InvalidArgumentError, "cannot insert", tf::one_hot({0, 1}, 2, {.axis = 2}));

  // The gradient alone runs no gather, and still checks.
  const auto [dx] = tf::gradients(tf::gather(x, {5}), x);
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 2)", session.run(dx));

  // Nor can a feed get past the check.
  const auto checked = tf::gather(x, {0}).op().inputs()[1].as<std::int64_t>();
  CHECK_THROWS_AS(session.run(checked, {{checked, Ints{9}}}), tf::InvalidArgumentError);
}

TEST_CASE_METHOD(Fresh, "top_k shows NaN, and gives a tie to the earlier element") {
  const auto x = tf::constant(Doubles{1, nan, inf, 1, nan});
  const auto [values, indices] = tf::nn::top_k(x, 4);
  CHECK(near(session.run(values), {nan, nan, inf, 1}));
  CHECK(near(session.run(indices), {1, 4, 2, 0}));
  CHECK(near(session.run(std::get<0>(tf::gradients(values, x))), {1, 1, 1, 0, 1}));
}

TEST_CASE_METHOD(Fresh, "the gradient of a row that is looked up often keeps its digits") {
  const auto table = tf::zeros({2});
  const auto [slope] = tf::gradients(tf::gather(table, tf::zeros<int>({1'000'000})) * 0.1F, table);
  CHECK(near(session.run(slope), {100'000, 0}, 1e-6));
}

TEST_CASE_METHOD(Fresh, "shapes are tensors at run time") {
  const auto x = tf::placeholder<float, None, 3>();
  const tf::Feeds feeds{{x, Floats{{1, 2, 3}, {4, 5, 6}}}};
  CHECK(near(session.run(tf::shape(x), feeds), {2, 3}));
  CHECK(session.run(tf::size<std::int64_t>(x), feeds)() == 6);
  CHECK(session.run(tf::rank(x), feeds)() == 2);

  CHECK(tf::zeros(tf::shape(x)).shape() == Shape{None, 3});
  CHECK(session.explain(tf::fill(tf::shape(x), 7), feeds).planned_later.empty());

  const auto batch = tf::gather(tf::shape(x), 0);
  const auto sizes = tf::stack({tf::constant(-1), batch});
  const auto y = tf::reshape(x, sizes);
  CHECK(y.shape() == Shape{3, None});
  CHECK(near(session.run(y, feeds), {{1, 2}, {3, 4}, {5, 6}}));
  CHECK(near(session.run(std::get<0>(tf::gradients(y * y, x)), feeds), {{2, 4, 6}, {8, 10, 12}}));
  CHECK(near(session.run(tf::ones<int>(tf::stack({batch})), feeds), {1, 1}));
  CHECK(near(session.run(tf::broadcast_to(batch, tf::stack({batch})), feeds), {2, 2}));

  CHECK_FAILS(InvalidArgumentError, "negative", session.run(tf::zeros(sizes), feeds));
  CHECK_FAILS(InvalidArgumentError, "cannot reshape", session.run(tf::reshape(x, tf::constant({4, -1})), feeds));
  CHECK_FAILS(InvalidArgumentError, "must be a vector", tf::zeros(batch));
  CHECK_FAILS(InvalidArgumentError, "too many elements", session.run(tf::zeros(tf::fill({3}, 2'000'000'000))));
  CHECK_FAILS(InvalidArgumentError, "int64", tf::size(tf::zeros({100'000, 100'000})));
}

TEST_CASE_METHOD(Fresh, "ranges count without overflow") {
  using Limits = std::numeric_limits<std::int64_t>;
  CHECK(tf::range(2, 9, 3).shape() == Shape{3});
  CHECK(near(session.run(tf::range(0, 1, 0.25)), {0, 0.25, 0.5, 0.75}));
  const xt::xarray<std::int64_t> wide{Limits::min(), -1, Limits::max() - 1};
  CHECK((session.run(tf::range(Limits::min(), Limits::max(), Limits::max())) == wide));
  CHECK_FAILS(InvalidArgumentError, "cannot count", tf::range(Limits::min(), Limits::max()));
  CHECK_FAILS(InvalidArgumentError, "cannot count", tf::range(0.0, inf));
  CHECK_FAILS(InvalidArgumentError, "do not lead", tf::range(0.0, nan));
  CHECK_FAILS(InvalidArgumentError, "scalars", tf::range(tf::constant({1, 2})));

  CHECK(near(session.run(tf::lin_space(10, 13, 4)), {10, 11, 12, 13}));
  CHECK(session.run(tf::linspace(0.1F, 0.7F, 37))(36) == 0.7F);
  CHECK(session.run(tf::linspace(0, 1, 0)).size() == 0);
  CHECK_FAILS(InvalidArgumentError, "cannot give", tf::linspace(0, 1, -1));
  CHECK(Shape(session.run(tf::sequence_mask(tf::zeros<int>({0}))).shape()) == Shape{0, 0});
}

TEST_CASE_METHOD(Fresh, "where lists positions at every rank") {
  CHECK(Shape(session.run(tf::where(tf::constant(true))).shape()) == Shape{1, 0});
  CHECK(Shape(session.run(tf::where(tf::zeros<bool>({2, 0}))).shape()) == Shape{0, 2});
  CHECK(near(session.run(tf::where(tf::constant(Ints{{0, 1}, {1, 0}}) > 0)), {{0, 1}, {1, 0}}));
}

}  // namespace test
