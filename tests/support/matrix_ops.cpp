#include "matrix_ops.hpp"

WEFT_TEST_MATRIX_OPS(template)
