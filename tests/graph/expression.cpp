#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "shapes are types") {
  auto x = tf::placeholder<float, None, 3>("x");
  auto w = tf::get_variable<float, 3, 2>("w", tf::ones_initializer());
  tf::Tensor y = tf::nn::relu(tf::matmul(x, w) + 1.f);
  tf::Tensor centred = y - tf::reduce_mean(y);
  STATIC_CHECK(std::is_same_v<decltype(centred), tf::Tensor<float, None, 2>>);
  STATIC_CHECK(std::is_same_v<decltype(tf::reduce_sum(y)), tf::Scalar<float>>);
  STATIC_CHECK(std::is_same_v<decltype(tf::reshape<None>(w)), tf::Tensor<float, 6>>);
  STATIC_CHECK(!std::is_convertible_v<decltype(y), tf::Tensor<float, None, 3>>);
  STATIC_CHECK(!std::is_convertible_v<decltype(y), tf::Tensor<double>>);
  initialize();
  CHECK(near(session.run(centred, {{x, Floats{{1, 2, 3}, {-1, -2, -3}}}}), {{3.5, 3.5}, {-3.5, -3.5}}));
}

TEST_CASE_METHOD(Fresh, "narrowing is checked when built, or else before the run") {
  const tf::Tensor<float> known = tf::placeholder<float>({None, 5}, "known");
  CHECK_FAILS(InvalidArgumentError, "(None, 5), not (None, 3)", tf::Tensor<float, None, 3>{known});
  CHECK_FAILS(InvalidArgumentError, "float32, not int32", tf::AnyTensor(known).as<int>());

  auto x = tf::placeholder<float>("x");
  const tf::Tensor<float, 2> pair = x + 1;
  CHECK(near(session.run(pair, {{x, {1, 2}}}), {2, 3}));
  CHECK_FAILS(InvalidArgumentError, "(3), not (2)", session.run(pair, {{x, {1, 2, 3}}}));
}

TEST_CASE_METHOD(Fresh, "an error names the op, the shapes and the user's line") {
  auto a = tf::placeholder<float>({2, 3});
  auto b = tf::placeholder<float>({4});
  const auto on_line = [](int line) { return "expression.cpp:" + std::to_string(line) + ")"; };
  CHECK_FAILS(InvalidArgumentError, "AddV2 'add': shapes (2, 3) and (4) do not broadcast", a + b);
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), a + b);
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), 2 * a - b);
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), a * tf::exp(b));
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), tf::maximum(a, b));
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), tf::matmul(a, a));
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), tf::reduce_sum(a, 2));
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), tf::fuse([](auto p, auto q) { return p * q; }, a, b));
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), (void)(a == b));
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), a * Floats{1, 2});
  CHECK_FAILS(InvalidArgumentError, on_line(__LINE__), (void)(Floats{1, 2} < a));
  CHECK((-a).op().location().line() == __LINE__);
  CHECK((a / 2).op().location().line() == __LINE__);

  auto c = tf::placeholder<float>();
  auto [sum, line] = std::pair{a + c, __LINE__};
  const Floats ones = xt::ones<float>({2, 3});
  const tf::Tensor<float> late = sum;
  CHECK_FAILS(InvalidArgumentError, on_line(line), session.run(late, {{a, ones}, {c, {1, 2}}}));
  CHECK(session.run(late, {{a, ones}, {c, 2}})(1, 2) == 3);
}

TEST_CASE_METHOD(Fresh, "tensors of two graphs do not mix, and outlive their Graph") {
  tf::Tensor<float> foreign;
  {
    const Fresh other;
    foreign = tf::constant(2.f, "foreign");
  }
  CHECK_FAILS(InvalidArgumentError, "'foreign' belongs to another graph", tf::constant(1.f) + foreign);
  CHECK_FAILS(InvalidArgumentError, "another graph", session.run(foreign));
  CHECK_FAILS(InvalidArgumentError, "empty tensor", tf::Tensor<float>() + 1);
  CHECK(tf::Session(foreign.graph()).run(foreign * 4)() == 8);
}

TEST_CASE_METHOD(Fresh, "numbers and arrays mix with tensors on either side") {
  auto x = tf::constant({1.f, 2.f});
  const Floats row{10, 20};
  CHECK(near(session.run(x * row + 1), {11, 41}));
  CHECK(near(session.run(0.5 + row / x), {10.5, 10.5}));
  CHECK(near(session.run((row + 1) - x), {10, 19}));
  CHECK(near(session.run(x == 2), {0, 1}));
  CHECK(near(session.run(1 != x), {0, 1}));
  const tf::Variable w(row);
  initialize();
  CHECK(near(session.run(row * w - w * row + (x + 0) * row), {10, 40}));
  CHECK(near(session.run(w == x * 10 && -w != x && w != row + 1), {1, 1}));
  x += 1;
  CHECK(near(session.run(x), {2, 3}));
}

inline auto made_from_locals(tf::Tensor<double> x) {
  const double gain = 3;
  auto scaled = x * gain;
  return scaled + scaled;
}

TEST_CASE_METHOD(Fresh, "an expression outlives its makers, and its formula is only a hint") {
  auto x = tf::placeholder<double>("x");
  CHECK(session.run(made_from_locals(x), {{x, 1.0}})() == 6);
  auto h = x * x + x;
  for (int i = 0; i < 3; ++i) h = tf::tanh(h);
  CHECK(near(session.run(h, {{x, 1.0}}), std::tanh(std::tanh(std::tanh(2.0)))));
  h = x * x - x;
  CHECK(session.run(h, {{x, 3.0}})() == 6);
}

TEST_CASE_METHOD(Fresh, "temporaries fuse into one region, and a long chain is sealed on the way") {
  const auto ops_in_region = [](tf::AnyTensor tensor) {
    const auto steps = tf::detail::edge_of(tensor)->node->region.load()->table->steps;
    return std::ranges::count_if(steps, [](const auto& step) { return step.op != nullptr; });
  };
  auto x = tf::placeholder<double>("x");
  tf::Tensor<double> assigned;
  assigned = x * x * x + 2.0 * x;
  CHECK(ops_in_region(assigned) == 4);
  auto named = x * x;
  CHECK(ops_in_region(named + x) == 1);
  const tf::Tensor<double> sum = x + x + x + x + x + x + x + x + x + x + x + x + x + x + x + x;
  CHECK(ops_in_region(sum) == 3);
  CHECK(session.run(sum, {{x, 1.0}})() == 16);
}

}  // namespace test
