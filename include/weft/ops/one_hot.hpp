#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>

#include "weft/ops/described.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/range.hpp"
#include "weft/ops/reduce.hpp"

// Indices and lengths as masks.
namespace weft {

/// The keyword arguments of `one_hot`.
struct OneHotOptions {
  double on_value = 1;
  double off_value = 0;
  /// Where the new axis goes.
  Dim axis = -1;
  std::string name{};
};

namespace detail {

/// Its inputs are int64 indices and the scalars for on and off.
class OneHot final : public Op, public Described {
 public:
  OneHot(DType dtype, Dim depth, Dim axis) : Op("OneHot", {dtype}), depth_(depth), axis_(axis) {}

  Shapes infer(const Shapes& inputs) const override {
    if (depth_ < 0) fail("the depth cannot be negative, but is ", depth_);
    return {with_new_axis(inputs[0], axis_, depth_)};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[split = AxisSplit(binding.outputs[0], axis_), item = size_of(dtypes[0])](const Frame& frame) {
      const std::size_t slab = split.length * split.inner;
      const auto* index = frame.input<std::int64_t>(0);
      for (std::size_t outer = 0; outer < split.outer && slab != 0; ++outer) {
        std::byte* out = frame.output<std::byte>() + outer * slab * item;
        Broadcast::repeat_item(frame.input<std::byte>(2), item, slab, out);
        for (std::size_t inner = 0; inner < split.inner; ++inner) {
          const auto hot = static_cast<std::size_t>(*index++);  // a negative index becomes too large
          if (hot < split.length)
            std::memcpy(out + (hot * split.inner + inner) * item, frame.input<std::byte>(1), item);
        }
      }
    }};
  }

  Settings settings() const override { return {{"depth", depth_}, {"axis", axis_}}; }

 private:
  Dim depth_, axis_;
};

}  // namespace detail

/// A new axis of size `depth` that is on at each index and off elsewhere; an index out of range turns nothing on.
template <Element T = float, detail::TensorOrValue Indices = std::initializer_list<int>>
Tensor<T> one_hot(const Indices& indices, Dim depth, const OneHotOptions& options = {}, Location where = {}) {
  using Given = detail::ElementOf<Indices>;
  static_assert(Numeric<Given> && !Floating<Given>, "weft: indices must be integers; convert them with weft::cast");
  detail::GraphStore& graph = detail::graph_among(where, indices);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("one_hot"));
  const detail::Edges inputs{
      detail::add_cast<std::int64_t, Given>(detail::to_edge<Given>(graph, indices, {"indices", where}), {}),
      detail::add_scalar(graph, dtype_of<T>, options.on_value, "on_value"),
      detail::add_scalar(graph, dtype_of<T>, options.off_value, "off_value")};
  return detail::add_op<Tensor<T>>(detail::make_op<detail::OneHot>(dtype_of<T>, depth, options.axis), inputs,
                                   scope.result());
}

/// A new last axis of size `maxlen` that is true for the first `lengths` positions.
template <Element T = bool, Index Length, Dim... Dims, detail::IndexOperand Longest>
Tensor<T> sequence_mask(Tensor<Length, Dims...> lengths, const Longest& maxlen, Name name = {}) {
  const auto in_its_graph = lengths.graph().as_default();
  const detail::OpScope scope(detail::edge_of(lengths), name.value_or("SequenceMask"));
  const Tensor<Length> positions = cast<Length>(weft::range(maxlen));
  const Tensor<bool> mask = positions < expand_dims(lengths, -1);
  return identity(cast<T>(mask), scope.result());
}

/// `sequence_mask` up to the longest of the lengths.
template <Element T = bool, Index Length, Dim... Dims>
Tensor<T> sequence_mask(Tensor<Length, Dims...> lengths, Name name = {}) {
  const Scalar<Length> longest = maximum(reduce_max(lengths, name.location()), 0, name.location());
  return sequence_mask<T>(lengths, longest, name);
}

}  // namespace weft
