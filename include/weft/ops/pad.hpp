#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/concat.hpp"
#include "weft/ops/described.hpp"
#include "weft/ops/slice.hpp"

namespace weft {

/// What `pad` puts around `[1, 2, 3]`.
enum class PadMode : std::uint8_t {
  constant,   ///< `0 0 | 1 2 3 | 0 0`
  reflect,    ///< `3 2 | 1 2 3 | 2 1`
  symmetric,  ///< `2 1 | 1 2 3 | 3 2`
};

/// The keyword arguments of `pad`.
struct PadOptions {
  PadMode mode = PadMode::constant;
  double constant_values = 0;
  std::string name{};
};

namespace detail {

/// How many elements go before and after one axis.
struct Margin {
  Margin(AnyInteger first, AnyInteger last) : before(first.value), after(last.value) {}
  Dim before, after;
};

/// One for each axis, from braces or from a vector of pairs.
struct Margins : std::vector<Margin> {
  Margins(std::initializer_list<Margin> margins) : vector(margins) {}
  template <class Pair> Margins(const std::vector<Pair>& pairs) {
    for (const auto& [before, after] : pairs) emplace_back(before, after);
  }
};

inline Shape padded_shape(const Shape& given, const Margins& margins) {
  Shape shape = with_rank_of(given, margins.size(), "paddings");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before < 0 || after < 0) fail("paddings cannot be negative, but axis ", axis, " has ", before, " and ", after);
    shape = shape.with(axis, size_sum(shape[axis], size_sum(before, after)));
  }
  return shape;
}

/// The part of a padded tensor that is not padding.
inline StridedView inside_margins(const Shape& given, const Margins& margins) {
  const Shape padded = with_rank_of(given, margins.size(), "paddings");
  StridedView view(padded);
  for (int axis = 0; axis < padded.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (padded[axis] != None && padded[axis] < before + after) fail("shape ", padded, " is smaller than its paddings");
    view.take(axis, before, padded[axis] == None ? None : padded[axis] - before - after);
  }
  return view;
}

/// Surrounds its first input with the scalar that is its second.
class ConstantPad final : public Op, public Described {
 public:
  ConstantPad(DType dtype, Margins margins) : Op("PadV2", {dtype}), margins_(std::move(margins)) {}

  Shapes infer(const Shapes& inputs) const override { return {padded_shape(inputs[0], margins_)}; }
  Kernel lower(const Binding& binding) const override {
    const std::size_t item = size_of(dtypes[0]);
    const StridedView view = inside_margins(binding.outputs[0], margins_);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    return Call{[copy, item, count = count_of(binding.outputs[0])](const Frame& frame) {
      if (count != 0) Broadcast::repeat_item(frame.input<std::byte>(1), item, count, frame.output<std::byte>());
      copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool);
    }};
  }
  void gradient(Backward& backward) const override {
    const auto rule = [margins = margins_](const Shape& shape) { return inside_margins(shape, margins); };
    backward.give(0, read_view("Slice", backward.upstream_edge(), rule));
  }

  Settings settings() const override {
    std::vector<Dim> paddings;
    for (const auto [before, after] : margins_) paddings.insert(paddings.end(), {before, after});
    return {{"paddings", paddings}};
  }

 private:
  Margins margins_;
};

/// The mirror image of `count` elements at one end of an axis, leaving out the `skipped` outermost.
inline Edge mirrored_margin(Edge x, int mirrored, Dim count, Dim skipped, bool at_end) {
  const auto rule = [=](const Shape& shape) {
    const Dim size = shape[mirrored];
    if (size != None && count > 0 && count > size - skipped) {
      fail("cannot mirror ", count, " elements of axis ", mirrored, " of shape ", shape);
    }
    StridedView view(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      axis == mirrored ? view.take(axis, at_end ? size - 1 - skipped : count - 1 + skipped, count, -1)
                       : view.take_all(axis);
    }
    return view;
  };
  // The same elements as Python's `x[:, ..., first:last:-1]`, for export.
  const std::vector<Dim> ones(static_cast<std::size_t>(mirrored) + 1, 1);
  SliceSpec same{ones, ones, ones, {}};
  same.masks.begin_mask = same.masks.end_mask = (1U << static_cast<unsigned>(mirrored)) - 1;
  same.begin.back() = at_end ? -1 - skipped : count - 1 + skipped;
  same.end.back() = same.begin.back() - count;
  same.strides.back() = -1;
  if (count > 0 && same.end.back() == -1) same.masks.end_mask |= 1U << static_cast<unsigned>(mirrored);
  return read_view("StridedSlice", x, rule, {}, same.settings());
}

inline Edge add_pad(Edge x, const Margins& margins, const PadOptions& options, Location where) {
  const bool mirrors = options.mode != PadMode::constant;
  const OpScope scope(x, Name(options.name, where).value_or(mirrors ? "MirrorPad" : "Pad"));
  if (!mirrors) {
    const Edge value = add_scalar(*x->node->graph, x->dtype, options.constant_values, "constant_values");
    return add_node(make_op<ConstantPad>(x->dtype, margins), {x, value}, scope.result()).output();
  }
  Edge padded = add_reshape("EnsureShape", {x}, [margins](const Shapes& shapes) {
    return with_rank_of(shapes[0], static_cast<std::size_t>(padded_shape(shapes[0], margins).rank()), "paddings");
  });
  const Dim skipped = options.mode == PadMode::reflect ? 1 : 0;
  for (int axis = padded->shape.rank(); axis-- > 0;) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before == 0 && after == 0) continue;
    padded = add_join({mirrored_margin(padded, axis, before, skipped, false), padded,
                       mirrored_margin(padded, axis, after, skipped, true)},
                      {axis, false});
  }
  return add_node(make_op<Identity>("Identity", x->dtype, true), {padded}, scope.result()).output();
}

}  // namespace detail

/// Adds elements before and after each axis, as in `pad(x, {{1, 1}, {0, 2}})`.
template <Element T, Dim... Dims>
Tensor<T> pad(Tensor<T, Dims...> x, const detail::Margins& paddings, const PadOptions& options = {},
              Location where = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_pad(detail::edge_of(x), paddings, options, where));
}

}  // namespace weft
