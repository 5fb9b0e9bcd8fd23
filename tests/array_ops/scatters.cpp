#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "gather_nd and the scatters index several axes", "[gpu]") {
  const auto x = tf::constant(Floats{{1, 2, 3}, {4, 5, 6}});
  CHECK(near(session.run(tf::gather_nd(x, {{0, 2}, {1, 0}})), {3, 4}));
  CHECK(tf::gather_nd(tf::placeholder<float, None, 3, 5>(), tf::placeholder<int, None, 2>()).shape() == Shape{None, 5});
  const auto sums = tf::scatter_nd({{0, 1}, {0, 1}, {1, 0}}, tf::constant({1, 2, 4}), {2, 2});
  CHECK(sums.shape() == Shape{2, 2});
  CHECK(near(session.run(sums), {{0, 3}, {4, 0}}));
  CHECK(near(session.run(tf::tensor_scatter_nd_update(x, {{1, 1}, {1, 1}}, {7, 8})), {{1, 2, 3}, {4, 8, 6}}));
  CHECK(near(session.run(tf::tensor_scatter_nd_max(x, {{0, 0}, {0, 0}}, Doubles{nan, 9})), {{nan, 2, 3}, {4, 5, 6}}));

  CHECK_FAILS(InvalidArgumentError, "is 3, which is not in [0, 3)", session.run(tf::gather_nd(x, {{0, 0}, {0, 3}})));
  CHECK_FAILS(InvalidArgumentError, "more coordinates", tf::gather_nd(x, {0, 0, 0}));
  CHECK_FAILS(InvalidArgumentError, "do not share", tf::gather_nd(x, tf::zeros<int>({3, 1}), {.batch_dims = 1}));
  CHECK_FAILS(InvalidArgumentError, "must have shape (2)", tf::tensor_scatter_nd_add(x, {{0, 0}, {1, 1}}, {1, 2, 3}));
  CHECK_FAILS(InvalidArgumentError, "scatters.cpp", session.run(tf::scatter_nd({-1}, tf::constant(1), {2})));
}

TEST_CASE("gather_nd and the scatters have gradients of every order, also at equal indices") {
  const Ints at{{1, 0}, {0, 2}, {1, 0}};
  const Domain domain{{{2, 3, 2}, {3, 2}}};
  check_derivatives([&](const Inputs& in) { return tf::gather_nd(in[0], at) * in[1]; }, domain);
  check_derivatives([&](const Inputs& in) { return tf::scatter_nd(at, in[1], tf::shape(in[0])) * in[0]; }, domain);
  check_derivatives([&](const Inputs& in) { return tf::tensor_scatter_nd_update(in[0], at, in[1]); }, domain);
  check_derivatives([&](const Inputs& in) { return tf::tensor_scatter_nd_sub(in[0], at, in[1]); }, domain);
  check_derivatives([&](const Inputs& in) { return tf::tensor_scatter_nd_min(in[0], at, in[1]); }, domain);
}

TEST_CASE("segment reductions have gradients of every order") {
  const Ints ids{2, 0, -1, 2, 2, 0};
  const Domain domain{{{6, 2}}};
  check_derivatives([&](const Inputs& in) { return tf::unsorted_segment_sum(in[0], ids, 4); }, domain);
  check_derivatives([&](const Inputs& in) { return tf::unsorted_segment_mean(in[0], ids, 4); }, domain);
  check_derivatives([&](const Inputs& in) { return tf::unsorted_segment_prod(in[0], ids, 4); }, domain);
  check_derivatives([&](const Inputs& in) { return tf::segment_max(in[0], {0, 0, 2, 2, 2, 3}); }, domain);
}

TEST_CASE_METHOD(Fresh, "segment reductions at the edges") {
  const auto x = tf::constant(Doubles{0, 2, 3, 3, nan, 1, -inf});
  const Ints ids{0, 0, 1, 1, 2, 2, 3};
  CHECK(near(session.run(tf::unsorted_segment_max(x, ids, 4)), {2, 3, nan, -inf}));
  CHECK(near(session.run(tf::segment_min(x, ids)), {0, 3, nan, -inf}));
  const auto slope_of = [&](const tf::Tensor<double>& y) { return session.run(std::get<0>(tf::gradients(y, x))); };
  CHECK(near(slope_of(tf::segment_max(x, ids)), {0, 1, 0.5, 0.5, 1, 0, 1}));
  CHECK(near(slope_of(tf::segment_prod(x, ids)[0]), {2, 0, 0, 0, 0, 0, 0}));

  const auto terms = tf::concat({tf::constant(Floats{1 << 24}), tf::ones({100})}, 0);
  CHECK(session.run(tf::unsorted_segment_sum(terms, tf::zeros<int>({101}), 1))(0) == (1 << 24) + 100);
  const int most = std::numeric_limits<int>::max();
  CHECK(session.run(tf::segment_mean(tf::constant({most, most, -3, 0}), {0, 0, 1, 1})) == Ints{most, -1});
  CHECK(Shape(session.run(tf::segment_sum(tf::zeros({0, 2}), std::vector<int>{})).shape()) == Shape{0, 2});
  CHECK(tf::unsorted_segment_sum(tf::placeholder<float, None, 5>(), tf::placeholder<int, None>(), 3).shape() ==
        Shape{3, 5});

  CHECK_FAILS(InvalidArgumentError, "segment_ids[6] = 3 is not below",
              session.run(tf::unsorted_segment_sum(x, ids, 3)));
  CHECK_FAILS(InvalidArgumentError, "must ascend", session.run(tf::segment_sum(x, {0, 1, 0, 1, 1, 1, 1})));
  CHECK_FAILS(InvalidArgumentError, "must start with", tf::unsorted_segment_sum(x, {0, 1}, 2));
  CHECK_FAILS(InvalidArgumentError, "cannot be negative", tf::unsorted_segment_sum(x, ids, -1));
}

TEST_CASE_METHOD(Fresh, "a sum by segments is a product with one-hot rows, and a scatter") {
  std::mt19937 random(4);
  for (const int width : {1, 16, 37}) {
    const auto data = tf::constant(uniform<float>(random, {50, width}));
    const auto ids = tf::constant(uniform<int>(random, {50}, 0, 7));
    const Doubles want = session.run(tf::matmul(tf::transpose(tf::one_hot(ids, 8)), data));
    CHECK(near(session.run(tf::unsorted_segment_sum(data, ids, 8)), want, cancelling(1e-5)));
    CHECK(near(session.run(tf::scatter_nd(tf::expand_dims(ids, 1), data, {8, width})), want, cancelling(1e-5)));
    const auto lowest = tf::fill({8, width}, std::numeric_limits<float>::lowest());
    CHECK(session.run(tf::tensor_scatter_nd_max(lowest, tf::expand_dims(ids, 1), data)) ==
          session.run(tf::unsorted_segment_max(data, ids, 8)));
  }
}

}  // namespace test
