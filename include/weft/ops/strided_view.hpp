#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/graph/builder.hpp"
#include "weft/ops/described.hpp"

// Slicing, transposing and reversing are one op, which reads a strided view of its input. Its gradient writes
// that view, and each is the other's gradient.
namespace weft::detail {

/// Some elements of a tensor, each at most once, built up axis by axis. Of a partial shape it tells only the shape.
class StridedView {
 public:
  explicit StridedView(const Shape& source)
      : shape(source.has_rank() ? Shape{} : source), source_(source), dense_(ItemLayout::dense(source)) {}

  /// Adds an axis of `count` elements along the source's `axis`.
  void take(int axis, Dim first, Dim count, Dim step = 1) {
    shape.push_back(count);
    if (count > 0) pick(axis, first);
    if (count > 1) layout.stride(shape.rank() - 1) = step * dense_.stride(axis);
  }
  void take_all(int axis) { take(axis, 0, source_[axis]); }
  /// Fixes a position along the source's `axis`, without adding an axis.
  void pick(int axis, Dim position) { layout.offset += position * dense_.stride(axis); }

  Shape shape;
  ItemLayout layout;

 private:
  Shape source_;
  ItemLayout dense_;
};

using ViewRule = std::function<StridedView(const Shape&)>;

inline Edge read_view(const char* type, Edge x, ViewRule rule, Name name = {}, Settings settings = {});

/// Zeros in the shape of the second input, with the first input in their view.
class WriteView final : public Op {
 public:
  WriteView(const std::string& forward_type, DType dtype, ViewRule rule)
      : Op(forward_type + "Grad", {dtype}, {.uses = {Use::value, Use::shape}, .scatters = true}),
        rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override {
    rule_(inputs[1]).shape.merge_with(inputs[0]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    const StridedView view = rule_(binding.inputs[1]);
    const std::size_t item = size_of(dtypes[0]);
    const std::size_t count = count_of(binding.inputs[1]);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    const auto run = [copy, cleared = count == count_of(view.shape) ? 0 : count * item](const Frame& frame) {
      if (cleared != 0) std::memset(frame.output<std::byte>(), 0, cleared);
      copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool);
    };
    const StridedCopy read(view.shape, view.layout, ItemLayout::dense(view.shape), item, binding.threads());
    const auto accumulate = [read, copy, item, size = count_of(view.shape)](const Frame& frame) {
      read.run(frame.output<std::byte>(), frame.scratch, frame.pool);
      const auto add = [&]<class T>(T* sums) {
        for (std::size_t i = 0; i < size; ++i) sums[i] += frame.input<T>(0)[i];
      };
      item == sizeof(float) ? add(reinterpret_cast<float*>(frame.scratch))
                            : add(reinterpret_cast<double*>(frame.scratch));
      copy.run(frame.scratch, frame.output<std::byte>(), frame.pool);
    };
    // A vectorized addition of the whole tensor is faster than three passes over a large part of it.
    if (4 * count_of(view.shape) > count) return Call{run};
    return Call{.run = run, .scratch_bytes = count_of(view.shape) * item, .accumulate = accumulate};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, read_view("StridedSlice", backward.upstream_edge(), rule_));
  }

 private:
  ViewRule rule_;
};

class ReadView final : public Op, public Described {
 public:
  ReadView(const char* op_type, DType dtype, ViewRule rule, Settings settings)
      : Op(op_type, {dtype}), rule_(std::move(rule)), settings_(std::move(settings)) {}

  StridedView view_of(const Shape& input) const { return rule_(input); }

  Shapes infer(const Shapes& inputs) const override { return {rule_(inputs[0]).shape}; }
  Kernel lower(const Binding& binding) const override {
    const StridedView view = rule_(binding.inputs[0]);
    const StridedCopy copy(view.shape, view.layout, ItemLayout::dense(view.shape), size_of(dtypes[0]),
                           binding.threads());
    return Call{
        [copy](const Frame& frame) { copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool); }};
  }
  void gradient(Backward& backward) const override {
    const Edges inputs{backward.upstream_edge(), backward.node().inputs[0]};
    backward.give(0, add_node(make_op<WriteView>(type, dtypes[0], rule_), inputs, {}).output());
  }

  Settings settings() const override { return settings_; }

 private:
  ViewRule rule_;
  Settings settings_;
};

inline Edge read_view(const char* type, Edge x, ViewRule rule, Name name, Settings settings) {
  return add_node(make_op<ReadView>(type, x->dtype, std::move(rule), std::move(settings)), {x}, name).output();
}

}  // namespace weft::detail
