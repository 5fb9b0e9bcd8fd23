#include <stdexcept>

#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "a template makes its variables once, wherever it is called") {
  const auto network = [](const tf::Tensor<float>& x) { return tf::layers::dense(tf::layers::dense(x, 3), 2); };
  const auto online = tf::make_template("q", network), target = tf::make_template("q", network);
  CHECK(online.variables().empty());
  const auto first = online(tf::ones({1, 4}));
  const tf::VariableScope elsewhere("elsewhere");
  const auto copy = online;  // NOLINT(performance-unnecessary-copy-initialization)
  const auto second = copy(tf::ones({1, 4}));
  target(tf::ones({1, 4}));
  CHECK(tf::global_variables().size() == 8);
  CHECK(online.variables()[2].op().name() == "q/dense_1/kernel");
  CHECK(target.variable_scope() == "elsewhere/q");
  tf::train::AdamOptimizer().minimize(tf::reduce_sum(first));
  CHECK(online.variables<float>().size() == 4);
  initialize();
  CHECK(session.run(first) == session.run(second));
}

TEST_CASE_METHOD(Fresh, "templates of one name stay apart, also within another template") {
  const auto scale = [] { return tf::get_variable<float>("w", Shape{}); };
  const auto outer = tf::make_template("outer", [&] {
    tf::make_template("inner", scale)();
    tf::make_template("inner", scale)();
    tf::get_variable<int>("count", Shape{}, {}, {.trainable = false});
  });
  outer();
  outer();
  REQUIRE(outer.variables().size() == 3);
  CHECK(outer.trainable_variables().size() == 2);
  CHECK(outer.variables()[1].op().name() == "outer/inner_1/w");
}

TEST_CASE_METHOD(Fresh, "a template refuses variables that its calls would not share") {
  const auto unshared = tf::make_template("t", [] { return tf::Variable<float>(0.F); });
  unshared();
  CHECK_FAILS(FailedPreconditionError, "use get_variable", unshared());
  const auto named = tf::make_template("u", [](const char* name) { return tf::get_variable<float>(name, Shape{}); });
  named("a");
  CHECK_FAILS(NotFoundError, "'u/b' does not exist", named("b"));
}

TEST_CASE_METHOD(Fresh, "a template whose first call threw can be called again") {
  const auto fragile = tf::make_template("t", [](bool fails) {
    tf::get_variable<float>("a", Shape{});
    if (fails) throw std::runtime_error("half built");
    tf::get_variable<float>("b", Shape{});
  });
  CHECK_THROWS_AS(fragile(true), std::runtime_error);
  fragile(false);
  CHECK(fragile.variables().size() == 2);
}

}  // namespace test
