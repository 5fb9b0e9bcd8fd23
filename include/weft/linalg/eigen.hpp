// How weft includes Eigen.
#pragma once

// This must be the first to include the intrinsics, whose warnings it silences.
#include "weft/formula/simd.hpp"

// Eigen 5 has unrolled kernels for AVX-512, which are very slow to compile and add an offset to a null pointer. Its
// general kernels use AVX-512 too. A program that has included Eigen already keeps its own settings.
#ifndef EIGEN_USE_AVX512_GEMM_KERNELS
#define EIGEN_USE_AVX512_GEMM_KERNELS 0
#endif
#ifndef EIGEN_USE_AVX512_TRSM_KERNELS
#define EIGEN_USE_AVX512_TRSM_KERNELS 0
#endif

#include <Eigen/Core>
