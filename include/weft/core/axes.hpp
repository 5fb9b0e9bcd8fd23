#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <vector>

#include "weft/core/shape_rules.hpp"

namespace weft {

/// One axis or a list of them, counted from the end if negative.
class Axes {
 public:
  /// No axes.
  Axes() = default;
  /// One axis.
  template <std::integral Integer> Axes(Integer axis) : list_{static_cast<Dim>(axis)} {}
  /// The axes in braces.
  Axes(std::initializer_list<detail::AnyInteger> axes);
  /// The axes in a range of integers.
  template <detail::IntegerRange Range> Axes(const Range& axes) : list_(axes.begin(), axes.end()) {}

  /// Every axis of whatever tensor it is applied to.
  static Axes all() {
    Axes axes;
    axes.all_ = true;
    return axes;
  }

  /// Whether this stands for all axes, whatever the rank.
  bool is_all() const { return all_; }
  /// The axes as they were given.
  const std::vector<Dim>& list() const { return list_; }

  /// One bit for each axis of `shape` that is listed; throws if one is out of range or listed twice.
  unsigned mask_for(const Shape& shape) const;

 private:
  friend std::optional<std::vector<Dim>> attribute_of(const Axes& axes) {
    return axes.all_ ? std::nullopt : std::optional(axes.list_);
  }

  std::vector<Dim> list_;
  bool all_ = false;
};

namespace detail {

constexpr bool has_axis(unsigned mask, int axis) { return (mask >> static_cast<unsigned>(axis) & 1U) != 0; }

/// A shape without some axes, or with size 1 for them.
Shape reduced_shape(const Shape& shape, const Axes& axes, bool keepdims);

/// As the first member of an options struct, it admits designated initializers only, so that `{0, 1}` means axes.
struct KeywordsOnly {
  constexpr KeywordsOnly() = default;
};

/// Axes as a positional argument. A template, because g++ 12 would also match `{.axis = 1}` to an `Axes` parameter.
template <class A>
concept AxisList = std::convertible_to<A, Axes> || std::same_as<A, std::initializer_list<int>>;

template <AxisList A> Axes to_axes(const A& axes) {
  if constexpr (std::same_as<A, std::initializer_list<int>>) {
    return std::vector<int>(axes);
  } else {
    return axes;
  }
}

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/core/axes.ipp"
#endif
