#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "weft/ops/concat.hpp"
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

}  // namespace detail

/// Adds elements before and after each axis, as in `pad(x, {{1, 1}, {0, 2}})`.
template <Element T, Dim... Dims>
Tensor<T> pad(Tensor<T, Dims...> x, const detail::Margins& paddings, const PadOptions& options = {},
              Location where = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_pad(detail::edge_of(x), paddings, options, where));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/pad.ipp"
#endif
