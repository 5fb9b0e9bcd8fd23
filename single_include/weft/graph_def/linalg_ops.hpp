// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
#pragma once
#define WEFT_WANTS_GRAPH_DEF_LINALG_OPS_HPP
#include "../weft.hpp"
