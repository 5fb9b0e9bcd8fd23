// Translation units built for different CPUs share one graph, and each keeps its own kernels.
#include <weft/weft.hpp>

#include <cmath>
#include <cstdio>

weft::Tensor<float> wide_model(const weft::Tensor<float>& x, std::size_t& vector_bits);

// The same source, with this file's flags.
#include "model.cpp"

int main() try {
  if (__builtin_cpu_supports("avx2") == 0) return 77;
  const weft::Tensor<float> x = weft::ones({37, 37});
  std::size_t narrow_bits = 0;
  std::size_t wide_bits = 0;
  const weft::Tensor<float> narrow = narrow_model(x, narrow_bits);
  const weft::Tensor<float> wide = wide_model(x, wide_bits);
  const float error = weft::Session().run(weft::reduce_max(weft::abs(narrow + wide - 2 * std::tanh(1.37f))))();
  std::printf("%zu and %zu bits, error %g\n", narrow_bits, wide_bits, static_cast<double>(error));
  return narrow_bits == 128 && wide_bits == 256 && error < 1e-6f ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
