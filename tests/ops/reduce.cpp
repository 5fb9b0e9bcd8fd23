#include "support/derivatives.hpp"

namespace test {

TEST_CASE("reductions and reshapes have the right derivatives up to third order") {
  const Domain cube{{{2, 3, 2}}};
  check_derivatives([](const Inputs& x) { return tf::reduce_sum(x[0], {0, -1}); }, cube);
  check_derivatives([](const Inputs& x) { return tf::reduce_mean(x[0], {.axis = 1, .keepdims = true}); }, cube);
  check_derivatives([](const Inputs& x) { return tf::reduce_mean(x[0]); }, cube);
  check_derivatives([](const Inputs& x) { return tf::reduce_max(x[0], 1); }, cube);
  check_derivatives([](const Inputs& x) { return tf::reduce_min(x[0]); }, cube);
  check_derivatives([](const Inputs& x) { return tf::squeeze(tf::expand_dims(tf::reshape(x[0], {-1, 4}), 0), 0); },
                    cube);
}

TEST_CASE("reductions over any axes equal a plain loop") {
  std::mt19937 random(9);
  for (int trial = 0; trial < 100; ++trial) {
    Fresh fresh;
    const Shape shape{1 + random() % 30, 1 + random() % 70, 1 + random() % 300};
    const Floats values = uniform<float>(random, shape);
    std::vector<int> axes;
    Shape kept = shape;
    for (int axis = 0; axis < 3; ++axis) {
      if (random() % 2 == 0) continue;
      axes.push_back(axis);
      kept = kept.with(axis, 1);
    }
    Doubles sum = uniform(random, kept, 0, 0), largest = sum - inf;
    for (tf::Dim i = 0; i < shape.num_elements(); ++i) {
      const tf::Dim at = (i / shape[2] / shape[1] % kept[0] * kept[1] + i / shape[2] % shape[1] % kept[1]) * kept[2] +
                         i % shape[2] % kept[2];
      sum.data()[at] += values.data()[i];
      largest.data()[at] = std::max<double>(largest.data()[at], values.data()[i]);
    }
    CAPTURE(shape, kept);
    auto x = tf::constant(values);
    tf::Session session(on_test_device(1 + trial % 3));
    REQUIRE(near(session.run(tf::reduce_sum(x, axes, {.keepdims = true})), sum, cancelling(1e-4)));
    REQUIRE(near(session.run(tf::reduce_max(x, axes, {.keepdims = true})), largest, 0));
  }
}

TEST_CASE_METHOD(Fresh, "long float sums keep their digits", "[gpu]") {
  CHECK(session.run(tf::reduce_sum(tf::ones({1 << 25})))() == 33554432);
  CHECK(session.run(tf::reduce_sum(tf::ones({1 << 25, 2}), 0))(1) == 33554432);
}

TEST_CASE_METHOD(Fresh, "ties share a gradient, NaN wins, and empty axes give the identity", "[gpu]") {
  auto x = tf::constant({1.f, 2.f, 2.f, 2.f});
  CHECK(near(session.run(std::get<0>(tf::gradients(tf::reduce_max(x), x))), {0, 1.0 / 3, 1.0 / 3, 1.0 / 3}));
  CHECK(session.run(tf::argmax(x))() == 1);
  for (const std::size_t at : {0, 17, 99}) {
    Floats broken = xt::ones<float>({100});
    broken(at) = NAN;
    CHECK(near(session.run(tf::reduce_max(tf::constant(broken))), nan));
    CHECK(near(session.run(tf::reduce_min(tf::constant(broken))), nan));
    CHECK(session.run(tf::argmin<int>(tf::constant(broken)))() == static_cast<int>(at));
  }
  auto empty = tf::zeros({0, 2});
  CHECK(near(session.run(tf::reduce_sum(empty, 0)), {0, 0}));
  CHECK(near(session.run(tf::reduce_max(empty, 0)), {-inf, -inf}));
  CHECK_FAILS(InvalidArgumentError, "is empty", tf::argmax(empty, 0));
  CHECK_FAILS(InvalidArgumentError, "listed twice", tf::reduce_sum(empty, {0, -2}));
  CHECK_FAILS(InvalidArgumentError, "cannot reshape (4) to (None, 3)", tf::reshape(x, {-1, 3}));
}

}  // namespace test
