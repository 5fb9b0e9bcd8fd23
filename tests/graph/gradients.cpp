#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "gradients come in any order") {
  auto x = tf::placeholder<double, None>("x");
  auto [dy] = tf::gradients(x * x * x + 2.0 * x, x);
  auto [d2y] = tf::gradients(dy, x);
  auto [d3y] = tf::gradients(d2y, x);
  auto [first, second, third] = session.run(std::tuple{dy, d2y, d3y}, {{x, {0, 2}}});
  CHECK(near(first, {2, 14}));
  CHECK(near(second, {0, 12}));
  CHECK(near(third, {6, 6}));
}

TEST_CASE_METHOD(Fresh, "targets add up, upstream gradients scale them, and stops cut them") {
  auto x = tf::constant(3.0);
  const tf::Tensor<double> square = x * x;
  const tf::Tensor<double> pair = x * Doubles{1, 2};
  CHECK(session.run(std::get<0>(tf::gradients(std::vector{square, pair}, x)))() == 9);
  CHECK(session.run(std::get<0>(tf::gradients(pair, x, {.grad_ys = {tf::constant({10.0, 1.0})}})))() == 12);
  CHECK(session.run(std::get<0>(tf::gradients(x * tf::stop_gradient(x), x)))() == 3);
  CHECK(session.run(std::get<0>(tf::gradients(x * square, x, {.stop_gradients = {square}})))() == 9);
  CHECK_FAILS(InvalidArgumentError, "float32, not float64", tf::gradients(pair, x, {.grad_ys = {tf::constant(1.f)}}));
}

TEST_CASE_METHOD(Fresh, "an unconnected gradient is empty, and using it names the variable") {
  auto x = tf::constant(3.0);
  const tf::Variable unused(Doubles{1, 2}, {.name = "unused"});
  const auto slopes = tf::gradients(x * x, x, unused);
  CHECK(bool(std::get<0>(slopes)));
  CHECK(!std::get<1>(slopes));
  CHECK_FAILS(InvalidArgumentError, "no gradient for 'unused'", std::get<1>(slopes) + 1);
  CHECK_FAILS(InvalidArgumentError, "no gradient for 'unused'", session.run(std::get<1>(slopes)));
  auto [zeros] = tf::gradients(x * x, unused, {.unconnected_gradients = tf::UnconnectedGradients::zero});
  CHECK(near(session.run(zeros), {0, 0}));
  CHECK(!std::get<0>(tf::gradients(tf::floor(x), x)));
  CHECK(!std::get<0>(tf::gradients(tf::cast<double>(tf::cast<int>(x)), x)));
  CHECK(!std::get<0>(tf::gradients(unused.assign(x * Doubles{1, 1}), x)));
}

TEST_CASE_METHOD(Fresh, "a zero gradient stays zero through singular and undefined points") {
  using Tensor = tf::Tensor<double>;
  auto x = tf::constant({-4.0, -1.0, 0.0});
  const auto check = [&](const Tensor& y) {
    auto [first] = tf::gradients(y, x);
    auto [second] = tf::gradients(first * x, x);
    CHECK(near(session.run(first), {1, 1, 1}));
    CHECK(near(session.run(second), {1, 1, 1}));
  };
  check(tf::where(x > 0, tf::sqrt(x), x));
  check(tf::where(x > 0, x * tf::log(x), x));
  for (const Tensor& singular :
       std::vector<Tensor>{tf::rsqrt(x), 1 / x, tf::reciprocal(x), tf::pow(x, 0.5), tf::log1p(x), tf::exp(-1000 * x),
                           tf::tanh(tf::sqrt(x)), tf::nn::softmax(tf::log(x))}) {
    check(tf::where(x > 0, singular, x));
  }
}

TEST_CASE_METHOD(Fresh, "curvature is exact where the gradient happens to be zero") {
  auto x = tf::constant(0.0);
  auto [slope] = tf::gradients(tf::square(tf::exp(x) - 1), x);
  auto [curvature] = tf::gradients(slope, x);
  CHECK(session.run(curvature)() == 2);
}

TEST_CASE_METHOD(Fresh, "a chain of 100,000 nodes is built, differentiated, run and destroyed") {
  auto x = tf::placeholder<double>("x");
  tf::Tensor<double> h = x;
  constexpr int layers = 33'334;
  for (int layer = 0; layer < layers; ++layer) h = h + 1e-5 * h;
  auto [dh] = tf::gradients(h, x);
  CHECK(near(session.run(dh, {{x, 1.0}}), std::pow(1.00001, layers), 1e-9));
}

}  // namespace test
