// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
#pragma once
#define WEFT_WANTS_GPU_HPP
#include "weft.hpp"
