#pragma once

#include <limits>

#include "weft/ops/arguments.hpp"
#include "weft/ops/sources.hpp"

namespace weft {
namespace detail {

/// Broadcasts shape (a, 1, b) to (a, times, b).
class RepeatMiddle final : public Op {
 public:
  RepeatMiddle(DType dtype, Dim times) : Op("Repeat", {dtype}, {.elementwise = true}), times_(times) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].with(1, times_)}; }
  Kernel lower(const Binding& /*binding*/) const override { return Map{copy_loop(dtypes[0])}; }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }

 private:
  Dim times_;
};

inline Shape tiled_shape(const Shape& given, const IntegerList& multiples) {
  Shape shape = with_rank_of(given, multiples.size(), "multiples");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim times = multiples.of_axis(axis);
    if (times < 0 || (times > 0 && shape[axis] > std::numeric_limits<Dim>::max() / times)) {
      fail("cannot repeat axis ", axis, " of shape ", given, " ", times, " times");
    }
    if (shape[axis] != None || times == 0) shape = shape.with(axis, shape[axis] * times);
  }
  return shape;
}

/// One broadcast for each axis that repeats, so that the gradient is a plain sum.
inline Edge add_tile(Edge x, const IntegerList& multiples, Name name) {
  const OpScope scope(x, name.value_or("Tile"));
  const auto result = [multiples](const Shapes& shapes) { return tiled_shape(shapes[1], multiples); };
  Edge tiled = x;
  IntegerList done = multiples;
  done.assign(multiples.size(), 1);
  for (int axis = static_cast<int>(multiples.size()); axis-- > 0;) {
    const Dim times = multiples.of_axis(axis);
    if (times == 1) continue;
    const auto around_axis = [result, done, axis](const Shapes& shapes) {
      result(shapes);  // throws before anything is repeated
      const Shape so_far = tiled_shape(shapes[1], done);
      return Shape{sub_shape(so_far, 0, axis).num_elements(), 1, sub_shape(so_far, axis, so_far.rank()).num_elements()};
    };
    const Edge rows = add_reshape("Reshape", {tiled, x}, around_axis);
    tiled = add_node(make_op<RepeatMiddle>(x->dtype, times), {rows}, {}).output();
    done[static_cast<std::size_t>(axis)] = times;
  }
  return add_reshape("Reshape", {tiled, x}, result, scope.result());
}

}  // namespace detail

/// Repeats `x` along each axis `i`, `multiples[i]` times.
template <Storable T, Dim... Dims>
Tensor<T> tile(Tensor<T, Dims...> x, const detail::IntegerList& multiples, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_tile(detail::edge_of(x), multiples, name));
}

/// Repeats `x` to fill a shape that it broadcasts to.
template <Storable T, Dim... Dims> Tensor<T> broadcast_to(Tensor<T, Dims...> x, const Shape& shape, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::BroadcastTo>("BroadcastTo", dtype_of<T>, shape),
                                   {detail::edge_of(x)}, name);
}

}  // namespace weft
