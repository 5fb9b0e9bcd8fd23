#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <vector>

#include "weft/model/frozen_graph.hpp"
#include "weft/ops/diagonal.hpp"
#include "weft/ops/einsum_shapes.hpp"
#include "weft/ops/pad.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/transpose.hpp"

// Many rules of `ReadView` are a transpose or a slice under another name. An exporter needs only those two forms.
namespace weft::detail {

/// For each label of `to`, the axes of `x` that it stands for. A label that `from` repeats has several.
inline std::vector<std::vector<Dim>> picked_axes(const PickLabels& pick, Edge x) {
  const int rank = exported_rank(x);
  std::vector<std::vector<Dim>> axes;
  for (const char label : pick.to) {
    if (label == ellipsis) {
      for (Dim k = 0; k <= rank - std::ssize(pick.from); ++k)
        axes.push_back({static_cast<Dim>(pick.from.find(label)) + k});
      continue;
    }
    axes.emplace_back();
    for (std::size_t i = 0; i < pick.from.size(); ++i) {
      if (pick.from[i] == label) axes.back().push_back(normalize_axis(axis_in_term(pick.from, i), x->shape));
    }
  }
  return axes;
}

/// The axes of `x` in the order in which a view shows them, if that is all it does.
inline std::optional<std::vector<Dim>> as_permutation(const Op& view, Edge x) {
  std::vector<Dim> perm;
  if (const auto* transpose = view.as<Transpose>()) {
    perm = transpose->perm;
    for (Dim& axis : perm) axis += axis < 0 ? std::ssize(perm) : 0;
    return perm;
  }
  if (const auto* pick = view.as<PickLabels>()) {
    for (const std::vector<Dim>& axes : picked_axes(*pick, x)) {
      if (axes.size() > 1) return std::nullopt;
      perm.push_back(axes[0]);
    }
    return perm;
  }
  if (view.type != "Transpose") return std::nullopt;
  perm.resize(static_cast<std::size_t>(exported_rank(x)));
  std::iota(perm.begin(), perm.end(), 0);
  if (view.is<ReverseAxes>()) {
    std::reverse(perm.begin(), perm.end());
  } else if (view.is<SwapMatrixAxes>()) {
    std::reverse(perm.end() - 2, perm.end());
  } else if (const auto* last = view.as<MoveAxisLast>()) {
    const auto moved = perm.begin() + normalize_axis(last->moved, x->shape);
    std::rotate(moved, moved + 1, perm.end());
  } else {
    return std::nullopt;
  }
  return perm;
}

/// Builds Python's `x[first:last:step, ...]` axis by axis. A bound that is left out goes as far as it can.
struct SliceBuilder {
  void take(std::optional<Dim> first = {}, std::optional<Dim> last = {}, Dim step = 1) {
    const unsigned entry = 1U << slice.begin.size();
    slice.begin.push_back(first.value_or(0));
    slice.end.push_back(last.value_or(0));
    slice.strides.push_back(step);
    slice.masks.begin_mask |= first ? 0 : entry;
    slice.masks.end_mask |= last ? 0 : entry;
  }

  StridedSlice slice{};
};

/// A view of `x` as a strided slice, if it is one.
inline std::optional<StridedSlice> as_strided_slice(const Op& view, Edge x) {
  if (const auto* slice = view.as<StridedSlice>()) return *slice;
  SliceBuilder builder;
  const auto unless = [](bool is_open, Dim bound) { return is_open ? std::nullopt : std::optional(bound); };
  if (const auto* box = view.as<BoxSlice>()) {
    for (std::size_t i = 0; i < box->begin.size(); ++i)
      builder.take(unless(box->begin[i] == 0, box->begin[i]), unless(box->size[i] < 0, box->begin[i] + box->size[i]));
  } else if (const auto* unpad = view.as<Unpad>()) {
    for (const auto [before, after] : unpad->margins)
      builder.take(unless(before == 0, before), unless(after == 0, -after));
  } else if (const auto* reverse = view.as<Reverse>()) {
    for (int axis = 0; axis < exported_rank(x); ++axis)
      builder.take({}, {}, has_axis(reverse->axes.mask_for(x->shape), axis) ? -1 : 1);
  } else if (const auto* margin = view.as<MirroredMargin>()) {
    for (int axis = 0; axis < margin->mirrored; ++axis) builder.take();
    const Dim first = margin->at_end ? -1 - margin->skipped : margin->count - 1 + margin->skipped;
    builder.take(first, unless(margin->count > 0 && first - margin->count == -1, first - margin->count), -1);
  } else {
    return std::nullopt;
  }
  return builder.slice;
}

}  // namespace weft::detail
