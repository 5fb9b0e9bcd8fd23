#pragma once

#include <cmath>
#include <cstddef>
#include <numeric>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/variable/orthogonal.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Orthogonalize, T> final : public OpWith<Orthogonalize> {
 public:
  explicit OpFor(const Orthogonalize& given) : OpWith(given, "Orthogonalize", {dtype_of<T>}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {attrs.shape}; }

  Kernel lower(const Binding& binding) const override {
    const auto length = static_cast<std::size_t>(binding.inputs[0][0]);
    const auto count = static_cast<std::size_t>(binding.inputs[0][1]);
    const bool is_wide = attrs.shape[-1] != binding.inputs[0][1];
    const auto run = [=, gain = attrs.gain](const Frame& frame) {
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
};

}  // namespace detail

}  // namespace weft
