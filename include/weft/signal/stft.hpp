#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>

#include "weft/ops/reduce.hpp"
#include "weft/ops/slice.hpp"
#include "weft/signal/fft.hpp"
#include "weft/signal/frames.hpp"
#include "weft/signal/windows.hpp"

// The short-time Fourier transform.
namespace weft {
namespace signal {

/// The keyword arguments of `stft`.
struct StftOptions {
  /// By default, the smallest power of two that holds a frame.
  std::optional<Dim> fft_length{};
  /// What each frame is multiplied by, or `nullptr`.
  WindowFn window_fn{hann_window<double>};
  /// Whether frames may reach past the end of the signal, where they hold zeros.
  bool pad_end = false;
  std::string name{};
};

/// The keyword arguments of `inverse_stft`.
struct InverseStftOptions {
  /// By default, the smallest power of two that holds a frame.
  std::optional<Dim> fft_length{};
  /// What each frame is multiplied by, or `nullptr`. To undo `stft`, take it from `inverse_stft_window_fn`.
  WindowFn window_fn{hann_window<double>};
  std::string name{};
};

}  // namespace signal

namespace detail::fourier {

inline Dim fft_length_for(Dim frame_length, std::optional<Dim> given, Location where) {
  if (frame_length <= 0 || frame_length > max_fft_length) {
    fail("frame_length must be from 1 to ", max_fft_length, ", but is ", frame_length, " (at ", where, ")");
  }
  return given.value_or(static_cast<Dim>(std::bit_ceil(static_cast<std::uint64_t>(frame_length))));
}

template <class T>
Tensor<T> windowed(const Tensor<T>& frames, Dim length, const signal::WindowFn& window_fn, Location where) {
  if (!window_fn) return frames;
  const auto in_its_graph = frames.graph().as_default();
  return frames * window_fn.make<T>(length, where);
}

}  // namespace detail::fourier

namespace signal {

/// The spectra of windowed frames of the last axis, in the shape `[..., frames, fft_length / 2 + 1]`.
template <Floating T, Dim... Dims>
Spectrum<T> stft(Tensor<T, Dims...> signals, Dim frame_length, Dim frame_step, const StftOptions& options = {},
                 Location where = {}) {
  using namespace detail::fourier;
  const Dim fft_length = fft_length_for(frame_length, options.fft_length, where);
  const detail::OpScope scope(detail::edge_of(signals), Name(options.name, where).value_or("stft"));
  const Tensor<T> frames = frame(signals, frame_length, frame_step, {.pad_end = options.pad_end});
  return rfft(windowed(frames, frame_length, options.window_fn, where), fft_length);
}

/// The signal that is the sum of the windowed frames which have these spectra.
template <Floating T = float>
Tensor<T> inverse_stft(const Spectrum<T>& stfts, Dim frame_length, Dim frame_step,
                       const InverseStftOptions& options = {}, Location where = {}) {
  using namespace detail::fourier;
  const Transform inverse{fft_length_for(frame_length, options.fft_length, where), true};
  const detail::Edge real = detail::edge_of(stfts.real, where);
  const detail::OpScope scope(real, Name(options.name, where).value_or("inverse_stft"));
  const detail::Edge one_frame =
      detail::add_fill(detail::add_scalar(*real->node->graph, dtype_of<T>, 0), {frame_length}, {});
  const auto frames = detail::add_op<Tensor<T>>(detail::make_op<SynthesisOp<T>>(inverse),
                                                {real, detail::edge_of(stfts.imag, where), one_frame}, "irfft");
  return overlap_and_add(windowed(frames, frame_length, options.window_fn, where), frame_step, scope.result());
}

/// The window with which `inverse_stft` undoes an `stft` that had `forward_window_fn`, wherever all frames overlap; it
/// is computed in `T`.
template <Floating T = double>
WindowFn inverse_stft_window_fn(Dim frame_step, const WindowFn& forward_window_fn = {hann_window<double>},
                                Location where = {}) {
  return [=](Dim length) {
    // Each column holds the weights that one sample gets from the frames that overlap there.
    const Tensor<T> hops = frame(forward_window_fn.make<T>(length, where), frame_step, frame_step, {.pad_end = true});
    const Tensor<T> normalized = hops / reduce_sum(square(hops), 0);
    return slice(reshape(normalized, {None}), {0}, {length});
  };
}

}  // namespace signal
}  // namespace weft
