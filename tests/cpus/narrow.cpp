// Compiled for any x86-64. Where the CPU allows, it also calls a file that was compiled for AVX2, on the same graph.
#include <cmath>
#include <cstdio>

#include "model.hpp"

int main() {
  const weft::Tensor<float> x = weft::ones({37, 37});
  const auto is_right = [](const weft::Tensor<float>& y) {
    return weft::Session().run(weft::reduce_max(weft::abs(y - std::tanh(1.37F))))() < 1e-6F;
  };
  if (is_right(model(x))) std::printf("narrow");
  if (__builtin_cpu_supports("avx2") && is_right(wide_model(x))) std::printf(" wide");
}
