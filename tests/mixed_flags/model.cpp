// Compiled twice, for different CPUs, with MODEL naming the function.
#include <weft/weft.hpp>

weft::Tensor<float> MODEL(const weft::Tensor<float>& x, std::size_t& vector_bits) {
  vector_bits = weft::build_info().vector_bits;
  return weft::tanh(weft::matmul(x, x) * 0.01f + 1);
}
