// Compiled for AVX2.
#include "model.hpp"

weft::Tensor<float> wide_model(const weft::Tensor<float>& x) { return weft::nn::softmax(model(x)) * 37 * model(x); }
