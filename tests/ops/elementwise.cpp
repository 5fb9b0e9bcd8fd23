#include "support/derivatives.hpp"

namespace test {

TEST_CASE("element-wise ops have the right derivatives up to third order") {
  using Unary = tf::Tensor<double> (*)(const Inputs&);
  const auto check_each = [](std::initializer_list<Unary> functions, const Domain& domain) {
    for (const Unary& function : functions) {
      CAPTURE(&function - functions.begin(), domain.low);
      check_derivatives(function, domain);
    }
  };
#define OF(expression) [](const Inputs& x) -> tf::Tensor<double> { return expression; }
  check_each({OF(-x[0]), OF(tf::abs(x[0])), OF(tf::square(x[0])), OF(tf::exp(x[0])), OF(tf::expm1(x[0])),
              OF(tf::sin(x[0])), OF(tf::cos(x[0])), OF(tf::erf(x[0])), OF(tf::tanh(x[0])), OF(tf::sigmoid(x[0])),
              OF(tf::softplus(x[0])), OF(tf::nn::relu(x[0])), OF(tf::nn::relu6(8 * x[0])), OF(tf::nn::elu(x[0])),
              OF(tf::nn::selu(x[0])), OF(tf::nn::silu(x[0])), OF(tf::nn::leaky_relu(x[0])), OF(tf::nn::gelu(x[0])),
              OF(tf::nn::gelu(x[0], {.approximate = true}))},
             {{{7}}});
  check_each(
      {OF(tf::sqrt(x[0])), OF(tf::rsqrt(x[0])), OF(tf::log(x[0])), OF(tf::log1p(x[0])), OF(tf::reciprocal(x[0]))},
      {{{5}}, 0.5, 2});
  check_each({OF(x[0] + x[1]), OF(x[0] - x[1]), OF(x[0] * x[1]), OF(x[0] / x[1]), OF(tf::pow(x[0], x[1])),
              OF(tf::maximum(x[0], x[1])), OF(tf::minimum(x[0], x[1])), OF(tf::squared_difference(x[0], x[1])),
              OF(tf::where(x[0] > 1, x[0], x[1]))},
             {{{2, 1}, {3}}, 0.5, 2});
#undef OF
}

TEST_CASE_METHOD(Fresh, "a NaN is never hidden, and finite answers stay finite", "[gpu]") {
  auto x = tf::constant<float>({nan, 1.0});
  for (const tf::Tensor<float>& y : std::vector<tf::Tensor<float>>{tf::nn::relu(x), tf::maximum(x, 0),
                                                                   tf::maximum(0, x), tf::minimum(2, x), tf::sign(x)}) {
    CHECK(near(session.run(y), {nan, 1}));
  }
  CHECK(
      near(session.run(tf::exp(tf::constant<float>({88.5, -200.0, inf, -inf, nan}))), {2.7230878e38, 0, inf, 0, nan}));
  CHECK(near(session.run(tf::pow(tf::constant({0.f, 1.f, 2.f}), tf::constant<float>({0.0, nan, 3.0}))), {1, 1, 8}, 0));
  auto far = tf::constant<float>({-inf, -1000.0, 1000.0, inf, nan});
  CHECK(near(session.run(tf::tanh(far)), {-1, -1, 1, 1, nan}, 0));
  CHECK(near(session.run(tf::sigmoid(far)), {0, 0, 1, 1, nan}, 0));
  CHECK(near(session.run(tf::softplus(far)), {0, 0, 1000, inf, nan}, 0));
}

TEMPLATE_TEST_CASE("every dtype has arithmetic, comparisons and selection", "[gpu]", std::uint8_t, std::int64_t) {
  Fresh fresh;
  const Doubles values = xt::arange<double>(100);
  auto x = tf::constant<TestType>(values);
  CHECK(near(fresh.session.run(tf::where(x >= 50 && x != 70, x * 2 + 1, tf::minimum(x, 9))),
             xt::where(values >= 50 && xt::not_equal(values, 70), values * 2 + 1, xt::minimum(values, 9))));
  CHECK(near(fresh.session.run(x / 8), values / 8));
  CHECK(fresh.session.run(tf::reduce_mean(x))() == 49);
}

TEST_CASE_METHOD(Fresh, "bool tensors have logic and selection") {
  auto a = tf::constant({true, true, false, false});
  auto b = tf::constant({true, false, true, false});
  CHECK(near(session.run(!a || b), {1, 0, 1, 1}));
  CHECK(near(session.run(a == b), {1, 0, 0, 1}));
  CHECK(near(session.run(tf::where(a, b, !b)), {1, 0, 0, 1}));
  CHECK(near(session.run(tf::where(a, 2.f, 3.f)), {2, 2, 3, 3}));
}

TEST_CASE_METHOD(Fresh, "casts have no undefined cases, and pass gradients between floats", "[gpu]") {
  auto x = tf::constant({-2.7, 2.7, 1e30, -inf, nan});
  CHECK(near(session.run(tf::cast<int>(x)), {-2, 2, 2147483647, -2147483648.0, 0}, 0));
  CHECK(near(session.run(tf::cast<bool>(x)), {1, 1, 1, 1, 1}));
  CHECK(near(session.run(tf::cast<std::uint8_t>(tf::constant({-1, 257}))), {255, 1}));
  CHECK(near(session.run(std::get<0>(tf::gradients(tf::cast<float>(x) * 2, x))), {2, 2, 2, 2, 2}));
}

TEMPLATE_TEST_CASE("signed integers wrap when they overflow", "", std::int32_t, std::int64_t) {
  Fresh fresh;
  using Limits = std::numeric_limits<TestType>;
  const auto x = tf::fill({1, 1}, Limits::max());
  const auto of = [&](const tf::Tensor<TestType>& y) { return fresh.session.run(y)(0, 0); };
  CHECK(of(x + 1) == Limits::min());
  CHECK(of(-(x + 1)) == Limits::min());
  CHECK(of(x * 2) == -2);
  CHECK(of(tf::square(x)) == 1);
  CHECK(of(tf::matmul(x, x)) == 1);
}

}  // namespace test
