#include <map>
#include <numeric>

#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "sorting is stable, and puts NaN above all") {
  const auto x = tf::constant(Doubles{0.0, nan, -inf, -0.0, inf, -nan, -1});
  CHECK(session.run(tf::argsort(x)) == Ints{2, 6, 0, 3, 4, 1, 5});
  CHECK(session.run(tf::argsort(x, 0, tf::Direction::descending)) == Ints{1, 5, 4, 0, 3, 6, 2});
  CHECK(near(session.run(tf::sort(x)), {-inf, -1, 0, 0, inf, nan, nan}));
  CHECK(session.run(tf::searchsorted(tf::sort(x), {0, nan, 9})) == Ints{2, 5, 4});
  CHECK(session.run(tf::searchsorted(tf::sort(x), 0, {.side = tf::Side::right}))() == 4);
  CHECK(session.run(tf::searchsorted(tf::zeros<double>({0}), 1))() == 0);
  CHECK(Shape(session.run(tf::sort(tf::zeros<double>({2, 0}))).shape()) == Shape{2, 0});
  CHECK_FAILS(InvalidArgumentError, "axis 1 is out of range", tf::sort(x, 1));
  CHECK_FAILS(InvalidArgumentError, "must agree",
              tf::searchsorted(tf::zeros<double>({2, 3}), tf::zeros<double>({3, 3})));
}

TEST_CASE("sorting, searching and unique agree with the standard library") {
  std::mt19937 random(5);
  const auto check = [&]<class T>(T /*zero*/, int length) {
    Fresh fresh;
    tf::Session session(on_test_device(2));
    const xt::xarray<T> values = xt::round(4 * uniform(random, {length, 3}, -300, 300)) / 4;
    const auto x = tf::constant(values);
    const Ints order = session.run(tf::argsort(x, 0));
    const auto column = tf::transpose(x)[2];
    std::vector<int> want(static_cast<std::size_t>(length));
    std::iota(want.begin(), want.end(), 0);
    std::sort(want.begin(), want.end(),
              [&](int a, int b) { return std::pair(values(a, 2), a) < std::pair(values(b, 2), b); });
    const Ints places = session.run(tf::searchsorted(tf::sort(column), column));
    const auto found = tf::unique_with_counts(column);
    const auto [y, idx, count] = session.run(std::tuple{found.y, found.idx, found.count});
    std::map<T, int> counts;
    for (int i = 0; i < length; ++i) ++counts[values(i, 2)];
    bool agrees = y.size() == counts.size();
    for (int i = 0; i < length; ++i) {
      const T value = values(i, 2);
      const auto place = std::partition_point(want.begin(), want.end(), [&](int k) { return values(k, 2) < value; });
      agrees = agrees && order(i, 2) == want[static_cast<std::size_t>(i)] && places(i) == place - want.begin() &&
               y(idx(i)) == value && count(idx(i)) == counts[value];
    }
    CHECK(agrees);
  };
  for (const int length : {1, 2, 127, 128, 256, 5000}) {
    check(0.0F, length);
    check(std::int64_t{0}, length);
  }
}

TEST_CASE_METHOD(Fresh, "unique keeps the order of first occurrence") {
  const auto [y, idx] = tf::unique(tf::constant(Floats{2, -0.0F, std::nanf(""), 2, 0, std::nanf("")}));
  CHECK(idx.shape() == Shape{6});
  CHECK(near(session.run(y), {2, 0, nan, nan}));
  CHECK(session.run(idx) == Ints{0, 1, 2, 0, 1, 3});
  const auto words = tf::unique_with_counts<std::int64_t>(tf::constant({"to", "be", "to", ""}));
  CHECK(session.run(words.y) == xt::xarray<std::string>{"to", "be", ""});
  CHECK(near(session.run(words.count), {2, 1, 1}));
  CHECK(session.run(tf::unique(tf::zeros({0})).y).size() == 0);
  CHECK_FAILS(InvalidArgumentError, "needs a vector", tf::unique(tf::zeros({2, 2})));
}

TEST_CASE_METHOD(Fresh, "boolean_mask and roll") {
  const auto x = tf::constant(Floats{{1, 2, 3}, {4, 5, 6}});
  CHECK(near(session.run(tf::boolean_mask(x, x > 2)), {3, 4, 5, 6}));
  CHECK(near(session.run(tf::boolean_mask(x, {true, false, true}, {.axis = -1})), {{1, 3}, {4, 6}}));
  CHECK(tf::boolean_mask(x, {false, true}).shape() == Shape{None, 3});
  CHECK_FAILS(InvalidArgumentError, "does not fit", tf::boolean_mask(x, {true, false, true}));

  const auto shift = tf::placeholder<std::int64_t>(Shape{});
  CHECK(near(session.run(tf::roll(x, 1, 1)), {{3, 1, 2}, {6, 4, 5}}));
  CHECK(near(session.run(tf::roll(x, {1, shift}, {0, -1}), {{shift, -4}}), {{5, 6, 4}, {2, 3, 1}}));
  CHECK(near(session.run(tf::roll(x[0], shift, 0), {{shift, std::numeric_limits<std::int64_t>::min()}}), {3, 1, 2}));
  CHECK_FAILS(InvalidArgumentError, "one for each of 2 axes", tf::roll(x, 1, {0, 1}));
  CHECK_FAILS(InvalidArgumentError, "axis 2 is out of range", tf::roll(x, 1, 2));
}

TEST_CASE("sort, roll, boolean_mask and unique have gradients of every order") {
  check_derivatives([](const Inputs& in) { return tf::sort(in[0], 1, tf::Direction::descending); }, {{{2, 4, 2}}});
  check_derivatives([](const Inputs& in) { return tf::roll(in[0], {1, -2}, {0, 1}); }, {{{3, 5}}});
  check_derivatives([](const Inputs& in) { return tf::boolean_mask(in[0], {true, false, true}); }, {{{3, 2}}});
  check_derivatives([](const Inputs& in) { return tf::unique(in[0]).y; }, {{{4}}});
}

}  // namespace test
