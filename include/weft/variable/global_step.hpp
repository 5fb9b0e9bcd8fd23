#pragma once

#include <cstdint>

#include "weft/variable/get_variable.hpp"

namespace weft::train {

/// The default graph's global step: the variable in that collection, or else the one called "global_step". It is
/// empty if there is neither.
AnyVariable get_global_step(Location where = {});

/// Makes the variable that counts training steps; throws if the graph has one.
ScalarVariable<std::int64_t> create_global_step(Location where = {});

/// The global step, which is made if there is none. One that exists must be `int64`.
ScalarVariable<std::int64_t> get_or_create_global_step(Location where = {});

}  // namespace weft::train

#ifndef WEFT_COMPILED
#include "weft/variable/global_step.ipp"
#endif
