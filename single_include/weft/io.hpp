// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
#pragma once
#define WEFT_WANTS_IO_HPP
#if __has_include(<unicode/ucnv.h>)
#define WEFT_WANTS_IO_CSV_HPP
#endif
#if __has_include(<zip.h>)
#define WEFT_WANTS_IO_NPZ_HPP
#endif
#include "weft.hpp"
