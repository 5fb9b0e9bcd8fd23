#include <weft/signal.hpp>

#include <complex>
#include <numbers>
#include <thread>

#include "support/derivatives.hpp"

namespace test {

/// Bin `k` of the transform of a vector, by the definition.
std::complex<double> summed_bin(const Doubles& x, std::size_t k) {
  std::complex<double> sum;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto turns = static_cast<double>(j * k % x.size()) / static_cast<double>(x.size());
    sum += x.flat(j) * std::polar(1.0, -2 * std::numbers::pi * turns);
  }
  return sum;
}

TEST_CASE("rfft agrees with the definition at every length, and irfft undoes it") {
  std::mt19937 random(1);
  std::vector<tf::Dim> lengths{97, 194, 360, 441, 1024, 20'011};
  for (tf::Dim length = 1; length <= 32; ++length) lengths.push_back(length);
  for (const tf::Dim length : lengths) {
    INFO("length " << length);
    Fresh fresh;
    tf::Session& session = fresh.session;
    const Doubles x = uniform(random, {length});
    const auto spectrum = tf::signal::rfft(tf::constant(x));
    const Doubles real = session.run(spectrum.real), imag = session.run(spectrum.imag);
    REQUIRE(real.size() == x.size() / 2 + 1);
    double worst = 0;
    for (std::size_t k = 0; k < real.size(); k += 1 + real.size() / 20) {
      const double error = std::abs(std::complex(real(k), imag(k)) - summed_bin(x, k));
      if (!(error <= worst)) worst = error;
    }
    CHECK(worst < 1e-13 * std::sqrt(length));
    CHECK(imag(0) == 0);
    CHECK(near(session.run(tf::signal::irfft(spectrum, length)), x, cancelling(1e-13)));
  }
}

TEST_CASE_METHOD(Fresh, "fft_length cuts or pads the signal and the bins") {
  const auto x = tf::constant(Floats{1, 2, 3, 4});
  CHECK(near(session.run(tf::signal::rfft(x, 2).real), {3, -1}));
  CHECK(near(session.run(tf::signal::rfft(tf::constant(Floats{1, 2}), 4).imag), {0, -2, 0}));
  CHECK(near(session.run(tf::signal::irfft({x, x}, 2)), {1.5, -0.5}));
  CHECK(near(session.run(tf::signal::irfft({tf::constant(Floats{8}), tf::zeros({1})}, 4)), {2, 2, 2, 2}));
  CHECK(near(session.run(tf::signal::irfft(tf::signal::rfft(x))), {1, 2, 3, 4}));
}

TEST_CASE_METHOD(Fresh, "transforms have static shapes, pass empty inputs, and refuse bad lengths") {
  const auto x = tf::placeholder<float, None, 10>();
  CHECK(tf::signal::rfft(x).imag.shape() == Shape{None, 6});
  CHECK(tf::signal::irfft({x, x}).shape() == Shape{None, 18});
  CHECK(tf::signal::rfft(tf::placeholder<float, 2, None>(), 7).real.shape() == Shape{2, 4});
  CHECK(Shape(session.run(tf::signal::rfft(tf::zeros({0, 8})).real).shape()) == Shape{0, 5});
  CHECK(Shape(session.run(tf::signal::irfft(tf::signal::rfft(tf::zeros({2, 0})))).shape()) == Shape{2, 0});
  CHECK(near(session.run(tf::signal::rfft(tf::zeros({0}), 2).real), {0, 0}));
  CHECK_FAILS(InvalidArgumentError, "but is -1", tf::signal::rfft(x, -1));
  CHECK_FAILS(InvalidArgumentError, "fft.cpp", tf::signal::rfft(x, tf::Dim{1} << 40));
  CHECK_FAILS(InvalidArgumentError, "is a scalar", tf::signal::rfft(tf::constant(1.0F)));
  CHECK_FAILS(InvalidArgumentError, "must be equal", tf::signal::irfft({x, tf::zeros({2, 3})}));
}

TEST_CASE_METHOD(Fresh, "NaN spoils only its own row of a transform") {
  for (const tf::Dim length : {4, 7, 14}) {
    const Doubles real = session.run(tf::signal::rfft(tf::constant(Doubles{{0, nan}, {1, 0}}), length).real);
    for (std::size_t k = 0; k < real.shape(1); ++k) CHECK((std::isnan(real(0, k)) && std::abs(real(1, k) - 1) < 1e-14));
  }
}

TEST_CASE("transforms have derivatives") {
  for (const std::optional<tf::Dim> length : {std::optional<tf::Dim>(), {3}, {4}, {7}, {14}}) {
    INFO("fft_length " << length.value_or(-1));
    check_derivatives(
        [=](const Inputs& in) {
          const auto [real, imag] = tf::signal::rfft(in[0], length);
          return tf::concat({real, imag}, -1);
        },
        {{{2, 5}}});
    check_derivatives([=](const Inputs& in) { return tf::signal::irfft<double>({in[0], in[1]}, length); },
                      {{{1, 4}, {1, 4}}});
  }
  check_derivatives([](const Inputs& in) { return tf::signal::rfft(in[0]).imag; }, {{{6}}});
}

TEST_CASE_METHOD(Fresh, "magnitudes do not overflow, and have no gradient at 0") {
  const tf::Tensor<float> x = tf::constant(Floats{0, 3, 3e30F});
  const tf::signal::Spectrum<float> spectrum{x, tf::constant(Floats{0, 4, 4e30F})};
  CHECK(near(session.run(spectrum.magnitude()), {0, 5, 5e30}));
  CHECK(near(session.run(spectrum.power()), {0, 25, inf}));
  CHECK(near(session.run(std::get<0>(tf::gradients(spectrum.magnitude(), x))), {0, 0.6, 0.6}));
}

TEST_CASE_METHOD(Fresh, "transforms allocate nothing, and kernels of one length share a plan") {
  for (const std::size_t length : {64U, 62U, 61U}) {
    const auto x = tf::placeholder<float, None>();
    const auto there_and_back = session.make_callable(tf::signal::irfft(tf::signal::rfft(x), length), x);
    const std::vector<float> signal(length, 1);
    std::vector<float> result(length);
    there_and_back.run_into(result, signal);
    CHECK(allocations_in([&] { there_and_back.run_into(result, signal); }) == 0);
    CHECK(tf::detail::fourier::RealPlan::shared(length).use_count() == 3);
  }
}

TEST_CASE("threads share out the rows of a transform, and concurrent runs share its plan") {
  Fresh fresh;
  std::mt19937 random(2);
  const auto x = tf::placeholder<double>();
  const auto result = tf::signal::irfft(tf::signal::rfft(x));
  tf::Session shared(fresh.graph, {.threads = 3});
  for (const tf::Dim length : {256, 154}) {
    const Doubles first = uniform(random, {50, length}), second = uniform(random, {50, length});
    const auto returns = [&](const Doubles& given) {
      std::string fault;
      for (int run = 0; run < 3; ++run)
        fault += test::mismatch(shared.run(result, {{x, given}}), given, cancelling(1e-13));
      return fault.empty();
    };
    bool other_returns = false;
    std::thread other([&] { other_returns = returns(second); });
    CHECK(returns(first));
    other.join();
    CHECK(other_returns);
  }
}

}  // namespace test
