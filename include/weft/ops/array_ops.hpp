// The ops that move, select, reduce and clip the elements of tensors, and the losses.
#pragma once

#include "weft/ops/concat.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/shape.hpp"
#include "weft/ops/slice.hpp"
#include "weft/ops/split.hpp"
#include "weft/ops/transpose.hpp"
