#include <weft/signal.hpp>

#include <optional>

#include "harness.hpp"

namespace conformance {
namespace {

std::optional<tf::Dim> fft_length_of(Case& c) {
  return c.has("fft_length") ? std::optional(c.attr<tf::Dim>("fft_length")) : std::nullopt;
}

template <class T> void add_spectra_ops(Ops& ops) {
  namespace signal = tf::signal;
  ops.add("rfft", [](Case& c) {
    const auto [real, imag] = signal::rfft(c.input<T>(0), fft_length_of(c));
    return Outputs{real, imag};
  });
  ops.add("irfft", [](Case& c) { return signal::irfft<T>({c.input<T>(0), c.input<T>(1)}, fft_length_of(c)); });
  ops.add("frame", [](Case& c) {
    return signal::frame(
        c.input<T>(0), c.attr<int>("frame_length"), c.attr<int>("frame_step"),
        {.pad_end = c.attr("pad_end", false), .pad_value = c.attr("pad_value", 0.0), .axis = c.attr("axis", -1)});
  });
  ops.add("overlap_and_add", [](Case& c) { return signal::overlap_and_add(c.input<T>(0), c.attr<int>("frame_step")); });
  ops.add("stft", [](Case& c) {
    const auto [real, imag] = signal::stft(c.input<T>(0), c.attr<int>("frame_length"), c.attr<int>("frame_step"),
                                           {.fft_length = fft_length_of(c), .pad_end = c.attr("pad_end", false)});
    return Outputs{real, imag};
  });
  ops.add("inverse_stft", [](Case& c) {
    const int step = c.attr<int>("frame_step");
    signal::InverseStftOptions options;
    if (c.attr<bool>("undoes")) options.window_fn = signal::inverse_stft_window_fn(step);
    return signal::inverse_stft<T>({c.input<T>(0), c.input<T>(1)}, c.attr<int>("frame_length"), step, options);
  });

  ops.add("hann_window", [](Case& c) {
    return signal::hann_window<T>(c.attr<int>("window_length"), {.periodic = c.attr<bool>("periodic")});
  });
  ops.add("hamming_window", [](Case& c) {
    return signal::hamming_window<T>(c.attr<int>("window_length"), {.periodic = c.attr<bool>("periodic")});
  });
  ops.add("kaiser_window",
          [](Case& c) { return signal::kaiser_window<T>(c.attr<int>("window_length"), c.attr<double>("beta")); });
  ops.add("linear_to_mel_weight_matrix", [](Case& c) {
    return signal::linear_to_mel_weight_matrix<T>(c.attr<int>("num_mel_bins"), c.attr<int>("num_spectrogram_bins"),
                                                  c.attr<double>("sample_rate"), c.attr<double>("lower_edge_hertz"),
                                                  c.attr<double>("upper_edge_hertz"));
  });
}

const Family spectra_family(&add_spectra_ops<float>, &add_spectra_ops<double>);

}  // namespace
}  // namespace conformance
