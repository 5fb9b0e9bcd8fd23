#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "ops get TensorFlow's unique names") {
  const auto name = [](const char* asked) { return tf::constant(1.f, asked).name(); };
  auto a = tf::constant(1.f);
  CHECK(a.name() == "Const:0");
  CHECK(name("") == "Const_1:0");
  for (const char* want : {"add:0", "add_1:0", "add_2:0"}) CHECK(tf::add(a, a, "add").name() == want);
  CHECK(tf::add(a, a).name() == "Add_3:0");
  CHECK(std::vector{name("x"), name("X")} == std::vector<std::string>{"x:0", "X_1:0"});
  CHECK(std::vector{name("n_1"), name("n"), name("n"), name("n_1")} ==
        std::vector<std::string>{"n_1:0", "n:0", "n_2:0", "n_1_1:0"});
  CHECK(std::vector{(a - a).name(), (a * a).name(), (a / a).name(), (-a).name()} ==
        std::vector<std::string>{"sub:0", "mul:0", "truediv:0", "Neg:0"});
  CHECK(tf::multiply(a, 2.0, "m").op().inputs()[1].name() == "m/y:0");
  CHECK((a + a).op().type() == "AddV2");
  CHECK(name("a.b-c/d") == "a.b-c/d:0");
  for (const char* bad : {"a b", "_a", "a:0"}) CHECK_FAILS(InvalidArgumentError, "not a valid name", name(bad));
}

TEST_CASE_METHOD(Fresh, "name scopes nest, repeat and reopen") {
  const auto inside = [](auto scope_name) {
    const tf::NameScope scope(scope_name);
    return tf::constant(1, "c").name();
  };
  CHECK(std::vector{inside("s"), inside("s"), inside("s/")} == std::vector<std::string>{"s/c:0", "s_1/c:0", "s/c_1:0"});
  CHECK(tf::constant(1, "s").name() == "s_2:0");
  const tf::NameScope outer("outer");
  CHECK(inside("inner") == "outer/inner/c:0");
  CHECK(inside(std::nullopt) == "c:0");
}

TEST_CASE_METHOD(Fresh, "ops and tensors are found, fetched and fed by name") {
  auto sum = tf::add(tf::constant(2), 5, "add");
  auto b = sum * 3;
  CHECK(graph.get_operation_by_name("add").outputs()[0].is(graph.get_tensor_by_name("add:0")));
  CHECK_FAILS(InvalidArgumentError, "names a tensor", graph.get_operation_by_name("add:0"));
  CHECK_FAILS(NotFoundError, "missing", graph.get_operation_by_name("missing"));
  for (const char* bad : {"add", "add:x", "add:", "0"})
    CHECK_FAILS(InvalidArgumentError, "not the name of a tensor", graph.get_tensor_by_name(bad));
  for (const char* absent : {"add:1", "missing:0"}) CHECK_FAILS(NotFoundError, "no ", graph.get_tensor_by_name(absent));
  CHECK_FAILS(InvalidArgumentError, "int32, not float32", session.run<float>("add:0"));
  CHECK(session.run<int>("add:0")() == 7);
  CHECK_NOTHROW(session.run("add"));
  CHECK(session.run(b, {{"add:0", 15.0}})() == 45);

  CHECK(graph.is_feedable(sum));
  graph.prevent_feeding(sum);
  CHECK(!graph.is_feedable(sum));
  CHECK_FAILS(InvalidArgumentError, "may not be fed", session.run(b, {{"add:0", 15}}));
}

TEST_CASE_METHOD(Fresh, "a placeholder with a default needs no feed") {
  auto training = tf::placeholder_with_default(false, "training");
  auto rows = tf::placeholder_with_default(Floats{4}, {None});
  CHECK(!session.run(training)());
  CHECK(session.run(training, {{training, true}})());
  CHECK(near(session.run(rows + 1), Doubles{5.0}));
  CHECK(near(session.run(rows + 1, {{rows, {1, 2}}}), {2, 3}));
}

TEST_CASE_METHOD(Fresh, "collections hold anything, and filter by scope") {
  for (const char* name : {"foo/w", "foobar/w", "bar/foo/w"}) tf::get_variable<float, 1>(name);
  const tf::Variable frozen(1, {.name = "frozen", .trainable = false});
  const tf::Variable local(1.f, {.name = "local", .collections = {std::string(tf::GraphKeys::local_variables)}});
  const auto names = [](const auto& items) {
    std::string text;
    for (const auto& item : items) text += item.name() + " ";
    return text;
  };
  CHECK(names(tf::global_variables()) == "foo/w:0 foobar/w:0 bar/foo/w:0 frozen:0 ");
  CHECK(names(tf::trainable_variables()) == "foo/w:0 foobar/w:0 bar/foo/w:0 local:0 ");
  CHECK(names(tf::global_variables<int>()) == "frozen:0 ");
  CHECK(names(tf::global_variables("foo")) == "foo/w:0 foobar/w:0 ");
  CHECK(names(tf::get_collection(tf::GraphKeys::global_variables, ".*foo/")) == "foo/w:0 bar/foo/w:0 ");
  CHECK(tf::global_variables("w").empty());
  CHECK(tf::get_collection("unknown").empty());

  tf::add_to_collection("numbers", 7);
  tf::add_to_collection("numbers", 7);
  tf::add_to_collection(tf::GraphKeys::losses, local * 2);
  tf::add_to_collection(tf::GraphKeys::update_ops, local.initializer());
  CHECK(tf::get_collection<int>("numbers") == std::vector{7, 7});
  CHECK_FAILS(InvalidArgumentError, "other than", tf::get_collection<float>("numbers"));
  CHECK_FAILS(InvalidArgumentError, "not a variable", tf::get_collection<tf::Variable<float>>(tf::GraphKeys::losses));
  session.run(tf::get_collection<tf::Operation>(tf::GraphKeys::update_ops));
  CHECK(session.run(tf::get_collection<tf::Tensor<float>>(tf::GraphKeys::losses))[0]() == 2);
}

TEST_CASE_METHOD(Fresh, "a finalized graph still runs, fuses and loads variables") {
  const tf::Variable w(1.f);
  auto y = w * w + 1;
  graph.finalize();
  CHECK_FAILS(FailedPreconditionError, "finalized", w * 2);
  CHECK_FAILS(FailedPreconditionError, "finalized", tf::add_to_collection("numbers", 7));
  CHECK_FAILS(FailedPreconditionError, "finalized", tf::global_variables_initializer());
  w.load(5, session);
  CHECK(session.run(y)() == 26);
}

TEST_CASE_METHOD(Fresh, "the graph prints as Graphviz text") {
  auto x = tf::placeholder<float, None, 2>("x");
  tf::group(tf::exp(x));
  CHECK(tf::to_graphviz() == R"dot(digraph weft {
  node [shape=box];
  n0 [label="x\nPlaceholder"];
  n1 [label="Exp\nExp"];
  n0 -> n1 [label="float32 (None, 2)"];
  n2 [label="group_deps\nNoOp"];
  n1 -> n2 [style=dashed];
}
)dot");
  CHECK(tf::detail::escaped_label(R"(a"];\N&)") == R"(a\"];\\N&amp;)");
}

}  // namespace test
