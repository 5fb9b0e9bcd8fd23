#pragma once

#include <optional>

#include "weft/graph/builder.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/norm.hpp"
#include "weft/signal/fft_ops.hpp"

namespace weft::signal {

/// Complex numbers as two tensors of one shape, since no dtype is complex.
template <Floating T = float> struct Spectrum {
  /// The absolute values, whose gradient at 0 is 0.
  Tensor<T> magnitude(Location where = {}) const {
    const detail::OpScope scope(detail::edge_of(real, where), {"magnitude", where});
    return norm(stack({real, imag}), {.axis = 0});
  }

  /// The squares of the absolute values.
  Tensor<T> power(Location where = {}) const {
    const detail::OpScope scope(detail::edge_of(real, where), {"power", where});
    return square(real) + square(imag);
  }

  Tensor<T> real;
  Tensor<T> imag;
};

/// The bins from 0 to `fft_length / 2` of the Fourier transform along the last axis, which is first cut or padded with
/// zeros to `fft_length` if that is given.
template <Floating T, Dim... Dims>
Spectrum<T> rfft(Tensor<T, Dims...> input, std::optional<Dim> fft_length = {}, Name name = {}) {
  using namespace detail::fourier;
  const detail::Node& node = detail::add_node(detail::make_op<AnalysisOp<T>>(Transform{fft_length, false}),
                                              {detail::edge_of(input)}, name.value_or("rfft"));
  return {detail::Handles::wrap<Tensor<T>>(node.output(0)), detail::Handles::wrap<Tensor<T>>(node.output(1))};
}

/// The real signal whose `rfft` is `input`; an odd `fft_length` must be given, since the default is `2 * (bins - 1)`.
template <Floating T = float>
Tensor<T> irfft(const Spectrum<T>& input, std::optional<Dim> fft_length = {}, Name name = {}) {
  using namespace detail::fourier;
  return detail::add_op<Tensor<T>>(
      detail::make_op<SynthesisOp<T>>(Transform{fft_length, true}),
      {detail::edge_of(input.real, name.location()), detail::edge_of(input.imag, name.location())},
      name.value_or("irfft"));
}

}  // namespace weft::signal
