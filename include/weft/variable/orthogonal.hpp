#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/variable/initializers.hpp"

namespace weft {

/// The keyword arguments of `orthogonal_initializer`.
struct OrthogonalOptions {
  double gain = 1;
  Seed seed{};
};

namespace detail {

/// The Q of a tall matrix's QR decomposition whose R has a positive diagonal, times a gain, laid out in a shape.
template <class T> class Orthogonalize final : public Op {
 public:
  Orthogonalize(const Shape& shape, double gain) : Op("Orthogonalize", {dtype_of<T>}), shape_(shape), gain_(gain) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }

  Kernel lower(const Binding& binding) const override {
    const auto length = static_cast<std::size_t>(binding.inputs[0][0]);
    const auto count = static_cast<std::size_t>(binding.inputs[0][1]);
    const bool is_wide = shape_[-1] != binding.inputs[0][1];
    const auto run = [=, gain = gain_](const Frame& frame) {
      auto* basis = reinterpret_cast<double*>(frame.scratch);
      for (std::size_t j = 0; j < count; ++j) {
        double* column = basis + j * length;
        for (std::size_t i = 0; i < length; ++i) column[i] = frame.input<T>(0)[i * count + j];
        // Gram-Schmidt loses orthogonality to rounding unless it is done twice.
        for (std::size_t k = 0; k < 2 * j; ++k) remove_component(column, basis + k % j * length, length);
        const double norm = std::sqrt(dot(column, column, length));
        for (std::size_t i = 0; i < length; ++i) {
          column[i] /= norm;
          frame.output<T>()[is_wide ? j * length + i : i * count + j] = static_cast<T>(gain * column[i]);
        }
      }
    };
    return Call{run, length * count * sizeof(double)};
  }

 private:
  static double dot(const double* a, const double* b, std::size_t length) {
    using V = Batch<double>;
    V sum(0.0);
    std::size_t i = 0;
    for (; i + V::size <= length; i += V::size)
      sum = xsimd::fma(V::load_unaligned(a + i), V::load_unaligned(b + i), sum);
    return std::inner_product(a + i, a + length, b + i, xsimd::reduce_add(sum));
  }

  static void remove_component(double* column, const double* unit, std::size_t length) {
    const double along = dot(column, unit, length);
    for_channels<double>(length, [&](auto some) { some.add(column, some.load(unit) * -along); });
  }

  Shape shape_;
  double gain_;
};

}  // namespace detail

/// Draws a matrix whose rows or columns, whichever are fewer, are orthonormal; all axes but the last are its rows.
template <class = void>  // so that only programs that call it compile its kernel
Initializer orthogonal_initializer(const OrthogonalOptions& options = {}) {
  return detail::floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    if (shape.rank() < 2) detail::fail("orthogonal_initializer needs at least two axes, but the shape is ", shape);
    const Dim rows = detail::sub_shape(shape, 0, shape.rank() - 1).num_elements();
    const auto normal =
        random_normal<T>({std::max(rows, shape[-1]), std::min(rows, shape[-1])}, {.seed = options.seed});
    return detail::add_op<Tensor<T>>(detail::make_op<detail::Orthogonalize<T>>(shape, options.gain),
                                     {detail::edge_of(normal)}, {});
  });
}

}  // namespace weft
