// The one comparison of numbers that all tests use. It needs no test framework.
#pragma once

#include <weft/weft.hpp>
#include <xtensor/containers/xarray.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>

namespace test {

/// Allows an error of `share * max(|want|, terms)`. It is relative, so that 0 does not pass for a tiny value.
struct Tolerance {
  constexpr Tolerance(double its_share = 1e-5, double its_terms = 0) : share(its_share), terms(its_terms) {}

  /// An infinity or NaN matches only itself.
  bool allows(double got, double want) const {
    if (!std::isfinite(want)) return got == want || (std::isnan(got) && std::isnan(want));
    return std::abs(got - want) <= share * std::max(std::abs(want), terms);
  }

  double share, terms;
};

/// For a sum that may cancel, whose rounding is relative to the size of its terms and not to its own.
constexpr Tolerance cancelling(double share = 1e-5, double terms = 1) { return {share, terms}; }

/// The first element that is out of tolerance, in words, or nothing.
template <class T> std::string mismatch(std::span<const T> got, std::span<const double> want, Tolerance tolerance) {
  if (got.size() != want.size()) return weft::detail::concat(got.size(), " elements are not ", want.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const auto value = static_cast<double>(got[i]);
    if (!tolerance.allows(value, want[i])) return weft::detail::concat("element ", i, " is ", value, ", not ", want[i]);
  }
  return {};
}

template <class T> std::string mismatch(const xt::xarray<T>& got, const xt::xarray<double>& want, Tolerance tolerance) {
  const weft::Shape shape(got.shape()), wanted(want.shape());
  if (shape != wanted) return shape.to_string() + " is not " + wanted.to_string();
  return mismatch<T>({got.data(), got.size()}, {want.data(), want.size()}, tolerance);
}

}  // namespace test
