// Attention, convolutions, images, special functions, sampling and custom ops.
#pragma once

#include "weft/ops/attention.hpp"
#include "weft/ops/convolution.hpp"
#include "weft/ops/custom.hpp"
#include "weft/ops/depth_to_space.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/example_normalization.hpp"
#include "weft/ops/map_elements.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/pixel_shuffle.hpp"
#include "weft/ops/pooling.hpp"
#include "weft/ops/resize.hpp"
#include "weft/ops/sampling.hpp"
#include "weft/ops/special.hpp"
