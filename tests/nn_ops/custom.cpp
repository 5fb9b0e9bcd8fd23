#include <catch2/generators/catch_generators.hpp>
#include <weft/ops/nn_ops.hpp>
#include <weft/plugin.hpp>
#include <weft/plugin/export.hpp>

#include <cstdint>
#include <stdexcept>

#include "plugin_folder.hpp"
#include "plugins/sample_ops.hpp"
#include "support/derivatives.hpp"

namespace test {
namespace {

std::string plugin_path(const std::string& name) {
  return WEFT_TEST_PLUGIN_FOLDER "/" + name + WEFT_TEST_PLUGIN_SUFFIX;
}

/// The sample ops, in turn as the program's own and from each build of their library.
tf::OpLibrary each_sample_library() {
  const std::string name = GENERATE("", "sample_ops", "sample_ops_old_abi");
  if (!name.empty()) return tf::load_op_library(plugin_path(name));
  return tf::OpLibrary({sample::power_op(), sample::power_gradient_op(), sample::positives_op(), sample::echo_op(),
                        sample::misbehave_op()});
}

double checked_root(double x) {
  if (x < 0) throw std::domain_error("negative");
  return std::sqrt(x);
}

}  // namespace

TEST_CASE_METHOD(Fresh, "map_elements broadcasts and takes its dtype from the function") {
  const auto x = tf::reshape<2, 1>(tf::constant({1.5, 2.5}));
  const auto n = tf::reshape<3>(tf::constant({1, 2, 3}));
  const auto y = tf::map_elements([offset = 10](double a, int b) { return static_cast<int>(a * b) + offset; }, x, n);
  static_assert(std::is_same_v<decltype(y), const tf::Tensor<int, 2, 3>>);
  CHECK(near(session.run(y), {{11, 13, 14}, {12, 15, 17}}));
  CHECK(near(session.run(tf::map_elements([](int a, int b, int c) { return a + b < c; }, n, n, n * n)), {0, 0, 1}));
}

TEST_CASE_METHOD(Fresh, "map_elements takes strings, a function that cannot be copied, and any number of elements") {
  const auto words = tf::placeholder<std::string>({3});
  auto add = [one = std::make_unique<int>(1)](const std::string& word, int n) {
    return static_cast<int>(word.size()) * 1000 + n * *one;
  };
  const auto sums = tf::map_elements(std::move(add), tf::expand_dims(words, 1), tf::range(0, 300));
  const Ints got = session.run(sums, {{words, std::vector<std::string>{"a", "", std::string(40, 'x')}}});
  Ints sizes{1000, 0, 40'000};
  CHECK(got == Ints(sizes.reshape({3, 1}) + xt::arange(300)));
}

TEST_CASE_METHOD(Fresh, "what map_elements throws reaches the caller and changes no variable") {
  const auto x = tf::placeholder<double>();
  const auto root = tf::map_elements(checked_root, x, "root");
  const auto w = tf::get_variable<double, 1>("w", tf::ones_initializer());
  const auto step = tf::train::GradientDescentOptimizer(1).minimize(w * w);
  initialize();
  CHECK(near(session.run(root, {{x, 4}}), 2));
  CHECK_THROWS_AS(session.run(std::tuple{step, root}, {{x, -1}}), std::domain_error);
  CHECK(session.run(w)(0) == 1);
  CHECK_FAILS(UnimplementedError, "'root': a plain function has no gradient", tf::gradients(root, x));
}

TEST_CASE_METHOD(Fresh, "a custom op has shapes, dtypes and a gradient, and outlives its library") {
  const auto x = tf::placeholder<double, None>();
  const auto y = each_sample_library().op("Power")({{"x", x + 1}}, {{"exponent", 3}}, "cube").get<double>("y");
  const auto [dx] = tf::gradients(y, x);
  const Doubles values{0, 1};
  CHECK((y.name() == "cube:0" && y.op().type() == "Power" && y.shape() == Shape{None}));
  CHECK(near(session.run(y, {{x, values}}), {1, 8}));
  CHECK(near(session.run(dx, {{x, values}}), {3, 12}));
  CHECK_FAILS(UnimplementedError, "defines no gradient", tf::gradients(dx, x));

  auto call = session.make_callable(y, x);
  Doubles out;
  call.run_into(out, values);
  CHECK(allocations_in([&] { call.run_into(out, values); }) == 0);
}

TEST_CASE("the host can give a custom op a gradient rule") {
  const tf::CustomOp power = each_sample_library().op("Power").with_gradient([](const tf::CustomGradientContext& c) {
    return tf::Gradients{c.get<double>("grad_y") * c.attribute<double>("exponent") * c.get<double>("y") /
                         c.get<double>("x")};
  });
  check_derivatives([&](const Inputs& x) { return power({{"x", x[0]}}, {{"exponent", 2.5}}).get<double>("y"); },
                    {{{3}}, 0.5, 1.5});
}

TEST_CASE_METHOD(Fresh, "the gradients of a rule are checked") {
  const tf::OpLibrary library({sample::power_op(), sample::power_gradient_op()});
  const auto x = tf::ones({2});
  const auto gradient_with = [&](const tf::Gradients& results) {
    const auto op = library.op("Power").with_gradient([&](const auto& /*context*/) { return results; });
    return std::get<0>(tf::gradients(op({{"x", x}}, {{"exponent", 2}}).get<float>("y"), x));
  };
  CHECK(!gradient_with({std::nullopt}));
  CHECK_FAILS(InvalidArgumentError, "0 gradients for 1 inputs", gradient_with({}));
  CHECK_FAILS(InvalidArgumentError, "is float64", gradient_with({tf::ones<double>({2})}));
  CHECK_FAILS(InvalidArgumentError, "must be equal", gradient_with({tf::ones({3})}));
}

TEST_CASE_METHOD(Fresh, "the shapes of a custom op may depend on data") {
  const tf::CustomOp positives = each_sample_library().op("Positives");
  const auto x = tf::placeholder<float, 3>();
  const tf::NamedTensors outputs = positives({{"x", x}});
  CHECK(outputs["values"].shape() == Shape{None});
  CHECK(near(session.run(outputs.get<float>("values") * 2, {{x, Floats{1, -2, 3}}}), {2, 6}));
  CHECK(session.run(outputs.get<std::int64_t>("count"), {{x, Floats{0, 0, 0}}})() == 0);
  CHECK_FAILS(InvalidArgumentError, "must be equal", positives({{"x", tf::zeros({2, 2})}}));
}

TEST_CASE_METHOD(Fresh, "attributes of every type reach a custom op") {
  const tf::CustomOp echo = each_sample_library().op("Echo");
  CHECK(near(session.run(echo({}).get<double>("all")), {1, 2, 0.5, 'A', 3, 4, 0.25}));
  const auto set = echo({}, {{"flag", false},
                             {"whole", -7},
                             {"real", 1},
                             {"text", "BC"},
                             {"sizes", std::vector<int>{}},
                             {"weights", std::vector{8, 9}}});
  CHECK(near(session.run(set.get<double>("all")), {0, -7, 1, 'B', 'C', 8, 9}));
  CHECK_FAILS(InvalidArgumentError, "out of range", session.run(echo({}, {{"whole", 1LL << 40}}).get<double>("all")));
}

TEST_CASE_METHOD(Fresh, "a wrong call of a custom op is refused") {
  const tf::OpLibrary library = each_sample_library();
  const tf::CustomOp power = library.op("Power");
  const auto x = tf::ones({2});
  CHECK_FAILS(NotFoundError, "no op 'Root'; the ops are: Power, PowerGrad", library.op("Root"));
  CHECK_FAILS(NotFoundError, "Power: there is no input 'z'; the inputs are: x", power({{"z", x}}));
  CHECK_FAILS(NotFoundError, "no attribute 'base'", power({{"x", x}}, {{"base", 2}}));
  CHECK_FAILS(NotFoundError, "no tensor 'z'", power({{"x", x}}, {{"exponent", 2}})["z"]);
  CHECK_FAILS(AlreadyExistsError, "used twice", power({{"x", x}, {"x", x}}));
  CHECK_FAILS(InvalidArgumentError, "'exponent' needs a value", power({{"x", x}}));
  CHECK_FAILS(InvalidArgumentError, "type real, not string", power({{"x", x}}, {{"exponent", "two"}}));
  CHECK_FAILS(InvalidArgumentError, "'x' is missing", power({}, {{"exponent", 2}}));
  CHECK_FAILS(InvalidArgumentError, "must be float32", library.op("Positives")({{"x", tf::ones<int>({1})}}));
}

TEST_CASE_METHOD(Fresh, "a compute function that fails or errs gives a typed error") {
  const tf::CustomOp op = each_sample_library().op("Misbehave");
  const auto run = [&](const char* how) { session.run(op({}, {{"how", how}}).get<float>("y")); };
  CHECK_FAILS(UnimplementedError, "'Misbehave': not today", run("refuse"));
  CHECK_THAT(message_of<std::exception>([&] { run("throw"); }), ContainsSubstring("a foreign error"));
  CHECK_FAILS(NotFoundError, "no input 'z'", run("ask"));
  CHECK_FAILS(InvalidArgumentError, "is float32, not int32", run("mistype"));
  CHECK_FAILS(InvalidArgumentError, "the shape function said (2)", run("misshape"));
  CHECK_FAILS(FailedPreconditionError, "twice", run("repeat"));
  CHECK_FAILS(FailedPreconditionError, "did not allocate output 'y'", run("forget"));
}

TEST_CASE_METHOD(Fresh, "every class of error crosses the C interface") {
  const auto crosses = [&]<class Kind>(const Kind& /*example*/) {
    const tf::detail::ExportedLibrary library(
        {{.name = "Fail", .outputs = {{"y", tf::DType::float32}}, .compute = [](const tf::ComputeContext&) {
            throw Kind("on purpose");
          }}});
    const tf::CustomOp op(tf::detail::imported_op(library.get()->ops[0], nullptr));
    CHECK_THAT(message_of<Kind>([&] { session.run(op({}).get<float>("y")); }), ContainsSubstring("on purpose"));
  };
  std::apply([&](const auto&... errors) { (crosses(errors), ...); },
             std::tuple{tf::InvalidArgumentError(""), tf::NotFoundError(""), tf::AlreadyExistsError(""),
                        tf::FailedPreconditionError(""), tf::ResourceExhaustedError(""), tf::UnimplementedError(""),
                        tf::OutOfRangeError(""), tf::DataLossError(""), tf::PermissionDeniedError(""),
                        tf::CancelledError("")});
}

TEST_CASE_METHOD(Fresh, "a wrong definition is refused") {
  CHECK_FAILS(InvalidArgumentError, "no compute function", tf::CustomOp({.name = "Empty"}));
  CHECK_FAILS(NotFoundError, "no op 'PowerGrad'", tf::CustomOp{sample::power_op()});
  CHECK_FAILS(AlreadyExistsError, "'Echo' is used twice", tf::OpLibrary({sample::echo_op(), sample::echo_op()}));
  tf::OpDefinition definition = sample::positives_op();
  definition.has_data_dependent_shapes = false;
  CHECK_FAILS(InvalidArgumentError, "set has_data_dependent_shapes", tf::CustomOp{definition}({{"x", tf::ones({2})}}));
  definition.outputs[0].dtype.reset();
  CHECK_FAILS(InvalidArgumentError, "needs a dtype", tf::CustomOp{definition});
}

TEST_CASE("a wrong op library is refused") {
  CHECK_FAILS(NotFoundError, plugin_path("missing"), tf::load_op_library(plugin_path("missing")));
  CHECK_FAILS(InvalidArgumentError, "no shared library", tf::load_op_library(WEFT_TEST_PLUGIN_FOLDER));
  CHECK_FAILS(InvalidArgumentError, "no weft op library", tf::load_op_library(plugin_path("no_ops")));
  CHECK_FAILS(FailedPreconditionError, "built for version 2", tf::load_op_library(plugin_path("future_version")));
}

}  // namespace test
