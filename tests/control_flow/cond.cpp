#include "support/derivatives.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "cond gives the chosen branch and its gradient") {
  auto flag = tf::placeholder<bool>("flag");
  auto x = tf::constant(3.0);
  auto y = tf::constant(1.0);
  auto z = tf::cond(flag, [&] { return x * x; }, [&] { return 5 * x + y; });
  auto [dx, dy] = tf::gradients(z, x, y);
  const std::vector<tf::Tensor<double>> all{z, dx, dy};
  for (const auto& [choice, want] : {std::pair{true, Doubles{9, 6, 0}}, std::pair{false, Doubles{16, 5, 1}}}) {
    const auto got = session.run(all, {{flag, choice}});
    CHECK(near(Doubles{got[0](), got[1](), got[2]()}, want));
  }
}

TEST_CASE("cond has the right derivatives up to third order, also with captures that depend on each other") {
  for (const bool choice : {true, false}) {
    check_derivatives(
        [=](const Inputs& v) {
          const tf::Tensor<double> derived = tf::sin(v[0]);
          auto [a, b] = tf::cond(
              tf::constant(choice), [&] { return std::tuple{tf::tanh(derived * v[0]) * v[1], derived}; },
              [&] { return std::tuple{tf::exp(v[1]) + v[0], v[1]}; });
          return tf::Tensor<double>(a * b);
        },
        {{{2, 3}, {3}}});
  }
}

TEST_CASE_METHOD(Fresh, "only what is built inside the untaken branch is skipped") {
  const tf::Variable inside(0), outside(0);
  auto flag = tf::placeholder<bool>("flag");
  auto earlier = outside.assign_add(1);
  auto chosen = tf::cond(flag, [&] { return inside.assign_add(1) + earlier; }, [] { return tf::constant(-1); });
  const tf::Operation effect =
      tf::cond(flag, [&] { return tf::group(inside.assign_add(10)); }, [] { return tf::no_op(); });
  initialize();
  CHECK(session.run(chosen, {{flag, false}})() == -1);
  CHECK(session.run(inside)() == 0);
  CHECK(session.run(outside)() == 1);
  auto [value, old_value] = session.run(std::tuple{chosen, inside}, {{flag, true}});
  CHECK(value() == 3);
  CHECK(old_value() == 0);
  session.run(effect, {{flag, true}});
  CHECK(session.run(inside)() == 11);
}

TEST_CASE_METHOD(Fresh, "branches may differ in shape, make variables, and draw random values") {
  auto flag = tf::placeholder<bool>("flag");
  auto x = tf::constant({1.f, 2.f, 3.f});
  tf::Tensor<float> hidden;
  const auto noisy = [&] {
    hidden = tf::random_uniform({3}) + tf::Variable(tf::ones({3}));
    return x * hidden;
  };
  auto y = tf::cond(flag, noisy, [&] { return tf::reduce_sum(x); });
  auto [dx] = tf::gradients(y, x);
  initialize();
  CHECK(session.run(y, {{flag, false}})() == 6);
  auto [value, slope] = session.run(std::tuple{y, dx}, {{flag, true}});
  CHECK(near(value, slope * Floats{1, 2, 3}));
  CHECK_FAILS(InvalidArgumentError, "inside a branch", session.run(hidden));
  CHECK_FAILS(InvalidArgumentError, "inside a branch", hidden + x);
}

}  // namespace test
