// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
#pragma once
#define WEFT_WANTS_DATA_HPP
#if __has_include(<unicode/ucnv.h>)
#define WEFT_WANTS_DATA_CSV_DATASET_HPP
#endif
#include "weft.hpp"
