#pragma once

// weft's ops on tensors whose dtype is known only at run time. All dispatch on dtypes is here, so that an importer is
// plain code. value_special.hpp has the rarer element-wise ops, which the compiled library lacks.

#include "weft/model/value_arrays.hpp"
#include "weft/model/value_indexing.hpp"
#include "weft/model/value_math.hpp"
#include "weft/model/value_reductions.hpp"
#include "weft/model/value_shapes.hpp"
#include "weft/model/value_type.hpp"
