#include "support/test.hpp"

namespace test {

TEST_CASE("the reuse table is TensorFlow's") {
  using enum tf::Reuse;
  const auto outcome = [](tf::Reuse outer, tf::Reuse inner, const char* name) -> std::string {
    const Fresh fresh;
    tf::get_variable<float, 1>("a/b/old");
    const tf::VariableScope a("a", outer);
    const tf::VariableScope b("b", inner);
    try {
      tf::get_variable<float, 1>(name);
      return tf::global_variables().size() == 1 ? "shared" : "created";
    } catch (const tf::AlreadyExistsError&) {
      return "exists";
    } catch (const tf::NotFoundError&) {
      return "missing";
    }
  };
  const std::vector<std::tuple<tf::Reuse, tf::Reuse, std::string>> table{
      {no, no, "exists created"},        {no, yes, "shared missing"},        {no, automatic, "shared created"},
      {yes, no, "shared missing"},       {yes, yes, "shared missing"},       {yes, automatic, "shared created"},
      {automatic, no, "shared created"}, {automatic, yes, "shared missing"}, {automatic, automatic, "shared created"}};
  for (const auto& [outer, inner, want] : table)
    CHECK(outcome(outer, inner, "old") + " " + outcome(outer, inner, "new") == want);
}

TEST_CASE_METHOD(Fresh, "a shared variable must fit, and a new one needs a shape") {
  tf::VariableScopeState saved;
  {
    tf::VariableScope scope("s");
    saved = scope.state();
    tf::get_variable<float>("w", {2, 3});
    const tf::Variable plain(1.f, {.name = "plain"});
    CHECK_FAILS(InvalidArgumentError, "fully defined", tf::get_variable<float>("new"));
    CHECK_FAILS(InvalidArgumentError, "fully defined", tf::get_variable<float, None>("new"));
    CHECK(tf::get_variable("given", tf::constant(2)).shape() == Shape{});
    scope.reuse_variables();
    CHECK(tf::get_variable<float>("w").name() == "s/w:0");
    CHECK(tf::get_variable<float, None, 3>("w").name() == "s/w:0");
    CHECK_FAILS(InvalidArgumentError, "it is float32 (2, 3)", tf::get_variable<float, 3, 2>("w"));
    CHECK_FAILS(InvalidArgumentError, "as float64", tf::get_variable<double>("w"));
    CHECK_FAILS(NotFoundError, "s/plain", tf::get_variable<float>("plain"));
  }
  const tf::VariableScope other("other");
  const tf::VariableScope again(saved, tf::Reuse::yes);
  CHECK(tf::get_variable<float>("w").name() == "s/w:0");
}

TEST_CASE_METHOD(Fresh, "variable scopes and name scopes name things as in TensorFlow") {
  const auto names = [] {
    return tf::detail::comma_separated(
        std::vector{tf::Variable(1.f).name(), tf::get_variable<float, 1>("b").name(), tf::constant(1, "c").name()});
  };
  for (const char* want : {"foo/Variable:0, foo/b:0, foo/c:0", "foo_1/Variable:0, foo/b:0, foo_1/c:0"}) {
    const tf::VariableScope scope("foo", tf::Reuse::automatic);
    CHECK(names() == want);
  }
  for (const char* want : {"bar/Variable:0, bar/b:0, bar/c:0", "bar_1/Variable:0, bar_1/b:0, bar_1/c:0"}) {
    const tf::VariableScope scope("", {.default_name = "bar"});
    CHECK(names() == want);
  }
  const tf::Variable taken(1.f, {.name = "b"});
  const tf::NameScope n("n");
  CHECK(names() == "n/Variable:0, b_1:0, n/c:0");
}

TEST_CASE_METHOD(Fresh, "default names skip those taken, and repeat once the scope around them was left") {
  const auto next = [] { return tf::VariableScope("", {.default_name = "layer"}).name(); };
  for (int visit = 0; visit < 2; ++visit) {
    const tf::VariableScope outer("outer");
    CHECK(next() == "outer/layer");
    CHECK(tf::VariableScope("layer_2").name() == "outer/layer_2");
    for (const char* want : {"outer/layer_1", "outer/layer_3", "outer/layer_4"}) CHECK(next() == want);
  }
  CHECK(next() == "layer");
  CHECK(tf::VariableScope("lay").name() == "lay");
  CHECK(next() == "layer_1");
}

TEST_CASE_METHOD(Fresh, "initializers and regularizers hold for a whole scope") {
  const auto total = [](const tf::AnyTensor& w) -> tf::AnyTensor { return tf::reduce_sum(w.as<float>()); };
  const tf::VariableScope outer("outer", {.initializer = tf::ones_initializer(), .regularizer = total});
  const tf::VariableScope inner("inner");
  tf::get_variable<float, 2>("w");
  tf::get_variable<float, 3>("v", tf::constant_initializer(2));
  CHECK(tf::train::get_or_create_global_step().name() == "outer/inner/global_step:0");
  initialize();
  const auto losses = session.run(tf::get_collection<tf::Scalar<float>>(tf::GraphKeys::regularization_losses));
  REQUIRE(losses.size() == 2);
  CHECK(losses[0]() == 2);
  CHECK(losses[1]() == 6);
}

TEST_CASE_METHOD(Fresh, "there is one global step") {
  CHECK(!tf::train::get_global_step());
  const auto step = tf::train::get_or_create_global_step();
  CHECK(step.name() == "global_step:0");
  CHECK(!step.trainable());
  CHECK(step.is(tf::train::get_or_create_global_step()));
  CHECK_FAILS(AlreadyExistsError, "global step", tf::train::create_global_step());

  const Fresh other;
  const tf::Variable by_name(0, {.name = "global_step"});
  CHECK(tf::train::get_global_step().is(by_name));
}

TEST_CASE_METHOD(Fresh, "uninitialized variables are reported, and a fetched value loads back") {
  const tf::Variable w(Floats{1, 2}, {.name = "w"});
  const tf::Variable count(0, {.name = "count", .collections = {"local_variables"}});
  const auto report = tf::report_uninitialized_variables();
  CHECK(session.run(report) == std::vector<std::string>{"w", "count"});
  session.run(tf::local_variables_initializer());
  CHECK(session.run(report) == std::vector<std::string>{"w"});

  session.run(w.assign(Floats{5, 6}));
  tf::Session other;
  w.load(session.run(w), other);
  CHECK(near(other.run(w), {5, 6}));
  CHECK_FAILS(InvalidArgumentError, "shape (3)", w.load(Floats{1, 2, 3}, other));
}

}  // namespace test
