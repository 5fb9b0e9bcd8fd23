// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
#pragma once
#define WEFT_WANTS_MODEL_HPP
#include "weft.hpp"
