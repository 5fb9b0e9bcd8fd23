#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "while_loop runs any number of steps, with gradients") {
  auto steps = tf::placeholder<int>(Shape{}, "steps");
  auto x = tf::constant(2.0);
  auto start = tf::constant(1.0);
  const auto power = [&](const tf::WhileOptions& options) {
    return std::get<1>(tf::while_loop([&](auto i, auto /*p*/) { return i < steps; },
                                      [&](auto i, auto p) { return std::tuple{i + 1, p * x}; }, std::tuple{0, start},
                                      options));
  };
  auto y = power({});
  auto [dx, dstart] = tf::gradients(y, x, start);
  for (const auto& [count, want] :
       {std::pair{3, Doubles{8, 12, 8}}, {0, {1, 0, 1}}, {40, {0x1p40, 40 * 0x1p39, 0x1p40}}}) {
    auto [a, b, c] = session.run(std::tuple{y, dx, dstart}, {{steps, count}});
    CHECK(near(Doubles{a(), b(), c()}, want));
  }
  CHECK(session.run(power({.maximum_iterations = 4}), {{steps, 100}})() == 16);
  CHECK(!std::get<0>(tf::gradients(power({.back_prop = false}), x)));
}

TEST_CASE("loops have the right derivatives up to third order") {
  using Wide = tf::Tensor<double>;
  for (const bool reverse : {false, true}) {
    check_derivatives(
        [=](const Inputs& v) {
          return tf::scan([&](const Wide& h, const Wide& x) { return tf::tanh(tf::matmul(h, v[2]) + x); }, v[0], v[1],
                          {.reverse = reverse});
        },
        {{{3, 1, 2}, {1, 2}, {2, 2}}});
  }
  check_derivatives(
      [](const Inputs& v) {
        const auto step = [&](auto i, const Wide& h) {
          Wide inner =
              tf::reduce_sum(tf::scan([&](const Wide& a, const Wide& x) { return tf::sin(a * x); }, v[1], h), 0);
          return std::tuple{i + 1, tf::cond(i == 1, [&] { return inner * v[0]; }, [&] { return inner; })};
        };
        return std::get<1>(tf::while_loop([](auto i, const Wide& /*h*/) { return i < 2; }, step, std::tuple{0, v[0]}));
      },
      {{{2}, {2, 2}}});
}

TEST_CASE_METHOD(Fresh, "scan takes structures and empty sequences, and checks lengths") {
  auto a = tf::placeholder<float, None, 2>("a");
  auto b = tf::placeholder<float, None>("b");
  const auto step = [](auto carried, auto element) {
    return std::tuple{std::get<0>(carried) + std::get<0>(element) * std::get<1>(element), std::get<1>(carried) + 1};
  };
  auto [sums, counts] = tf::scan(step, std::tuple{a, b}, std::tuple{tf::zeros({2}), 0});
  auto [da] = tf::gradients(sums, a);
  CHECK(sums.shape() == Shape{None, 2});
  const auto run = [&, fetches = std::tuple{sums, counts, da}](const Floats& rows, const Floats& scales) {
    return session.run(fetches, {{a, rows}, {b, scales}});
  };
  const auto full = run({{1, 2}, {3, 4}}, {1, 10});
  CHECK(near(std::get<0>(full), {{1, 2}, {31, 42}}));
  CHECK(near(std::get<1>(full), {1, 2}));
  CHECK(near(std::get<2>(full), {{2, 2}, {10, 10}}));
  const auto empty = run(xt::zeros<float>({0, 2}), xt::zeros<float>({0}));
  CHECK(Shape(std::get<0>(empty).shape()) == Shape{0, 2});
  CHECK(Shape(std::get<2>(empty).shape()) == Shape{0, 2});
  CHECK_FAILS(InvalidArgumentError, "2 and 3 steps", run({{1, 2}, {3, 4}}, {1, 2, 3}));
}

TEST_CASE_METHOD(Fresh, "without an initializer, scan starts from an element") {
  auto x = tf::constant({2.0, 3.0, 4.0});
  const auto product = [](auto a, auto b) { return a * b; };
  auto running = tf::scan(product, x);
  CHECK(near(session.run(running), {2, 6, 24}));
  CHECK(near(session.run(std::get<0>(tf::gradients(running, x))), {16, 10, 6}));
  CHECK(near(session.run(tf::scan(product, x, {.reverse = true})), {24, 12, 4}));
}

TEST_CASE_METHOD(Fresh, "a loop variable keeps its shape") {
  const auto grow = [](const tf::Tensor<float>& start) {
    return tf::while_loop([](auto v) { return tf::reduce_sum(v) < 9; }, [](auto v) { return v + Floats{1, 2}; }, start);
  };
  CHECK_FAILS(InvalidArgumentError, "changes its shape from () to (2)", grow(tf::constant(1.f)));
  auto x = tf::placeholder<float>("x");
  CHECK_FAILS(InvalidArgumentError, "changes its shape from () to (2)", session.run(grow(x), {{x, 1}}));
}

TEST_CASE_METHOD(Fresh, "a loop's gradient sees the random values and custom rules of its forward pass") {
  auto x = tf::constant(1.0);
  auto noisy = tf::scan([](auto p, auto /*unused*/) { return p * tf::reduce_sum(tf::random_uniform<double>({1})); },
                        tf::zeros({5}), x);
  auto [total, slope] = session.run(std::tuple{tf::reduce_sum(noisy), std::get<0>(tf::gradients(noisy, x))});
  CHECK(near(total, slope, 1e-12));

  const auto odd_square =
      tf::custom_gradient([](auto v) { return std::pair{v * v, [v](auto g) { return g * 10 * v; }}; });
  auto squares = tf::scan([&](auto p, auto /*unused*/) { return odd_square(p + 1); }, tf::zeros({2}), x);
  CHECK(session.run(std::get<0>(tf::gradients(squares, x)))() == 20 + 20 * 50);
}

TEST_CASE_METHOD(Fresh, "a loop writes variables in order, and takes the writes back if it throws") {
  const tf::Variable total(0);
  auto limit = tf::placeholder<int>(Shape{}, "limit");
  const auto step = [&](auto i) {
    const tf::ControlDependencies after(
        {total.assign_add(i), tf::nn::sparse_softmax_cross_entropy_with_logits(i, tf::zeros({5}))});
    return i + 1;
  };
  auto last = tf::while_loop([&](auto i) { return i < limit; }, step, 0);
  initialize();
  CHECK(session.run(last, {{limit, 5}})() == 5);
  CHECK(session.run(total)() == 10);
  CHECK_FAILS(InvalidArgumentError, "label 5", session.run(last, {{limit, 6}}));
  CHECK(session.run(total)() == 10);
}

TEST_CASE_METHOD(Fresh, "a variable made in a loop trains, and a warmed-up step allocates nothing") {
  auto x = tf::placeholder<float, None>("x");
  auto states = tf::scan(
      [](auto h, auto v) { return tf::tanh(h * tf::get_variable<float>("w", Shape{}, tf::zeros_initializer()) + v); },
      x, 0.f);
  auto loss = tf::reduce_mean(tf::square(states - 0.5));
  const auto step = session.make_callable(std::tuple{loss, tf::train::AdamOptimizer(0.05).minimize(loss)}, x);
  initialize();
  const std::vector<float> inputs(50, 0.1f);
  float first = 0, last = 0;
  step.run_into(first, inputs);
  const auto train = [&] {
    for (int i = 0; i < 60; ++i) step.run_into(last, inputs);
  };
  CHECK(allocations_in(train) == 0);
  CHECK(last < first / 10);
}

TEST_CASE_METHOD(Fresh, "jacobian, hessian and their product take any shape") {
  auto x = tf::placeholder<double>("x");
  const Doubles matrix{{1, 2, 3}, {4, 5, 6}};
  const tf::Feeds feeds{{x, {1, 2, 3}}};
  CHECK(near(session.run(tf::jacobian(tf::reduce_sum(matrix * x * x, 1), x), feeds), {{2, 8, 18}, {8, 20, 36}}));
  const tf::Tensor<double> y = tf::reduce_sum(x * x * x) + tf::square(tf::reduce_sum(x));
  CHECK(near(session.run(tf::hessian(y, x), feeds), {{8, 2, 2}, {2, 14, 2}, {2, 2, 20}}));
  CHECK(near(session.run(tf::hessian_vector_product(y, x, Doubles{1, 0, -1}), feeds), {6, 0, -18}));
  CHECK(near(session.run(tf::jacobian(tf::constant({1.0, 2.0}), x), feeds), xt::zeros<double>({2, 3})));
  check_derivatives([](const Inputs& v) { return tf::jacobian(tf::nn::softmax(v[0]), v[0]); }, {{{3}}});
}

}  // namespace test
