// Vector math against the C library, with special values, tails, integers and denormal numbers.
#include <weft/weft.hpp>

#include <cmath>
#include <cstdint>
#include <iostream>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include "check.hpp"

constexpr double inf = std::numeric_limits<double>::infinity(), no_number = std::numeric_limits<double>::quiet_NaN();

/// Checks `y` to within `epsilons` of `exact`, relatively, at points in a range and at special values.
template <class T>
void check_function(weft::Tensor<T> x, weft::Tensor<T> y, double (*exact)(double), double low, double high,
                    double epsilons) {
  Random random;
  std::vector<T> points;
  for (const double special : {0.0, -0.0, 1.0, -1.0, 0.5, -1.5, 2.5, inf, -inf, no_number})
    points.push_back(static_cast<T>(special));
  for (const double scale : {1.0, 1e-2, 1e-5}) {
    const auto more = random.array<T>({1001}, low * scale, high * scale);
    points.insert(points.end(), more.data(), more.data() + more.size());
  }
  const xt::xarray<T> got = weft::Session().run(y, {{x, points}});
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double a = got.flat(i), b = exact(points[i]);
    if (test::Tolerance(epsilons * epsilon<T>).allows(a, b)) continue;
    if (wrong++ == 0) set_case(8 * sizeof(T), " bits, ", y.name(), " of ", points[i], " is ", a, ", off by ", a - b);
  }
  CHECK(wrong == 0);
}

template <class T> void functions_equal_the_c_library() {
  FRESH_GRAPH;
  const weft::Tensor<T> x = weft::placeholder<T>({weft::None});
  const double top = std::log(std::numeric_limits<T>::max()) - 1e-3;
  const double bottom = std::log(std::numeric_limits<T>::min()) + 1;
  // clang-format off
  check_function<T>(x, weft::exp(x), [](double v) { return std::exp(v); }, bottom, top, 3);
  check_function<T>(x, weft::expm1(x), [](double v) { return std::expm1(v); }, -20, top, 3);
  check_function<T>(x, weft::tanh(x), [](double v) { return std::tanh(v); }, -20, 20, 3);
  check_function<T>(x, weft::sigmoid(x), [](double v) { return 1 / (1 + std::exp(-v)); }, -80, 80, 3);
  check_function<T>(x, weft::softplus(x), [](double v) { return std::log1p(std::exp(v)); }, -80, 80, 3);
  check_function<T>(x, weft::log(x), [](double v) { return std::log(v); }, -10, 1000, 3);
  check_function<T>(x, weft::log1p(x), [](double v) { return std::log1p(v); }, -2, 1000, 3);
  check_function<T>(x, weft::sin(x), [](double v) { return std::sin(v); }, -100, 100, 3);
  check_function<T>(x, weft::erf(x), [](double v) { return std::erf(v); }, -6, 6, 3);
  check_function<T>(x, weft::sqrt(x), [](double v) { return std::sqrt(v); }, -10, 1000, 0.5);
  check_function<T>(x, weft::rsqrt(x), [](double v) { return 1 / std::sqrt(v); }, -10, 1000, 2);
  check_function<T>(x, weft::pow(x, -2.5), [](double v) { return std::pow(v, -2.5); }, 0.1, 1000, 1);
  check_function<T>(x, weft::floor(x), [](double v) { return std::floor(v); }, -1e10, 1e10, 0);
  check_function<T>(x, weft::ceil(x), [](double v) { return std::ceil(v); }, -1e10, 1e10, 0);
  check_function<T>(x, weft::round(x), [](double v) { return std::nearbyint(v); }, -1e10, 1e10, 0);
  check_function<T>(x, weft::sign(x), [](double v) { return v > 0 ? 1 : v < 0 ? -1 : v; }, -1, 1, 0);
  check_function<T>(x, weft::nn::relu6(x), [](double v) { return v > 6 ? 6 : v < 0 ? 0 : v; }, -9, 9, 0);
  check_function<T>(x, weft::maximum(0.5, x), [](double v) { return v < 0.5 ? 0.5 : v; }, -1, 1, 0);
  // clang-format on
}

template <class T> void whole_quotients_are_exact() {
  FRESH_GRAPH;
  set_case(8 * sizeof(T), " bits");
  Random random;
  const xt::xarray<T> divisors = random.array<int>({1000}, 1, 1000), quotients = random.array<int>({1000}, -1000, 1000);
  const auto a = weft::constant(xt::xarray<T>(divisors * quotients)), b = weft::constant(divisors);
  weft::Session session;
  CHECK(near(session.run(a / b), quotients, 0));
  CHECK(near(session.run(weft::floordiv(a, b)), quotients, 0));
}

/// Each length has its own tail. The buffers are unaligned, and the elements around the result must stay as they are.
template <class T> void every_length_has_the_right_tail() {
  FRESH_GRAPH;
  const auto x = weft::placeholder<T, weft::None>(), y = weft::placeholder<T, weft::None>();
  const weft::Tensor<bool> is_less = x < y;
  const weft::Tensor<T> chosen = weft::where(is_less, x * y + 3, weft::maximum(weft::abs(x), -y));
  weft::Session session({.threads = 1});
  auto call = session.make_callable(std::tuple{chosen, weft::cast<int>(is_less)}, x, y);
  Random random;
  for (std::size_t length = 0; length <= 140; ++length) {
    set_case(weft::to_string(weft::dtype_of<T>), ", length ", length);
    const auto a = random.array<T>({length + 1}, -99, 99), b = random.array<T>({length + 1}, -99, 99);
    xt::xarray<T> got = filled<T>({length + 2}, 7);
    Doubles want = filled({length + 2}, 7.0);
    std::vector<int> flags(length), wanted_flags(length);
    for (std::size_t i = 1; i <= length; ++i) {
      const double p = static_cast<double>(a.flat(i)), q = static_cast<double>(b.flat(i));
      want.flat(i) = p < q ? p * q + 3 : std::max(std::abs(p), -q);
      wanted_flags[i - 1] = p < q ? 1 : 0;
    }
    std::span<T> middle(got.data() + 1, length);
    call.run_into(std::tie(middle, flags), std::span(a.data() + 1, length), std::span(b.data() + 1, length));
    CHECK(near(got, want, cancelling(4 * epsilon<T>)) && flags == wanted_flags);
  }
}

template <class T> void denormals_are_flushed_inside_a_run_only() {
  FRESH_GRAPH;
  set_case(8 * sizeof(T), " bits");
  const volatile T tiny = std::numeric_limits<T>::min();
  const weft::Tensor<T> x = weft::placeholder<T>();
  const weft::Tensor<T> quarter = x / 4, fourfold = x * 4;
  const weft::Shape enough_for_all_threads{1'000'003};
  const Doubles zeros = filled(enough_for_all_threads);
  weft::Session session({.threads = 3});
  CHECK(near(session.run(quarter, {{x, filled<T>(enough_for_all_threads, tiny)}}), zeros, 0));
  CHECK(near(session.run(fourfold, {{x, filled<T>(enough_for_all_threads, tiny / 4)}}), zeros, 0));
  CHECK(tiny / 4 > 0);
}

int main() {
  std::cout << weft::build_info() << '\n';
#ifdef WEFT_EXPECTED_INSTRUCTION_SET
  CHECK(weft::build_info().instruction_set == std::string_view(WEFT_EXPECTED_INSTRUCTION_SET));
#endif
  functions_equal_the_c_library<float>();
  functions_equal_the_c_library<double>();
  whole_quotients_are_exact<float>();
  whole_quotients_are_exact<double>();
  every_length_has_the_right_tail<float>();
  every_length_has_the_right_tail<double>();
  every_length_has_the_right_tail<int>();
  every_length_has_the_right_tail<std::int64_t>();
  denormals_are_flushed_inside_a_run_only<float>();
  denormals_are_flushed_inside_a_run_only<double>();
  return report();
}
