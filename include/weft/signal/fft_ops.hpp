#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/signal/fft_plan.hpp"

// From real signals to their bins, and back. Both are linear, and each is the other's gradient.
namespace weft::detail::fourier {

/// Eigen counts in `int`, and multiplies the length of Bluestein's convolution by 8 on the way.
inline constexpr Dim max_fft_length = Dim{1} << 26;

struct Transform {
  /// By default, that of the signal. A longer signal is cut and a shorter one gets zeros, and so do the bins.
  std::optional<Dim> fft_length;
  /// Whether the bins are weighted as the inverse transform needs. If not, each has the weight 1.
  bool is_inverse;
  WEFT_ATTRIBUTES(fft_length, is_inverse)
};

/// Takes a signal, and gives the real and imaginary parts of its bins. A second input lends them its last size.
struct Analysis : Transform {};

/// Takes the real and imaginary parts of bins, and gives a signal. A third input lends that its last size.
struct Synthesis : Transform {};

inline Dim last_size(const Shape& shape) {
  if (shape.rank() == 0) fail("a transform needs an axis, but this is a scalar");
  return shape[-1];
}

/// The length of a transform, or `None` if it is that of a signal of unknown length.
inline Dim length_of(const Transform& transform, Dim samples) {
  const Dim length = transform.fft_length.value_or(samples);
  if ((transform.fft_length && length < 0) || length > max_fft_length) {
    fail("fft_length must be from 0 to ", max_fft_length, ", but is ", length);
  }
  return length;
}

/// What the kernels of both directions share: the sizes, the plan, and the division of the rows among threads.
class Rows {
 public:
  Rows(const Transform& transform, const Shape& signal, const Shape& spectrum, std::size_t threads)
      : samples(static_cast<std::size_t>(signal[-1])),
        bins(static_cast<std::size_t>(spectrum[-1])),
        count_(count_of(without_axis(signal, -1))),
        is_inverse_(transform.is_inverse) {
    const auto length = static_cast<std::size_t>(length_of(transform, signal[-1]));
    if (length == 0) return;
    plan = RealPlan::shared(length);
    used_samples = std::min(samples, length);
    used_bins = std::min(bins, plan->bins());
    share_ = 1 / static_cast<double>(length);
    const auto size = static_cast<double>(plan->work_size());
    parts_ = parts_for(2 * size * std::log2(size) * static_cast<double>(count_), std::clamp(count_, {1}, threads));
  }

  std::size_t scratch_bytes() const { return plan ? parts_ * plan->work_size() * sizeof(Complex) : 0; }

  /// Calls `visit(row, work)` for each row.
  template <class Visit> void for_each(const Frame& frame, const Visit& visit) const {
    frame.pool.run(parts_, [&](std::size_t part) {
      Complex* work = plan ? reinterpret_cast<Complex*>(frame.scratch) + part * plan->work_size() : nullptr;
      const Range rows = share_of(count_, parts_, part);
      for (std::size_t row = rows.begin; row < rows.end; ++row) visit(row, work);
    });
  }

  /// How many bins of the whole spectrum bin `k` stands for: itself, and its mirror image if that is another.
  double multiplicity(std::size_t k) const { return k == 0 || 2 * k == plan->length() ? 1 : 2; }
  double analysis_weight(std::size_t k) const { return is_inverse_ ? multiplicity(k) * share_ : 1; }
  /// The plan's synthesis counts each bin by its multiplicity already.
  double synthesis_weight(std::size_t k) const { return is_inverse_ ? share_ : 1 / multiplicity(k); }

  /// The sizes of a row in memory, and how much of that takes part.
  std::size_t samples, bins, used_samples = 0, used_bins = 0;
  /// Null for a length of 0.
  std::shared_ptr<const RealPlan> plan;

 private:
  std::size_t count_, parts_ = 1;
  bool is_inverse_;
  double share_ = 0;
};

template <class T> class SynthesisOp;

template <class T> class AnalysisOp final : public OpWith<Analysis> {
 public:
  explicit AnalysisOp(const Transform& given)
      : OpWith({given}, given.is_inverse ? "IRFFTGrad" : "RFFT", {dtype_of<T>, dtype_of<T>},
               {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Dim length = length_of(attrs, last_size(inputs[0]));
    const Dim bins = inputs.size() == 2 ? inputs[1][-1] : length > 0 ? length / 2 + 1 : length;
    return Shapes(2, inputs[0].with(-1, bins));
  }

  Kernel lower(const Binding& binding) const override {
    const Rows rows(attrs, binding.inputs[0], binding.outputs[0], binding.threads());
    const auto run = [rows](const Frame& frame) {
      rows.for_each(frame, [&](std::size_t row, Complex* work) {
        T* real = frame.output<T>(0) + row * rows.bins;
        T* imag = frame.output<T>(1) + row * rows.bins;
        std::fill(real + rows.used_bins, real + rows.bins, T{0});
        std::fill(imag + rows.used_bins, imag + rows.bins, T{0});
        if (!rows.plan) return;
        const Complex* bins = rows.plan->analyze(frame.input<T>(0) + row * rows.samples, rows.used_samples, work);
        for (std::size_t k = 0; k < rows.used_bins; ++k) {
          const Complex bin = bins[k] * rows.analysis_weight(k);
          real[k] = static_cast<T>(bin.real());
          imag[k] = static_cast<T>(bin.imag());
        }
      });
    };
    return Call{run, rows.scratch_bytes()};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    Edges inputs{backward.upstream_edge(0), backward.upstream_edge(1), node.inputs[0]};
    for (std::size_t i = 0; i < 2; ++i) {
      if (inputs[i] == nullptr) inputs[i] = full_like(node.output(i), 0);
    }
    backward.give(0, add_node(make_op<SynthesisOp<T>>(attrs), std::move(inputs), {}).output());
  }
};

template <class T> class SynthesisOp final : public OpWith<Synthesis> {
 public:
  explicit SynthesisOp(const Transform& given)
      : OpWith({given}, given.is_inverse ? "IRFFT" : "RFFTGrad", {dtype_of<T>},
               {.uses = {Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape spectrum = inputs[0].merge_with(inputs[1]);
    const Dim bins = last_size(spectrum);
    const Dim length = length_of(attrs, inputs.size() == 3 ? inputs[2][-1] : bins > 0 ? 2 * (bins - 1) : bins);
    return {spectrum.with(-1, inputs.size() == 3 ? inputs[2][-1] : length)};
  }

  Kernel lower(const Binding& binding) const override {
    const Rows rows(attrs, binding.outputs[0], binding.inputs[0], binding.threads());
    const auto run = [rows](const Frame& frame) {
      rows.for_each(frame, [&](std::size_t row, Complex* work) {
        const T* real = frame.input<T>(0) + row * rows.bins;
        const T* imag = frame.input<T>(1) + row * rows.bins;
        T* signal = frame.output<T>() + row * rows.samples;
        std::fill(signal + rows.used_samples, signal + rows.samples, T{0});
        const auto bin = [&](std::size_t k) {
          return k < rows.used_bins ? Complex(real[k], imag[k]) * rows.synthesis_weight(k) : Complex();
        };
        if (rows.plan) rows.plan->synthesize(bin, signal, rows.used_samples, work);
      });
    };
    return Call{run, rows.scratch_bytes()};
  }

  void gradient(Backward& backward) const override {
    const Node& bins =
        add_node(make_op<AnalysisOp<T>>(attrs), {backward.upstream_edge(), backward.node().inputs[0]}, {});
    backward.give(0, bins.output(0));
    backward.give(1, bins.output(1));
  }
};

}  // namespace weft::detail::fourier
