#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "weft/ops/concat.hpp"
#include "weft/ops/slice_at.hpp"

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
struct Margins : List<Margin> {
  Margins(std::initializer_list<Margin> margins) : List(margins) {}
  Margins(List<Margin> margins) : List(std::move(margins)) {}
  template <class Pair> Margins(const std::vector<Pair>& pairs) {
    for (const auto& [before, after] : pairs) emplace_back(before, after);
  }

  friend std::vector<Dim> attribute_of(const Margins& margins) {
    std::vector<Dim> flat;
    for (const auto [before, after] : margins) flat.insert(flat.end(), {before, after});
    return flat;
  }
};

/// The part of a padded tensor that is not padding.
struct Unpad {
  static constexpr auto type = "Slice";

  StridedView operator()(const Shape& given) const;

  Margins margins;
  WEFT_ATTRIBUTES(margins)
};

/// Surrounds its first input with the scalar that is its second.
struct ConstantPad {
  DType dtype;
  Margins margins;
  WEFT_ATTRIBUTES(dtype, margins)
};

/// The mirror image of `count` elements at one end of an axis, leaving out the `skipped` outermost.
struct MirroredMargin {
  static constexpr auto type = "StridedSlice";

  StridedView operator()(const Shape& shape) const;

  int mirrored;
  Dim count, skipped;
  bool at_end;
  WEFT_ATTRIBUTES(mirrored, count, skipped, at_end)
};

/// The input's own shape, once the margins have been checked against it.
struct PaddableShape {
  Shape operator()(const Shapes& inputs) const;

  Margins margins;
  WEFT_ATTRIBUTES(margins)
};

Edge add_pad(Edge x, const Margins& margins, const PadOptions& options, Location where);

/// Margins that may be tensors: pairs of numbers and scalar tensors, or one tensor with a row for each axis.
struct MarginArguments {
  struct Pair {
    IntegerArgument before, after;
  };

  MarginArguments(std::initializer_list<Pair> pairs) {
    for (const auto& [before, after] : pairs) flat.insert(flat.end(), {before, after});
  }
  template <class AnyPair> MarginArguments(const std::vector<AnyPair>& pairs) {
    for (const auto& [before, after] : pairs)
      flat.insert(flat.end(), {IntegerArgument(before), IntegerArgument(after)});
  }
  template <IndexTensor X> MarginArguments(const X& tensor) : matrix(edge_of(tensor)) {}
  explicit MarginArguments(Edge tensor) : matrix(tensor) {}

  List<IntegerArgument> flat;
  Edge matrix = nullptr;
};

/// A carrier of the shape of its second input, padded by the margins that its first lists in one vector.
struct PaddedShape {};

/// For each position along an axis of the padded shape, its third input, the one that it mirrors. The first two
/// inputs are those of `PaddedShape`.
struct MirroredPositions {
  int axis;
  Dim skipped;
  WEFT_ATTRIBUTES(axis, skipped)
};

/// `margins` has two entries for each axis. A scalar `background` replaces the options' constant.
Edge add_pad_by_tensors(Edge x, const IntegerArguments& margins, const PadOptions& options, Location where,
                        Edge background = nullptr);

Edge add_listed_pad(Edge x, const MarginArguments& margins, const PadOptions& options, Location where);

}  // namespace detail

/// Adds elements before and after each axis, as in `pad(x, {{1, 1}, {0, 2}})`. A count may be a scalar tensor, and all
/// of them one tensor with a row for each axis.
template <Element T, Dim... Dims>
Tensor<T> pad(Tensor<T, Dims...> x, const detail::MarginArguments& paddings, const PadOptions& options = {},
              Location where = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_listed_pad(detail::edge_of(x), paddings, options, where));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/pad.ipp"
#endif
