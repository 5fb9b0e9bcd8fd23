#pragma once

#include <cstddef>
#include <iterator>
#include <string>
#include <vector>

#include "weft/core/reflection.hpp"
#include "weft/core/strided_view.hpp"
#include "weft/ops/einsum_labels.hpp"

// The views and reshapes that einsum is built of.
namespace weft::detail {

/// The view with one axis for each label of `to`. That of a label which `from` repeats runs along a diagonal.
struct PickLabels {
  static constexpr auto type = "Einsum";

  StridedView operator()(const Shape& given) const {
    const Shape shape = shape_of_term(from, given);
    StridedView view(shape);
    if (!shape.has_rank()) return view;
    const ItemLayout dense = ItemLayout::dense(shape);
    const auto axis_at = [&](std::size_t position) { return normalize_axis(axis_in_term(from, position), shape); };
    for (const char label : to) {
      const std::size_t first = from.find(label);
      if (label == ellipsis) {
        for (int k = 0; k <= shape.rank() - std::ssize(from); ++k) view.take_all(static_cast<int>(first) + k);
        continue;
      }
      view.take_all(axis_at(first));
      for (std::size_t i = first + 1; i < from.size(); ++i) {
        if (from[i] == label) view.layout.stride(view.shape.rank() - 1) += dense.stride(axis_at(i));
      }
    }
    return view;
  }

  Term from, to;
  WEFT_ATTRIBUTES(from, to)
};

/// A shape of labels whose sizes come from the last inputs, which have the `terms`. Labels in parentheses are merged
/// into one axis.
struct LabelShape {
  Shape operator()(const Shapes& inputs) const {
    const std::vector<Term> each = split_terms(terms);
    LabelSizes sizes;
    for (std::size_t i = 0; i < each.size(); ++i) sizes.add(each[i], inputs[inputs.size() - each.size() + i]);
    Shape shape;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i] == '(') {
        const std::size_t first = i + 1;
        i = groups.find(')', first);
        shape.push_back(sizes.shape_of(groups.substr(first, i - first)).num_elements());
      } else {
        shape = join_shapes(shape, sizes.shape_of(groups.substr(i, 1)));
      }
    }
    return shape;
  }

  std::string terms, groups;
  WEFT_ATTRIBUTES(terms, groups)
};

/// The shape of the first operand, once the sizes of all have been found to agree.
struct AgreeingLabels {
  Shape operator()(const Shapes& inputs) const {
    const std::vector<Term> each = split_terms(terms);
    LabelSizes sizes;
    for (std::size_t i = 0; i < each.size(); ++i) sizes.add(each[i], inputs[i]);
    return shape_of_term(each[0], inputs[0]);
  }

  std::string terms;
  WEFT_ATTRIBUTES(terms)
};

}  // namespace weft::detail
