#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/ops/sources.hpp"

namespace weft {
namespace detail::fourier {

/// HTK's mel scale.
inline double mel_of(double hertz) { return 1127 * std::log1p(hertz / 700); }

/// Triangular filters whose corners are evenly spaced in mels. A row is a bin, and a column a filter.
inline std::vector<double> mel_weights(Dim filters, Dim bins, double sample_rate, double lowest, double highest) {
  if (filters <= 0 || bins <= 0) fail("the numbers of bins must be positive, but are ", filters, " and ", bins);
  const double nyquist = sample_rate / 2;
  if (!(0 <= lowest && lowest < highest && highest <= nyquist && std::isfinite(nyquist))) {
    fail("the edges must rise from 0 to at most half the sample rate, but are ", lowest, " and ", highest,
         " at a rate of ", sample_rate);
  }
  std::vector<double> weights(count_of({bins, filters}));
  const double spacing = (mel_of(highest) - mel_of(lowest)) / static_cast<double>(filters + 1);
  // Bin 0 is at 0 Hz, where no filter has begun.
  for (Dim bin = 1; bin < bins; ++bin) {
    const double hertz = nyquist * static_cast<double>(bin) / static_cast<double>(bins - 1);
    const double position = (mel_of(hertz) - mel_of(lowest)) / spacing;
    for (Dim filter = 0; filter < filters; ++filter) {
      const double distance = std::abs(position - static_cast<double>(filter + 1));
      weights[static_cast<std::size_t>(bin * filters + filter)] = std::max(1 - distance, 0.0);
    }
  }
  return weights;
}

}  // namespace detail::fourier

namespace signal {

/// The matrix `[num_spectrogram_bins, num_mel_bins]` whose product with a spectrogram is its mel spectrogram.
template <Floating T = float>
Tensor<T> linear_to_mel_weight_matrix(Dim num_mel_bins = 20, Dim num_spectrogram_bins = 129, double sample_rate = 8000,
                                      double lower_edge_hertz = 125, double upper_edge_hertz = 3800, Name name = {}) {
  constexpr auto function = "linear_to_mel_weight_matrix";
  const std::vector<double> weights = detail::concerning(function, name.location(), [&] {
    return detail::fourier::mel_weights(num_mel_bins, num_spectrogram_bins, sample_rate, lower_edge_hertz,
                                        upper_edge_hertz);
  });
  return detail::Handles::wrap<Tensor<T>>(detail::add_constant<T>(
      detail::default_store(), weights, {num_spectrogram_bins, num_mel_bins}, name.value_or(function)));
}

}  // namespace signal
}  // namespace weft
