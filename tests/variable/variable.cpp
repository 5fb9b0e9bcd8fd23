#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "a variable's value belongs to the session") {
  const tf::Variable w(10, {.name = "w"});
  CHECK_FAILS(FailedPreconditionError, "'w'", session.run(w));
  CHECK_FAILS(FailedPreconditionError, "'w'", session.run(w.assign_add(1)));
  CHECK(session.run(w.assign(100))() == 100);
  tf::Session other;
  other.run(w.initializer());
  CHECK(other.run(w.assign_sub(2))() == 8);
  CHECK(w.eval(session)() == 100);
}

TEST_CASE_METHOD(Fresh, "an assignment must have the variable's shape") {
  const tf::Variable w(Floats{1, 2});
  auto x = tf::placeholder<float>("x");
  initialize();
  CHECK_FAILS(InvalidArgumentError, "shape (3) to a variable of shape (2)", w.assign(Floats{1, 2, 3}));
  CHECK_FAILS(InvalidArgumentError, "shape () to a variable", session.run(w.assign_add(x), {{x, 1}}));
  CHECK_FAILS(InvalidArgumentError, "fully defined", tf::Variable{x});
}

TEST_CASE_METHOD(Fresh, "an initial value may depend on other variables") {
  const tf::Variable w(10);
  const tf::Variable guarded(w.initialized_value() * 2), plain(w * 2);
  for (const auto& v : {guarded, plain}) {
    tf::Session alone;
    alone.run(v.initializer());
    CHECK(alone.run(v)() == 20);
    CHECK_FAILS(FailedPreconditionError, "'Variable'", alone.run(w));
    alone.run(w.assign(50));
    alone.run(v.initializer());
    CHECK(alone.run(v)() == 100);
    alone.run(tf::global_variables_initializer());
    CHECK(alone.run(v)() == 20);
  }
}

TEST_CASE_METHOD(Fresh, "constant initializers fill with their last value") {
  auto padded = tf::get_variable<float, 4>("padded", tf::constant_initializer({1, 2}));
  auto counts = tf::get_variable<int, 2>("counts");
  CHECK_FAILS(InvalidArgumentError, "3 values for shape (2)",
              tf::get_variable<float, 2>("v", tf::constant_initializer({1, 2, 3})));
  CHECK_FAILS(InvalidArgumentError, "floating-point", tf::get_variable<int, 2>("v", tf::random_normal_initializer()));
  initialize();
  CHECK(near(session.run(padded), {1, 2, 2, 2}));
  CHECK(near(session.run(counts), {0, 0}));
}

TEST_CASE_METHOD(Fresh, "random initializers have the variance that they promise") {
  tf::set_random_seed(1);
  const auto moments = [&](const tf::Initializer& initializer, const Shape& shape) {
    const auto w = tf::get_variable<double>(std::to_string(graph.get_operations().size()), shape, initializer);
    session.run(w.initializer());
    return std::pair{session.run(tf::sqrt(tf::reduce_mean(w * w)))(), session.run(tf::reduce_max(tf::abs(w)))()};
  };
  const auto close = [](double got, double want) { return std::abs(got / want - 1) < 0.02; };
  CHECK(close(moments({}, {200, 400}).second, 0.1));
  CHECK(close(moments({}, {30000}).second, 0.01));
  CHECK(close(moments(tf::glorot_normal_initializer(), {200, 400}).first, std::sqrt(2.0 / 600)));
  CHECK(close(moments(tf::he_normal_initializer(), {3, 3, 50, 100}).first, std::sqrt(2.0 / 450)));
  CHECK(close(moments(tf::he_uniform_initializer(), {200, 400}).first, 0.1));
  CHECK(close(moments(tf::random_normal_initializer({.stddev = 3}), {200, 400}).first, 3));
  CHECK(close(moments(tf::truncated_normal_initializer({.stddev = 3}), {200, 400}).second, 6));
  CHECK(close(moments(tf::random_uniform_initializer({.minval = -5, .maxval = 1}), {200, 400}).second, 5));
}

}  // namespace test
