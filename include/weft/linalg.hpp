// Solves and factorizations of batches of matrices, under the names of TensorFlow's tf.linalg. These need Eigen.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/linalg/cholesky.hpp"
#include "weft/linalg/determinant.hpp"
#include "weft/linalg/eigh.hpp"
#include "weft/linalg/names.hpp"
#include "weft/linalg/qr.hpp"
#include "weft/linalg/solve.hpp"
#include "weft/linalg/svd.hpp"
#include "weft/rewrites/rewrites.hpp"

#include "weft/system/restore_macros.hpp"
