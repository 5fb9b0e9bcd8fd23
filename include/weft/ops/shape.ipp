#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/shape.hpp"

namespace weft {

namespace detail {

template <class Out> class OpFor<ShapeOf, Out> final : public OpWith<ShapeOf> {
 public:
  explicit OpFor(const ShapeOf& given)
      : OpWith(given, std::array{"Shape", "Size", "Rank"}[static_cast<std::size_t>(given.measure)], {dtype_of<Out>},
               {.uses = {Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    for (const Dim number : numbers(inputs[0])) {
      if (number > std::numeric_limits<Out>::max()) fail("shape ", inputs[0], " needs an int64 result");
    }
    return {attrs.measure == Measure::shape ? Shape{inputs[0].rank()} : Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[found = numbers(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < found.size(); ++i) frame.output<Out>()[i] = static_cast<Out>(found[i]);
    }};
  }

 private:
  std::vector<Dim> numbers(const Shape& shape) const {
    if (attrs.measure == Measure::shape) return {shape.begin(), shape.end()};
    return {attrs.measure == Measure::size ? shape.num_elements() : shape.rank()};
  }
};

template <class Size> class OpFor<WithShape, Size> final : public OpWith<WithShape> {
 public:
  explicit OpFor(const WithShape& given)
      : OpWith(given, "WithShape", {DType::uint8},
               {.uses = {Use::value, Use::shape}, .fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({None}) || inputs[0][0] > max_rank) {
      fail("a shape must be a vector of at most ", max_rank, " sizes, but this one has shape ", inputs[0]);
    }
    return {Shape::unknown(static_cast<int>(inputs[0][0]))};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[inputs = binding.inputs](const Frame& frame) {
      Shape listed;
      for (Dim axis = 0; axis < inputs[0][0]; ++axis) listed.push_back(frame.input<Size>(0)[axis]);
      if (inputs.size() == 1 && !listed.is_fully_defined()) fail("a size cannot be negative, but one is -1");
      const auto shape = inputs.size() == 1 ? listed : try_reshape(inputs[1], listed);
      if (!shape) fail("cannot reshape ", inputs[1], " to ", listed);
      frame.allocate<std::uint8_t>(0, *shape);
    }};
  }
};

}  // namespace detail

}  // namespace weft
