#include <catch2/catch_template_test_macros.hpp>
#include "support/test.hpp"

namespace test {

TEMPLATE_TEST_CASE("a value fits a dtype if it comes back as it was", "", bool, std::uint8_t, int, std::int64_t) {
  using tf::detail::fits;
  const auto low = static_cast<long double>(std::numeric_limits<TestType>::min());
  const auto high = static_cast<long double>(std::numeric_limits<TestType>::max());
  for (int bits = 0; bits < 66; ++bits) {
    for (const double step : {-1.0, -0.5, 0.0, 1.0}) {
      for (const double x : {std::ldexp(1.0, bits) + step, -std::ldexp(1.0, bits) + step}) {
        const auto holds = [&](long double value) {
          return value >= low && value <= high && value == std::floor(value);
        };
        CHECK(fits<TestType>(x) == holds(x));
        CHECK(fits<TestType>(static_cast<float>(x)) == holds(static_cast<float>(x)));
        if (x >= 0 && x < 0x1p64) CHECK(fits<TestType>(static_cast<std::uint64_t>(x)) == holds(std::floor(x)));
        if (std::abs(x) < 0x1p63) CHECK(fits<TestType>(static_cast<std::int64_t>(x)) == holds(std::trunc(x)));
      }
    }
  }
  CHECK_FALSE((fits<TestType>(nan) || fits<TestType>(inf)));
}

TEST_CASE_METHOD(Fresh, "a number, feed, constant or fill that does not fit its dtype is refused") {
  const auto bytes = tf::constant<std::uint8_t>({0, 7, 255});
  const auto id = tf::placeholder<int>({1}, "id");
  const auto x = tf::placeholder<float>({1}, "x");
  CHECK_FAILS(InvalidArgumentError, "256 does not fit uint8 (at " __FILE__, (void)(bytes < 256));
  CHECK_FAILS(InvalidArgumentError, "-1 does not fit uint8", (void)(bytes == -1));
  CHECK_FAILS(InvalidArgumentError, "does not fit int32", tf::maximum(std::int64_t{1} << 40, id));
  CHECK_FAILS(InvalidArgumentError, "does not fit float32", x * 1e39);
  CHECK_FAILS(InvalidArgumentError, "1.5 does not fit int32", tf::constant<int>({1.0, 1.5}));
  CHECK_FAILS(InvalidArgumentError, "does not fit int64", tf::constant(~std::uint64_t{0}));
  CHECK_FAILS(InvalidArgumentError, "0.5 does not fit int32", tf::pad(id, {{1, 1}}, {.constant_values = 0.5}));
  CHECK_FAILS(InvalidArgumentError, "300 does not fit uint8", tf::one_hot<std::uint8_t>(id, 2, {.on_value = 300}));
  CHECK_FAILS(InvalidArgumentError, "0.1 does not fit int32",
              tf::get_variable<int>("v", {1}, tf::constant_initializer(0.1)));
  CHECK_FAILS(InvalidArgumentError, "0.9 does not fit int32, the dtype of the fed tensor 'id:0'",
              session.run(id, {{id, std::vector{0.9}}}));
  CHECK_FAILS(InvalidArgumentError, "does not fit int32",
              session.run(id, {{"id:0", std::vector{std::int64_t{1} << 31}}}));
  CHECK_FAILS(InvalidArgumentError, "does not fit float32", session.make_callable(x, x)(std::vector{1e300}));
  CHECK(session.run(id, {{id, std::vector{2.0}}})(0) == 2);
  CHECK(near(session.run(x, {{x, std::vector{-inf}}}), {-inf}));
  CHECK(session.run(tf::cast<int>(tf::constant(1.5)))() == 1);
}

TEST_CASE_METHOD(Fresh, "an open end is never reached", "[gpu]") {
  for (const auto& [low, high] : {std::pair{1000.0, 1001.0}, {1.0, 1.0000002}, {-3e38, 3e38}}) {
    const Floats draws = session.run(tf::random_uniform({100'000}, {.minval = low, .maxval = high, .seed = 1}));
    CHECK(std::ranges::min(draws.storage()) >= static_cast<float>(low));
    CHECK(std::ranges::max(draws.storage()) < static_cast<float>(high));
  }
  CHECK(session.run(tf::range(1.0, 1.3, 0.1)).size() == 3);
  CHECK(session.run(tf::range(tf::constant(1.3), 1.0, -0.1)).size() == 3);
  CHECK(session.run(tf::reduce_max(tf::range(16'777'216.0F, 16'777'220.0F, 0.25F)))() == 16'777'218.0F);
}

TEMPLATE_TEST_CASE("random integers are uniform over a large range, and independent", "", int, std::int64_t) {
  Fresh fresh;
  const TestType range = std::numeric_limits<TestType>::max() / 5 * 4;
  auto draws = fresh.session.run(tf::random_uniform<TestType>({40'000}, {.maxval = range, .seed = 3})).storage();
  CHECK(std::abs(std::ranges::count_if(draws, [&](TestType x) { return x < range / 2; }) - 20'000) <
        500);  // 5 deviations
  std::ranges::sort(draws);
  CHECK(draws.end() - std::unique(draws.begin(), draws.end()) < 10);
}

TEST_CASE_METHOD(Fresh, "variance scaling truncates its normal distribution unless told not to") {
  const auto largest = [&](tf::Distribution distribution) {
    const auto values =
        tf::variance_scaling_initializer({.distribution = distribution, .seed = 1})({1, 9999}, tf::DType::float32);
    return session.run(tf::reduce_max(values.as<float>()))();
  };
  CHECK(largest(tf::Distribution::normal) == largest(tf::Distribution::truncated_normal));
  CHECK(largest(tf::Distribution::untruncated_normal) > 3);
}

TEST_CASE_METHOD(Fresh, "floordiv and floormod agree") {
  std::mt19937 random(2);
  const Floats b = uniform<float>(random, {999}, -2, 2);
  const Floats a = xt::round(uniform<float>(random, {999}, -50, 50)) * b;  // a multiple, but for rounding
  const auto [quotient, remainder] =
      session.run(std::tuple{tf::floordiv(tf::constant(a), b), tf::floormod(tf::constant(a), b)});
  CHECK(near(Floats(quotient * b + remainder), a, cancelling(1e-6, 2)));
  CHECK(session.run(tf::floordiv(tf::constant({2.0, -1e-300, -1.0, 1.0}), Doubles{0.4, 1e300, inf, 0})) ==
        Doubles{4, -1, -1, inf});
}

TEST_CASE_METHOD(Fresh, "an error names the line of a layer or an operator, whatever made its operands") {
  tf::Tensor<float> x = tf::placeholder<float>({None, 8});
  const tf::Tensor<float> other = tf::zeros({9});
  const auto here = [](int line) { return tf::detail::concat(__FILE__, ":", line, ")"); };
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), x + tf::layers::dense(x, 9));
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), x * tf::nn::softmax(other));
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), (void)(x == tf::nn::dropout(other, 0.5)));
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), x += other);
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), x -= other * 2);
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), x /= 1e39);
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), tf::layers::layer_normalization(x, {.epsilon = -1}));
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), tf::get_variable<int>("v", {1}, tf::he_normal_initializer()));
  CHECK_FAILS(InvalidArgumentError, here(__LINE__), tf::train::AdamOptimizer(1, {.beta1 = 2}));
}

}  // namespace test
