#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <ostream>
#include <string>

#include "weft/core/error.hpp"

namespace weft {

/// The size of one axis.
using Dim = std::int64_t;

/// The size of an axis that is not known until a run.
inline constexpr Dim None = -1;

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

namespace detail {

/// Lets one braced list mix `int`, `std::size_t` and `None`.
struct AnyInteger {
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  constexpr AnyInteger(Integer number) : value(static_cast<Dim>(number)) {}
  Dim value;
};

/// A container of integers.
template <class Range>
concept IntegerRange = requires(const Range& range) {
  requires std::integral<typename Range::value_type> && !std::same_as<typename Range::value_type, char>;
  range.begin() != range.end();
};

}  // namespace detail

/// The sizes of a tensor's axes. A size may be `None`, and the rank may be unknown; `Shape{}` is a scalar's.
class Shape {
 public:
  constexpr Shape() = default;
  /// A shape with these sizes, any of which may be `None`.
  constexpr Shape(std::initializer_list<detail::AnyInteger> sizes) {
    for (const auto size : sizes) push_back(size.value);
  }
  /// A shape with the sizes in a range of integers.
  template <detail::IntegerRange Sizes> constexpr Shape(const Sizes& sizes) {
    for (const auto size : sizes) push_back(static_cast<Dim>(size));
  }

  /// A shape of which nothing is known, or only the rank.
  static constexpr Shape unknown(int rank = -1) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(None);
    if (rank < 0) shape.rank_ = -1;
    return shape;
  }

  /// Whether the number of axes is known.
  constexpr bool has_rank() const { return rank_ >= 0; }
  /// The number of axes, or -1 if it is unknown.
  constexpr int rank() const { return rank_; }
  /// Whether the rank and every size are known.
  constexpr bool is_fully_defined() const { return has_rank() && std::find(begin(), end(), None) == end(); }

  /// The size of an axis, counted from the end if negative; `None` if the rank is unknown.
  constexpr Dim operator[](int axis) const { return has_rank() ? sizes_[position(axis)] : None; }
  /// The first size.
  constexpr const Dim* begin() const { return sizes_.data(); }
  /// The end of the sizes, of which an unknown rank has none.
  constexpr const Dim* end() const { return sizes_.data() + std::max(rank_, 0); }

  /// The number of elements, or `None` if it is unknown.
  constexpr Dim num_elements() const {
    if (!is_fully_defined()) return None;
    // Zeros are skipped so that any product of some of the sizes is safe too, also as a count of bytes.
    constexpr Dim limit = std::numeric_limits<Dim>::max() / 16;
    Dim count = 1;
    for (const Dim size : *this) {
      if (size > 1 && count > 1 ? count > limit / size : size > limit) {
        detail::fail("shape ", *this, " has too many elements");
      }
      count *= std::max<Dim>(size, 1);
    }
    return std::find(begin(), end(), 0) == end() ? count : 0;
  }

  /// Whether one tensor could have both shapes.
  constexpr bool is_compatible_with(const Shape& other) const {
    if (!has_rank() || !other.has_rank()) return true;
    return std::equal(begin(), end(), other.begin(), other.end(),
                      [](Dim a, Dim b) { return a == b || a == None || b == None; });
  }

  /// All that two compatible shapes tell together.
  constexpr Shape merge_with(const Shape& other) const {
    if (!is_compatible_with(other)) detail::fail("shapes ", *this, " and ", other, " must be equal");
    if (!has_rank()) return other;
    Shape merged;
    for (int axis = 0; axis < rank_; ++axis) merged.push_back(std::max((*this)[axis], other[axis]));
    return merged;
  }

  /// Adds a last axis.
  constexpr void push_back(Dim size) {
    if (size < None) detail::fail("a size cannot be negative, but one is ", size);
    if (rank_ == max_rank) detail::fail("a tensor has at most ", max_rank, " axes");
    if (has_rank()) sizes_[static_cast<std::size_t>(rank_++)] = size;
  }

  /// This shape with another size for one axis.
  constexpr Shape with(int axis, Dim size) const {
    Shape changed = *this;
    if (has_rank()) changed.sizes_[position(axis)] = size;
    return changed;
  }

  /// The shape as text, such as "(None, 784)".
  std::string to_string() const;

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    return a.rank_ == b.rank_ && std::equal(a.begin(), a.end(), b.begin());
  }
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.to_string(); }

 private:
  constexpr std::size_t position(int axis) const {
    if (axis < -rank_ || axis >= rank_) detail::fail("axis ", axis, " is out of range for shape ", *this);
    return static_cast<std::size_t>(axis < 0 ? axis + rank_ : axis);
  }

  std::array<Dim, max_rank> sizes_{};
  int rank_ = 0;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/core/shape.ipp"
#endif
