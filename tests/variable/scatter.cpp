#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "a variable's scatters combine rows in order") {
  const tf::Variable<float> v(Floats{{1, 2}, {3, 4}, {5, 6}});
  const Floats rows{{2, 9}, {1, 1}, {7, 3}};
  const auto after = [&](const tf::Tensor<float>& scatter) {
    initialize();
    const Floats given = session.run(scatter);
    CHECK(given == session.run(v));
    return given;
  };
  CHECK(near(after(v.scatter_update({2, 0, 2}, rows)), {{1, 1}, {3, 4}, {7, 3}}));
  CHECK(near(after(v.scatter_add({2, 0, 2}, rows)), {{2, 3}, {3, 4}, {14, 18}}));
  CHECK(near(after(v.scatter_sub({2, 0, 2}, rows)), {{0, 1}, {3, 4}, {-4, -6}}));
  CHECK(near(after(v.scatter_mul({2, 0, 2}, rows)), {{1, 2}, {3, 4}, {70, 162}}));
  CHECK(near(after(v.scatter_min({2, 0, 2}, rows)), {{1, 1}, {3, 4}, {2, 3}}));
  CHECK(near(after(tf::scatter_max(v, {2, 0, 2}, rows)), {{1, 2}, {3, 4}, {7, 9}}));
  CHECK(near(after(v.scatter_add({1, 1}, 10)), {{1, 2}, {23, 24}, {5, 6}}));
  CHECK(near(after(v.scatter_update(0, {8, 9})), {{8, 9}, {3, 4}, {5, 6}}));
  CHECK(near(after(v.scatter_update({0, 1}, tf::reverse(tf::slice(v, {0, 0}, {2, 2}), 0))), {{3, 4}, {1, 2}, {5, 6}}));
  CHECK(near(after(v.scatter_update({2, 1, 0}, v)), {{5, 6}, {3, 4}, {1, 2}}));
  CHECK(near(after(v.scatter_update(std::vector<int>{}, tf::zeros({0, 2}))), {{1, 2}, {3, 4}, {5, 6}}));

  CHECK(near(after(v.scatter_nd_update({{0, 1}, {2, 0}}, {8, 9})), {{1, 8}, {3, 4}, {9, 6}}));
  CHECK(near(after(tf::scatter_nd_add(v, tf::ones<int>({2, 1}), 1)), {{1, 2}, {5, 6}, {5, 6}}));
  CHECK(near(after(v.scatter_nd_sub({{0, 1}, {0, 1}}, {1, 2})), {{1, -1}, {3, 4}, {5, 6}}));
  CHECK(near(after(v.scatter_nd_mul({{0, 1}, {0, 1}}, {3, 2})), {{1, 12}, {3, 4}, {5, 6}}));
  CHECK(near(after(v.scatter_nd_max({{0, 1}, {2, 0}}, {4, 4})), {{1, 4}, {3, 4}, {5, 6}}));
  initialize();
  CHECK(near(session.run(v.scatter_nd_min({{0, 0}, {0, 0}, {1, 1}}, Doubles{nan, 0, 0})), {{nan, 2}, {3, 0}, {5, 6}}));
}

TEST_CASE_METHOD(Fresh, "scatters wrap integers, keep a long sum's digits, and take bools") {
  const tf::Variable<int> count(Ints{std::numeric_limits<int>::max(), 0});
  const tf::Variable<float> sum(Floats{1 << 24});
  const tf::Variable<bool> seen(tf::zeros<bool>({2}));
  initialize();
  CHECK(session.run(count.scatter_add({0, 1, 1}, 1)) == Ints{std::numeric_limits<int>::min(), 2});
  CHECK(session.run(sum.scatter_add(tf::zeros<int>({100}), 1))(0) == (1 << 24) + 100);
  CHECK(session.run(seen.scatter_update(1, true)) == xt::xarray<bool>{false, true});
}

TEST_CASE_METHOD(Fresh, "a run that fails leaves no scatter behind") {
  const tf::Variable<float> v(tf::zeros({50, 8}));
  const auto i = tf::placeholder<int>(Shape{});
  CHECK_FAILS(FailedPreconditionError, "not initialized", session.run(v.scatter_add(0, 1)));
  initialize();
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 50)", session.run(v.scatter_update({0, 50}, 1)));
  CHECK_FAILS(InvalidArgumentError, "is not in [0, 8)", session.run(v.scatter_nd_add({{0, 0}, {1, 8}}, 1)));
  CHECK_FAILS(InvalidArgumentError, "must have shape (2, 8)", v.scatter_update({0, 1}, tf::zeros({8})));
  for (const tf::Tensor<float>& written : {v.scatter_add({3, 3}, 1), v.scatter_nd_update({{4, 7}, {9, 2}}, 1),
                                           v.scatter_nd_update(tf::zeros<int>({1, 0}), 1)}) {
    const auto later = tf::gather(written, tf::cast<int>(tf::reduce_max(written)) * i);
    CHECK_FAILS(InvalidArgumentError, "is not in", session.run(later, {{i, 99}}));
    CHECK(session.run(tf::reduce_max(v))() == 0);
  }
}

TEST_CASE_METHOD(Fresh, "a loop scatters into a variable") {
  const tf::Variable<float> v(tf::ones({4}));
  const auto next = [&](const auto& i) {
    const tf::ControlDependencies written({v.scatter_update(i, 2 * v.read_value()[i - 1])});
    return std::tuple{i + 1};
  };
  const auto [end] = tf::while_loop([](const auto& i) { return i < 4; }, next, std::tuple{1});
  initialize();
  session.run(end);
  CHECK(near(session.run(v), {1, 2, 4, 8}));
}

}  // namespace test
