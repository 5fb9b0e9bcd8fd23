#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/onnx/export_values.hpp"

// weft's convolutions have their channels last, and ONNX's first. So that the transposes between them cancel, none is
// written until an op needs its input in a certain order. Most ops work in any order, and pass it on.
namespace weft::detail::to_onnx {

/// A tensor as a value whose axes may be in another order, and may lack or have extra axes of size 1.
struct View {
  /// In `axes`, an axis of size 1 that the stored value lacks.
  static constexpr Dim inserted = -1;

  View() = default;
  /// The value as it is. A rank of -1 is unknown.
  View(Value value, int rank = -1) : stored(value), stored_rank(rank), axes(axis_range(0, rank)) {}

  bool has_rank() const { return stored_rank >= 0; }
  int rank() const { return static_cast<int>(axes.size()); }
  bool is_plain() const { return axes == axis_range(0, stored_rank); }

  /// The stored axis for one of the tensor's, which may be counted from the end.
  Dim axis(Dim own) const { return axes.at(static_cast<std::size_t>(own < 0 ? own + rank() : own)); }
  Dims stored_axes(Dims own) const {
    for (Dim& each : own) each = axis(each);
    return own;
  }

  /// The stored axes in the tensor's order.
  Dims order() const {
    Dims list = axes;
    std::erase(list, inserted);
    return list;
  }

  /// The stored axes that the tensor lacks.
  Dims dropped() const {
    Dims list = axis_range(0, stored_rank);
    std::erase_if(list, [&](Dim each) { return std::count(axes.begin(), axes.end(), each) != 0; });
    return list;
  }

  /// The tensor with these of its axes, among which may be `inserted` ones. Those left out must have size 1.
  View picked(Dims own) const {
    View view = *this;
    for (Dim& each : own) each = each == inserted ? inserted : axis(each);
    view.axes = std::move(own);
    return view;
  }

  /// The same view of a result that has the stored value's axes.
  View of(Value result) const {
    View view = *this;
    view.stored = result;
    return view;
  }

  /// The same view of a result that lacks the stored axes which are `gone`.
  View of(Value result, const Dims& gone) const {
    View view(result, stored_rank - static_cast<int>(gone.size()));
    view.axes.clear();
    for (const Dim each : axes) {
      if (std::count(gone.begin(), gone.end(), each) == 0)
        view.axes.push_back(each - std::count_if(gone.begin(), gone.end(), [&](Dim other) { return other < each; }));
    }
    return view;
  }

  /// Writes the ops that give the tensor itself.
  Value value() const {
    if (is_plain()) return stored;
    const Dims gone = dropped(), perm = of(stored, gone).order();
    Value result = squeezed(stored, gone);
    if (!std::is_sorted(perm.begin(), perm.end())) result = call("Transpose", {result}, {{"perm", perm}});
    Dims added = axis_range(0, rank());
    std::erase_if(added, [&](Dim each) { return axis(each) != inserted; });
    return unsqueezed(result, added);
  }

  /// A view in which these axes are stored, so that an op can work along them.
  View storing(const Dims& own) const {
    const bool lacks_one = std::any_of(own.begin(), own.end(), [&](Dim each) { return axis(each) == inserted; });
    return lacks_one ? View(value(), rank()) : *this;
  }

  /// The tensor's own axes in the order in which they are stored.
  Dims layout() const {
    Dims list = axis_range(0, rank());
    std::erase_if(list, [&](Dim each) { return axis(each) == inserted; });
    std::sort(list.begin(), list.end(), [&](Dim a, Dim b) { return axis(a) < axis(b); });
    return list;
  }

  /// A tensor of this `rank`, from a value that has these of its axes.
  static View laid_out(Value value, const Dims& layout, int rank) {
    View view(value, static_cast<int>(layout.size()));
    view.axes.assign(static_cast<std::size_t>(rank), inserted);
    Dim position = 0;
    for (const Dim own : layout) view.axes[static_cast<std::size_t>(own)] = position++;
    return view;
  }

  /// The tensor with leading axes of size 1, as broadcasting adds them.
  View with_rank(int larger_rank) const {
    View view = *this;
    view.axes.insert(view.axes.begin(), static_cast<std::size_t>(larger_rank - rank()), inserted);
    return view;
  }

  Value stored;
  int stored_rank = -1;
  /// For each of the tensor's axes, the stored one.
  Dims axes;
};

/// The results of a node.
struct Views : std::vector<View> {
  using vector::vector;
  Views(const View& one) : vector{one} {}
  Views(Value one) : vector{View(one)} {}
  Views(const Values& several) : vector(several.begin(), several.end()) {}

  Values values() const {
    Values list;
    for (const View& view : *this) list.push_back(view.value());
    return list;
  }
};

/// The axes of a tensor of this rank, with one of them moved to another position.
inline Dims moved_axis(int rank, Dim from, Dim to) {
  Dims axes = axis_range(0, rank);
  axes.erase(axes.begin() + from);
  axes.insert(axes.begin() + to, from);
  return axes;
}

/// Operands that broadcast together, all in one order of axes: that of the largest, so that it needs no transpose.
class CommonLayout {
 public:
  /// With `is_complete` all get every axis, and otherwise they keep the leading ones off.
  explicit CommonLayout(Views views, bool is_complete = false) {
    if (!std::all_of(views.begin(), views.end(), [](const View& view) { return view.has_rank(); })) {
      operands = views.values();
      return;
    }
    for (const View& view : views) rank_ = std::max(rank_, view.rank());
    for (View& view : views) view = view.with_rank(rank_);
    const auto priority = [](const View& view) {
      return std::tuple(view.order().size(), !view.stored->weight.has_value(), !view.is_plain());
    };
    layout_ = std::max_element(views.begin(), views.end(), [&](const View& a, const View& b) {
                return priority(a) < priority(b);
              })->layout();
    const auto fits = [&](const View& view) { return view.picked(layout_).order().size() == view.order().size(); };
    if (!std::all_of(views.begin(), views.end(), fits) || (is_complete && std::ssize(layout_) < rank_))
      layout_ = axis_range(0, rank_);
    for (const View& view : views) {
      View operand = view.picked(layout_);
      while (!is_complete && operand.rank() > 0 && operand.axes[0] == View::inserted)
        operand.axes.erase(operand.axes.begin());
      operands.push_back(operand.value());
    }
  }

  /// The view of a result that has the operands' axes.
  View of(Value result) const { return rank_ < 0 ? View(result) : View::laid_out(result, layout_, rank_); }

  Values operands;

 private:
  int rank_ = -1;
  Dims layout_;
};

}  // namespace weft::detail::to_onnx
