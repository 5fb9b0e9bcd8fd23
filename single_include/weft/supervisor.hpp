// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
#pragma once
#define WEFT_WANTS_SUPERVISOR_HPP
#if __has_include(<nlohmann/json.hpp>)
#define WEFT_WANTS_TRAIN_SAFETENSORS_HPP
#endif
#include "weft.hpp"
