#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/backend/kernel.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/arguments.hpp"

// Cutting a signal into frames that overlap, and adding frames up into a signal: each is the other's gradient.
namespace weft {
namespace detail::fourier {

/// Takes a signal. A second input lends the frames its shape, in place of `length` and `pad_end`.
struct CutFrames {
  /// The signal's axis, which becomes those of the frames and of the samples within one.
  Dim axis;
  Dim step;
  Dim length = 1;
  bool pad_end = false;
  double pad_value = 0;
  WEFT_ATTRIBUTES(axis, step, length, pad_end, pad_value)
};

/// Takes frames. A second input lends the signal its shape.
struct AddFrames {
  Dim axis;
  Dim step;
  WEFT_ATTRIBUTES(axis, step)
};

inline void require_positive(Dim size, const char* what) {
  if (size <= 0) fail(what, " must be positive, but is ", size);
}

/// Where frames lie in a signal, in elements. The axes after the signal's make each sample a run of elements.
struct FrameLayout {
  FrameLayout(const Shape& signal, const Shape& frames, Dim axis, Dim frame_step) {
    const AxisSplit split(signal, axis);
    const int position = normalize_axis(axis, signal);
    rows = split.outer;
    row_size = split.length * split.inner;
    count = static_cast<std::size_t>(frames[position]);
    frame_size = static_cast<std::size_t>(frames[position + 1]) * split.inner;
    step = std::min(static_cast<std::size_t>(frame_step), split.length) * split.inner;
  }

  /// The part of a row that frame `i` covers, which is short if the frame reaches past the end.
  Range span(std::size_t i) const { return {std::min(i * step, row_size), std::min(i * step + frame_size, row_size)}; }

  std::size_t rows, row_size, count, frame_size, step;
};

template <class T> class AddFramesOp;

template <class T> class CutFramesOp final : public OpWith<CutFrames> {
 public:
  explicit CutFramesOp(const CutFrames& given)
      : OpWith(given, "Frame", {dtype_of<T>}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs.size() == 2) return {inputs[1]};
    require_positive(attrs.length, "frame_length");
    require_positive(attrs.step, "frame_step");
    const Shape& signal = inputs[0];
    if (!signal.has_rank()) return inputs;
    const int position = normalize_axis(attrs.axis, signal);
    const Dim starts = attrs.pad_end ? signal[position] : signal[position] - (attrs.length - 1);
    const Dim count = signal[position] == None ? None : starts <= 0 ? 0 : (starts - 1) / attrs.step + 1;
    return {with_new_axis(signal.with(position, attrs.length), position, count)};
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[layout = FrameLayout(binding.inputs[0], binding.outputs[0], attrs.axis, attrs.step),
                 padding = convert<T>(attrs.pad_value)](const Frame& frame) {
      T* out = frame.output<T>();
      for (std::size_t row = 0; row < layout.rows; ++row) {
        const T* signal = frame.input<T>(0) + row * layout.row_size;
        for (std::size_t i = 0; i < layout.count; ++i, out += layout.frame_size) {
          const Range span = layout.span(i);
          std::fill(std::copy(signal + span.begin, signal + span.end, out), out + layout.frame_size, padding);
        }
      }
    }};
  }

  void gradient(Backward& backward) const override {
    const Edges inputs{backward.upstream_edge(), backward.node().inputs[0]};
    backward.give(0, add_node(make_op<AddFramesOp<T>>(AddFrames{attrs.axis, attrs.step}), inputs, {}).output());
  }
};

template <class T> class AddFramesOp final : public OpWith<AddFrames> {
 public:
  explicit AddFramesOp(const AddFrames& given)
      : OpWith(given, "OverlapAndAdd", {dtype_of<T>}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs.size() == 2) return {inputs[1]};
    require_positive(attrs.step, "frame_step");
    const Shape& frames = inputs[0];
    if (!frames.has_rank()) return inputs;
    if (frames.rank() < 2) fail("frames need two axes, but the shape is ", frames);
    const Dim covered = size_sum(Shape{frames[-2], attrs.step}.num_elements(), frames[-1]);
    return {without_axis(frames, -1).with(-1, covered == None ? None : std::max<Dim>(covered - attrs.step, 0))};
  }

  Kernel lower(const Binding& binding) const override {
    const FrameLayout layout(binding.outputs[0], binding.inputs[0], attrs.axis, attrs.step);
    const auto run = [layout](const Frame& frame) {
      const T* in = frame.input<T>(0);
      Sum* sums = reinterpret_cast<Sum*>(frame.scratch);
      for (std::size_t row = 0; row < layout.rows; ++row) {
        std::fill_n(sums, layout.row_size, Sum{0});
        for (std::size_t i = 0; i < layout.count; ++i, in += layout.frame_size) {
          const Range span = layout.span(i);
          for (std::size_t j = 0; j < span.size(); ++j) sums[span.begin + j] += static_cast<Sum>(in[j]);
        }
        std::transform(sums, sums + layout.row_size, frame.output<T>() + row * layout.row_size,
                       [](Sum sum) { return static_cast<T>(sum); });
      }
    };
    return Call{run, layout.row_size * sizeof(Sum)};
  }

  void gradient(Backward& backward) const override {
    const Edges inputs{backward.upstream_edge(), backward.node().inputs[0]};
    backward.give(0, add_node(make_op<CutFramesOp<T>>(CutFrames{attrs.axis, attrs.step}), inputs, {}).output());
  }

 private:
  /// Floats keep their digits however many frames overlap, and integers wrap.
  using Sum = std::conditional_t<Floating<T>, double, std::uint64_t>;
};

}  // namespace detail::fourier

namespace signal {

/// The keyword arguments of `frame`.
struct FrameOptions {
  /// Whether frames may reach past the end of the signal, as long as they start within it.
  bool pad_end = false;
  /// What such frames hold past the end.
  double pad_value = 0;
  /// The axis to cut.
  Dim axis = -1;
  std::string name{};
};

/// Replaces an axis by two: frames that start `frame_step` apart, and the `frame_length` samples of each.
template <Numeric T, Dim... Dims>
Tensor<T> frame(Tensor<T, Dims...> signal, Dim frame_length, Dim frame_step, const FrameOptions& options = {},
                Location where = {}) {
  using namespace detail::fourier;
  const CutFrames cut{options.axis, frame_step, frame_length, options.pad_end, options.pad_value};
  return detail::add_op<Tensor<T>>(detail::make_op<CutFramesOp<T>>(cut), {detail::edge_of(signal)},
                                   Name(options.name, where).value_or("frame"));
}

/// Adds up the frames of the last two axes, `frame_step` apart, into `(frames - 1) * frame_step + frame_length`
/// samples.
template <Numeric T, Dim... Dims> Tensor<T> overlap_and_add(Tensor<T, Dims...> signal, Dim frame_step, Name name = {}) {
  using namespace detail::fourier;
  return detail::add_op<Tensor<T>>(detail::make_op<AddFramesOp<T>>(AddFrames{-1, frame_step}),
                                   {detail::edge_of(signal)}, name.value_or("overlap_and_add"));
}

}  // namespace signal
}  // namespace weft
