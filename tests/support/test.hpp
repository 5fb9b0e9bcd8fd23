#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <weft/weft.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/generators/xbuilder.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "support/allocations.hpp"
#include "support/compare.hpp"
#include "support/device.hpp"

namespace test {

namespace tf = weft;
using namespace weft::literals;
using Catch::Matchers::ContainsSubstring;
using example::allocations_in;
using weft::None;
using weft::Shape;
using Floats = xt::xarray<float>;
using Doubles = xt::xarray<double>;
using Ints = xt::xarray<int>;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// A fixture that gives a test a default graph of its own, and a session on it.
struct Fresh {
  tf::Graph graph;
  decltype(graph.as_default()) as_default = graph.as_default();
  tf::Session session{graph, on_test_device()};

  void initialize() { session.run(tf::global_variables_initializer()); }
};

template <class T> bool near(const xt::xarray<T>& got, const Doubles& want, Tolerance tolerance = {}) {
  const std::string found = test::mismatch(got, want, tolerance);
  if (!found.empty()) UNSCOPED_INFO(found);
  return found.empty();
}

/// The message of the `Error` that `action` throws.
template <class Error = tf::InvalidArgumentError> std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

template <class T = double>
xt::xarray<T> uniform(std::mt19937& random, const Shape& shape, double low = -1, double high = 1) {
  auto values = xt::xarray<T>::from_shape(std::vector<std::size_t>(shape.begin(), shape.end()));
  std::uniform_real_distribution<double> distribution(low, high);
  for (T& value : values.storage()) value = static_cast<T>(distribution(random));
  return values;
}

/// Checks that a statement throws `Error` with `words` in its message.
#define CHECK_FAILS(Error, words, ...) \
  CHECK_THAT(test::message_of<weft::Error>([&] { __VA_ARGS__; }), test::ContainsSubstring(words))
}  // namespace test
