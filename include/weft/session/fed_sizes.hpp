#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include "weft/graph/node.hpp"

namespace weft::detail {

/// Goes through the shapes that a callable can be fed, up to the largest ones. Trying every combination of sizes would
/// take too long, and most are wrong: an input and its target have one length. So it first finds the groups of axes
/// that can only change together.
class FedSizes {
 public:
  /// Tries a run with these shapes, and tells whether the graph takes them.
  using Attempt = Closure<bool(const Shapes&)>;

  static void try_all(const Edges& fed, Shapes largest, Attempt attempt) {
    FedSizes sizes(fed, std::move(largest), std::move(attempt));
    sizes.find_groups();
    sizes.require_few();
    sizes.try_from(0, sizes.largest_);
  }

 private:
  static constexpr std::size_t most_axes = 8;
  static constexpr Dim most_combinations = Dim{1} << 16U;

  struct Axis {
    std::size_t feed;
    int index;
    Dim largest;
  };

  /// Axes whose sizes keep their differences, as around a valid convolution, or else their ratios, as around a stride.
  struct Group {
    Dim longest() const {
      Dim size = 0;
      for (const Axis& axis : axes) size = std::max(size, axis.largest);
      return size;
    }

    /// The size of an axis when the longest has `size`.
    Dim size_of(const Axis& axis, Dim size) const {
      return keeps_ratios ? axis.largest * size / longest() : std::max<Dim>(axis.largest - (longest() - size), 0);
    }

    Shapes at(Dim size, Shapes shapes) const {
      for (const Axis& axis : axes) shapes[axis.feed] = shapes[axis.feed].with(axis.index, size_of(axis, size));
      return shapes;
    }

    List<Axis> axes;
    bool keeps_ratios = false;
  };

  FedSizes(const Edges& fed, Shapes largest, Attempt attempt)
      : largest_(std::move(largest)), attempt_(std::move(attempt)) {
    for (std::size_t feed = 0; feed < fed.size(); ++feed) {
      for (int axis = 0; axis < largest_[feed].rank(); ++axis) {
        const Dim size = largest_[feed][axis];
        if (fed[feed]->shape[axis] == None && size > 0) open_.push_back({feed, axis, size});
      }
    }
    if (open_.size() > most_axes) refuse();
  }

  [[noreturn]] static void refuse() {
    fail<ResourceExhaustedError>("a callable reserves memory for at most ", most_combinations, " sets of shapes on ",
                                 most_axes, " axes; give the fed tensors a size for each axis that does not vary");
  }

  static bool has(unsigned subset, std::size_t member) { return (subset >> member & 1U) != 0; }

  /// The groups are the smallest sets of axes that can shrink. An axis in none is a group by itself.
  void find_groups() {
    unsigned grouped = 0;
    for (int count = 1; count <= std::ssize(open_); ++count) {
      for (unsigned subset = 1; subset < 1U << open_.size(); ++subset) {
        if (std::popcount(subset) == count && (subset & grouped) == 0 && add_if_it_shrinks(subset)) grouped |= subset;
      }
    }
    for (std::size_t i = 0; i < open_.size(); ++i) {
      if (!has(grouped, i)) groups_.push_back({{open_[i]}});
    }
  }

  bool add_if_it_shrinks(unsigned subset) {
    Group group;
    for (std::size_t i = 0; i < open_.size(); ++i) {
      if (has(subset, i)) group.axes.push_back(open_[i]);
    }
    // Upwards, since ratios and differences agree near the largest size. A size of 1 proves nothing: it broadcasts.
    for (Dim size = 2; size < group.longest(); ++size) {
      for (const bool keeps_ratios : {false, true}) {
        group.keeps_ratios = keeps_ratios;
        const auto is_short = [&](const Axis& axis) { return group.size_of(axis, size) < 2; };
        if (group.axes.any_of(is_short) || !attempt_(group.at(size, largest_))) continue;
        groups_.push_back(std::move(group));
        return true;
      }
    }
    return false;
  }

  void require_few() const {
    Dim combinations = 1;
    for (const Group& group : groups_) {
      combinations *= std::min(group.longest(), most_combinations) + 1;
      if (combinations > most_combinations) refuse();
    }
  }

  void try_from(std::size_t first, const Shapes& shapes) {
    if (first == groups_.size()) return static_cast<void>(attempt_(shapes));
    const Group& group = groups_[first];
    for (Dim size = group.longest(); size >= 0; --size) {
      // Any axes of a group, but not all, may be 1 and broadcast.
      for (unsigned ones = 0; ones + 1 < 1U << group.axes.size(); ++ones) {
        Shapes next = group.at(size, shapes);
        for (std::size_t i = 0; i < group.axes.size(); ++i) {
          if (has(ones, i)) next[group.axes[i].feed] = next[group.axes[i].feed].with(group.axes[i].index, 1);
        }
        try_from(first + 1, next);
      }
    }
  }

  Shapes largest_;
  Attempt attempt_;
  /// The axes whose sizes the graph does not know.
  List<Axis> open_;
  List<Group> groups_;
};

}  // namespace weft::detail
