#pragma once

#include <weft/weft.hpp>

/// It has internal linkage, so each file that includes it builds the model with its own flags.
static weft::Tensor<float> model(const weft::Tensor<float>& x) { return weft::tanh(weft::matmul(x, x) * 0.01F + 1); }

weft::Tensor<float> wide_model(const weft::Tensor<float>& x);
