#include "sample_ops.hpp"

#include <weft/plugin/export.hpp>

WEFT_OP_LIBRARY(sample::power_op(), sample::power_gradient_op(), sample::positives_op(), sample::echo_op(),
                sample::misbehave_op())
