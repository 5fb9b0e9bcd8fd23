#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "x[i] takes numbers and scalar tensors, from either end") {
  const auto x = tf::placeholder<float, None, 3>();
  const auto i = tf::placeholder<std::int64_t>(Shape{});
  const Floats values{{1, 2, 3}, {4, 5, 6}};
  static_assert(decltype(x[0])::static_shape == Shape{3} && decltype(x[i][-1])::static_shape == Shape{});
  CHECK(near(session.run(x[-1], {{x, values}}), {4, 5, 6}));
  CHECK(near(session.run(x[std::size_t{0}], {{x, values}}), {1, 2, 3}));
  CHECK(near(session.run(x[i], {{x, values}, {i, -2}}), {1, 2, 3}));
  CHECK(session.run((x * x + 1)[i + 1][i], {{x, values}, {i, 0}})() == 17);
  CHECK(session.run(tf::shape(x)[0], {{x, values}})() == 2);
  CHECK(session.run(tf::constant({"a", "b"})[i], {{i, 1}})() == "b");

  const tf::Variable<float> v(values);
  initialize();
  CHECK(v[i].shape() == Shape{3});
  CHECK(near(session.run(v[1]), {4, 5, 6}));
  check_derivatives([](const Inputs& in) { return in[0][-1] * in[0][tf::constant(1)]; }, {{{3, 2}}});
}

TEST_CASE_METHOD(Fresh, "a bad subscript names the line of its brackets") {
  const tf::Tensor<float> x = tf::zeros({2, 3});
  const auto i = tf::placeholder<int>();
  const auto line = [](int number) { return "subscripts.cpp:" + std::to_string(number); };
  CHECK_FAILS(InvalidArgumentError, line(__LINE__), x[2]);
  CHECK_FAILS(InvalidArgumentError, line(__LINE__), (x + 1)[-3]);
  CHECK_FAILS(InvalidArgumentError, line(__LINE__), session.run(x[i], {{i, 2}}));
  CHECK_FAILS(InvalidArgumentError, "index -3 is out of range", session.run(x[i], {{i, -3}}));
  CHECK_FAILS(InvalidArgumentError, "must be a scalar", session.run(x[i], {{i, Ints{0, 1}}}));
  CHECK_FAILS(InvalidArgumentError, "does not fit", x[std::numeric_limits<std::size_t>::max()]);
  CHECK_FAILS(InvalidArgumentError, "too many indices", x[0][0][0]);
  CHECK_FAILS(InvalidArgumentError, "a scalar cannot be indexed", x[0][0][i]);
}

TEST_CASE_METHOD(Fresh, "slice takes tensors, and keeps the sizes that it can") {
  const auto x = tf::placeholder<float, None, 3>();
  const auto i = tf::placeholder<int>(Shape{});
  const auto n = tf::placeholder<std::int64_t>(Shape{});
  const Floats values{{1, 2, 3}, {4, 5, 6}};
  const tf::Feeds feeds{{x, values}, {i, 1}, {n, 2}};
  const auto gives = [&](const tf::Tensor<float>& part, const Shape& shape, const Doubles& want) {
    return part.shape() == shape && near(session.run(part, feeds), want);
  };
  CHECK(gives(tf::slice(x, tf::fill({2}, i), {1, 2}), {1, 2}, {{5, 6}}));
  CHECK(gives(tf::slice(x, {i, 1}, {1, -1}), {1, 2}, {{5, 6}}));
  CHECK(gives(tf::slice(x, {0, i}, {-1, 1}), {None, 1}, {{2}, {5}}));
  CHECK(gives(tf::slice(x, {0, i}, {-1, -1}), {None, None}, {{2, 3}, {5, 6}}));
  CHECK(gives(tf::slice(x, {0, 1}, {i, -1}), {None, 2}, {{2, 3}}));
  CHECK(gives(tf::slice(x, {i, i}, {i, n}), {None, None}, {{5, 6}}));
  CHECK(gives(tf::slice(x, {0, 0}, {1, tf::shape(x)[1] - 1}), {1, 2}, {{1, 2}}));
  CHECK(gives(tf::slice(x[0], {i}, {n}), {None}, {2, 3}));
  CHECK(Shape(session.run(tf::slice(x, {n, 3}, {0, 0}), feeds).shape()) == Shape{0, 0});

  CHECK_FAILS(InvalidArgumentError, "size 1 from 2 does not fit axis 0",
              session.run(tf::slice(x, {n, 0}, {1, 1}), feeds));
  CHECK_FAILS(InvalidArgumentError, "from -1", session.run(tf::slice(x, {-i, 0}, {1, -1}), feeds));
  CHECK_FAILS(InvalidArgumentError, "of size -2", session.run(tf::slice(x, {0, 0}, {-n, 1}), feeds));
  CHECK_FAILS(InvalidArgumentError, "subscripts.cpp", tf::slice(x, {i, 0}, {1, 4}));
  CHECK_FAILS(InvalidArgumentError, "begin has 3 entries", tf::slice(x, {i, 0, 0}, {1, 1, 1}));
  CHECK_FAILS(InvalidArgumentError, "must be a scalar", tf::slice(x, {tf::shape(x), 0}, {1, 1}));
  CHECK_FAILS(InvalidArgumentError, "must be a vector", tf::slice(x, i, {1, 1}));
}

TEST_CASE("a slice at a tensor has gradients of every order") {
  const auto parts = [](const Inputs& in) {
    const auto i = tf::placeholder_with_default(tf::constant(1), Shape{});
    return tf::slice(in[0], {i, 0}, {1, 2}) * tf::slice(in[0], {0, i}, {i, 2}) + tf::slice(in[0], {i, i}, {-1, 2});
  };
  check_derivatives(parts, {{{3, 4}}});
}

TEST_CASE("a slice at a tensor equals one at numbers") {
  std::mt19937 random(3);
  for (int trial = 0; trial < 40; ++trial) {
    Fresh fresh;
    const auto x = tf::placeholder<float>();
    const auto begin = tf::placeholder<int>(), size = tf::placeholder<int>();
    Shape shape;
    std::vector<int> firsts, counts;
    for (int axis = 0; axis < trial % 5; ++axis) {
      shape.push_back(static_cast<int>(random() % 6));
      firsts.push_back(static_cast<int>(random() % (shape[axis] + 1)));
      counts.push_back(static_cast<int>(random() % (shape[axis] - firsts.back() + 2)) - 1);
    }
    const Floats values = uniform<float>(random, shape);
    CHECK(fresh.session.run(tf::slice(x, begin, size), {{x, values}, {begin, firsts}, {size, counts}}) ==
          fresh.session.run(tf::slice(x, firsts, counts), {{x, values}}));
  }
}

TEST_CASE_METHOD(Fresh, "a step that indexes and updates a cache is one stage, and allocates nothing") {
  const tf::Variable<float> cache(tf::zeros({64, 2, 4}));
  const auto i = tf::placeholder<int>(Shape{});
  const auto row = tf::placeholder<float, 2, 4>();
  const auto updated = cache.scatter_update(i, row);
  const tf::Tensor<float> y = updated[i] + tf::reduce_sum(tf::slice(updated, {i - 1, 0, 0}, {2, -1, -1}), 0);
  for (const tf::Operation& op : graph.get_operations()) CHECK(!node_of(op).traits().dynamic);
  initialize();

  auto step = session.make_callable(y, i, row);
  std::array<float, 8> in{}, out{};
  const auto run = [&](int at) {
    in.fill(static_cast<float>(at));
    step.run_into(std::span(out), at, std::span(in));
  };
  run(1), run(2);
  CHECK(allocations_in([&] {
          for (int at = 3; at < 64; ++at) run(at);
        }) == 0);
  CHECK(out[7] == 63 + 63 + 62);
  CHECK(near(session.run(tf::reduce_mean(tf::slice(cache, {0, 0, 0}, {i, -1, -1}), {1, 2}), {{i, 3}}), {0, 1, 2}));
}

}  // namespace test
